"""What every centerline loss shares: MONAI's arguments, the input checks and the choice of depth."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import NamedTuple

import torch
from monai.utils import LossReduction
from torch.nn.modules.loss import _Loss

from monai_topo.morphology.soft import CORE_LEVEL, NO_CORE, automatic_depths, leaves_unit_range, skeleton_at_depths
from monai_topo.utils.checks import plain_tensor, require_batch, require_integer, working_precision
from monai_topo.utils.limits import MOST_EROSIONS


def _target_advice(low: float, high: float) -> str:
    if high == 255:
        return "Add AsDiscreted(keys='label', threshold=0.5) for a 0/255 mask."
    if low >= 0 and high.is_integer():
        return "For a label map, set to_onehot_y=True and predict one channel for each class."
    return "Resample labels with mode='nearest' or 'bilinear', and keep intensity transforms away from them."


# An operator, so that torch.compile neither breaks its graph at the checks nor drops them.
@torch.library.custom_op("monai_topo::loss_depths", mutates_args=())
def _checked_depths(
    prediction: torch.Tensor, target: torch.Tensor, label_map: torch.Tensor | None, classes: int, iterations: int | None
) -> torch.Tensor:
    """Check the ranges and choose (B, C) depths, with one transfer from the device."""
    facts = torch.stack([*prediction.aminmax(), *(target if label_map is None else label_map).aminmax()])
    if iterations is None:
        facts = torch.cat([facts, automatic_depths(prediction, target).flatten()])
    low, high, target_low, target_high, *depths = facts.tolist()
    if leaves_unit_range(low, high):
        raise ValueError(
            f"input has values in [{low:g}, {high:g}]; expected probabilities in [0, 1]. "
            "For logits, set sigmoid=True or softmax=True."
        )
    found = f"target has values in [{target_low:g}, {target_high:g}]"
    if label_map is None and leaves_unit_range(target_low, target_high):
        raise ValueError(f"{found}; expected [0, 1]. {_target_advice(target_low, target_high)}")
    if label_map is not None and not 0 <= target_low <= target_high < classes:
        advice = _target_advice(target_low, 255) if target_high == 255 else "Number the classes from 0, one a channel."
        raise ValueError(f"{found}; expected labels 0 to {classes - 1}, as input has {classes} channels. {advice}")
    if iterations is not None:
        return torch.full(prediction.shape[:2], iterations, device="cpu")
    return torch.tensor(depths, dtype=torch.int64, device="cpu").view(prediction.shape[:2])


_checked_depths.register_fake(lambda x, *_: torch.empty(x.shape[:2], dtype=torch.int64, device="cpu"))


def sum_over_space(batch: torch.Tensor) -> torch.Tensor:
    """(B, C, ...) to (B, C)."""
    return batch.sum(tuple(range(2, batch.ndim)))


class CheckedPair(NamedTuple):
    """Probabilities and target of the scored classes, of one shape and dtype, and the depth to which both are thinned.

    ``logits`` is the input before its activation and ``whole_target`` the target, both with every class.
    """

    prediction: torch.Tensor
    target: torch.Tensor
    logits: torch.Tensor
    whole_target: torch.Tensor
    depths: torch.Tensor
    core_level: int

    def skeleton_of(self, batch: torch.Tensor) -> torch.Tensor:
        return skeleton_at_depths(batch, self.depths, self.core_level)


class CenterlineLoss(_Loss):
    """Base of the centerline losses. A subclass scores a checked pair; see ``SoftclDiceLoss`` for the arguments."""

    def __init__(
        self,
        iter_: int | None = None,
        smooth_nr: float = 1.0,
        smooth_dr: float = 1.0,
        smooth: float = 1e-4,
        include_background: bool = True,
        to_onehot_y: bool = False,
        sigmoid: bool = False,
        softmax: bool = False,
        other_act: Callable[[torch.Tensor], torch.Tensor] | None = None,
        reduction: LossReduction | str = LossReduction.MEAN,
    ) -> None:
        super().__init__(reduction=LossReduction(reduction).value)
        if iter_ is not None:
            require_integer("iter_", iter_, 0, MOST_EROSIONS)
        if smooth <= 0:
            raise ValueError(f"smooth must be positive, got {smooth}.")
        if other_act is not None and not callable(other_act):
            raise TypeError(f"other_act must be None or callable, got {other_act!r}.")
        if sigmoid + softmax + (other_act is not None) > 1:
            raise ValueError("Set only one of sigmoid, softmax and other_act.")
        self.iter = None if iter_ is None else int(iter_)
        self.smooth_nr, self.smooth_dr, self.smooth = float(smooth_nr), float(smooth_dr), float(smooth)
        self.include_background, self.to_onehot_y = include_background, to_onehot_y
        self.sigmoid, self.softmax, self.other_act = sigmoid, softmax, other_act

    def forward(self, input: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        """
        Args:
            input: (B, C, H, W[, D]) probabilities, or logits if an activation is set.
            target: the same shape with values in [0, 1], or a (B, 1, H, W[, D]) label map with ``to_onehot_y``.

        Raises:
            ValueError: if the shapes differ, or values lie outside [0, 1] after the activation.
        """
        return self._reduce(self._score(self._check(input, target, self.iter)))

    def _reduce(self, losses: torch.Tensor) -> torch.Tensor:
        if self.reduction == "none":
            return losses
        return losses.mean() if self.reduction == "mean" else losses.sum()

    def _score(self, pair: CheckedPair) -> torch.Tensor:
        """The (B, C) losses."""
        raise NotImplementedError

    def _check(self, input: torch.Tensor, target: torch.Tensor, iterations: int | None) -> CheckedPair:
        require_batch("input", input)
        require_batch("target", target)
        logits = working_precision(input)
        prediction = self._activate(logits)
        target, label_map, classes = plain_tensor(target).to(prediction.dtype), None, prediction.shape[1]
        one_hot = self._applies("to_onehot_y=True", self.to_onehot_y, classes)
        expected = (prediction.shape[0], 1 if one_hot else classes, *prediction.shape[2:])
        if target.shape != expected:
            raise ValueError(
                f"target has shape {tuple(target.shape)}; expected {expected} for input of shape "
                f"{tuple(prediction.shape)}. A label map needs to_onehot_y=True, and a one-hot target needs it off."
            )
        if one_hot:
            label_map = target.detach().round()
            labels = torch.arange(classes, dtype=target.dtype, device=target.device)
            target = (label_map == labels.view(-1, *[1] * (target.ndim - 2))).to(target.dtype)
        scored = prediction, target
        if self._applies("include_background=False", not self.include_background, classes):
            scored = prediction[:, 1:], target[:, 1:]
        scored = scored[0].contiguous(), scored[1].contiguous()
        depths = _checked_depths(scored[0].detach(), scored[1].detach(), label_map, classes, iterations)
        return CheckedPair(*scored, logits, target, depths, CORE_LEVEL if iterations is None else NO_CORE)

    def _centerline_loss(self, precision: torch.Tensor, sensitivity: torch.Tensor) -> torch.Tensor:
        return 1 - 2 * precision * sensitivity / (precision + sensitivity + self.smooth)

    def _ratio(self, part: torch.Tensor, whole: torch.Tensor) -> torch.Tensor:
        return (sum_over_space(part) + self.smooth_nr) / (sum_over_space(whole) + self.smooth_dr)

    def _activate(self, input: torch.Tensor) -> torch.Tensor:
        if self.sigmoid:
            return input.sigmoid()
        if self._applies("softmax=True", self.softmax, input.shape[1]):
            return input.softmax(1)
        return input if self.other_act is None else working_precision(self.other_act(input))

    @staticmethod
    def _applies(option: str, is_set: bool, classes: int) -> bool:
        """Options that need several channels are ignored for one, as in MONAI's losses."""
        if is_set and classes == 1 and not torch.compiler.is_compiling():
            warnings.warn(f"single channel prediction, `{option}` ignored.", stacklevel=2)
        return is_set and classes > 1
