"""Exact distance transforms on CUDA, one launch an axis. The cost grows with the largest distance."""

from __future__ import annotations

import torch
import triton.language as tl

from monai_topo.utils.triton_jit import launch_kernel, triton_kernel


@triton_kernel
def spread_axis(
    source: tl.tensor,
    out: tl.tensor,
    total: tl.int64,
    stride: tl.int64,
    size: tl.int32,
    POWER: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Along one axis, the least of each value plus its offset to the ``POWER``."""
    index = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    real, position = index < total, (index // stride % size).to(tl.int32)
    least = tl.load(source + index, real, 0)
    offset = tl.full([], 1, tl.int32)
    cost = offset
    while (offset < size) & (cost < tl.max(least)):
        before = tl.load(source + index - offset * stride, real & (position >= offset), least)
        after = tl.load(source + index + offset * stride, real & (position + offset < size), least)
        least = tl.minimum(least, tl.minimum(before, after) + cost)
        offset += 1
        cost = offset * offset if POWER == 2 else offset
    tl.store(out + index, least, real)


def distance_powers(masks: torch.Tensor, power: int, far: int) -> torch.Tensor:
    """(B, C, ...) city-block (``power`` 1) or squared Euclidean (2) distances, up to ``far``, from above 0.5 to not."""
    source = (masks > 0.5).contiguous().int().mul_(far**power)
    out = torch.empty_like(source)
    for axis in range(2, masks.ndim):
        stride = masks.shape[axis + 1 :].numel()
        launch_kernel(spread_axis, 1, masks.numel(), source, out, masks.numel(), stride, masks.shape[axis], power)
        source, out = out, source
    return source
