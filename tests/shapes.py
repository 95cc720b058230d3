"""Shapes, grids and independent references that several tests use."""

import numpy as np
import torch
from hypothesis import strategies
from monai.data import MetaTensor
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.measure import euler_number

from monai_topo.data import create_head_phantom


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


def head_scan(dims=3, seed=0):
    """A head with texture, so that no pose mirrors another, and its labels, on a left-handed oblique grid."""
    shape = (64, 80, 56) if dims == 3 else (150, 170)
    image, labels = create_head_phantom(shape, noise=0, seed=seed)
    texture = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    image = image * torch.from_numpy(1 + 0.2 * texture / texture.std()).float()
    affine = torch.tensor(oblique_affine(dims, (2.6, -2.2, 3.0) if dims == 3 else (1.2, -1, 1)))
    return MetaTensor(image, affine=affine), MetaTensor(labels.to(torch.int16), affine=affine)


def random_pose(seed, dims=3, strain=0.0):
    """Any rotation, an offset of some centimetres, and a stretch and shear of about ``strain``."""
    random, pose = np.random.default_rng(seed), np.eye(4)
    turn = Rotation.random(random_state=random) if dims == 3 else Rotation.from_euler("z", random.uniform(0, 7))
    pose[:dims, :dims] = turn.as_matrix()[:dims, :dims] @ (np.eye(dims) + random.normal(0, strain, (dims, dims)))
    pose[:dims, 3] = random.normal(0, 50, dims)
    return pose


def posed(image, pose):
    """The same voxels, moved in the world by ``pose``."""
    return MetaTensor(image.as_tensor(), affine=torch.tensor(pose) @ image.affine)


def mean_error(matrix, truth, fixed):
    """The mean distance between two transforms over the foreground of ``fixed``."""
    points = world_ramp(fixed.shape[1:], fixed.affine).numpy()[:, fixed[0].numpy() > 0.1]
    return np.linalg.norm((matrix - truth)[:3, :3] @ points + (matrix - truth)[:3, 3:], axis=0).mean()
