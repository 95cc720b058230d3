"""The C2FViT half of the demo."""

from __future__ import annotations

import torch
from monai.metrics import compute_dice
from monai.networks import one_hot

from monai_topo.apps.demo.fitting import fit_network
from monai_topo.apps.demo.panels import Panel, overlay
from monai_topo.data import create_head_phantom, random_thetas
from monai_topo.geometry import warp_by_ddf, warp_by_theta
from monai_topo.losses import RegistrationLoss
from monai_topo.networks import C2FViTAffine

_SHAPE = (64, 64)


def _heads(seeds: range) -> tuple[torch.Tensor, ...]:
    return tuple(map(torch.stack, zip(*(create_head_phantom(_SHAPE, seed=seed) for seed in seeds), strict=True)))


def _misplaced(images: torch.Tensor) -> torch.Tensor:
    return warp_by_theta(images, random_thetas(len(images), 2, degrees=25, shift=0.15, zoom=0.12))


def align_heads(steps: int) -> list[Panel]:
    """Train C2FViT on pairs of head phantoms without labels, and score it on the labels of others."""
    print("\n3. A small C2FViT trained with RegistrationLoss")
    images = _heads(range(128))[0]
    network, loss = C2FViTAffine(spatial_dims=2, img_size=32, embed_dim=32, depth=1), RegistrationLoss(2)

    def batch_loss() -> torch.Tensor:
        moving, fixed = images[torch.randint(len(images), (2, 16))]
        pairs = torch.cat([_misplaced(moving), fixed], 1)
        return loss(network(pairs), pairs)

    fit_network(network, batch_loss, steps, rate=2e-3)
    images, labels = _heads(range(128, 160))
    moving, fixed = torch.cat([images, one_hot(labels, int(labels.max()) + 1)], 1).chunk(2)
    moving = _misplaced(moving)
    warped = warp_by_ddf(moving, network(moving[:, :1], fixed[:, :1]))
    before, after = (compute_dice((each[:, 2:] > 0.5).float(), fixed[:, 2:]).nanmean(1) for each in (moving, warped))
    print(f"   on {len(moving)} unseen pairs: label Dice {before.mean():.3f} before, {after.mean():.3f} after")
    return [
        Panel("Fixed head", fixed[0, :1]),
        Panel(f"Moving head over it\nlabel Dice {before[0]:.3f}", overlay(moving[0, :1], fixed[0, :1])),
        Panel(f"After C2FViT\nlabel Dice {after[0]:.3f}", overlay(warped[0, :1], fixed[0, :1])),
    ]
