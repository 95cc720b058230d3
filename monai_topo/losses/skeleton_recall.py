"""Kirchhoff et al., "Skeleton Recall Loss", ECCV 2024."""

from __future__ import annotations

import torch

from monai_topo.losses.centerline import CenterlineLoss
from monai_topo.morphology.batch_operators import thinned_masks
from monai_topo.morphology.soft_torch import grown_across_faces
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
            lines = thinned_masks(masks > 0.5)
        elif skeleton.shape != target.shape:
            raise ValueError(
                f"skeleton has shape {tuple(skeleton.shape)}; expected that of target, {tuple(target.shape)}."
            )
        else:
            lines = (masks > 0.5) & (plain_tensor(skeleton)[:, -masks.shape[1] :] > 0)
            if target.shape[1] < masks.shape[1] == input.shape[1]:
                lines = torch.cat([thinned_masks(masks[:, :1] > 0.5), lines[:, 1:]], 1)
        tubes = grown_across_faces(lines.to(torch.uint8), _TUBE_RADIUS) * masks
        return self._reduce(-self._ratio(tubes * pair.prediction, tubes))
