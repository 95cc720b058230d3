"""Kirchhoff et al., "Skeleton Recall Loss", ECCV 2024."""

from __future__ import annotations

import torch

from monai_topo.losses.centerline import CenterlineLoss
from monai_topo.morphology.batch_operators import skeleton_tubes
from monai_topo.utils.checks import plain_tensor

_TUBE_RADIUS = 2


class SkeletonRecallLoss(CenterlineLoss):
    """Minus the soft recall of the prediction on the target's skeleton, dilated by 2 and cut to the target.

    It runs from -1 to 0 and rewards a prediction of all ones, so add it to a Dice or cross-entropy loss.
    The arguments are those of ``SoftclDiceLoss``; ``iter_`` and ``smooth`` have no part in it.
    """

    def forward(self, input: torch.Tensor, target: torch.Tensor, skeleton: torch.Tensor | None = None) -> torch.Tensor:
        """
        Args:
            input: as for ``SoftclDiceLoss``.
            target: as for ``SoftclDiceLoss``.
            skeleton: what ``Skeletonized`` makes of ``target``, so that workers do the thinning. A label map has no
                skeleton for its background, which is then thinned here if it is scored.
        """
        pair = self._check(input, target, iterations=0)
        masks = pair.target.detach()
        if skeleton is None:
            tubes = skeleton_tubes(masks, True, _TUBE_RADIUS)
        elif skeleton.shape != target.shape:
            raise ValueError(
                f"skeleton has shape {tuple(skeleton.shape)}; expected that of target, {tuple(target.shape)}."
            )
        else:
            tubes = skeleton_tubes(masks * (plain_tensor(skeleton)[:, -masks.shape[1] :] > 0), False, _TUBE_RADIUS)
            if target.shape[1] < masks.shape[1] == input.shape[1]:
                tubes = torch.cat([skeleton_tubes(masks[:, :1], True, _TUBE_RADIUS), tubes[:, 1:]], 1)
        tubes = tubes * masks
        return self._reduce(-self._ratio(tubes * pair.prediction, tubes))
