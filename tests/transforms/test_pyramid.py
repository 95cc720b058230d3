import nibabel
import numpy as np
import pytest
import torch
from monai import transforms

from monai_topo import MultiResolutionPyramid, MultiResolutionPyramidd
from tests.shapes import oblique_affine, world_ramp


@pytest.mark.parametrize("shape", [(16, 24), (13, 22), (9, 16, 23), (7, 1, 2)])
def test_a_ramp_reads_its_own_coordinates_at_every_level(shape):
    ramp = world_ramp(shape, oblique_affine(len(shape)))
    result = MultiResolutionPyramidd("image")({"image": ramp})
    assert result["image"] is ramp
    for level in range(3):
        image = result[f"image_level{level}"]
        assert image.shape[1:] == tuple(np.ceil(np.array(shape) / 2**level))
        np.testing.assert_allclose(image, world_ramp(image.shape[1:], image.affine), atol=1e-9)


def test_even_sizes_are_averaged():
    image = torch.rand(2, 8, 12)
    torch.testing.assert_close(MultiResolutionPyramid()(image)[2].as_tensor(), image.view(2, 2, 4, 3, 4).mean((2, 4)))


def test_nearest_keeps_labels_and_strays_half_a_voxel_at_most():
    labels = torch.arange(32)[None, :, None].expand(1, 32, 7) + 2**40
    for level in MultiResolutionPyramid(4, "nearest")(labels):
        assert level.dtype == torch.int64
        assert ((level[0] - 2**40) - world_ramp(level.shape[1:], level.affine)[0]).abs().max() <= 0.5


def test_invertd_brings_a_level_to_full_size():
    ramp, pipeline = world_ramp((17, 20, 23), oblique_affine()), transforms.Compose([MultiResolutionPyramidd("image")])
    result = pipeline({"image": ramp})
    result["pred"] = result["image_level2"].clone()
    restored = transforms.Invertd("pred", pipeline, "image_level2", nearest_interp=False)(result)["pred"]
    np.testing.assert_allclose(restored.affine, ramp.affine)
    np.testing.assert_allclose(restored[:, 2:-2, 2:-2, 2:-2], ramp[:, 2:-2, 2:-2, 2:-2], atol=1e-6)


def test_a_volume_without_its_channel_axis_is_not_taken_for_pictures(tmp_path):
    nibabel.save(nibabel.Nifti1Image(np.ones((6, 7, 8), np.float32), np.eye(4)), tmp_path / "scan.nii")
    with pytest.raises(ValueError, match="EnsureChannelFirst"):
        MultiResolutionPyramid()(transforms.LoadImage()(tmp_path / "scan.nii"))
