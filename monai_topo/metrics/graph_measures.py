"""Measures on the graph of the skeleton: street mover distance (Belli and Kipf, 2019) and junction F1 (Citraro et al.,
ECCV 2020)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from monai.data import MetaTensor
from monai.utils import MetricReduction
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree, distance

from monai_topo.metrics.cumulative import PerClassMetric
from monai_topo.metrics.masks import score_mask_pairs
from monai_topo.morphology.graph import SkeletonGraph
from monai_topo.morphology.runs import Runs
from monai_topo.morphology.thinning import skeleton_voxels
from monai_topo.utils.checks import host_array, require_integer

Spacing = float | Sequence[float] | Sequence[Sequence[float]] | None

_POINTS = 1000
_TOLERANCE_IN_VOXELS = 5


def street_mover_distance(prediction: SkeletonGraph, label: SkeletonGraph, points: int = _POINTS) -> float:
    if not len(prediction) or not len(label):
        return 0.0 if len(prediction) == len(label) else float(np.linalg.norm(label.spacing * label.shape))
    # With as many equal weights on each side, optimal transport is an assignment.
    count = min(points, max(len(prediction), len(label)))
    costs = distance.cdist(prediction.even_points(count), label.even_points(count))
    return float(costs[linear_sum_assignment(costs)].mean())


def junction_f1(prediction: SkeletonGraph, label: SkeletonGraph, tolerance: float | None = None) -> float:
    if not len(prediction) or not len(label):
        return float(len(prediction) == len(label))
    (found, found_degrees), (true, true_degrees) = prediction.nodes(), label.nodes()
    if not found_degrees.sum() or not true_degrees.sum():
        return float(found_degrees.sum() == true_degrees.sum())
    tolerance = _TOLERANCE_IN_VOXELS * label.voxel_side if tolerance is None else tolerance
    near = KDTree(found).sparse_distance_matrix(KDTree(true), tolerance, output_type="ndarray")
    # Each predicted node also has a partner of its own that stands for no match, at the highest cost.
    worst, own = int(found_degrees.max()) + 1, np.arange(len(found))
    costs = np.append(worst - np.minimum(found_degrees[near["i"]], true_degrees[near["j"]]), np.full(len(own), worst))
    pairs = np.append(near["i"], own), np.append(near["j"], len(true) + own)
    matrix = sparse.csr_matrix((costs.astype(float), pairs))
    agreeing = worst * len(own) - matrix[min_weight_full_bipartite_matching(matrix)].sum()
    return float(2 * agreeing / (found_degrees.sum() + true_degrees.sum()))


def _spacings(y_pred: torch.Tensor, y: torch.Tensor, spacing: Spacing) -> np.ndarray:
    """(B, d): ``spacing``, or else that in the affine of the label, or of the prediction, or 1."""
    dims = y.ndim - 2
    placed = [each for each in (y, y_pred) if isinstance(each, MetaTensor)]
    if spacing is None:
        values = np.linalg.norm(host_array(placed[0].affine)[..., :-1, :dims], axis=-2) if placed else np.ones(dims)
    else:
        values = np.asarray(spacing, np.float64)
    if values.shape not in ((), (dims,), (1, dims), (len(y), dims)) or not (values > 0).all():
        raise ValueError(
            f"spacing is {values.tolist()}; expected a positive number, {dims} of them, or {dims} a sample."
        )
    return np.broadcast_to(values, (len(y), dims))


def _score_graphs(
    y_pred: torch.Tensor,
    y: torch.Tensor,
    classes: tuple[bool, bool, int | None],
    spacing: Spacing,
    measure: Callable[[SkeletonGraph, SkeletonGraph], float],
) -> torch.Tensor:
    def graph_of(mask: Runs, sample: int) -> SkeletonGraph:
        return SkeletonGraph(skeleton_voxels(mask), mask.shape, spacings[sample])

    spacings = _spacings(y_pred, y, spacing)
    return score_mask_pairs(y_pred, y, *classes, graph_of, lambda *graphs: [measure(*graphs)])[..., 0]


def compute_street_mover_distance(
    y_pred: torch.Tensor,
    y: torch.Tensor,
    include_background: bool = False,
    ignore_empty: bool = True,
    num_classes: int | None = None,
    spacing: Spacing = None,
    points: int = _POINTS,
) -> torch.Tensor:
    """The mean distance that points spread evenly along one skeleton must travel to cover the other, as (B, C).

    If only one mask is empty, it is the image's diagonal. The first five arguments are those of ``compute_cldice``.

    Args:
        spacing: one number, one for each axis, or those for each sample. By default, that of a ``MetaTensor``, else 1.
        points: the most points on each skeleton. Distances below the gap between them are not resolved.

    Example:
        >>> line = torch.zeros(1, 1, 9, 20).index_fill(2, torch.tensor(2), 1)
        >>> compute_street_mover_distance(line.roll(3, 2), line, spacing=0.5)
        tensor([[1.5000]])
    """
    require_integer("points", points, least=1)
    measure = partial(street_mover_distance, points=points)
    return _score_graphs(y_pred, y, (include_background, ignore_empty, num_classes), spacing, measure)


def compute_junction_f1(
    y_pred: torch.Tensor,
    y: torch.Tensor,
    include_background: bool = False,
    ignore_empty: bool = True,
    num_classes: int | None = None,
    spacing: Spacing = None,
    tolerance: float | None = None,
) -> torch.Tensor:
    """The F1 of the branches at junctions and end points, matched one to one for the most agreement, as (B, C).

    A matched pair agrees in the smaller of its two degrees. Two skeletons without any node score 1.

    Args:
        tolerance: the furthest apart that nodes match, in the unit of ``spacing``. By default, 5 voxels.
            The other arguments are those of ``compute_street_mover_distance``.
    """
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance must be at least 0, got {tolerance}.")
    measure = partial(junction_f1, tolerance=tolerance)
    return _score_graphs(y_pred, y, (include_background, ignore_empty, num_classes), spacing, measure)


class StreetMoverDistanceMetric(PerClassMetric):
    """``compute_street_mover_distance``, accumulated as ``ClDiceMetric`` is. A call may pass its own ``spacing=``."""

    def __init__(
        self,
        include_background: bool = False,
        reduction: MetricReduction | str = MetricReduction.MEAN,
        get_not_nans: bool = False,
        ignore_empty: bool = True,
        num_classes: int | None = None,
        spacing: Spacing = None,
        points: int = _POINTS,
    ) -> None:
        compute = partial(compute_street_mover_distance, spacing=spacing, points=points)
        super().__init__(compute, include_background, reduction, get_not_nans, ignore_empty, num_classes)


class JunctionF1Metric(PerClassMetric):
    """``compute_junction_f1``, accumulated as ``ClDiceMetric`` is. A call may pass its own ``spacing=``."""

    def __init__(
        self,
        include_background: bool = False,
        reduction: MetricReduction | str = MetricReduction.MEAN,
        get_not_nans: bool = False,
        ignore_empty: bool = True,
        num_classes: int | None = None,
        spacing: Spacing = None,
        tolerance: float | None = None,
    ) -> None:
        compute = partial(compute_junction_f1, spacing=spacing, tolerance=tolerance)
        super().__init__(compute, include_background, reduction, get_not_nans, ignore_empty, num_classes)
