"""The clDice half of the demo."""

from __future__ import annotations

import numpy as np
import torch
from monai.metrics import compute_dice
from monai.networks.nets import UNet
from scipy import ndimage

from monai_topo.apps.demo.fitting import fit_network
from monai_topo.apps.demo.panels import Panel, overlay
from monai_topo.data import create_vessel_tree
from monai_topo.losses import SoftDiceclDiceLoss
from monai_topo.metrics import compute_cldice
from monai_topo.morphology import betti_numbers, skeletonize


def _scores(predictions: torch.Tensor, labels: torch.Tensor) -> str:
    return (
        f"Dice {compute_dice(predictions, labels).mean():.3f}, clDice {compute_cldice(predictions, labels).mean():.3f}"
    )


def _without_highest(label: torch.Tensor, priority: np.ndarray, count: int) -> torch.Tensor:
    ranked = torch.from_numpy(priority)[None].where(label > 0, -torch.inf).flatten()
    return label.flatten().index_fill(0, ranked.topk(count).indices, 0).view_as(label)


def compare_at_equal_dice() -> list[Panel]:
    """Take the same number of pixels from a tree in two ways: off its walls, and in cuts across its branches."""
    print("1. Two segmentations with equal Dice")
    label = create_vessel_tree((160, 160), radius=6, seed=1)[1]
    mask = label[0].numpy() > 0
    centerline, count = skeletonize(mask), int(mask.sum()) // 5
    cuts = np.zeros_like(mask)
    cuts[tuple(np.random.default_rng(0).permutation(np.argwhere(centerline))[:30].T)] = True
    priorities = {
        "thinner": ndimage.distance_transform_edt(~centerline),
        "broken": -ndimage.distance_transform_edt(~cuts),
    }
    panels = [Panel("Label", label)]
    for name, priority in priorities.items():
        prediction = _without_highest(label, priority, count)
        figures = _scores(prediction[None], label[None])
        print(f"   {name}: {figures}, components {betti_numbers(prediction[0])[0]}")
        panels.append(Panel(f"{name.capitalize()} (missed in orange)\n{figures}", overlay(label, prediction)))
    return panels


def _trees(seeds: range, side: int) -> tuple[torch.Tensor, ...]:
    trees = (create_vessel_tree((side, side), radius=side / 32, noise=0.2, seed=seed) for seed in seeds)
    return tuple(map(torch.stack, zip(*trees, strict=True)))


def segment_vessels(steps: int) -> list[Panel]:
    """Train a U-Net on noisy trees, and score it on others."""
    print("\n2. A U-Net trained with SoftDiceclDiceLoss")
    (images, labels), (test_images, test_labels) = _trees(range(128), 96), _trees(range(128, 144), 96)
    network = UNet(2, 1, 1, channels=(16, 24, 32), strides=(2, 2), num_res_units=1)
    loss = SoftDiceclDiceLoss(sigmoid=True)

    def batch_loss() -> torch.Tensor:
        chosen = torch.randint(len(images), (8,))
        return loss(network(images[chosen]), labels[chosen])

    fit_network(network, batch_loss, steps, rate=1e-2)
    predictions = (network(test_images) > 0).float()
    print(f"   on {len(test_images)} unseen images: {_scores(predictions, test_labels)}")
    return [
        Panel("Unseen image", test_images[0]),
        Panel("Its label", test_labels[0]),
        Panel(f"U-Net\n{_scores(predictions[:1], test_labels[:1])}", overlay(test_labels[0], predictions[0])),
    ]
