"""What the experiments share: their options, a training loop that resumes, and results that are computed once."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from benchmarks.measure import Work, data_parser
from monai_topo.utils.files import written_whole

_STEPS_BETWEEN_SAVES = 100
_WARM_UP_STEPS = 50
# The learning rate falls to zero over this last share of the steps.
_DECAY_SHARE = 0.6

LossAtStep = Callable[[int], torch.Tensor]


def training_parser(description: str | None, name: str) -> argparse.ArgumentParser:
    parser = data_parser(description)
    parser.add_argument("--out", type=Path, default=Path("runs", name), help="the work folder; a rerun resumes from it")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    return parser


def experiment_parser(description: str | None, name: str) -> argparse.ArgumentParser:
    parser = training_parser(description, name)
    parser.add_argument("--size", choices=("small", "paper", "trial"), default="small", help="'paper' needs a GPU")
    return parser


def remembered(path: Path, compute: Callable[[], Any]) -> Any:
    """The JSON in ``path``, which ``compute`` provides the first time."""
    if not path.exists():
        with written_whole(path) as temporary:
            temporary.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def _take_step(network: torch.nn.Module, optimizers: list[torch.optim.Optimizer], loss: torch.Tensor) -> float:
    network.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
    for optimizer in optimizers:
        optimizer.step()
    return loss.item()


def idle_step(network: torch.nn.Module, loss_at: LossAtStep) -> Work:
    """A training step, to be timed, that leaves the weights as they are."""
    optimizers = [torch.optim.Adam(network.parameters(), 0.0, fused=True)]
    return lambda: _take_step(network.train(), optimizers, loss_at(0))


def train(
    network: torch.nn.Module,
    optimizers: list[torch.optim.Optimizer],
    loss_at: LossAtStep,
    steps: int,
    checkpoint: Path,
    seed: int = 0,
    until: int | None = None,
) -> None:
    """Train for ``steps``, or the first ``until`` of them, from ``checkpoint`` if it exists.

    Each step seeds torch afresh, so methods with one seed see the same batches, and an interruption changes nothing.
    """
    parts, first, last, mean = [network, *optimizers], 0, until or steps, 0.0
    if checkpoint.exists():
        first, states = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    network.train()
    progress = tqdm(range(first, last), checkpoint.stem, last, initial=first, mininterval=10, disable=first >= last)
    for step in progress:
        share = min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / steps) / _DECAY_SHARE)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = share * optimizer.defaults["lr"]
        torch.manual_seed(seed * 10**7 + step)
        mean += (_take_step(network, optimizers, loss_at(step)) - mean) / min(step - first + 1, 50)
        progress.set_postfix(loss=f"{mean:.3f}", refresh=False)
        if (step + 1) % _STEPS_BETWEEN_SAVES == 0 or step + 1 == last:
            with written_whole(checkpoint) as temporary:
                torch.save((step + 1, [part.state_dict() for part in parts]), temporary)
    network.eval()
