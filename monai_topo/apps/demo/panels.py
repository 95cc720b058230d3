"""The demo's picture."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import torch


class Panel(NamedTuple):
    """A titled (1, H, W) grey or (3, H, W) colour image in [0, 1]."""

    title: str
    image: torch.Tensor


def overlay(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Two grey images in one: orange where only the first is bright, blue where only the second, grey where alike."""
    return torch.cat([first, (first + second) / 2, second])


def save_panels(rows: list[list[Panel]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.4 * len(rows)), layout="constrained")
    for row, axes in zip(rows, figure.subplots(len(rows), len(rows[0])), strict=True):
        for panel, axis in zip(row, axes, strict=True):
            axis.imshow(panel.image.expand(3, -1, -1).permute(2, 1, 0).clamp(0, 1).numpy(), origin="lower")
            axis.set_title(panel.title, fontsize=10)
            axis.set_axis_off()
    figure.savefig(path, dpi=100)
