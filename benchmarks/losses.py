"""The clDice and NCC losses, forward and backward, beside MONAI's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import monai
import torch

import monai_topo
from benchmarks.measure import Work, median_seconds, peak_megabytes, print_comparison, print_header, shape_text
from monai_topo.data import create_vessel_tree
from monai_topo.morphology import soft_torch

CASES: list[tuple[tuple[int, ...], torch.dtype, dict[str, Any]]] = [
    ((2, 1, 96, 96, 96), torch.float32, {"iter_": 10}),
    ((4, 1, 1024, 1024), torch.float32, {"iter_": 10}),
    ((2, 2, 96, 96, 96), torch.float32, {}),
    ((1, 1, 200, 180, 160), torch.float32, {"iter_": 3}),
    ((1, 1, 256, 256, 8), torch.float32, {"iter_": 3}),
    ((1, 13, 48, 64, 56), torch.float32, {"iter_": 5}),
    ((2, 1, 64, 64, 64), torch.float64, {"iter_": 3}),
    ((2, 1, 64, 64, 64), torch.bfloat16, {"iter_": 3}),
    ((32, 3, 131, 157), torch.float16, {"iter_": 3}),
    ((1, 1, 32, 32, 32), torch.float32, {"iter_": 3}),
    ((1, 1, 128, 128), torch.float32, {"iter_": 3}),
    ((1, 1, 128, 128), torch.float32, {"iter_": 1}),
    ((1, 1, 128, 128), torch.float32, {"iter_": 0}),
    ((1, 1, 16, 16), torch.float32, {"iter_": 3}),
]


def backward_through(loss: Callable[..., torch.Tensor], prediction: torch.Tensor, target: torch.Tensor) -> Work:
    prediction.requires_grad_()
    return lambda: torch.autograd.grad(loss(prediction, target), prediction)


def noisy_trees(shape: tuple[int, ...]) -> tuple[torch.Tensor, torch.Tensor]:
    """Noisy logits around vessel trees, and the trees, whose parts are the classes."""
    torch.manual_seed(0)
    trees, classes = torch.stack([create_vessel_tree(shape[2:], seed=seed)[1] for seed in range(shape[0])]), shape[1]
    if classes > 1:
        labels = trees * (1 + torch.arange(shape[2]) * (classes - 1) // shape[2]).view(-1, *[1] * (len(shape) - 3))
        trees = monai.networks.one_hot(labels, classes)
    return 4 * trees - 2 + torch.randn(shape), trees


def cldice_step(ours: bool, shape: tuple[int, ...], dtype: torch.dtype, options: dict[str, Any]) -> Work:
    loss = (monai_topo if ours else monai.losses).SoftclDiceLoss(**options, sigmoid=shape[1] == 1, softmax=shape[1] > 1)
    return backward_through(loss, *(each.to(dtype) for each in noisy_trees(shape)))


def plain_torch_step(*arguments: Any) -> Work:
    """``cldice_step`` on the back end of devices that have no kernels."""
    return patch("monai_topo.morphology.soft.soft_back_end", lambda _: soft_torch)(cldice_step(*arguments))


def ncc_steps(shape: tuple[int, ...], device: str = "cpu") -> list[Work]:
    """Ours and MONAI's, with window 7 and one level."""
    losses = (
        monai_topo.MultiResolutionNCCLoss(len(shape) - 2, 7, levels=1),
        monai.losses.LocalNormalizedCrossCorrelationLoss(len(shape) - 2, 7),
    )
    return [backward_through(loss, *(torch.rand(shape, device=device) for _ in range(2))) for loss in losses]


def main() -> None:
    print_header("`SoftclDiceLoss`", "ours", "MONAI", "ratio")
    for shape, dtype, options in CASES:
        depth = f"`iter_={options['iter_']}`" if options else "default depth"
        times = (median_seconds(cldice_step(ours, shape, dtype, options)) for ours in (True, False))
        print_comparison(f"{shape_text(shape)}, {str(dtype).removeprefix('torch.')}, {depth}", *times)
    small = ((1, 1, 8, 8, 8), *CASES[0][1:])
    peaks = (peak_megabytes(cldice_step, (ours, *small), (ours, *CASES[0])) for ours in (True, False))
    print_comparison("peak extra memory, first row", *peaks, "MB")

    print_header("The plain-torch back end", "ours", "MONAI", "ratio")
    for case in CASES[:2]:
        print_comparison(
            shape_text(case[0]), *(median_seconds(plain_torch_step(ours, *case)) for ours in (True, False))
        )
        peaks = (peak_megabytes(plain_torch_step, (ours, *small), (ours, *case)) for ours in (True, False))
        print_comparison(f"{shape_text(case[0])}, peak extra memory", *peaks, "MB")

    print_header("NCC, window 7, one level", "ours", "MONAI", "ratio")
    for shape in ((1, 1, 128, 128, 128), (2, 1, 45, 61, 53), (4, 1, 512, 512), (1, 1, 64, 64)):
        print_comparison(shape_text(shape), *map(median_seconds, ncc_steps(shape)))


if __name__ == "__main__":
    main()
