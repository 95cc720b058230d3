"""Resamples an image from one voxel grid onto another."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from monai_topo.geometry.foreground import outside_value
from monai_topo.geometry.world import VoxelGrid
from monai_topo.utils.checks import memory_axes, plain_tensor, require_choice
from monai_topo.utils.threads import map_in_threads, split_evenly

RESAMPLING_MODES = ("bilinear", "nearest")
_INTEGER_OF_SIZE = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def resample_voxels(
    image: torch.Tensor, voxel_map: np.ndarray, shape: Sequence[int], mode: str, fill: float = 0.0
) -> torch.Tensor:
    """Sample a (C, H, W[, D]) image at ``voxel_map`` (4 x 4) times each voxel of ``shape``. Not differentiable.

    ``"nearest"`` keeps the dtype; ``"bilinear"`` gives float32, or float64 for float64. Outside the image is ``fill``.
    """
    from monai_topo.geometry.resampling_kernels import sample_linear, sample_nearest

    require_choice("mode", mode, RESAMPLING_MODES)
    source, dims = plain_tensor(image).detach().cpu(), len(shape)
    if mode == "bilinear" and source.dtype in (torch.bool, torch.float16, torch.bfloat16):
        source = source.float()
    # Both sides follow the source's order in memory, as files store their axes reversed.
    axes = memory_axes(source.shape[1:], source.stride()[1:])
    stored = [0, *(axis + 1 for axis in axes)]
    source = source.permute(stored).contiguous()
    dtype = source.dtype if mode == "nearest" or source.dtype == torch.float64 else torch.float32
    out = torch.full((len(source), *(shape[axis] for axis in axes)), fill, dtype=dtype)
    if mode == "nearest":  # It only copies, so one kernel serves all dtypes of a size.
        sample, volumes, targets = (
            sample_nearest,
            *(each.view(_INTEGER_OF_SIZE[dtype.itemsize]).numpy() for each in (source, out)),
        )
    else:
        sample, volumes, targets = sample_linear, source.numpy(), out.numpy()
    order = list(axes) if dims == 3 else [axes[0], 2, axes[1]]
    # Rounding in the matrix would otherwise break the ties of a half-voxel shift at random.
    matrix = np.round(voxel_map[np.ix_(order, [*order, 3])], 10)
    if dims == 2:
        volumes, targets, matrix[1] = volumes[:, :, None], targets[:, :, None], 0
    slabs = split_evenly(out.shape[1], 4 * torch.get_num_threads())
    jobs = [(volume, matrix, target, *slab) for volume, target in zip(volumes, targets, strict=True) for slab in slabs]
    map_in_threads(lambda job: sample(*job), jobs, out.numel())
    return out.permute(np.argsort(stored).tolist()).to(image.device)


def resample_onto(image: torch.Tensor, grid: VoxelGrid, world_map: np.ndarray, mode: str) -> torch.Tensor:
    """Sample ``image`` at ``world_map`` of each voxel of ``grid``, with its own background outside."""
    voxel_map = VoxelGrid.of(image).voxel_map_from(grid, world_map)
    return resample_voxels(image, voxel_map, grid.shape, mode, outside_value(image))
