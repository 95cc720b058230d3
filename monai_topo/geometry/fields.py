"""Dense fields from affine matrices, and differentiable warping by either. All of it runs under TorchScript."""

from __future__ import annotations

import torch
from torch.nn import functional

from monai_topo.geometry.matrices import identity_like, vector_like


def normalized_axis(size: int, like: torch.Tensor) -> torch.Tensor:
    """The normalized coordinate of each voxel along an axis."""
    return (torch.arange(size, dtype=like.dtype, device=like.device) - (size - 1) / 2) / voxels_per_unit(size)


def voxels_per_unit(size: int) -> float:
    """How many voxels one normalized unit spans."""
    return max(size - 1, 1) / 2


def _along(values: torch.Tensor, axis: int, dims: int) -> torch.Tensor:
    return values.view([-1] + [1 for _ in range(dims - 1 - axis)])


def grid_positions(matrix: torch.Tensor, shape: list[int]) -> torch.Tensor:
    """(B, d, *shape): ``matrix`` times the normalized position of each voxel. Only the last sum has the full size."""
    dims = len(shape)
    columns = matrix.reshape(list(matrix.shape) + [1 for _ in shape])
    field = columns[:, :, dims]
    for axis, size in enumerate(shape):
        field = field + columns[:, :, dims - 1 - axis] * _along(normalized_axis(size, matrix), axis, dims)
    return field


def theta_to_ddf(theta: torch.Tensor, shape: list[int]) -> torch.Tensor:
    """The displacement field that MONAI's ``Warp`` takes, for normalized (B, d, d + 1) matrices.

    Returns:
        (B, d, *shape) in voxels, with channel i along array axis i.
    """
    units = vector_like([voxels_per_unit(size) for size in shape], theta)
    return grid_positions((theta - identity_like(len(shape), theta)).flip(1) * units.unsqueeze(1), shape)


def sample_at(image: torch.Tensor, normalized: torch.Tensor) -> torch.Tensor:
    """(B, C, ...) images at (B, d, ...) normalized positions: linear, with zeros outside."""
    return functional.grid_sample(image, normalized.movedim(1, -1), padding_mode="zeros", align_corners=True)


def warp_by_theta(image: torch.Tensor, theta: torch.Tensor) -> torch.Tensor:
    """Resample (B, C, ...) images through normalized matrices: linear, with zeros outside."""
    return sample_at(image, grid_positions(theta, list(image.shape[2:])))


def voxel_positions(ddf: torch.Tensor) -> list[torch.Tensor]:
    """For each array axis, the (B, ...) positions that a displacement field points at."""
    dims = ddf.dim() - 2
    return [
        shift + _along(torch.arange(shift.shape[axis + 1], dtype=ddf.dtype, device=ddf.device), axis, dims)
        for axis, shift in enumerate(ddf.unbind(1))
    ]


def warp_by_ddf(image: torch.Tensor, ddf: torch.Tensor) -> torch.Tensor:
    """What ``Warp(padding_mode="zeros")`` gives, with a cheaper backward pass."""
    positions = voxel_positions(ddf)
    normalized = [position / voxels_per_unit(ddf.shape[axis + 2]) - 1 for axis, position in enumerate(positions)]
    return sample_at(image, torch.stack(normalized[::-1], 1))
