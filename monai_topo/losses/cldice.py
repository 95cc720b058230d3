"""The soft clDice losses of Shit et al., "clDice", CVPR 2021 (arXiv 2003.07311)."""

from __future__ import annotations

from collections.abc import Callable

import torch
from monai.utils import LossReduction

from monai_topo.losses.centerline import CenterlineLoss, CheckedPair, sum_over_space


class SoftclDiceLoss(CenterlineLoss):
    """One minus the soft clDice, for each sample and class.

    It takes the arguments of ``monai.losses.SoftclDiceLoss``, and returns its value for one channel and an integer
    ``iter_``. Classes are scored apart, so a small one counts as much as a large one.

    Args:
        iter_: the number of erosions. ``None`` takes, for each sample and class, as many as the target or the
            prediction above 0.5 survives, from 3 to 16. Where either outlasts 16, what is left of both is skeleton.
        smooth_nr: added to the numerators of topology precision and sensitivity.
        smooth_dr: added to their denominators.
        smooth: added to the denominator of their harmonic mean.
        include_background: whether to score channel 0 of several.
        to_onehot_y: whether ``target`` is a label map.
        sigmoid: whether to apply a sigmoid to ``input``.
        softmax: whether to apply a softmax over the channels of ``input``.
        other_act: another activation, with values in [0, 1].
        reduction: ``"mean"``, ``"sum"``, or ``"none"`` for a (B, C) result.

    Example:
        >>> vessel = torch.zeros(1, 1, 9, 40)
        >>> vessel[..., 3:6, :] = 1
        >>> half = vessel * (torch.arange(40) < 20)
        >>> round(SoftclDiceLoss()(half, vessel).item(), 2)
        0.32
    """

    def _score(self, pair: CheckedPair) -> torch.Tensor:
        # Back to back, as torch's threads spin for a while after each of its operations and take the kernels' cores.
        predicted, true = pair.skeleton_of(pair.prediction), pair.skeleton_of(pair.target)
        precision, sensitivity = (
            self._ratio(predicted * pair.target, predicted),
            self._ratio(true * pair.prediction, true),
        )
        return self._centerline_loss(precision, sensitivity)


class SoftDiceclDiceLoss(SoftclDiceLoss):
    """``(1 - alpha) * Dice loss + alpha * clDice loss``: the one to train with, as clDice alone ignores thickness.

    Args:
        alpha: the weight of clDice, in [0, 1]. The other arguments are those of ``SoftclDiceLoss``;
            ``smooth_nr`` and ``smooth_dr`` serve the Dice term too.
    """

    def __init__(
        self,
        iter_: int | None = None,
        alpha: float = 0.5,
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
        super().__init__(
            iter_, smooth_nr, smooth_dr, smooth, include_background, to_onehot_y, sigmoid, softmax, other_act, reduction
        )
        if not 0 <= alpha <= 1:
            raise ValueError(f"alpha must be in [0, 1], got {alpha}.")
        self.alpha = float(alpha)

    def _score(self, pair: CheckedPair) -> torch.Tensor:
        overlap = sum_over_space(pair.prediction * pair.target)
        total = sum_over_space(pair.prediction) + sum_over_space(pair.target)
        dice = 1 - (2 * overlap + self.smooth_nr) / (total + self.smooth_dr)
        return (1 - self.alpha) * dice + self.alpha * super()._score(pair) if self.alpha else dice
