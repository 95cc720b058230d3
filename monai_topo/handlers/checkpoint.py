"""Training that survives being killed. MONAI's ``CheckpointSaver`` writes in place, so a kill can ruin its file."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from ignite.engine import Engine, Events

from monai_topo.utils.files import written_whole

_SETTINGS, _CHECKPOINT, _MODEL = "settings.json", "checkpoint.pt", "model.pt"


def trained_settings(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """The settings of the run that ``ResumableCheckpoint`` saved in ``folder``; empty if there is none."""
    path = Path(folder, _SETTINGS)
    return json.loads(path.read_bytes()) if path.exists() else {}


class ResumableCheckpoint:
    """Saves after each epoch, and goes on from there when a run with the same settings starts.

    The files of a run with other settings are moved into a subfolder, ``earlier_1`` and so on.

    Args:
        folder: receives ``model.pt`` (the network's state dict), ``checkpoint.pt`` and ``settings.json``.
        network: not wrapped in ``DistributedDataParallel``.
        optimizer: its optimiser.
        settings: JSON values that identify the run, and that ``trained_settings`` returns.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        network: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        settings: Mapping[str, Any],
    ) -> None:
        self.folder, self.network, self.optimizer = Path(folder), network, optimizer
        self.settings = json.loads(json.dumps(settings))

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.STARTED, self._resume)
        if not (dist.is_available() and dist.is_initialized()) or dist.get_rank() == 0:
            engine.add_event_handler(Events.EPOCH_COMPLETED, self._save)

    def _resume(self, engine: Engine) -> None:
        if trained_settings(self.folder) == self.settings and (self.folder / _CHECKPOINT).exists():
            stored = torch.load(self.folder / _CHECKPOINT, map_location="cpu", weights_only=True)
            self.network.load_state_dict(stored["network"])
            self.optimizer.load_state_dict(stored["optimizer"])
            engine.state.epoch, engine.state.iteration = stored["epoch"], stored["epoch"] * engine.state.epoch_length
            engine.logger.info(f"Resumed after epoch {stored['epoch']} of {engine.state.max_epochs}.")

    def _save(self, engine: Engine) -> None:
        if trained_settings(self.folder) != self.settings:
            self._set_aside(engine)
            with written_whole(self.folder / _SETTINGS) as temporary:
                temporary.write_text(json.dumps(self.settings, indent=2))
        weights = self.network.state_dict()
        state = {"network": weights, "optimizer": self.optimizer.state_dict(), "epoch": engine.state.epoch}
        # The checkpoint comes last: once it says that an epoch is done, the model is of that epoch.
        for name, content in ((_MODEL, weights), (_CHECKPOINT, state)):
            with written_whole(self.folder / name) as temporary:
                torch.save(content, temporary)

    def _set_aside(self, engine: Engine) -> None:
        if files := [path for name in (_CHECKPOINT, _MODEL, _SETTINGS) if (path := self.folder / name).exists()]:
            aside = next(path for number in count(1) if not (path := self.folder / f"earlier_{number}").exists())
            aside.mkdir()
            for path in files:
                path.rename(aside / path.name)
            engine.logger.warning(f"The settings differ from those of the run before, which is now in {aside}.")
