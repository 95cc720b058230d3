"""Both methods on generated data, in well under two minutes."""

from __future__ import annotations

import os
from itertools import count
from pathlib import Path

import torch

from monai_topo.apps.demo.heads import align_heads
from monai_topo.apps.demo.panels import save_panels
from monai_topo.apps.demo.vessels import compare_at_equal_dice, segment_vessels
from monai_topo.utils.files import written_whole


def run_demo(out: str | os.PathLike[str], effort: float = 1.0) -> Path:
    """Print the figures of three small experiments, and save their picture in the folder ``out`` under a new name.

    Args:
        out: the folder for the picture.
        effort: scales the number of training steps.
    """
    names = (Path(out, f"demo-{number}.png" if number > 1 else "demo.png") for number in count(1))
    picture = next(name for name in names if not name.exists())
    with written_whole(picture) as temporary, torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        rows = [compare_at_equal_dice(), segment_vessels(round(300 * effort)), align_heads(round(1000 * effort))]
        save_panels(rows, temporary)
    print(f"\nSaved {picture}")
    return picture
