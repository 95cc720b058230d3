"""Errors of the Betti numbers and of the Euler characteristic, on whole images or averaged over patches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from monai.utils import MetricReduction

from monai_topo.metrics.cumulative import PerClassMetric
from monai_topo.metrics.masks import score_mask_pairs
from monai_topo.morphology.betti import betti_of_runs, euler_of_runs
from monai_topo.morphology.run_algebra import tiles_of
from monai_topo.morphology.runs import Runs
from monai_topo.utils.checks import require_choice, require_integer

PAPER_PATCH_SIZE = {2: 64, 3: 48}


class TopologyErrors(NamedTuple):
    """Mean absolute errors: of each Betti number, and of the Euler characteristic."""

    betti: np.ndarray
    euler: float


def betti_table(
    mask: Runs, patch_size: int | None, count: Callable[[Runs], Sequence[int]] = betti_of_runs
) -> np.ndarray:
    """(patches, n): the ``count`` of each. Patches tile the image, and without a size the image is the one patch."""
    if patch_size is None or patch_size >= max(mask.shape) or not len(mask):
        rows = {0: count(mask)}
    else:
        rows = {number: count(tile) for number, tile in tiles_of(mask, patch_size).items()}
    patches = prod(-(-size // patch_size) for size in mask.shape) if patch_size else 1
    table = np.zeros((patches, len(next(iter(rows.values())))), int)
    for number, row in rows.items():
        table[number] = row
    return table


def topology_errors(prediction: np.ndarray, label: np.ndarray) -> TopologyErrors:
    """Compare two ``betti_table``s."""
    difference = prediction - label
    return TopologyErrors(abs(difference).mean(0), abs(difference @ [1, -1, 1][: label.shape[1]]).mean())


def _errors(
    y_pred: torch.Tensor,
    y: torch.Tensor,
    classes: tuple[bool, bool, int | None],
    patch_size: int | None,
    count: Callable[[Runs], Sequence[int]],
) -> torch.Tensor:
    """(B, C): the absolute errors of the numbers that ``count`` gives, summed, and averaged over patches."""
    if patch_size is not None:
        require_integer("patch_size", patch_size, least=2)

    def compare(prediction: np.ndarray, label: np.ndarray) -> list[float]:
        return [abs(prediction - label).sum() / len(label)]

    return score_mask_pairs(y_pred, y, *classes, lambda mask, _: betti_table(mask, patch_size, count), compare)[..., 0]


def compute_betti_error(
    y_pred: torch.Tensor,
    y: torch.Tensor,
    include_background: bool = False,
    ignore_empty: bool = True,
    num_classes: int | None = None,
    dimension: int | None = None,
    patch_size: int | None = None,
) -> torch.Tensor:
    """The absolute error of a Betti number, as (B, C). The first five arguments are those of ``compute_cldice``.

    Args:
        dimension: 0 for components, 1 for loops, 2 for cavities, or ``None`` for the sum of all their errors.
        patch_size: the side of the patches to average over: 64 in 2D and 48 in 3D in the clDice paper.
            ``None`` takes the whole image.

    Example:
        >>> line = torch.ones(1, 1, 1, 9)
        >>> compute_betti_error(line * (torch.arange(9) % 3 > 0), line)
        tensor([[2.]])
    """
    require_choice("dimension", dimension, (None, 0, 1, 2))
    chosen = slice(None) if dimension is None else slice(dimension, dimension + 1)
    classes = include_background, ignore_empty, num_classes
    return _errors(y_pred, y, classes, patch_size, lambda mask: betti_of_runs(mask)[chosen])


def compute_euler_error(
    y_pred: torch.Tensor,
    y: torch.Tensor,
    include_background: bool = False,
    ignore_empty: bool = True,
    num_classes: int | None = None,
    patch_size: int | None = None,
) -> torch.Tensor:
    """The absolute error of the Euler characteristic, as (B, C). The arguments are those of ``compute_betti_error``."""
    classes = include_background, ignore_empty, num_classes
    return _errors(y_pred, y, classes, patch_size, lambda mask: [euler_of_runs(mask)])


class BettiErrorMetric(PerClassMetric):
    """``compute_betti_error``, accumulated as ``ClDiceMetric`` is."""

    def __init__(
        self,
        include_background: bool = False,
        reduction: MetricReduction | str = MetricReduction.MEAN,
        get_not_nans: bool = False,
        ignore_empty: bool = True,
        num_classes: int | None = None,
        dimension: int | None = None,
        patch_size: int | None = None,
    ) -> None:
        compute = partial(compute_betti_error, dimension=dimension, patch_size=patch_size)
        super().__init__(compute, include_background, reduction, get_not_nans, ignore_empty, num_classes)


class EulerErrorMetric(PerClassMetric):
    """``compute_euler_error``, accumulated as ``ClDiceMetric`` is."""

    def __init__(
        self,
        include_background: bool = False,
        reduction: MetricReduction | str = MetricReduction.MEAN,
        get_not_nans: bool = False,
        ignore_empty: bool = True,
        num_classes: int | None = None,
        patch_size: int | None = None,
    ) -> None:
        compute = partial(compute_euler_error, patch_size=patch_size)
        super().__init__(compute, include_background, reduction, get_not_nans, ignore_empty, num_classes)
