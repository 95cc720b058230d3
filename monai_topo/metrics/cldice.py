"""The clDice metric of Shit et al., "clDice", CVPR 2021 (arXiv 2003.07311)."""

from __future__ import annotations

from functools import partial

import numpy as np
import torch
from monai.utils import MetricReduction

from monai_topo.metrics.cumulative import PerClassMetric
from monai_topo.metrics.masks import score_mask_pairs
from monai_topo.morphology.runs import Runs
from monai_topo.morphology.thinning import scikit_image_voxels, skeleton_voxels
from monai_topo.utils.checks import require_choice

_SKELETONS = ("topological", "skimage")


def centerline_shares(prediction: tuple[Runs, np.ndarray], label: tuple[Runs, np.ndarray]) -> tuple[float, ...]:
    """Topology precision and sensitivity of two masks, each given with its skeleton."""
    if not len(prediction[0]) and not len(label[0]):
        return 1.0, 1.0
    return tuple(
        np.count_nonzero(other.contains(voxels)) / max(len(voxels), 1)
        for (_, voxels), (other, _) in ((prediction, label), (label, prediction))
    )


def harmonic_mean(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    total = first + second
    return torch.where(total == 0, 0, 2 * first * second / total)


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
    thin = skeleton_voxels if skeleton == "topological" else scikit_image_voxels
    shares = score_mask_pairs(
        y_pred,
        y,
        include_background,
        ignore_empty,
        num_classes,
        lambda mask, _: (mask, thin(mask)),
        centerline_shares,
        2,
    )
    return shares[..., 0], shares[..., 1]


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
    return harmonic_mean(
        *compute_topology_precision_sensitivity(y_pred, y, include_background, ignore_empty, num_classes, skeleton)
    )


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
        require_choice("skeleton", skeleton, _SKELETONS)
        compute = partial(compute_cldice, skeleton=skeleton)
        super().__init__(compute, include_background, reduction, get_not_nans, ignore_empty, num_classes)
