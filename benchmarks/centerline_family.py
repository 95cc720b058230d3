"""The other centerline losses, forward and backward, beside their formulas in plain torch, SciPy and scikit-image."""

from __future__ import annotations

import torch
from monai.networks import one_hot

from benchmarks.losses import backward_through
from benchmarks.measure import median_seconds, print_comparison, print_header, shape_text
from monai_topo import CenterlineBoundaryDiceLoss, CenterlineCrossEntropyLoss, SkeletonRecallLoss
from monai_topo.data import create_vessel_tree
from tests.losses import formulas

FORMULAS = {
    SkeletonRecallLoss: formulas.skeleton_recall,
    CenterlineCrossEntropyLoss: formulas.centerline_cross_entropy,
    CenterlineBoundaryDiceLoss: formulas.centerline_boundary_dice,
}


def main() -> None:
    print_header("two-class softmax, `iter_=10`", "ours", "plain", "ratio")
    for shape in ((96, 96, 96), (384, 416)):
        target = one_hot(torch.stack([create_vessel_tree(shape, seed=seed)[1] for seed in (0, 1)]), 2)
        logits = 4 * target + torch.randn(target.shape)
        for loss, formula in FORMULAS.items():
            sides = loss(10, softmax=True), lambda *pair, formula=formula: formula(*pair).mean()
            times = (median_seconds(backward_through(side, logits, target)) for side in sides)
            print_comparison(f"`{loss.__name__}`, {shape_text(target.shape)}", *times)


if __name__ == "__main__":
    main()
