"""Image pyramids. Every level covers the field of view of the full image exactly, and odd sizes round up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from monai_topo.utils.checks import require_batch, working_precision


def average_blocks(images: torch.Tensor, block: list[int]) -> torch.Tensor:
    """The mean of each block of the given shape."""
    return functional.avg_pool2d(images, block) if len(block) == 2 else functional.avg_pool3d(images, block)


def resize_linear(images: torch.Tensor, shape: list[int]) -> torch.Tensor:
    """Interpolate (B, C, ...) images to another shape over the same field of view."""
    return functional.interpolate(images, shape, mode="bilinear" if len(shape) == 2 else "trilinear")


def _halve_odd_axis(images: torch.Tensor, axis: int) -> torch.Tensor:
    """Average two linear samples around the centre of each halved voxel, so that a ramp stays exact to its ends."""
    size = images.shape[axis]
    step = size / ((size + 1) // 2)
    index = torch.arange((size + 1) // 2, dtype=images.dtype, device=images.device)
    # The two samples lie this far before the voxels 2 i and 2 i + 1.
    first = (index * (2 - step)).view([-1] + [1 for _ in range(images.dim() - 1 - axis)])
    second = first + (2 - step)
    even, odd = images.narrow(axis, 0, size - 1).unflatten(axis, [size // 2, 2]).unbind(axis + 1)
    last = images.narrow(axis, size - 1, 1)
    middle, between = torch.cat([even, last], axis), torch.cat([images.narrow(axis, 0, 1), odd, last], axis)
    before, after = between.narrow(axis, 0, size // 2 + 1), between.narrow(axis, 1, size // 2 + 1)
    # lerp keeps a flat region exactly flat, where weighted sums would leave rounding that looks like texture.
    return middle.lerp(before, first).lerp(after.lerp(middle, second), 0.5)


def build_pyramid(images: torch.Tensor, levels: int) -> list[torch.Tensor]:
    """Floating (B, C, H, W[, D]) images at full size, half size and so on, by averaging. Runs under TorchScript."""
    pyramid = [images]
    for _ in range(levels - 1):
        for axis in range(2, images.dim()):  # Up to ten times faster than pooling on a CPU.
            if images.shape[axis] % 2 == 1:
                images = _halve_odd_axis(images, axis)
            else:
                even, odd = images.unflatten(axis, [-1, 2]).unbind(axis + 1)
                images = even.lerp(odd, 0.5)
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
