import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from monai.networks.blocks import Warp
from torch.nn import functional

from monai_topo import AffineResult, RegisterAffined
from tests.shapes import head_scan, oblique_affine, posed, random_pose, world_ramp

DIMS = pytest.mark.parametrize("dims", [2, 3])


def between_grids(dims):
    """A transform that keeps the fixed grid well inside the moving one, from a network's matrix."""
    moving = world_ramp((20, 31, 17)[:dims], oblique_affine(dims))
    fixed = world_ramp((12, 9, 14)[:dims], oblique_affine(dims, (-1, 2, 1.5), -40, (3, 4, 5)))
    theta = 0.5 * torch.eye(dims, dims + 1).double()[None] + 0.05 * torch.randn(1, dims, dims + 1)
    moving.meta["spatial_shape"], fixed.meta["spatial_shape"] = moving.shape[1:], fixed.shape[1:]
    return AffineResult.from_theta(theta, moving, fixed), theta, moving, fixed


@DIMS
def test_resampling_points_and_theta_agree(dims):
    result, theta, moving, fixed = between_grids(dims)
    resampled = result.resample(moving)
    expected = functional.grid_sample(
        moving[None], functional.affine_grid(theta, fixed[None].shape, True), align_corners=True
    )
    np.testing.assert_allclose(resampled, expected[0], atol=1e-6)
    np.testing.assert_allclose(resampled.affine, fixed.affine)
    np.testing.assert_allclose(result.transform_points(fixed.movedim(0, -1)), resampled.movedim(0, -1), atol=1e-6)
    np.testing.assert_allclose(
        result.inverse().transform_points(resampled.movedim(0, -1)), fixed.movedim(0, -1), atol=1e-6
    )


@DIMS
def test_the_field_warps_as_resampling_does(dims):
    image = head_scan(dims)[0]
    result = AffineResult.from_theta(torch.eye(dims, dims + 1) + 0.05 * torch.randn(dims, dims + 1), image, image)
    np.testing.assert_allclose(
        Warp(padding_mode="zeros")(image[None], result.ddf())[0], result.resample(image), atol=1e-4
    )


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint16, torch.int64])
def test_labels_keep_their_dtype_and_values(dtype):
    labels = (head_scan()[1] * 1001).to(dtype)
    resampled = AffineResult.from_theta(0.9 * torch.eye(3, 4), labels, labels).resample(labels, "nearest")
    assert (type(resampled), resampled.dtype) == (MetaTensor, dtype)
    assert set(np.unique(resampled.numpy())) == set(np.unique(labels.numpy()))


@DIMS
def test_the_transform_carries_labels_there_and_back(dims):
    (image, labels), pose = head_scan(dims), random_pose(0, dims)
    step = RegisterAffined(("moving", "label"), "moving", "fixed", ("bilinear", "nearest"), "rigid")
    result = step({"moving": posed(image, pose), "label": posed(labels, pose), "fixed": image})
    assert torch.equal(result["label"], labels)
    restored = step.inverse(result)["label"]
    assert torch.equal(restored, labels)
    np.testing.assert_allclose(restored.affine, pose @ labels.affine.numpy(), atol=1e-9)
