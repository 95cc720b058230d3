import csv

import nibabel
import numpy as np
import PIL.Image
import pytest

from monai_topo.data import create_vessel_tree
from tests.bundles.running import SHORT, copy, run, settings
from tests.shapes import oblique_affine


@pytest.fixture
def root(tmp_path):
    return copy("vessel_segmentation", tmp_path)


def dice(first, second):
    return 2 * np.sum((first > 0) & (second > 0)) / (np.sum(first > 0) + np.sum(second > 0))


def test_learns_from_colour_pictures_and_writes_masks_that_fit_them(root, tmp_path):
    for kind in ("images", "labels"):
        (tmp_path / "mine" / kind).mkdir(parents=True)
    for seed in range(5):
        image, label = (each[0].numpy() for each in create_vessel_tree((70, 90), seed=seed))
        PIL.Image.fromarray((image[..., None] * [255, 200, 90]).astype(np.uint8)).save(
            tmp_path / f"mine/images/{seed}.jpg"
        )
        PIL.Image.fromarray(label > 0).save(tmp_path / f"mine/labels/{seed}_label.png")
    run(
        root,
        "train",
        dataset_dir=str(tmp_path / "mine"),
        network_name="fcn",
        patch_side=32,
        epochs=4,
        epoch_length=25,
        learning_rate=0.01,
    )
    run(root, "evaluate")
    run(root, "inference")
    found = dice(np.array(PIL.Image.open(root / "predictions/4_seg.png")), label)
    with (root / "eval/metrics.csv").open() as table:
        assert float(dict(csv.reader(table))["dice"]) == pytest.approx(found, abs=1e-3)
    assert found > 0.8
    with pytest.raises(RuntimeError) as refusal:
        run(root, "inference")
    assert "exists already" in str(refusal.getrepr())


def test_volumes_come_back_in_their_own_orientation(root, tmp_path):
    affine = oblique_affine(degrees=100)
    for seed in range(2):
        image, label = (each[0].numpy() for each in create_vessel_tree((20, 28, 24), noise=0.02, seed=seed))
        nibabel.save(nibabel.Nifti1Image(image, affine), tmp_path / f"case{seed}.nii.gz")
        nibabel.save(nibabel.Nifti1Image(label, affine), tmp_path / f"case{seed}_seg.nii.gz")
    root = root.rename(tmp_path.with_name(f"{tmp_path.name}_bundle"))
    run(root, "train", dataset_dir=str(tmp_path), channels=[8, 8], epochs=3, epoch_length=30, learning_rate=0.03)
    run(root, "inference")
    found = nibabel.load(root / "predictions/case1_seg.nii.gz")
    np.testing.assert_allclose(found.affine, affine, atol=1e-4)
    assert dice(found.get_fdata(), label) > 0.6


@pytest.mark.parametrize(("loss", "dims"), [("skeleton_recall", 2), ("clce", 2), ("cbdice", 3)])
def test_each_loss_trains_on_generated_data(root, loss, dims):
    run(root, "train", **SHORT, loss_name=loss, spatial_dims=dims, patch_side=16)
    assert (settings(root)["loss_name"], settings(root)["dims"]) == (loss, dims)
