"""Fits images of any shape into a network's cube, with one scale for all axes. Runs under TorchScript."""

from __future__ import annotations

import torch
from torch.nn import functional

from monai_topo.geometry.fields import voxels_per_unit
from monai_topo.geometry.matrices import change_frame, vector_like
from monai_topo.geometry.pyramid import average_blocks, resize_linear


def _padded_side(shape: list[int], size: int) -> int:
    """The longest side, rounded up to whole blocks where it is twice ``size`` or more."""
    block = max(max(shape) // size, 1)
    return (max(shape) + block - 1) // block * block


def fit_to_cube(images: torch.Tensor, size: int) -> torch.Tensor:
    """Pad (B, C, ...) images with zeros to a cube around their middle, and resize that to ``size``."""
    shape = list(images.shape[2:])
    side, block = _padded_side(shape, size), max(max(shape) // size, 1)
    # Pad to whole blocks, average, then pad the rest: a long thin image never becomes a cube at its own resolution.
    to_blocks: list[int] = []
    to_cube: list[int] = []
    for length in shape[::-1]:
        before, after = (side - length) // 2, (side - length + 1) // 2
        to_blocks += [before % block, after % block]
        to_cube += [before // block, after // block]
    if block > 1:  # Interpolation alone would alias.
        images = average_blocks(functional.pad(images, to_blocks), [block for _ in shape])
    images = functional.pad(images, to_cube)
    return images if images.shape[2] == size else resize_linear(images, [size for _ in shape])


def theta_from_cube(theta: torch.Tensor, shape: list[int], size: int) -> torch.Tensor:
    """A matrix in the normalized coordinates of ``fit_to_cube``'s result, in those of its input of ``shape``."""
    side = _padded_side(shape, size)
    unit = size / side / voxels_per_unit(size)
    scale = vector_like([unit * voxels_per_unit(length) for length in shape[::-1]], theta)
    offset = vector_like([unit * ((side - length) % 2) / -2 for length in shape[::-1]], theta)
    return change_frame(theta, scale, offset)
