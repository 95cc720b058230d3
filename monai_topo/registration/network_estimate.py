"""A trained network's estimate in world space: its view of each image, and the way back from its matrix."""

from __future__ import annotations

import numpy as np
import torch
from nibabel import orientations

from monai_topo.geometry.resampling import resample_voxels
from monai_topo.geometry.world import VoxelGrid, homogeneous
from monai_topo.networks.affine_network import AffineNetwork
from monai_topo.registration.levels import Level
from monai_topo.registration.models import nearest_in_model


def _cube(network: AffineNetwork, steps: np.ndarray, center: np.ndarray) -> VoxelGrid:
    dims, affine = network.spatial_dims, np.eye(4)
    affine[:3, :dims] = steps[:, :dims]
    affine[:3, 3] = center - steps[:, :dims].sum(1) * (network.img_size - 1) / 2
    return VoxelGrid((network.img_size,) * dims, affine)


def _view(level: Level, cube: VoxelGrid) -> torch.Tensor:
    voxels, shape = torch.from_numpy(np.nan_to_num(level.voxels))[None], (*cube.shape, 1)[:3]
    view = resample_voxels(voxels, level.grid.voxel_map_from(cube, np.eye(4)), shape, "bilinear")
    return view.reshape(1, 1, *cube.shape)


def network_matrix(
    network: AffineNetwork, moving: Level, fixed: Level, fixed_grid: VoxelGrid, model: str, initial: np.ndarray
) -> np.ndarray:
    """The matrix from the fixed world to the moving one. The network sees the two with their centres together."""
    if not isinstance(network, AffineNetwork):
        raise TypeError(f"network is a {type(network).__name__}; expected C2FViTAffine, ConvNetAffine or VTNAffine.")
    dims, expected = len(fixed_grid.shape), network.expected_input
    if network.spatial_dims != dims:
        raise ValueError(f"network is {network.spatial_dims}D but the images are {dims}D.")
    spacing = expected.spacing if expected else max(fixed_grid.spacing * fixed_grid.shape) / network.img_size
    moving, fixed = moving.normalized(spacing), fixed.normalized(spacing)
    if expected:
        axes, signs = orientations.axcodes2ornt(expected.orientation).T
        steps, center = spacing * np.eye(3)[:, axes.astype(int)] * signs, fixed.centroid
    else:  # What such a network sees of the fixed image when it is called with it.
        steps = spacing * fixed_grid.affine[:3, :dims] / fixed_grid.spacing
        center = fixed_grid.to_world((np.array(fixed_grid.shape) - 1) / 2)
    linear = initial[:3, :3]
    fixed_cube = _cube(network, steps, center)
    moving_cube = _cube(network, linear @ steps, moving.centroid + linear @ (center - fixed.centroid))
    device = next(network.parameters()).device
    with torch.no_grad():
        theta = network.predict(_view(moving, moving_cube).to(device), _view(fixed, fixed_cube).to(device)).theta
    to_moving, to_fixed = (cube.affine @ cube.normalized_to_voxel() for cube in (moving_cube, fixed_cube))
    matrix = to_moving @ homogeneous(theta[0].numpy(force=True)) @ np.linalg.inv(to_fixed)
    if not np.linalg.det(matrix) > 1e-3 * np.linalg.det(initial):
        raise ValueError(
            "network gave a reflected, collapsed or NaN matrix. Check its weights, and that it fits these images."
        )
    return nearest_in_model(matrix, model, dims, fixed.centroid)
