"""The demo's training loop."""

from __future__ import annotations

from collections.abc import Callable

import torch
from tqdm import trange


def fit_network(network: torch.nn.Module, batch_loss: Callable[[], torch.Tensor], steps: int, rate: float) -> None:
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=steps)
    for _ in (progress := trange(steps, desc="   training", unit="step")):
        optimizer.zero_grad()
        loss = batch_loss()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
    network.eval().requires_grad_(False)
