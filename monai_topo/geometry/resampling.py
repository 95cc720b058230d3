"""Resamples an image from one voxel grid onto another."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from monai_topo.utils.checks import plain_tensor, require_choice, working_precision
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
    source = (plain_tensor(image) if mode == "nearest" else working_precision(image)).detach().cpu().contiguous()
    out = source.new_full((len(source), *shape), fill)
    # Nearest neighbours only copy, so one kernel serves all dtypes of a size.
    dtype = _INTEGER_OF_SIZE[source.element_size()] if mode == "nearest" else source.dtype
    volumes, targets = source.view(dtype).numpy(), out.view(dtype).numpy()
    # Rounding in the matrix would otherwise break the ties of a half-voxel shift at random.
    matrix = np.round(voxel_map[:3], 10)
    if len(shape) == 2:
        volumes, targets, matrix = volumes[:, :, None], targets[:, :, None], matrix[[0, 2, 1]][:, [0, 2, 1, 3]]
        matrix[1] = 0
    matrix = np.ascontiguousarray(matrix)
    sample = sample_nearest if mode == "nearest" else sample_linear
    slabs = split_evenly(shape[0], 4 * torch.get_num_threads())
    jobs = [(volume, matrix, target, *slab) for volume, target in zip(volumes, targets, strict=True) for slab in slabs]
    map_in_threads(lambda job: sample(*job), jobs, out.numel())
    return out.to(image.device)
