"""The CUDA back end of the soft skeleton. Nothing here waits on the device."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch

from monai_topo.morphology.distance_triton import distance_powers
from monai_topo.morphology.soft_triton_kernels import add_level, gather_level, trace_level
from monai_topo.utils.checks import working_dtype
from monai_topo.utils.triton_jit import launch_kernel


def _launcher(x: torch.Tensor, depths: torch.Tensor, core_level: int) -> Callable[..., None]:
    depths, shape = depths.to(x.device, non_blocking=True).contiguous(), (1, *x.shape[2:])[-3:]

    def launch(kernel: Any, level: int, *tensors: torch.Tensor) -> None:
        arguments = (depths, level, core_level, *shape, x.ndim - 2)
        launch_kernel(kernel, depths.numel(), x.shape[2:].numel(), *tensors, *arguments)

    return launch


def _erosions(x: torch.Tensor, deepest: int) -> Iterator[tuple[torch.Tensor, ...]]:
    """For each level, the images before it, at it and after it. Three buffers take turns."""
    previous = current = x.contiguous()
    buffers = [x.new_empty(x.shape) for _ in range(3)]
    for level in range(deepest + 2):
        yield previous, current, buffers[level % 3]
        previous, current = current, buffers[level % 3]


def skeleton_forward(x: torch.Tensor, depths: torch.Tensor, core_level: int) -> tuple[torch.Tensor, torch.Tensor]:
    skeleton, rest = (x.new_empty(x.shape, dtype=working_dtype(x)) for _ in range(2))
    launch = _launcher(x, depths, core_level)
    for level, images in enumerate(_erosions(x, int(depths.max()))):
        launch(add_level, level, *images, skeleton, rest)
    return skeleton, rest


def skeleton_backward(
    upstream: torch.Tensor, x: torch.Tensor, rest: torch.Tensor, depths: torch.Tensor, core_level: int
) -> torch.Tensor:
    launch, last, upstream = _launcher(x, depths, core_level), int(depths.max()) + 1, upstream.contiguous()
    gradients = [torch.empty_like(rest) for _ in range(last + 1)]
    winners = [torch.empty_like(rest, dtype=torch.uint8) for _ in range(last + 1)]
    for level, images in enumerate(_erosions(x, last - 1)):
        launch(trace_level, level, *images, upstream, rest, gradients[level - 1], winners[level])
    for level in range(last, -1, -1):  # The kernel does not read the neighbour that a level at either end lacks.
        launch(
            gather_level, level, gradients[level - 1], gradients[level], gradients[min(level + 1, last)], winners[level]
        )
    return gradients[0]


def erosions_survived(x: torch.Tensor, limit: int) -> torch.Tensor:
    # A voxel survives one erosion less than its city-block distance from the background.
    return (distance_powers(x, 1, limit + 1).flatten(2).amax(2).long() - 1).clamp_(min=0)
