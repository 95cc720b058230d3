"""A trained network's estimate in world space: its view of each image, and the way back from its matrix."""

from __future__ import annotations

import numpy as np
import torch
from monai.data import MetaTensor
from nibabel import orientations

from monai_topo.geometry.resampling import resample_voxels
from monai_topo.geometry.world import VoxelGrid, homogeneous
from monai_topo.io.images import ImageSource, read_image
from monai_topo.networks.affine_network import AffineNetwork, ExpectedInput
from monai_topo.registration.inputs import checked_level
from monai_topo.registration.levels import Level
from monai_topo.registration.models import nearest_in_model


def _require_fit(network: AffineNetwork, dims: int) -> None:
    if not isinstance(network, AffineNetwork):
        raise TypeError(f"network is a {type(network).__name__}; expected C2FViTAffine, ConvNetAffine or VTNAffine.")
    if network.spatial_dims != dims:
        raise ValueError(f"network is {network.spatial_dims}D but the image is {dims}D.")


def _middle(grid: VoxelGrid) -> np.ndarray:
    return grid.to_world((np.array(grid.shape) - 1) / 2)


def _center(level: Level, expected: ExpectedInput) -> np.ndarray:
    return level.centroid if expected.centered else _middle(level.grid)


def _expected_steps(expected: ExpectedInput) -> np.ndarray:
    """The world's step from one voxel to the next, a column for each axis."""
    axes, signs = orientations.axcodes2ornt(expected.orientation).T
    return expected.spacing * np.eye(3)[:, axes.astype(int)] * signs


def _cube(network: AffineNetwork, steps: np.ndarray, center: np.ndarray) -> VoxelGrid:
    dims, affine = network.spatial_dims, np.eye(4)
    affine[:3, :dims] = steps[:, :dims]
    affine[:3, 3] = center - steps[:, :dims].sum(1) * (network.img_size - 1) / 2
    return VoxelGrid((network.img_size,) * dims, affine)


def _view(level: Level, cube: VoxelGrid) -> torch.Tensor:
    voxels, shape = torch.from_numpy(np.nan_to_num(level.voxels))[None], (*cube.shape, 1)[:3]
    view = resample_voxels(voxels, level.grid.voxel_map_from(cube, np.eye(4)), shape, "bilinear")
    return view.reshape(1, *cube.shape).clamp_(0, 1).contiguous()


def network_input(image: ImageSource, network: AffineNetwork) -> MetaTensor:
    """A scan as a pretrained network expects it: a (1, size, size[, size]) cube in [0, 1], with its place in the world.

    ``register`` does this itself. It is for calling the network directly, or for training it further.
    """
    scan = read_image(image)
    _require_fit(network, scan.ndim - 1)
    if (expected := network.expected_input) is None:
        raise ValueError("network has no expected_input. Set it to the ExpectedInput that it is trained on.")
    level, frame = checked_level("given", scan, None)
    level = level.normalized(expected.spacing)
    cube = _cube(network, _expected_steps(expected), _center(level, expected))
    return MetaTensor(_view(level, cube), affine=torch.tensor(frame @ cube.affine))


def network_matrix(
    network: AffineNetwork, moving: Level, fixed: Level, fixed_grid: VoxelGrid, model: str, initial: np.ndarray
) -> np.ndarray:
    """The matrix from the fixed world to the moving one. ``initial`` turns the network's view of the moving image."""
    dims, linear = len(fixed_grid.shape), initial[:3, :3]
    _require_fit(network, dims)
    expected = network.expected_input
    spacing = expected.spacing if expected else max(fixed_grid.spacing * fixed_grid.shape) / network.img_size
    moving, fixed = moving.normalized(spacing), fixed.normalized(spacing)
    if expected:
        steps, centers = _expected_steps(expected), [_center(level, expected) for level in (moving, fixed)]
    else:  # What the network would see after CenterOfMassInit.
        steps, middle = spacing * fixed_grid.affine[:3, :dims] / fixed_grid.spacing, _middle(fixed_grid)
        centers = [moving.centroid + linear @ (middle - fixed.centroid), middle]
    cubes = _cube(network, linear @ steps, centers[0]), _cube(network, steps, centers[1])
    device = next(network.parameters()).device
    with torch.no_grad():
        theta = network.predict(_view(moving, cubes[0])[None].to(device), _view(fixed, cubes[1])[None].to(device)).theta
    if not np.linalg.det(in_cube := homogeneous(theta[0].numpy(force=True))) > 1e-3:
        raise ValueError("network gave a reflected, collapsed or NaN matrix. Check that it is trained for such images.")
    to_moving, to_fixed = (cube.affine @ cube.normalized_to_voxel() for cube in cubes)
    return nearest_in_model(to_moving @ in_cube @ np.linalg.inv(to_fixed), model, dims, fixed.centroid)
