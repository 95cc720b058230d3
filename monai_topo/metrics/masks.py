"""Reads a metric's arguments as one pair of masks for each sample and class."""

from __future__ import annotations

import torch

from monai_topo.morphology.runs import Runs, find_runs
from monai_topo.utils.checks import host_array, plain_tensor, require_batch, require_integer
from monai_topo.utils.threads import map_in_threads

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
    if not {y_pred.shape[1], y.shape[1]} <= {1, classes}:
        raise ValueError(
            f"{shapes}, for {classes} classes; expected one channel for each class, or one that holds a label map. "
            "Set num_classes to the number of classes, background included."
        )
    return range(1, 2) if classes == 1 else range(0 if include_background else 1, classes)


def read_mask_pairs(
    y_pred: torch.Tensor, y: torch.Tensor, include_background: bool, num_classes: int | None
) -> tuple[list[Runs], list[Runs]]:
    """The predicted and the true masks, each ordered by sample and then by class."""
    labels = _scored_classes(y_pred, y, include_background, num_classes)

    def read_sample(job: tuple[str, torch.Tensor]) -> list[Runs]:
        name, sample = job[0], host_array(job[1])
        if len(sample) > 1:
            return [find_runs(sample[label], name, label_map_advice="A channel holds one class.") for label in labels]
        label_map = find_runs(sample[0], name, labels.stop, _LABEL_MAP_ADVICE)
        return [label_map.of_label(label) for label in labels]

    jobs = [(name, sample) for name, batch in (("y_pred", y_pred), ("y", y)) for sample in plain_tensor(batch)]
    masks = [mask for sample in map_in_threads(read_sample, jobs, y_pred.numel() + y.numel()) for mask in sample]
    return masks[: len(masks) // 2], masks[len(masks) // 2 :]
