"""The CPU back end of the soft skeleton: shares images, and slabs of them, among threads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import ceil, prod

import numpy as np
import torch

from monai_topo.morphology.soft_cpu_kernels import count_erosions, sweep_backward, sweep_forward
from monai_topo.utils.checks import working_dtype, working_precision
from monai_topo.utils.threads import map_in_threads, split_evenly, worthwhile_threads

# A 2D image is swept row by row, unless its rows are too short to pay for a step of the sweep.
_SHORTEST_SWEPT_ROW = 192
# Levels are vectorised, and in training a second thread has to share its core with torch's, which spin while idle.
_LEVELS_PER_VISIT = 4


def _as_volumes(batch: torch.Tensor) -> np.ndarray:
    """(B, C, ...) as a contiguous (B * C, planes, rows, columns) array."""
    shape = [size for size in batch.shape[2:] if size > 1]
    if len(shape) == 2 and shape[1] >= _SHORTEST_SWEPT_ROW:
        shape.insert(1, 1)
    return working_precision(batch).contiguous().numpy(force=True).reshape(-1, *[1] * (3 - len(shape)), *shape)


def _sweep(
    sweep: Callable[..., None], tensors: Sequence[torch.Tensor], depths: torch.Tensor, core_level: int, reach: int
) -> None:
    """Run ``sweep`` over every image. A slab reads ``reach * (depth + 2)`` planes beyond those that it writes."""
    images, *others = (_as_volumes(tensor) for tensor in tensors)
    planes, image_depths = images.shape[1], depths.flatten().tolist()
    levels = sum(image_depths) + len(image_depths)
    voxels = levels * prod(images.shape[1:]) // _LEVELS_PER_VISIT
    threads = worthwhile_threads(voxels)
    jobs = []
    for index in sorted(range(len(images)), key=lambda index: -image_depths[index]):
        depth = image_depths[index]
        slabs = min(ceil(threads * (depth + 1) / levels), planes // (depth + 2))
        jobs += [(index, start, stop) for start, stop in split_evenly(planes, slabs)]

    def sweep_slab(job: tuple[int, int, int]) -> None:
        index, start, stop = job
        depth = image_depths[index]
        low, high = max(0, start - reach * (depth + 2)), stop + reach * (depth + 2)
        slabs = (array[index, low:high] for array in others)
        sweep(images[index, low:high], depth, depth == core_level, start - low, stop - low, *slabs)

    map_in_threads(sweep_slab, jobs, voxels)


def skeleton_forward(x: torch.Tensor, depths: torch.Tensor, core_level: int) -> tuple[torch.Tensor, torch.Tensor]:
    skeleton, rest = (x.new_empty(x.shape, dtype=working_dtype(x)) for _ in range(2))
    _sweep(sweep_forward, (x, skeleton, rest), depths, core_level, reach=1)
    return skeleton, rest


def skeleton_backward(
    upstream: torch.Tensor, x: torch.Tensor, rest: torch.Tensor, depths: torch.Tensor, core_level: int
) -> torch.Tensor:
    gradient = torch.empty_like(rest)
    _sweep(sweep_backward, (x, upstream, rest, gradient), depths, core_level, reach=2)
    return gradient


def erosions_survived(x: torch.Tensor, limit: int) -> torch.Tensor:
    counts = map_in_threads(lambda image: count_erosions(image, limit), list(_as_volumes(x)), x.numel())
    return torch.tensor(counts, device=x.device).view(x.shape[:2])
