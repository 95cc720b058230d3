"""Centres of mass."""

from __future__ import annotations

import numpy as np
import torch

from monai_topo.geometry.fields import normalized_axis
from monai_topo.geometry.foreground import intensity_range
from monai_topo.geometry.world import VoxelGrid
from monai_topo.utils.checks import host_array


def normalized_center_of_mass(weights: torch.Tensor) -> torch.Tensor:
    """(B, d) centres of (B, 1, ...) weights of at least 0; the middle for a blank image. Runs under TorchScript."""
    moments = []
    for axis in range(weights.dim() - 1, 1, -1):
        profile = weights.sum(list(range(1, axis)) + list(range(axis + 1, weights.dim())))
        moments.append((profile * normalized_axis(profile.shape[1], profile)).sum(1) / profile.sum(1).clamp(min=1e-12))
    return torch.stack(moments, 1)


def world_center_of_mass(image: torch.Tensor, name: str = "image") -> np.ndarray:
    """The centre of mass of a (C, H, W[, D]) image, as three world coordinates.

    A voxel weighs what it stands out of the background, so air in CT, noise, NaN and padding weigh nothing, and
    outliers no more than bright tissue. Channels weigh alike.

    Raises:
        ValueError: if the image is constant. The message calls it ``name``.
    """
    grid, centers = VoxelGrid.of(image), []
    for channel in host_array(image):
        levels = intensity_range(channel)
        if levels.floor < levels.ceiling:
            weights = torch.from_numpy(levels.weights(channel) / np.float32(levels.ceiling - levels.floor))
            centers.append(normalized_center_of_mass(weights[None, None])[0].double().numpy()[::-1])
    if not centers:
        raise ValueError(f"{name} is blank, so it has no centre of mass. Check the file and any crop before this step.")
    return grid.to_world((np.mean(centers, 0) + 1) * (np.array(grid.shape) - 1) / 2)
