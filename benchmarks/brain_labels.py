"""The score of a brain registration."""

from __future__ import annotations

import torch

from monai_topo.metrics import compute_label_dice

# Ventricles, deep nuclei, brain stem, cerebellum and white matter, in Neuromorphometrics' numbering.
SCORED_LABELS = [4, 11, 23, 30, 31, 32, *range(35, 42), 44, 45, 47, 48, 51, 52, *range(55, 63)]


def label_dice(first: torch.Tensor, second: torch.Tensor) -> float:
    return compute_label_dice(first, second, SCORED_LABELS).item()
