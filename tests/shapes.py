"""Shapes, grids and independent references that several tests use."""

import numpy as np
import torch
from hypothesis import strategies
from monai.data import MetaTensor
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.measure import euler_number


@strategies.composite
def masks(draw, dims):
    """From speckle to smooth blobs, sparse to dense, in either memory order, some with one long axis."""
    random = np.random.default_rng(draw(strategies.integers(0, 2**32)))
    shape = random.integers(1, 13, dims)
    shape[random.integers(dims)] *= random.choice([1, 12])
    field = ndimage.uniform_filter(random.random(shape), random.integers(1, 4))
    return np.asarray(field > np.quantile(field, random.random()), order=random.choice(["C", "F"]))


def reference_betti(mask):
    padded = np.pad(mask, 1)
    components = ndimage.label(padded, np.ones([3] * mask.ndim))[1]
    holes = ndimage.label(~padded)[1] - 1
    return (components, holes) if mask.ndim == 2 else (components, components + holes - euler_number(padded, 3), holes)


def bar(*sides, margin=2):
    """A (1, 1, ...) solid box with background around it."""
    return torch.nn.functional.pad(torch.ones(1, 1, *sides), [margin] * (2 * len(sides)))


def oblique_affine(dims=3, spacing=(1.5, 0.8, -2.0), degrees=25, origin=(10, -20, 5)):
    axis = np.array([1, 2, 2]) / 3 if dims == 3 else np.array([0, 0, 1])
    affine = np.eye(4)
    affine[:3, :dims] = (Rotation.from_rotvec(axis * degrees, degrees=True).as_matrix() * spacing)[:, :dims]
    affine[:dims, 3] = origin[:dims]
    return affine


def world_ramp(shape, affine):
    """An image whose three channels hold each voxel's world coordinates."""
    affine, index = np.asarray(affine), np.moveaxis(np.indices(shape), 0, -1)
    world = index @ affine[:3, : len(shape)].T + affine[:3, 3]
    return MetaTensor(torch.from_numpy(np.moveaxis(world, -1, 0).copy()), affine=torch.tensor(affine))
