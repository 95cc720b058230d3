"""Acebes et al., "The Centerline-Cross Entropy Loss for Vessel-Like Structure Segmentation", MICCAI 2024."""

from __future__ import annotations

import torch
from torch.nn import functional

from monai_topo.losses.centerline import CenterlineLoss, CheckedPair, sum_over_space

_LEAST_PROBABILITY = 1e-12


class CenterlineCrossEntropyLoss(CenterlineLoss):
    """clCE: ``mean(CE S(target)) + mean(CE S(prediction))``, with soft skeletons S. Add it to a Dice loss.

    With ``softmax``, CE is each voxel's cross-entropy over all classes; otherwise it is each channel's binary one.
    The arguments are those of ``SoftclDiceLoss``; the three ``smooth`` terms have no part in it.
    """

    def _score(self, pair: CheckedPair) -> torch.Tensor:
        skeletons = pair.skeleton_of(pair.prediction) + pair.skeleton_of(pair.target)
        return sum_over_space(self._cross_entropy(pair) * skeletons) / skeletons.shape[2:].numel()

    def _cross_entropy(self, pair: CheckedPair) -> torch.Tensor:
        # From logits where there are any: a saturated probability has lost its gradient.
        if self.softmax and pair.logits.shape[1] > 1:
            return -(pair.logits.log_softmax(1) * pair.whole_target).sum(1, keepdim=True)
        if self.sigmoid:
            logits = pair.logits[:, -pair.target.shape[1] :]
            return functional.binary_cross_entropy_with_logits(logits, pair.target, reduction="none")
        inside, outside = (each.clamp(min=_LEAST_PROBABILITY).log() for each in (pair.prediction, 1 - pair.prediction))
        return -outside.lerp(inside, pair.target)
