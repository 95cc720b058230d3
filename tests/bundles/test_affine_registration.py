import json

import pytest

from tests.bundles.running import SHORT, copy, run, settings


@pytest.fixture
def root(tmp_path):
    return copy("affine_registration", tmp_path)


def test_semi_supervised_training_improves_held_out_pairs(root):
    run(root, "train", spatial_dims=2, semi_supervised=True, embed_dim=32, epochs=8, epoch_length=50)
    run(root, "evaluate")
    scores = json.loads((root / "eval/metrics.json").read_text())
    assert len(scores["pairs"]) == 6
    assert scores["mean"]["dice"] > scores["mean"]["dice_before"] + 0.1


@pytest.mark.parametrize("center_of_mass", [True, False])
def test_a_template_on_the_users_data(root, center_of_mass):
    run(root, "train", **SHORT, spatial_dims=2)
    data = root / "generated_2d"
    template = str(data / "images/case_03.nii.gz")
    run(root, "train", **SHORT, dataset_dir=str(data), template=template, center_of_mass=center_of_mass)
    run(root, "inference", refine=True)
    assert settings(root)["center_of_mass"] == center_of_mass
    records = [json.loads(path.read_text()) for path in sorted(root.glob("registered/*/result.json"))]
    assert len(records) == len(list(root.glob("registered/*/labels.nii.gz"))) == 15
    assert records[3]["matrix"][0] == pytest.approx([1, 0, 0, 0], abs=0.05)


def test_a_template_without_labels_cannot_supervise(root):
    run(root, "train", **SHORT, spatial_dims=2)
    template = str(root / "generated_2d/images/case_03.nii.gz")
    with pytest.raises(RuntimeError) as refusal:
        run(root, "train", **SHORT, spatial_dims=2, template=template, semi_supervised=True)
    assert "has no label map" in str(refusal.getrepr())
