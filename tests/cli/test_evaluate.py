import csv
import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import torch
from monai.data import MetaTensor
from monai.metrics import compute_dice, compute_hausdorff_distance
from monai.transforms import Orientation

from monai_topo.data import create_vessel_tree
from monai_topo.io import write_image
from monai_topo.metrics import compute_cldice
from tests.cli.commands import run, run_on_two_ranks

AFFINE = torch.tensor([[0.5, 0, 0, 10], [0, 0.8, 0, -20], [0, 0, 2, 5], [0, 0, 0, 1]]).double()
LABEL = MetaTensor(create_vessel_tree((40, 50, 30), seed=1)[1].byte(), affine=AFFINE)
PREDICTION = LABEL.roll(1, 2).index_fill(1, torch.arange(20, 23), 0)
PICTURE = create_vessel_tree((70, 90), seed=0)[1][0].byte().numpy()


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(out="out"):
    return list(csv.DictReader(Path(out, "cases.csv").read_text().splitlines()))


def scores(prediction, label, options=""):
    assert run(f"evaluate --pred {prediction} --label {label} --out out --overwrite {options}") == 0
    return [{name: value for name, value in row.items() if name != "case"} for row in rows()]


def test_scores_are_those_of_the_metrics_and_of_monai():
    write_image(PREDICTION, "p.nii.gz")
    write_image(LABEL, "l.nii.gz")
    (row,), pair = scores("p.nii.gz", "l.nii.gz"), (PREDICTION[None], LABEL[None])
    assert list(row)[:5] == ["class", "cldice", "tprec", "tsens", "dice"]
    expected = {
        "cldice": compute_cldice(*pair),
        "dice": compute_dice(*pair),
        "accuracy": (PREDICTION == LABEL).double().mean(),
        "hd95": compute_hausdorff_distance(*pair, percentile=95, spacing=(0.5, 0.8, 2.0)),
    }
    assert {name: float(row[name]) for name in expected} == pytest.approx(
        {name: each.item() for name, each in expected.items()}
    )


@pytest.mark.parametrize(
    ("name", "restyle", "options"),
    [
        ("p.nrrd", lambda mask: 255 * mask, ""),
        ("p.nii", lambda mask: mask * (1 + 2e-7), ""),
        ("p.mgz", Orientation("SLP", labels=None), ""),
        ("p.nii", lambda mask: 0.5 * mask + 0.4 * torch.rand(mask.shape), "--threshold 0.45"),
        ("p.nii", lambda mask: 130 * mask + torch.randint(120, mask.shape).byte(), "--threshold 0.5"),
    ],
)
def test_the_storage_of_a_volume_has_no_effect(name, restyle, options):
    write_image(PREDICTION, "plain.nii")
    write_image(LABEL, "l.nii")
    write_image(Orientation("PIR", labels=None)(LABEL), "turned.nii")
    write_image(restyle(PREDICTION), name)
    assert scores(name, "l.nii", options) == scores(name, "turned.nii", options) == scores("plain.nii", "l.nii")


def with_palette(indices, palette):
    picture = PIL.Image.fromarray(indices)
    picture.putpalette(palette)
    return picture


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("l.png", PIL.Image.fromarray(PICTURE > 0)),
        ("l.gif", PIL.Image.fromarray(255 * PICTURE)),
        ("l.tif", PIL.Image.fromarray(255 * PICTURE)),
        ("l.png", PIL.Image.fromarray(np.dstack([200 * PICTURE, 0 * PICTURE, 0 * PICTURE]))),
        ("l.png", PIL.Image.fromarray(255 * PICTURE).convert("RGBA")),
        ("l.png", with_palette(1 - PICTURE, [255, 255, 255, 0, 0, 0])),
        ("l.png", with_palette(PICTURE, [0, 0, 0, 128, 0, 0])),
    ],
    ids=["1-bit", "GIF", "TIFF", "red", "RGBA", "reversed palette", "red palette"],
)
def test_the_storage_of_a_picture_has_no_effect(name, picture):
    PIL.Image.fromarray(np.roll(PICTURE, 1, 0)).save("p.png")
    PIL.Image.fromarray(PICTURE).save("plain.png")
    picture.save(name)
    assert scores("p.png", name) == scores("p.png", "plain.png")


