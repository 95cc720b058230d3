"""Every measure of one class in one case."""

from __future__ import annotations

from collections.abc import Collection
from math import nan, prod
from typing import NamedTuple

import numpy as np
import torch
from monai.metrics import compute_confusion_matrix_metric
from scipy.spatial import KDTree

from monai_topo.metrics.betti_errors import PAPER_PATCH_SIZE, betti_table, topology_errors
from monai_topo.metrics.cldice import centerline_shares, harmonic_mean
from monai_topo.metrics.graph_measures import junction_f1, street_mover_distance
from monai_topo.morphology.graph import SkeletonGraph
from monai_topo.morphology.run_algebra import common_part, surface_of
from monai_topo.morphology.runs import Runs
from monai_topo.morphology.thinning import skeleton_voxels
from monai_topo.utils.threads import map_in_threads

_TOPOLOGY = ("betti0_error", "betti1_error", "betti2_error", "euler_error")
BASIC_COLUMNS = ("cldice", "tprec", "tsens", "dice", "accuracy")
OPTIONAL_COLUMNS = {
    "betti": _TOPOLOGY,
    "patches": tuple(f"patch_{name}" for name in _TOPOLOGY),
    "graph": ("street_mover_distance", "junction_f1"),
    "hd95": ("hd95",),
}
# Describing a voxel of a mask takes about as long as reading this many.
_COST = 100


class DescribedMask(NamedTuple):
    """A mask, and all that is worked out from it alone."""

    runs: Runs
    skeleton: SkeletonGraph
    surface: Runs
    betti: dict[str, np.ndarray]


def describe_masks(masks: list[Runs], spacing: np.ndarray, measures: Collection[str]) -> list[DescribedMask]:
    def describe(mask: Runs) -> DescribedMask:
        sizes = {"betti": None, "patches": PAPER_PATCH_SIZE[len(mask.shape)]}
        betti = {name: betti_table(mask, size) for name, size in sizes.items() if name in measures}
        return DescribedMask(mask, SkeletonGraph(skeleton_voxels(mask), mask.shape, spacing), surface_of(mask), betti)

    return map_in_threads(describe, masks, _COST * sum(mask.volume for mask in masks))


def hausdorff_95(first: Runs, second: Runs, spacing: np.ndarray) -> float:
    """MONAI's value, from the surface voxels alone: its distance transform of a whole volume takes far longer."""

    def percentile_from(job: tuple[Runs, Runs]) -> float:
        source, target = job
        voxels = source.voxels()
        apart, distances = ~target.contains(voxels), np.zeros(len(voxels))
        tree = KDTree(target.voxels() * spacing, leafsize=32, compact_nodes=False, balanced_tree=False)
        distances[apart] = tree.query(voxels[apart] * spacing)[0]
        return float(np.percentile(distances, 95))

    return max(map_in_threads(percentile_from, [(first, second), (second, first)], _COST * first.volume))


def score_class(prediction: DescribedMask, label: DescribedMask, measures: Collection[str]) -> dict[str, float]:
    """The scores by column. An empty label has only an accuracy, and what cannot be measured is left out."""
    both, predicted, true = common_part(prediction.runs, label.runs).volume, prediction.runs.volume, label.runs.volume
    counts = torch.tensor(
        [both, predicted - both, prod(label.runs.shape) - predicted - true + both, true - both]
    ).double()
    scores = {"accuracy": compute_confusion_matrix_metric("accuracy", counts).item()}
    if not true:
        return scores
    shares = centerline_shares(*((each.runs, each.skeleton.voxels) for each in (prediction, label)))
    scores["tprec"], scores["tsens"] = shares
    scores["cldice"] = harmonic_mean(*torch.tensor(shares, dtype=torch.float64)).item()
    scores["dice"] = compute_confusion_matrix_metric("f1 score", counts).item()
    for name, table in label.betti.items():
        errors = topology_errors(prediction.betti[name], table)
        scores |= dict(zip(OPTIONAL_COLUMNS[name], [*[*errors.betti, nan][:3], errors.euler], strict=True))
    if "graph" in measures:
        scores["street_mover_distance"] = street_mover_distance(prediction.skeleton, label.skeleton)
        scores["junction_f1"] = junction_f1(prediction.skeleton, label.skeleton)
    if "hd95" in measures and predicted:
        scores["hd95"] = hausdorff_95(prediction.surface, label.surface, label.skeleton.spacing)
    return {name: float(value) for name, value in scores.items() if not np.isnan(value)}
