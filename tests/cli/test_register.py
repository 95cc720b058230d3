import json

import itk
import numpy as np
import PIL.Image
import pytest
import torch
from monai.data import MetaTensor

from monai_topo.apps.registration.report import transform_parts
from monai_topo.geometry.world import VoxelGrid
from monai_topo.io import read_image, write_image
from tests.cli.commands import run, run_on_two_ranks
from tests.shapes import head_scan, posed, random_pose

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image, labels = head_scan()
    write_image(image, "fixed.nii.gz")
    for seed, name in enumerate(("a", HOSTILE)):
        write_image(posed(image, random_pose(seed)), f"scans/{name}_T1.nii")
        write_image(posed(labels, random_pose(seed)), f"labels/{name}_seg.nii.gz")
    return tmp_path


def test_one_pair_and_then_apply(study):
    assert run("register --moving scans/a_T1.nii --fixed fixed.nii.gz --labels labels/a_seg.nii.gz --out out") == 0
    image, labels = head_scan()
    assert (read_image("out/registered.nii.gz") - image).abs().max() < 0.02
    assert torch.equal(read_image("out/labels.nii.gz"), labels)
    for source, expected in (("scans/a_T1.nii", "registered"), ("labels/a_seg.nii.gz", "labels")):
        assert (
            run(f"apply --transform out/transform.tfm --moving {source} --fixed fixed.nii.gz --out {expected}.nrrd")
            == 0
        )
        torch.testing.assert_close(read_image(f"{expected}.nrrd"), read_image(f"out/{expected}.nii.gz"))


def test_a_folder_goes_past_a_bad_case_and_resumes(study, capsys):
    (study / "scans/0.nii").write_bytes(b"broken")
    (study / "labels/0.nii").write_bytes(b"broken")
    command = "register --moving scans --fixed fixed.nii.gz --labels labels --out scans/out"
    assert run(command) == 1
    assert "0: FAILED. Cannot read" in capsys.readouterr().err
    assert sorted(path.name for path in (study / "scans/out").iterdir()) == [f"{HOSTILE}_T1", "a_T1"]
    page = (study / f"scans/out/{HOSTILE}_T1/report.html").read_text()
    assert HOSTILE not in page
    assert page.count('src="data:image/') == page.count("<img ") == 6
    (study / "scans/0.nii").unlink()
    (study / "scans/out/a_T1/report.html").unlink()
    assert run(command) == 0
    assert "1 registered, 1 skipped, 0 failed" in capsys.readouterr().out


def test_other_results_and_inputs_are_not_overwritten(study, capsys):
    command = "register --moving scans/a_T1.nii --fixed fixed.nii.gz --out out"
    assert run(command) == 0
    first = (study / "out/transform.tfm").read_bytes()
    assert run(f"{command} --transform translation") == 1
    assert "--overwrite" in capsys.readouterr().err
    assert run("register --moving out/registered.nii.gz --fixed fixed.nii.gz --out out --overwrite") == 1
    assert (
        run("apply --transform out/transform.tfm --moving fixed.nii.gz --fixed mni152 --out fixed.nii.gz --overwrite")
        == 1
    )
    assert capsys.readouterr().err.count("is an input too") == 2
    assert (study / "out/transform.tfm").read_bytes() == first
    assert run(f"{command} --transform translation --overwrite") == 0
    assert (study / "out/transform.tfm").read_bytes() != first


def test_new_voxels_under_the_same_detached_header_are_not_skipped(study, capsys):
    itk.imwrite(itk.imread("scans/a_T1.nii"), "scan.mhd")
    command = "register --moving scan.mhd --fixed fixed.nii.gz --out out"
    assert run(command) == 0
    np.fromfile("scan.raw", np.float32)[::-1].tofile("scan.raw")
    assert run(command) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_an_unrelated_pair_is_flagged_everywhere(study, capsys):
    write_image(MetaTensor(torch.rand(1, 90, 90, 90)), "noise.nii")
    assert run("register --moving noise.nii --fixed fixed.nii.gz --out out") == 0
    assert "unrelated" in capsys.readouterr().out
    assert "look unrelated" in (study / "out/report.html").read_text()
    assert json.loads((study / "out/result.json").read_text())["unrelated"] is True


def test_pictures_stay_pictures_in_colour(study):
    pixels = (head_scan(2)[0][0, :, :, None].numpy().clip(0, 1) * [250, 120, 60]).astype(np.uint8)
    PIL.Image.fromarray(pixels).save("fixed.png")
    PIL.Image.fromarray(np.rot90(pixels)).save("moving.PNG")
    assert run("register --moving moving.PNG --fixed fixed.png --out out") == 0
    np.testing.assert_allclose(PIL.Image.open("out/registered.png"), pixels, atol=2)


def test_torchrun_shares_the_cases_and_finishes_them_all(study):
    (study / "scans/0.nii").write_bytes(b"broken")
    finished = run_on_two_ranks("register --moving=scans --fixed=fixed.nii.gz --out=out")
    assert finished.returncode != 0
    assert finished.stdout.count("2 registered, 0 skipped, 1 failed") == 1
    assert len(list(study.glob("out/*/registered.nii.gz"))) == 2


def test_the_report_takes_a_transform_apart():
    matrix = np.array([[0, -3, 0, 5], [2, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])
    parts = transform_parts(matrix, VoxelGrid((1, 1, 1), np.eye(4)))
    np.testing.assert_allclose(list(parts.values()), [[5, 0, 0], [0, 0, 90], [2, 3, 1], [0.5, 0, 0]], atol=1e-9)
