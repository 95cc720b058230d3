"""Reads a metric's arguments as one pair of masks for each sample and class, and scores each pair."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import nan, prod
from typing import TypeVar

import numpy as np
import torch

from monai_topo.morphology.runs import Runs, find_runs
from monai_topo.utils.checks import host_array, require_batch, require_integer
from monai_topo.utils.limits import MOST_CLASSES
from monai_topo.utils.threads import map_in_threads

Description = TypeVar("Description")

# Describing a voxel takes about as long as reading this many.
_DESCRIPTION_COST = 10
# The time for a smaller image goes to Python, so threads would only queue for the GIL.
_SMALLEST_THREADED_IMAGE = 30_000
_LABEL_MAP_ADVICE = "For a label map, pass num_classes, or make it one-hot."


def _scored_classes(y_pred: torch.Tensor, y: torch.Tensor, include_background: bool, num_classes: int | None) -> range:
    require_batch("y_pred", y_pred)
    require_batch("y", y)
    shapes = f"y_pred has shape {tuple(y_pred.shape)} and y {tuple(y.shape)}"
    if len(y_pred) != len(y) or y_pred.shape[2:] != y.shape[2:]:
        raise ValueError(f"{shapes}; expected one batch size and one grid. Resample one onto the other.")
    if num_classes is not None:
        require_integer("num_classes", num_classes, least=1)
    classes = num_classes or y_pred.shape[1]
    require_integer("The number of classes", classes, 1, MOST_CLASSES)
    if not {y_pred.shape[1], y.shape[1]} <= {1, classes}:
        raise ValueError(
            f"{shapes}, for {classes} classes; expected one channel for each class, or one that holds a label map. "
            "Set num_classes to the number of classes, background included."
        )
    return range(1, 2) if classes == 1 else range(0 if include_background else 1, classes)


def _threaded_voxels(batch: torch.Tensor) -> int:
    return batch.numel() if prod(batch.shape[2:]) >= _SMALLEST_THREADED_IMAGE else 0


def _read_masks(y_pred: torch.Tensor, y: torch.Tensor, include_background: bool, num_classes: int | None) -> list[Runs]:
    """The predicted masks and then the true ones, each ordered by sample and then by class."""
    labels = _scored_classes(y_pred, y, include_background, num_classes)

    def read_sample(job: tuple[str, np.ndarray]) -> list[Runs]:
        name, sample = job
        if len(sample) > 1:
            return [find_runs(sample[label], name, label_map_advice="A channel holds one class.") for label in labels]
        label_map = find_runs(sample[0], name, labels.stop, _LABEL_MAP_ADVICE)
        return [label_map] if labels == range(1, 2) else [label_map.of_label(label) for label in labels]

    jobs = [(name, sample) for name, batch in (("y_pred", y_pred), ("y", y)) for sample in host_array(batch)]
    return [mask for sample in map_in_threads(read_sample, jobs, 2 * _threaded_voxels(y)) for mask in sample]


def score_mask_pairs(
    y_pred: torch.Tensor,
    y: torch.Tensor,
    include_background: bool,
    ignore_empty: bool,
    num_classes: int | None,
    describe: Callable[[Runs, int], Description],
    compare: Callable[[Description, Description], Sequence[float]],
    width: int = 1,
) -> torch.Tensor:
    """(B, C, width) scores: ``describe`` gets each mask and its sample's index, ``compare`` each pair of results."""
    masks = _read_masks(y_pred, y, include_background, num_classes)
    count = len(masks) // 2
    scored = [pair for pair in range(count) if len(masks[count + pair]) or not ignore_empty]
    jobs = [(masks[side + pair], pair * len(y) // count) for pair in scored for side in (0, count)]
    described = map_in_threads(lambda job: describe(*job), jobs, _DESCRIPTION_COST * _threaded_voxels(y_pred))
    scores: list[Sequence[float]] = [[nan] * width] * count
    for pair, prediction, label in zip(scored, described[::2], described[1::2], strict=True):
        scores[pair] = compare(prediction, label)
    return torch.tensor(scores, dtype=torch.float32, device=y_pred.device).view(len(y), -1, width)
