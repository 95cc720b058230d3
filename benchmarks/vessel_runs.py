"""One run of the clDice experiment: a network, a loss and a seed, trained and scored."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from monai.networks.nets import UNet
from monai.transforms import DivisiblePad

from benchmarks.measure import Work
from benchmarks.training import LossAtStep, idle_step, remembered, train
from benchmarks.vessel_data import Case, Split, random_patches, retinas, stacks
from monai_topo import (
    CenterlineBoundaryDiceLoss,
    CenterlineCrossEntropyLoss,
    SkeletonRecallLoss,
    SoftDiceclDiceLoss,
    VesselFCN,
)
from monai_topo.apps.evaluation.scoring import describe_masks, score_class
from monai_topo.morphology.runs import runs_of_mask

OTHER_LOSSES = {
    "Skeleton Recall": SkeletonRecallLoss,
    "clCE": CenterlineCrossEntropyLoss,
    "cbDice": CenterlineBoundaryDiceLoss,
}
_DICE_ONLY_SHARE = 0.4


class Budget(NamedTuple):
    steps: int
    batch: int
    patch: tuple[int, ...]
    channels: tuple[int, ...] = ()


BUDGETS = {
    "small": {
        ("FCN", 2): Budget(3000, 3, (104, 104)),
        ("U-Net", 2): Budget(3500, 3, (104, 104), (16, 32, 64, 128)),
        ("FCN", 3): Budget(1200, 3, (40, 40, 8)),
        ("U-Net", 3): Budget(2500, 3, (56, 56, 8), (16, 32, 64)),
    },
    "paper": {
        ("FCN", 2): Budget(20_000, 4, (480, 480)),
        ("U-Net", 2): Budget(20_000, 4, (480, 480), (64, 128, 256, 512, 1024)),
        ("FCN", 3): Budget(20_000, 4, (192, 192, 8)),
        ("U-Net", 3): Budget(20_000, 4, (192, 192, 8), (64, 128, 256, 512)),
    },
}
BUDGETS["trial"] = {key: budget._replace(steps=5) for key, budget in BUDGETS["small"].items()}


@cache
def _split(data: Path, dims: int) -> Split:
    return retinas(data) if dims == 2 else stacks(data)


@dataclass(frozen=True)
class Run:
    """The loss is ``(1 - alpha) Dice + alpha loss``. With ``warm_up``, Dice alone trains the first steps."""

    data: Path
    out: Path
    size: str
    device: torch.device
    network: str = "FCN"
    dims: int = 2
    loss: str = "clDice"
    alpha: float = 0.0
    warm_up: bool = True
    seed: int = 0

    def scores(self, part: str = "test") -> dict[str, float]:
        """The means over the ``"training"`` or ``"test"`` images."""

        def compute() -> dict[str, float]:
            network = self.trained()
            cases = [self._score(network, case) for case in getattr(_split(self.data, self.dims), part)]
            return {name: float(np.mean([case[name] for case in cases])) for name in cases[0]}

        return remembered(self._path(f"{part}.json"), compute)

    def step(self) -> Work:
        network = self.trained()
        return idle_step(network, self._loss_at(network))

    def trained(self) -> torch.nn.Module:
        checkpoint = self._path("pt")
        if self.warm_up and not checkpoint.exists():
            # Runs with one seed are the same until their losses part, so that stretch is trained once.
            shared = replace(self, loss="clDice", alpha=0.0)
            shared._train(shared._path("warm.pt"), round(_DICE_ONLY_SHARE * self._budget.steps))
            Path(shutil.copy(shared._path("warm.pt"), self._path("copy"))).replace(checkpoint)
        return self._train(checkpoint)

    def predict(self, network: torch.nn.Module, image: torch.Tensor) -> torch.Tensor:
        padded = DivisiblePad(2 ** max(len(self._budget.channels) - 1, 0), method="end")(image).as_tensor()
        with torch.no_grad():
            return self._logits(network, padded[None])[0].cpu()[tuple(map(slice, image[:1].shape))] > 0

    @property
    def _budget(self) -> Budget:
        return BUDGETS[self.size][self.network, self.dims]

    @property
    def _layout(self) -> torch.memory_format:
        return torch.channels_last if self.dims == 2 else torch.channels_last_3d

    def _path(self, suffix: str) -> Path:
        name = f"{self.network} {self.dims}D {self.loss} {self.alpha}{'' if self.warm_up else ' cold'} {self.seed}"
        return self.out / self.size / f"{name.replace(' ', '_')}.{suffix}"

    def _logits(self, network: torch.nn.Module, images: torch.Tensor) -> torch.Tensor:
        with torch.autocast(self.device.type, torch.bfloat16):
            return network(images.to(self.device, memory_format=self._layout))

    def _train(self, checkpoint: Path, until: int | None = None) -> torch.nn.Module:
        torch.manual_seed(self.seed)
        inputs, channels = len(_split(self.data, self.dims).test[0].image), self._budget.channels
        if self.network == "FCN":
            network = VesselFCN(self.dims, inputs, 1, norm="batch")
        else:
            network = UNet(self.dims, inputs, 1, channels, [2] * (len(channels) - 1), num_res_units=2, norm="batch")
        network.to(self.device, memory_format=self._layout)
        optimizer = torch.optim.Adam(network.parameters(), 1e-2 if self.network == "FCN" else 3e-3, fused=True)
        train(network, [optimizer], self._loss_at(network), self._budget.steps, checkpoint, self.seed, until)
        return network

    def _loss_at(self, network: torch.nn.Module) -> LossAtStep:
        other = OTHER_LOSSES[self.loss](sigmoid=True) if self.loss in OTHER_LOSSES else None
        alpha = 0 if other else self.alpha
        mixed = SoftDiceclDiceLoss(None if alpha else 0, alpha, sigmoid=True)

        def loss_at(_: int) -> torch.Tensor:
            batch = random_patches(_split(self.data, self.dims).training, self._budget.batch, self._budget.patch)
            pair = self._logits(network, batch.image), batch.label.to(self.device)
            return (1 - self.alpha) * mixed(*pair) + self.alpha * other(*pair) if other else mixed(*pair)

        return loss_at

    def _score(self, network: torch.nn.Module, case: Case) -> dict[str, float]:
        prediction, measures = self.predict(network, case.image), ("betti", "patches", "graph")
        masks = [runs_of_mask(mask[0].bool().contiguous()) for mask in (prediction, case.label)]
        scores = score_class(*describe_masks(masks, np.ones(self.dims), measures), measures)
        return {**scores, "volume": float(prediction.sum() / case.label.sum())}
