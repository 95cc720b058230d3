"""A training loop with a time budget, which resumes after an interruption."""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from benchmarks.measure import data_parser
from monai_topo.utils.files import written_whole

_SECONDS_BETWEEN_SAVES = 30


def training_parser(description: str | None, minutes: float, checkpoint: str) -> argparse.ArgumentParser:
    parser = data_parser(description)
    parser.add_argument("--minutes", type=float, default=minutes, help="the training time")
    parser.add_argument("--checkpoint", type=Path, default=Path("runs", checkpoint), help="resumed if it exists")
    return parser


def train_for(
    minutes: float,
    checkpoint: Path,
    network: torch.nn.Module,
    batches: Iterable[Any],
    loss_of: Callable[[Any], torch.Tensor],
    rate: float,
) -> int:
    """Train with Adam, a short warm-up and a cosine decay over ``minutes``. Returns the number of steps."""
    optimizer, steps, seconds, budget = torch.optim.Adam(network.parameters()), 0, 0.0, 60 * minutes
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
        steps, seconds = state["steps"], state["seconds"]
    start, saved = time.monotonic() - seconds, seconds
    with tqdm(total=round(budget), initial=int(seconds), unit="s", desc="training", mininterval=5) as progress:
        while seconds < budget:
            for batch in batches:
                optimizer.param_groups[0]["lr"] = (
                    rate * min(1, steps / 50) * math.cos(math.pi / 2 * seconds / budget) ** 2
                )
                optimizer.zero_grad()
                loss = loss_of(batch)
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step()
                steps, seconds = steps + 1, time.monotonic() - start
                progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
                progress.update(int(min(seconds, budget)) - progress.n)
                if seconds >= min(saved + _SECONDS_BETWEEN_SAVES, budget):
                    state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
                    with written_whole(checkpoint) as temporary:
                        torch.save({**state, "steps": steps, "seconds": seconds}, temporary)
                    saved = seconds
                if seconds >= budget:
                    break
    network.eval()
    return steps
