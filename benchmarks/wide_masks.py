"""The wide benchmark's masks, and all that takes them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import monai
import numpy as np
import torch
from monai.data import MetaTensor
from monai.losses.cldice import soft_skel
from scipy import ndimage
from skimage import measure
from skimage.morphology import skeletonize

import monai_topo
from benchmarks.centerline_family import FORMULAS
from benchmarks.losses import backward_through
from benchmarks.measure import Contest, quiet_command
from benchmarks.plain_evaluation import scikit_image_betti, scikit_image_cldice, score_files
from benchmarks.transforms import stock_skeleton
from monai_topo import morphology
from monai_topo.data import create_vessel_tree
from monai_topo.io import write_image

INPUTS = {
    "tiny": (1, 1, 44, 36),
    "usual": (1, 1, 84, 76, 68),
    "ten times": (1, 1, 180, 164, 148),
    "dense, thick": (1, 1, 84, 76, 68),
    "classes": (1, 12, 44, 40, 36),
    "slab": (1, 1, 240, 210, 8),
    "batch": (48, 1, 76, 68),
    "picture": (1, 1, 720, 610),
}
DEPTH = 10


def _masks(kind: str, shape: tuple[int, ...]) -> torch.Tensor:
    if kind.startswith("dense"):
        return torch.from_numpy(ndimage.gaussian_filter(np.random.default_rng(5).normal(size=shape), 5) > 0).float()
    trees = [create_vessel_tree(shape[2:], seed=100 + seed)[1] for seed in range(shape[0] * shape[1])]
    return torch.cat(trees).view(shape)


def _losses(masks: torch.Tensor) -> Iterator[Contest]:
    logits, both = 4 * masks - 2 + torch.randn(masks.shape), torch.cat([1 - masks.amax(1, keepdim=True), masks], 1)
    for name in ("SoftclDiceLoss", "SoftDiceclDiceLoss"):
        losses = (getattr(package, name)(DEPTH, sigmoid=True) for package in (monai_topo, monai.losses))
        yield name, *(backward_through(loss, logits, masks) for loss in losses)
    yield "soft_skeleton", *(partial(each, masks, DEPTH) for each in (morphology.soft_skeleton, soft_skel))
    logits = 4 * both + torch.randn(both.shape)
    for loss, formula in FORMULAS.items():
        sides = loss(DEPTH, softmax=True), lambda *pair, formula=formula: formula(*pair).mean()
        yield loss.__name__, *(backward_through(side, logits, both) for side in sides)


def _metrics(predictions: torch.Tensor, masks: torch.Tensor) -> Iterator[Contest]:
    def on_pairs(score: Callable[..., object]) -> Callable[[], object]:
        return lambda: list(map(score, *((each > 0).flatten(0, 1).numpy() for each in (predictions, masks))))

    peers = {
        "ClDiceMetric": on_pairs(scikit_image_cldice),
        "BettiErrorMetric": on_pairs(lambda *pair: [scikit_image_betti(mask) for mask in pair]),
        "EulerErrorMetric": on_pairs(lambda *pair: [measure.euler_number(mask) for mask in pair]),
        "StreetMoverDistanceMetric": None,
        "JunctionF1Metric": None,
    }
    for name, peer in peers.items():
        yield name, partial(getattr(monai_topo, name)(include_background=True), predictions, masks), peer


def contests(kind: str, shape: tuple[int, ...], folder: Path) -> Iterator[Contest]:
    torch.manual_seed(0)
    masks = _masks(kind, shape)
    predictions = masks.roll(1, 2).index_fill(3, torch.arange(3, shape[3], 17), 0)
    yield from _losses(masks)
    yield from _metrics(predictions, masks)
    yield (
        "Skeletonized",
        *(partial(each, {"label": masks[0]}) for each in (monai_topo.Skeletonized("label"), stock_skeleton)),
    )
    network = monai_topo.VesselFCN(len(shape) - 2, shape[1], 1)
    yield "VesselFCN", torch.no_grad()(lambda: network(masks)), None
    if shape[:2] != (1, 1):
        return
    mask = masks[0, 0].numpy() > 0
    yield "skeletonize", partial(morphology.skeletonize, mask), partial(skeletonize, mask)
    yield "betti_numbers", partial(morphology.betti_numbers, mask), partial(scikit_image_betti, mask)
    paths = folder / "pred.nii.gz", folder / "label.nii.gz"
    for batch, path in zip((predictions, masks), paths, strict=True):
        write_image(MetaTensor(batch[0].byte()), path)
    evaluate = ("evaluate", "--pred", paths[0], "--label", paths[1], "--out", folder, "--overwrite")
    yield "evaluate --measures betti", quiet_command(*evaluate, "--measures", "betti"), partial(score_files, *paths)
    yield "evaluate", quiet_command(*evaluate), None
