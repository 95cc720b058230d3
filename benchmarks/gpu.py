"""The losses and C2FViT on a CUDA GPU, beside MONAI's losses, eager and compiled, and attention written out."""

from __future__ import annotations

import monai
import torch
from monai.networks.nets import DynUNet, UNet

import monai_topo
from benchmarks.c2fvit import network_step
from benchmarks.losses import backward_through, ncc_steps, noisy_trees
from benchmarks.measure import (
    Work,
    median_seconds,
    print_comparison,
    print_header,
    print_row,
    shape_text,
    training_step,
)

DEVICE = "cuda"
SHAPES = ((2, 1, 128, 128, 128), (4, 1, 1024, 1024))
OTHER_SHAPES = ((1, 1, 256, 240, 200), (2, 5, 96, 80, 72), (2, 1, 256, 256, 8), (32, 1, 131, 157), (1, 1, 32, 32, 32))


def seconds(work: Work, calls: int = 1) -> float:
    """The time of a call, in a row of ``calls`` with one wait at its end."""

    def run() -> None:
        for _ in range(calls):
            work()
        torch.cuda.synchronize()

    return median_seconds(run, budget=0.5) / calls


def megabytes(work: Work) -> float:
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    work()
    return (torch.cuda.max_memory_allocated() - before) / 2**20


def compare_cldice() -> None:
    print_header("`SoftclDiceLoss`, `iter_=10`", "ours", "MONAI", "ratio")
    for shape in SHAPES + OTHER_SHAPES:
        name, pair = shape_text(shape), [each.to(DEVICE) for each in noisy_trees(shape)]
        losses = [package.SoftclDiceLoss(10, sigmoid=True) for package in (monai_topo, monai.losses)]
        ours, eager = (backward_through(each, *pair) for each in losses)
        print_comparison(name, time := seconds(ours), seconds(eager))
        if shape in SHAPES:
            compiled = backward_through(torch.compile(losses[1], dynamic=False), *pair)
            print_comparison(f"{name}, MONAI's compiled", time, seconds(compiled))
            print_comparison(f"{name}, peak memory", megabytes(ours), megabytes(eager), "MB")


def compare_unet_steps() -> None:
    """The light U-Net of MONAI's tutorials, and nnU-Net's network as it is trained."""
    print_header(f"training step, {shape_text(SHAPES[0])}", "with clDice", "Dice alone", "share")
    target = noisy_trees(SHAPES[0])[1].to(DEVICE)
    image = target + torch.randn_like(target)
    for name, network, bfloat16 in (
        ("`UNet`, float32", UNet(3, 1, 1, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2), False),
        ("`DynUNet`, bfloat16", DynUNet(3, 1, 1, [3] * 6, [1] + [2] * 5, [2] * 5), True),
    ):
        losses = monai_topo.SoftDiceclDiceLoss(10, sigmoid=True), monai.losses.DiceLoss(sigmoid=True)
        mixed, dice = (seconds(training_step(network.to(DEVICE), loss, image, target, bfloat16), 5) for loss in losses)
        print_row(name, f"{1000 * mixed:.1f} ms", f"{1000 * dice:.1f} ms", f"{1 - dice / mixed:.1%}")


def compare_registration() -> None:
    print_header("registration, 128³", "ours", "peer", "ratio")
    steps = [network_step(ours, True, device=DEVICE, bfloat16=ours) for ours in (True, False)]
    print_comparison("C2FViT step in bfloat16, beside plain float32", *(seconds(step, 5) for step in steps))
    print_comparison("the same, peak memory", *map(megabytes, steps), "MB")
    print_comparison("NCC, window 7, beside MONAI's", *map(seconds, ncc_steps((1, 1, 128, 128, 128), DEVICE)))


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, MONAI {monai.__version__}")
    compare_cldice()
    compare_unet_steps()
    compare_registration()


if __name__ == "__main__":
    main()