def test_classes_an_empty_label_and_the_place_of_a_gap():
    label = MetaTensor(torch.zeros(1, 9, 60, 9, dtype=torch.int16), affine=AFFINE)
    label[0, 2, :, 3], label[0, 6, :, 6] = 1, 300
    prediction = label.clone()
    prediction[0, 2, 10:15, 3], prediction[0, 0, 0, 0] = 0, 7
    write_image(prediction, "p.nii")
    write_image(Orientation("LPS", labels=None)(label), "l.nii")
    table = scores("p.nii", "l.nii")
    assert [(row["class"], row["tsens"], row["betti0_error"]) for row in table] == [
        ("1", "0.9166667", "1"),
        ("7", "", ""),
        ("300", "1", "0"),
    ]
    summary = json.loads(Path("out/summary.json").read_text(), parse_constant=pytest.fail)
    assert summary["classes"]["7"]["cldice"] == {"n": 0, "mean": None, "median": None, "ci95": None}
    assert summary["metrics"]["tsens"]["mean"] == pytest.approx((55 / 60 + 1) / 2)
    page = Path("out/report.html").read_text()
    assert all(f">{cell}</td>" in page for cell in ("gap", "4.0", "6, 47, 3", "11.0, -10.4, 11.0"))


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        (LABEL * 0.7, "--threshold"),
        (MetaTensor(torch.randint(256, LABEL.shape).byte(), affine=AFFINE), "--threshold"),
        (LABEL[:, 1:], "shapes are"),
        (MetaTensor(LABEL.as_tensor()), "affines put voxels"),
        (torch.cat([LABEL, LABEL]), "2 channels"),
    ],
)
def test_bad_cases_name_the_cause(prediction, message, capsys):
    write_image(prediction, "p.nii")
    write_image(LABEL, "l.nii")
    assert run("evaluate --pred p.nii --label l.nii --out out") == 1
    assert message in capsys.readouterr().err
    assert not list(Path("out").iterdir())


@pytest.fixture
def folders():
    for name in ("a/a_seg", "=1+<b>_pred", "C_T1_trans", "d_seg", "d_pred", "extra", "e_t2"):
        write_image(LABEL if name.startswith("a") else PREDICTION, f"pred/{name}.nii.gz")
    for name in ("a", "=1+<b>", "c_label", "d", "lonely", "e_t1_label", "bad"):
        write_image(LABEL, f"label/{name}.nii")
    Path("pred/bad.nii").write_text("broken")


@pytest.mark.usefixtures("folders")
def test_a_folder_lists_what_it_cannot_pair_and_keeps_names_as_text(capsys):
    assert run("evaluate --pred pred --label label --out out") == 1
    assert [row["case"] for row in rows()] == ["'=1+<b>", "a", "c_label"]
    errors, page = capsys.readouterr().err, Path("out/report.html").read_text()
    assert all(
        part in errors
        for part in ("d.nii is ambiguous", "lonely.nii is unpaired", "extra.nii.gz is unpaired", "bad: Cannot")
    )
    assert "<b>" not in page
    assert page.index(". =1+&lt;b&gt;: clDice") < page.index(". a: clDice 1.000")
    assert run("evaluate --pred pred --label label --out out") == 1
    assert "--overwrite" in capsys.readouterr().err


@pytest.mark.usefixtures("folders")
def test_torchrun_writes_the_same_files():
    run("evaluate --pred=pred --label=label --out=one")
    assert run_on_two_ranks("evaluate --pred=pred --label=label --out=two").returncode != 0
    for name in ("cases.csv", "summary.json", "report.html"):
        assert Path("one", name).read_bytes() == Path("two", name).read_bytes()


@pytest.mark.usefixtures("folders")
@pytest.mark.parametrize(
    "table",
    [
        "pred,label\npred/extra.nii.gz,label/lonely.nii\n",
        '\ufeffMy study;;\r\n\r\n Label ;Notes;Prediction\r\n;;\r\nlabel/lonely.nii;"a, b"; pred/extra.nii.gz\r\n',
        "case\tpred\tlabel\nlonely\tpred/extra.nii.gz\tlabel/lonely.nii",
    ],
)
def test_a_table_of_pairs_as_people_save_it(table):
    Path("pairs.csv").write_text(table, encoding="utf-8")
    assert run("evaluate --pairs pairs.csv --out out --measures betti") == 0
    (row,) = rows()
    assert (row["case"], list(row)[-1]) == ("lonely", "euler_error")
