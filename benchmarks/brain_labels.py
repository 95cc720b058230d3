"""The score of a brain registration."""

from __future__ import annotations

import torch

# Ventricles, deep nuclei, brain stem, cerebellum and white matter, in Neuromorphometrics' numbering.
SCORED_LABELS = [4, 11, 23, 30, 31, 32, *range(35, 42), 44, 45, 47, 48, 51, 52, *range(55, 63)]


def label_dice(first: torch.Tensor, second: torch.Tensor) -> float:
    """The mean Dice of the scored labels in two label maps."""
    first, second = (torch.as_tensor(labels).flatten().long() for labels in (first, second))
    sizes, both = torch.cat([first, second]).bincount(minlength=256), first[first == second].bincount(minlength=256)
    return float((2 * both[SCORED_LABELS] / sizes[SCORED_LABELS]).nanmean())
