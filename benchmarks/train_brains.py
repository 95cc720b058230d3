"""Train a small C2FViT on pairs of 2 mm brains without labels, and score it on the labels of unseen subjects."""

from __future__ import annotations

from itertools import permutations
from pathlib import Path
from typing import Any

import torch
from monai import transforms
from monai.data import Dataset
from monai.networks.blocks import Warp
from monai.utils import set_determinism

from benchmarks.brain_labels import label_dice
from benchmarks.measure import print_header, print_row
from benchmarks.training import train_for, training_parser
from monai_topo import C2FViTAffine, CenterOfMassInitd, MultiResolutionNCCLoss, MultiResolutionPyramidd
from monai_topo.data import random_thetas
from monai_topo.geometry import warp_by_theta

SIDE, TRAINING_SUBJECTS, BATCH = 128, 14, 8


def brain_pairs(files: list[Path]) -> Dataset:
    """Every ordered pair of subjects, centred on each other, with the pyramids of both."""
    keys = ("image", "label")
    load = transforms.Compose(
        [
            transforms.LoadImaged(keys, ensure_channel_first=True),
            transforms.ScaleIntensityRangePercentilesd("image", 0, 99.9, 0, 1, clip=True),
            transforms.SpatialPadd(keys, SIDE),
        ]
    )
    subjects = [load({"image": file, "label": file.with_name(file.name.replace("t1", "labels"))}) for file in files]
    pairs = [
        {"moving": a["image"], "moving_label": a["label"], "fixed": b["image"], "fixed_label": b["label"]}
        for a, b in permutations(subjects, 2)
    ]
    steps = [
        CenterOfMassInitd(("moving", "moving_label"), "moving", "fixed", mode=("bilinear", "nearest")),
        MultiResolutionPyramidd(("moving", "fixed"), levels=5),
    ]
    return Dataset(pairs, transforms.Compose(steps))


def main() -> None:
    arguments = training_parser(__doc__, minutes=8, checkpoint="brains.pt").parse_args()
    set_determinism(0)
    files = sorted(arguments.data.glob("brains_2mm/*_t1.nii.gz"))
    network, similarity = C2FViTAffine(img_size=SIDE // 4, embed_dim=48, depth=1), MultiResolutionNCCLoss(3, 3, 2)
    # The network works at 8 mm, so training keeps the pyramids from level 2 down.
    cached = [
        (pair["moving_level2"].as_tensor(), [pair[f"fixed_level{level}"].as_tensor() for level in (2, 3, 4)])
        for pair in brain_pairs(files[:TRAINING_SUBJECTS])
    ]

    def loss_of(batch: Any) -> torch.Tensor:
        moving, fixed = batch
        moving = warp_by_theta(moving, random_thetas(len(moving), 3, degrees=8, shift=0.03, zoom=0.08))
        return similarity(warp_by_theta(moving, network.predict(moving, fixed).theta), fixed)

    loader = torch.utils.data.DataLoader(cached, BATCH, shuffle=True)
    steps = train_for(arguments.minutes, arguments.checkpoint, network, loader, loss_of, rate=1e-3)

    warp, scores = Warp("nearest", "zeros"), []
    for pair in brain_pairs(files[TRAINING_SUBJECTS:]):
        with torch.no_grad():
            warped = warp(pair["moving_label"][None], network(pair["moving"][None], pair["fixed"][None]))
        scores.append([label_dice(labels, pair["fixed_label"]) for labels in (pair["moving_label"], warped)])
    before, after = torch.tensor(scores).T
    print_header("steps", "test pairs", "Dice, centre of mass", "Dice, C2FViT", "pairs improved")
    print_row(steps, len(scores), f"{before.mean():.3f}", f"{after.mean():.3f}", int((after > before).sum()))


if __name__ == "__main__":
    main()
