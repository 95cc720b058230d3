import numpy as np
import torch
from hypothesis import given, strategies
from torch.nn import functional

from monai_topo.geometry.fields import theta_to_ddf
from monai_topo.geometry.matrices import compose_thetas, fit_thetas, invert_thetas, move_points
from monai_topo.geometry.resampling import resample_onto
from monai_topo.geometry.world import VoxelGrid, in_world_order
from tests.shapes import random_pose, world_ramp

SEEDS, SHAPES = strategies.integers(0, 2**31), strategies.lists(strategies.integers(2, 9), min_size=2, max_size=3)


def random_affine(seed, dims):
    """Oblique, anisotropic and of either handedness."""
    random, affine = np.random.default_rng(seed), random_pose(seed, dims)
    affine[:, :dims] *= random.uniform(0.3, 4, dims) * random.choice([-1, 1], dims)
    return affine


def random_theta(seed, dims):
    pose = random_pose(seed, dims, strain=0.1)
    return torch.tensor(np.c_[pose[:dims, :dims], pose[:dims, 3] / 100][None])


@given(SEEDS, SHAPES)
def test_a_field_points_where_torchs_grid_does(seed, shape):
    theta, sizes = random_theta(seed, len(shape)), torch.tensor(shape)
    expected = (functional.affine_grid(theta, [1, 1, *shape], align_corners=True).flip(-1) + 1) * (sizes - 1) / 2
    torch.testing.assert_close((theta_to_ddf(theta, shape) + torch.tensor(np.indices(shape))).movedim(1, -1), expected)


@given(SEEDS, strategies.sampled_from([2, 3]))
def test_matrices_invert_and_are_recovered_from_points(seed, dims):
    theta, points = random_theta(seed, dims), torch.tensor(np.random.default_rng(seed).normal(size=(dims, 30)))
    torch.testing.assert_close(compose_thetas(invert_thetas(theta), theta)[0], torch.eye(dims, dims + 1).double())
    fitted = fit_thetas(points, move_points(theta, points), torch.full((1, 1, 30), 1 / 30))
    torch.testing.assert_close(fitted, theta, atol=1e-3, rtol=0)


@given(SEEDS, SHAPES)
def test_a_ramp_reads_its_own_coordinates_in_world_order_and_back(seed, shape):
    ramp = world_ramp(shape, random_affine(seed, len(shape)))
    voxels, grid = in_world_order(ramp[0].numpy(), ramp.affine.numpy())
    turned = world_ramp(grid.shape, grid.affine)
    np.testing.assert_allclose(voxels, turned[0], atol=1e-9)
    np.testing.assert_allclose(resample_onto(turned, VoxelGrid.of(ramp), np.eye(4), "nearest"), ramp, atol=1e-9)
