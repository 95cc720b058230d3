"""Shi et al., "Centerline Boundary Dice Loss for Vascular Segmentation", MICCAI 2024."""

from __future__ import annotations

import torch

from monai_topo.losses.centerline import CenterlineLoss, CheckedPair
from monai_topo.morphology.batch_operators import distance_maps


def _weights(skeleton: torch.Tensor, distances: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each voxel's depth in the mask, and each skeleton voxel's thinness, both against the largest radius."""
    radius = (skeleton * distances).amax(tuple(range(2, skeleton.ndim)), keepdim=True).clamp_(min=1)
    depth = distances.div_(radius).clamp_(max=1)
    return depth, (1 + 1 / radius - depth).pow_(skeleton.ndim - 3).mul_(skeleton)


class CenterlineBoundaryDiceLoss(CenterlineLoss):
    """One minus cbDice: clDice with weights from the distance map, so that thin and thick branches count alike.

    Skeletons and distances come from both masks above 0.5, and the gradient flows through the probabilities that they
    weigh. Add it to a Dice loss. The arguments are those of ``SoftclDiceLoss``.
    """

    def _score(self, pair: CheckedPair) -> torch.Tensor:
        masks = [(each.detach() - 0.5).sign_().clamp_(min=0) for each in (pair.prediction, pair.target)]
        skeletons, distances = [pair.skeleton_of(mask) for mask in masks], [distance_maps(mask) for mask in masks]
        (depth, thinness), (true_depth, true_thinness) = (
            _weights(*each) for each in zip(skeletons, distances, strict=True)
        )
        depth, thinness = depth * pair.prediction, thinness * pair.prediction
        # Where the skeletons meet, each side is measured against the other's depth, and so scores in full.
        precision = self._ratio(thinness * true_depth, thinness * depth.lerp(true_depth, skeletons[1]))
        sensitivity = self._ratio(true_thinness * depth, true_thinness * true_depth.lerp(depth, skeletons[0]))
        return self._centerline_loss(precision, sensitivity)
