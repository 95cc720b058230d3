"""The clDice metric of Shit et al., "clDice", CVPR 2021 (arXiv 2003.07311)."""

from __future__ import annotations

from math import nan

import torch
from monai.utils import MetricReduction

from monai_topo.metrics.cumulative import PerClassMetric
from monai_topo.metrics.masks import read_mask_pairs
from monai_topo.morphology.runs import Runs
from monai_topo.morphology.thinning import scikit_image_voxels, skeleton_voxels
from monai_topo.utils.checks import require_choice
from monai_topo.utils.threads import map_in_threads

_SKELETONS = ("topological", "skimage")
# Thinning a voxel takes about as long as reading this many.
_THINNING_COST = 10


def compute_topology_precision_sensitivity(
    y_pred: torch.Tensor,
    y: torch.Tensor,
    include_background: bool = False,
    ignore_empty: bool = True,
    num_classes: int | None = None,
    skeleton: str = "topological",
) -> tuple[torch.Tensor, torch.Tensor]:
    """The share of the predicted skeleton inside the label, and of the label's skeleton inside the prediction.

    The arguments and the rules for empty masks are those of ``compute_cldice``. Returns two (B, C) tensors.
    """
    require_choice("skeleton", skeleton, _SKELETONS)
    predictions, labels = read_mask_pairs(y_pred, y, include_background, num_classes)

    def share_inside(job: tuple[Runs, Runs, Runs]) -> float:
        thinned, other, label = job
        if not len(label) and ignore_empty:
            return nan
        if not len(thinned) or not len(other):
            return float(len(thinned) == len(other))
        voxels = skeleton_voxels(thinned) if skeleton == "topological" else scikit_image_voxels(thinned)
        return float(other.contains(voxels).mean()) if len(voxels) else 0.0

    jobs = [*zip(predictions, labels, labels, strict=True), *zip(labels, predictions, labels, strict=True)]
    shares = map_in_threads(share_inside, jobs, _THINNING_COST * y_pred.numel())
    precision, sensitivity = torch.tensor(shares, device=y_pred.device).view(2, len(y), -1)
    return precision, sensitivity


def compute_cldice(
    y_pred: torch.Tensor,
    y: torch.Tensor,
    include_background: bool = False,
    ignore_empty: bool = True,
    num_classes: int | None = None,
    skeleton: str = "topological",
) -> torch.Tensor:
    """clDice, the harmonic mean of topology precision and sensitivity, for each sample and class.

    Args:
        y_pred: (B, C, H, W[, D]) binary or one-hot masks, or (B, 1, H, W[, D]) label maps with ``num_classes``.
        y: the labels, in either form.
        include_background: whether to score class 0 of several. A single binary channel is always scored.
        ignore_empty: whether an empty label gives NaN. If not, it gives 1 for an empty prediction and else 0.
        num_classes: the number of classes in label maps, background included.
        skeleton: ``"topological"``, or ``"skimage"`` for scikit-image's, which most published numbers use.
            In 3D that one erases some components; a mask that it erases whole scores 0.

    Returns:
        (B, C) scores, on the device of ``y_pred``.

    Example:
        >>> label = torch.zeros(1, 1, 5, 40)
        >>> label[..., 2, :] = 1
        >>> compute_cldice(label * (torch.arange(40) < 10), label)
        tensor([[0.4000]])
    """
    precision, sensitivity = compute_topology_precision_sensitivity(
        y_pred, y, include_background, ignore_empty, num_classes, skeleton
    )
    total = precision + sensitivity
    return torch.where(total == 0, 0, 2 * precision * sensitivity / total)


class ClDiceMetric(PerClassMetric):
    """``compute_cldice``, accumulated over batches or decollated lists and used as MONAI's ``DiceMetric`` is.

    Args:
        reduction: how ``aggregate`` reduces the (N, C) scores: one of ``monai.utils.MetricReduction``.
        get_not_nans: whether ``aggregate`` also returns the number of scores that are not NaN.
            The other arguments are those of ``compute_cldice``.
    """

    def __init__(
        self,
        include_background: bool = False,
        reduction: MetricReduction | str = MetricReduction.MEAN,
        get_not_nans: bool = False,
        ignore_empty: bool = True,
        num_classes: int | None = None,
        skeleton: str = "topological",
    ) -> None:
        super().__init__(reduction, get_not_nans)
        require_choice("skeleton", skeleton, _SKELETONS)
        self.include_background, self.ignore_empty = include_background, ignore_empty
        self.num_classes, self.skeleton = num_classes, skeleton

    def _compute_tensor(self, y_pred: torch.Tensor, y: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return compute_cldice(y_pred, y, self.include_background, self.ignore_empty, self.num_classes, self.skeleton)
