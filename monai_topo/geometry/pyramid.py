"""Image pyramids. Every level covers the field of view of the full image exactly, and odd sizes round up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from monai_topo.utils.checks import require_batch, working_precision


def average_blocks(images: torch.Tensor, size: int) -> torch.Tensor:
    """The mean of each block of ``size`` voxels a side."""
    return functional.avg_pool2d(images, size) if images.dim() == 4 else functional.avg_pool3d(images, size)


def resize_linear(images: torch.Tensor, shape: list[int]) -> torch.Tensor:
    """Interpolate (B, C, ...) images to another shape over the same field of view."""
    return functional.interpolate(images, shape, mode="bilinear" if len(shape) == 2 else "trilinear")


def _make_even(images: torch.Tensor, axis: int) -> torch.Tensor:
    """Sample an odd axis twice around the centre of each halved voxel, so that a ramp stays exact to its ends."""
    size = images.shape[axis]
    step = size / ((size + 1) // 2)
    index = torch.arange(size + 1, device=images.device)
    position = (index // 2).to(images.dtype) * step + (index % 2).to(images.dtype) * (step - 1)
    below = position.long().clamp(max=size - 1)
    weight = (position - below).view([-1] + [1 for _ in range(images.dim() - 1 - axis)])
    return images.index_select(axis, below).lerp(images.index_select(axis, (below + 1).clamp(max=size - 1)), weight)


def build_pyramid(images: torch.Tensor, levels: int) -> list[torch.Tensor]:
    """Floating (B, C, H, W[, D]) images at full size, half size and so on, by averaging. Runs under TorchScript."""
    pyramid = [images]
    for _ in range(levels - 1):
        for axis in range(2, images.dim()):
            if images.shape[axis] % 2 == 1:
                images = _make_even(images, axis)
        images = average_blocks(images, 2)
        pyramid.append(images)
    return pyramid


def level_shape(shape: list[int], level: int) -> list[int]:
    """The spatial shape of one level of ``build_pyramid``."""
    return [-(-size // 2**level) for size in shape]


def complete_pyramid(given: list[torch.Tensor], levels: int) -> list[torch.Tensor]:
    """The first ``levels`` levels of a pyramid, of which at least the finest is given."""
    return (given[:-1] + build_pyramid(given[-1], levels - len(given) + 1))[:levels]


def checked_levels(name: str, images: torch.Tensor | Sequence[torch.Tensor], spatial_dims: int) -> list[torch.Tensor]:
    """An argument that is a batch of images or their pyramid, as a list of plain tensors in working precision."""
    levels: list[Any] = list(images) if isinstance(images, list | tuple) and images else [images]
    for level, image in enumerate(levels):
        require_batch(name, image, spatial_dims)
        expected = (*levels[0].shape[:2], *level_shape(list(levels[0].shape[2:]), level))
        if image.shape != expected:
            raise ValueError(
                f"Level {level} of {name} has shape {tuple(image.shape)}; expected {expected}. "
                "Pass the levels of MultiResolutionPyramidd, from fine to coarse."
            )
    return [working_precision(image) for image in levels]
