"""The differentiable skeleton, as torch operators that choose a back end by device."""

from __future__ import annotations

from typing import Any

import torch

from monai_topo.morphology.back_ends import soft_back_end
from monai_topo.utils.checks import plain_tensor, require_batch, require_integer, working_dtype
from monai_topo.utils.limits import MOST_EROSIONS

LEAST_AUTOMATIC_DEPTH = 3
# The automatic depth stops at 16. An image that is still there one erosion later keeps that core as skeleton.
CORE_LEVEL = 17
NO_CORE = -1
# Interpolation leaves values such as 1 + 2e-7 in a mask.
ROUNDING = 1e-5


@torch.library.custom_op("monai_topo::soft_skeleton", mutates_args=())
def _skeleton(x: torch.Tensor, depths: torch.Tensor, core_level: int) -> tuple[torch.Tensor, torch.Tensor]:
    return soft_back_end(x).skeleton_forward(x, depths, core_level)


@torch.library.custom_op("monai_topo::soft_skeleton_backward", mutates_args=())
def _skeleton_gradient(
    upstream: torch.Tensor, x: torch.Tensor, rest: torch.Tensor, depths: torch.Tensor, core_level: int
) -> torch.Tensor:
    return soft_back_end(x).skeleton_backward(upstream, x, rest, depths, core_level)


def _save_for_backward(ctx: Any, inputs: tuple[Any, ...], output: tuple[torch.Tensor, torch.Tensor]) -> None:
    x, depths, ctx.core_level = inputs
    ctx.save_for_backward(x, output[1], depths)
    ctx.mark_non_differentiable(output[1])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, upstream: torch.Tensor | None, _: None) -> tuple[torch.Tensor | None, None, None]:
    if upstream is None:
        return None, None, None
    x, rest, depths = ctx.saved_tensors
    return _skeleton_gradient(upstream, x, rest, depths, ctx.core_level).to(x.dtype), None, None


_skeleton.register_fake(lambda x, *_: tuple(x.new_empty(x.shape, dtype=working_dtype(x)) for _ in range(2)))
_skeleton_gradient.register_fake(lambda _, x, rest, *__: torch.empty_like(rest))
_skeleton.register_autograd(_backward, setup_context=_save_for_backward)


def skeleton_at_depths(x: torch.Tensor, depths: torch.Tensor, core_level: int = NO_CORE) -> torch.Tensor:
    """The soft skeleton of a floating batch, unchecked, in float32 or float64.

    Args:
        x: (B, C, H, W[, D]).
        depths: (B, C) integers on the CPU, the last level of each image.
        core_level: the level, if any, that counts as skeleton whole.
    """
    return _skeleton(x, depths, core_level)[0]


def automatic_depths(*batches: torch.Tensor) -> torch.Tensor:
    """(B, C): the erosions that any of the batches survives above 0.5, from 3 up to ``CORE_LEVEL``."""
    survived = [soft_back_end(batch).erosions_survived(batch, CORE_LEVEL) for batch in batches]
    return torch.stack(survived).amax(0).clamp(min=LEAST_AUTOMATIC_DEPTH)


def leaves_unit_range(low: float, high: float) -> bool:
    """Whether values from ``low`` to ``high`` reach outside [0, 1] by more than rounding. NaN does not."""
    return low < -ROUNDING or high > 1 + ROUNDING


# An operator, so that torch.compile neither breaks its graph at the check nor drops it.
@torch.library.custom_op("monai_topo::fixed_depths", mutates_args=())
def _checked_depths(x: torch.Tensor, iterations: int) -> torch.Tensor:
    low, high = torch.stack(x.aminmax()).tolist()
    if leaves_unit_range(low, high):
        raise ValueError(f"x has values in [{low:g}, {high:g}]; expected [0, 1]. Apply a sigmoid or rescale it first.")
    return torch.full(x.shape[:2], iterations, device="cpu")


_checked_depths.register_fake(lambda x, _: torch.empty(x.shape[:2], dtype=torch.int64, device="cpu"))


def soft_skeleton(x: torch.Tensor, iterations: int) -> torch.Tensor:
    """The differentiable skeleton of Shit et al. (2021).

    Args:
        x: (B, C, H, W[, D]) with values in [0, 1].
        iterations: the number of erosions. A structure of a larger radius has no skeleton.

    Returns:
        A tensor of the same shape, with the dtype of ``x``, or float32 if that is not a floating one.

    Example:
        >>> band = torch.zeros(1, 1, 5, 4)
        >>> band[..., 1:4, :] = 1
        >>> soft_skeleton(band, 3)[0, 0, :, 0]
        tensor([0., 0., 1., 0., 0.])
    """
    require_batch("x", x)
    require_integer("iterations", iterations, 0, MOST_EROSIONS)
    x = plain_tensor(x) if x.is_floating_point() else plain_tensor(x).float()
    return skeleton_at_depths(x, _checked_depths(x.detach(), int(iterations))).to(x.dtype)
