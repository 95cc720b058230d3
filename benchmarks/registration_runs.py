"""One run of the C2FViT experiment: a network trained on 14 brains, and its estimate for any pair."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from benchmarks.brain_labels import SCORED_LABELS
from benchmarks.peers import Run as Estimate
from benchmarks.training import train
from monai_topo import C2FViTAffine, ConvNetAffine, RegistrationLoss, VTNAffine
from monai_topo.data import random_thetas
from monai_topo.geometry import world_center_of_mass
from monai_topo.geometry.fields import grid_positions
from monai_topo.geometry.matrices import compose_thetas
from monai_topo.geometry.world import VoxelGrid, homogeneous
from monai_topo.io import read_image
from monai_topo.networks.affine_network import AffineNetwork

TRAINING_SUBJECTS = 14
NETWORKS = {"C2FViT": C2FViTAffine, "ConvNet": ConvNetAffine, "VTN": VTNAffine}
# The files are cropped to the brain, which centres them. Without the initialisation, each lies up to this far off.
_OFFSET_MM = 15


class Budget(NamedTuple):
    steps: int
    batch: int
    rate: float
    side: int
    field_of_view: float
    windows: tuple[int, int]
    arguments: dict[str, dict[str, int]]


_SMALL_NETWORKS = {"C2FViT": {"embed_dim": 48, "depth": 1}, "ConvNet": {"features": 24}, "VTN": {"features": 4}}
BUDGETS = {
    "small": Budget(3000, 6, 1e-3, 32, 216, (3, 2), _SMALL_NETWORKS),
    "paper": Budget(160_000, 1, 1e-4, 128, 256, (7, 3), {}),
    "trial": Budget(3, 2, 1e-3, 32, 216, (3, 2), _SMALL_NETWORKS),
}


class Brain(NamedTuple):
    """An image blurred to the network's resolution, and its scored labels numbered from 1.

    ``to_world`` takes the normalized coordinates of a cube around its centre of mass to the world, and ``to_image``
    to its own normalized coordinates.
    """

    image: torch.Tensor
    labels: torch.Tensor
    to_world: np.ndarray
    to_image: torch.Tensor


def brain_files(data: Path) -> list[Path]:
    return sorted(data.glob("brains_2mm/*_t1.nii.gz"))


def labels_of(path: Path) -> torch.Tensor:
    return read_image(path.with_name(path.name.replace("t1", "labels")))


@cache
def _brain(path: Path, size: str) -> Brain:
    scan, budget = read_image(path), BUDGETS[size]
    grid, voxels, spacing = VoxelGrid.of(scan), scan.numpy()[0].astype(np.float32), budget.field_of_view / budget.side
    voxels = ndimage.gaussian_filter(voxels, 0.45 * np.sqrt(np.maximum((spacing / grid.spacing) ** 2 - 1, 0)))
    numbers, to_world = torch.zeros(256), np.eye(4)
    numbers[SCORED_LABELS] = torch.arange(1.0, len(SCORED_LABELS) + 1)
    to_world[:3, :3], to_world[:3, 3] = np.eye(3)[::-1] * spacing * (budget.side - 1) / 2, world_center_of_mass(scan)
    to_image = torch.tensor(np.linalg.solve(grid.affine @ grid.normalized_to_voxel(), to_world)[None, :3]).float()
    image = torch.from_numpy(np.ascontiguousarray(voxels / voxels.max()))
    return Brain(image[None, None], numbers[labels_of(path).as_tensor().long()][None], to_world, to_image)


@dataclass(frozen=True)
class Run:
    data: Path
    out: Path
    size: str
    device: torch.device
    network: str = "C2FViT"
    center_of_mass: bool = True
    change: str = ""  # "semi-supervised", "direct" or "template"
    seed: int = 0

    @property
    def name(self) -> str:
        parts = (
            self.network,
            "" if self.center_of_mass else "no centre of mass",
            self.change,
            self.seed and "second seed",
        )
        return ", ".join(filter(None, parts))

    @cached_property
    def trained(self) -> AffineNetwork:
        torch.manual_seed(self.seed)
        budget, form = BUDGETS[self.size], "direct" if self.change == "direct" else "decoupled"
        arguments = budget.arguments.get(self.network, {})
        network = NETWORKS[self.network](3, budget.side, parameterization=form, **arguments).to(self.device)
        files, loss = brain_files(self.data)[:TRAINING_SUBJECTS], RegistrationLoss(3, 0.5, *budget.windows)

        def views(subjects: torch.Tensor, poses: torch.Tensor) -> torch.Tensor:
            pairs = zip(subjects.tolist(), poses, strict=True)
            return torch.cat(
                [self._view(files[subject], pose, self.change == "semi-supervised") for subject, pose in pairs]
            )

        def loss_at(_: int) -> torch.Tensor:
            moving = torch.randint(len(files), (budget.batch,))
            fixed = (moving + torch.randint(1, len(files), (budget.batch,))) % len(files)
            poses = [self._offset(random_thetas(budget.batch, 3, 7, 0.01, 0.06)) for _ in range(2)]
            if self.change == "template":
                fixed, poses[1] = 0 * fixed, torch.eye(3, 4).expand_as(poses[1])
            target = torch.stack([views(moving, poses[0]), views(fixed, poses[1])], 2).flatten(1, 2).to(self.device)
            return loss(network(target[:, :2]), target)

        checkpoint = self.out / self.size / f"{self.name.replace(', ', '-').replace(' ', '_')}.pt"
        optimizer = torch.optim.Adam(network.parameters(), budget.rate, fused=True)
        train(network, [optimizer], loss_at, budget.steps, checkpoint, self.seed)
        return network

    def estimate(self, moving: Path, fixed: Path) -> Estimate:
        """As the peers are: prepares the images, and returns the step to time, which gives the matrix."""
        network, views, to_world = self.trained, [], []
        for path in (moving, fixed):
            torch.manual_seed(brain_files(self.data).index(path))
            pose = self._offset(torch.eye(3, 4)[None])[0]
            views.append(self._view(path, pose, labels=False).to(self.device))
            to_world.append(_brain(path, self.size).to_world @ homogeneous(pose.numpy()))

        def run() -> np.ndarray:
            with torch.no_grad():
                theta = network.predict(*views).theta[0].cpu().numpy()
            return to_world[0] @ homogeneous(theta) @ np.linalg.inv(to_world[1])

        return run

    def _offset(self, poses: torch.Tensor) -> torch.Tensor:
        shifts = (2 * torch.rand(len(poses), 3, 1) - 1) * _OFFSET_MM / (BUDGETS[self.size].field_of_view / 2)
        return poses if self.center_of_mass else poses + functional.pad(shifts, [3, 0])

    def _view(self, path: Path, pose: torch.Tensor, labels: bool) -> torch.Tensor:
        brain, shape = _brain(path, self.size), [BUDGETS[self.size].side] * 3
        grid = grid_positions(compose_thetas(brain.to_image, pose[None]), shape).movedim(1, -1)
        sources = [(brain.image, "bilinear"), (brain.labels, "nearest")][: 1 + labels]
        return torch.cat([functional.grid_sample(image, grid, mode, align_corners=True) for image, mode in sources], 1)
