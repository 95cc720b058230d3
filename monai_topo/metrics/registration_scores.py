"""The overlap scores of the C2FViT paper."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from numpy.typing import ArrayLike

from monai_topo.utils.checks import plain_tensor
from monai_topo.utils.limits import LARGEST_LABEL


def compute_label_dice(warped: torch.Tensor, fixed: torch.Tensor, labels: Sequence[int] | None = None) -> torch.Tensor:
    """The mean Dice over the labels of two label maps of one shape, at a cost that does not grow with their number.

    Args:
        warped: whole numbers from 0.
        fixed: the same.
        labels: the labels to score, by default all above 0. One that neither map has is left out.

    Example:
        >>> compute_label_dice(torch.tensor([1, 1, 1, 9]), torch.tensor([1, 0, 0, 9]))
        tensor(0.7500)
    """
    if warped.shape != fixed.shape:
        raise ValueError(f"warped has shape {tuple(warped.shape)} and fixed {tuple(fixed.shape)}; expected one grid.")
    values = torch.stack([plain_tensor(each).flatten().float() for each in (warped, fixed)])
    if not 0 <= values.min() <= values.max() <= LARGEST_LABEL or values.frac().any():
        raise ValueError(
            f"Expected label maps of whole numbers from 0 to {LARGEST_LABEL}. Resample labels with mode='nearest'."
        )
    first, second = both = values.long()
    sizes = both.flatten().bincount(minlength=max(labels or [0]) + 1)
    dice = 2 * first[first == second].bincount(minlength=len(sizes)) / sizes
    return (dice[1:] if labels is None else dice[list(labels)]).nanmean()


def compute_dsc30(dice: torch.Tensor | ArrayLike) -> torch.Tensor:
    """DSC30: the mean Dice of the worst 30% of cases, their number rounded up. NaN is left out.

    Args:
        dice: (N,) scores, or (N, C) as in ``DiceMetric.get_buffer()``, of which each case's mean counts.

    Example:
        >>> compute_dsc30([0.9, 0.2, 0.8, 0.4, 0.7])
        tensor(0.3000)
    """
    scores = plain_tensor(torch.as_tensor(dice)).float()
    if scores.ndim not in (1, 2) or not scores.numel():
        raise ValueError(f"dice has shape {tuple(scores.shape)}; expected (N,) or (N, C), with at least one case.")
    cases = scores.reshape(len(scores), -1).nanmean(1)
    cases = cases[~cases.isnan()]
    return cases.sort().values[: (3 * len(cases) + 9) // 10].mean()
