"""The soft skeleton in plain torch: its definition, and the back end for devices without kernels.

With ``x_0 = x`` and ``x_{j+1} = erode(x_j)``, level j adds ``delta_j = relu(x_j - dilate(x_{j+1}))``.
``rest`` is the product of all ``1 - delta_j``, and the skeleton is ``1 - rest``.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import torch

from monai_topo.utils.checks import working_precision

Pick = Callable[..., torch.Tensor]


def _neighbours(shape: Sequence[int], axes: Sequence[int]) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    """Index pairs (voxels, their neighbours), for the neighbour before and the one after along each axis."""
    for axis in axes:
        tail, head = ((*[slice(None)] * axis, part) for part in (slice(1, None), slice(shape[axis] - 1)))
        yield tail, head
        yield head, tail


def _extreme(x: torch.Tensor, axes: Sequence[int], pick: Pick) -> torch.Tensor:
    """The minimum or maximum of each voxel and its two neighbours along each of ``axes``."""
    out = x.clone()
    for voxels, neighbours in _neighbours(x.shape, axes):
        pick(out[voxels], x[neighbours], out=out[voxels])
    return out


def _to_winners(gradient: torch.Tensor, x: torch.Tensor, extreme: torch.Tensor, axes: Sequence[int]) -> torch.Tensor:
    """The backward pass of ``_extreme``: each gradient goes to the first voxel that holds the extreme."""
    out = gradient * (x == extreme)
    unclaimed = gradient - out
    for voxels, neighbours in _neighbours(x.shape, axes):
        share = unclaimed[voxels] * (x[neighbours] == extreme[voxels])
        out[neighbours] += share
        unclaimed[voxels] -= share
    return out


def _dilation_steps(x: torch.Tensor) -> list[torch.Tensor]:
    """``x``, then its maximum along one more axis at each step. The last is the maximum over the box."""
    steps = [x]
    for axis in range(2, x.ndim):
        steps.append(_extreme(steps[-1], [axis], torch.maximum))
    return steps


def _delta(level: torch.Tensor, opened: torch.Tensor, j: int, depths: torch.Tensor, core_level: int) -> torch.Tensor:
    delta = level if j == core_level else level - opened
    return delta.relu() * (depths >= j).view(*depths.shape, *[1] * (level.ndim - 2))


def skeleton_forward(x: torch.Tensor, depths: torch.Tensor, core_level: int) -> tuple[torch.Tensor, torch.Tensor]:
    x = working_precision(x)
    # The skeleton is summed beside the product because 1 - rest would round faint values away.
    skeleton, rest = x.new_zeros(x.shape), x.new_ones(x.shape)
    deepest, depths = int(depths.max()), depths.to(x.device, non_blocking=True)
    for j in range(deepest + 1):
        eroded = _extreme(x, range(2, x.ndim), torch.minimum)
        delta = _delta(x, _dilation_steps(eroded)[-1], j, depths, core_level)
        skeleton.addcmul_(delta, rest)
        rest *= 1 - delta
        x = eroded
    return skeleton, rest


def skeleton_backward(
    upstream: torch.Tensor, x: torch.Tensor, rest: torch.Tensor, depths: torch.Tensor, core_level: int
) -> torch.Tensor:
    axes, levels = range(2, x.ndim), [working_precision(x)]
    deepest, depths = int(depths.max()), depths.to(x.device, non_blocking=True)
    for _ in range(deepest + 1):
        levels.append(_extreme(levels[-1], axes, torch.minimum))
    gradient = torch.zeros_like(rest)
    for j in range(deepest, -1, -1):
        steps = _dilation_steps(levels.pop())
        delta = _delta(levels[j], steps[-1], j, depths, core_level)
        # The deltas of a voxel add up to at most 1, so where this one is 1 the other factors are all 1.
        own = torch.where(delta < 1, rest / (1 - delta), 1) * upstream * (delta > 0)
        if j != core_level:
            flow = own
            for axis in reversed(axes):
                flow = _to_winners(flow, steps[axis - 2], steps[axis - 1], [axis])
            gradient -= flow
        gradient = _to_winners(gradient, levels[j], steps[0], axes).add_(own)
    return gradient.contiguous()


# An operator, as torch.compile cannot follow writes into slices.
@torch.library.custom_op("monai_topo::grown_across_faces", mutates_args=())
def grown_across_faces(masks: torch.Tensor, times: int) -> torch.Tensor:
    """(B, C, ...) masks, each time with the voxels that share a face with them."""
    for _ in range(times):
        masks = _extreme(masks, range(2, masks.ndim), torch.maximum)
    return masks


def erosions_survived(x: torch.Tensor, limit: int) -> torch.Tensor:
    mask, survived = x > 0.5, x.new_zeros(x.shape[:2], dtype=torch.int64)
    for _ in range(limit):  # No early exit: it would wait on the device each time.
        mask = _extreme(mask, range(2, x.ndim), torch.logical_and)
        survived += mask.flatten(2).any(2)
    return survived


grown_across_faces.register_fake(lambda masks, _: torch.empty_like(masks))
