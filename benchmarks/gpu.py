"""The loss and C2FViT on a CUDA GPU, beside MONAI's loss, eager and compiled, and attention written out."""

from __future__ import annotations

import monai
import torch

import monai_topo
from benchmarks.c2fvit import network_step
from benchmarks.losses import backward_through, noisy_trees
from benchmarks.measure import Work, median_seconds, print_comparison, print_header, print_row, shape_text

DEVICE = "cuda"
SHAPES = ((2, 1, 128, 128, 128), (4, 1, 1024, 1024))


def seconds(work: Work) -> float:
    return median_seconds(lambda: (work(), torch.cuda.synchronize()), budget=0.5)


def megabytes(work: Work) -> float:
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    work()
    return (torch.cuda.max_memory_allocated() - before) / 2**20


def unet_steps(target: torch.Tensor) -> list[Work]:
    """A step of the 3D U-Net of MONAI's tutorials with the loss, and one with Dice alone."""
    network = monai.networks.nets.UNet(3, 1, 1, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2).to(DEVICE)
    optimizer, image = torch.optim.Adam(network.parameters()), target + torch.randn_like(target)

    def step(loss: torch.nn.Module) -> None:
        optimizer.zero_grad()
        loss(network(image), target).backward()
        optimizer.step()

    losses = monai_topo.SoftDiceclDiceLoss(10, sigmoid=True), monai.losses.DiceLoss(sigmoid=True)
    return [lambda loss=loss: step(loss) for loss in losses]


def main() -> None:
    print_header(torch.cuda.get_device_name(), "ours", "peer", "ratio", "target")
    for shape in SHAPES:
        pair = [each.to(DEVICE) for each in noisy_trees(shape)]
        losses = [package.SoftclDiceLoss(10, sigmoid=True) for package in (monai_topo, monai.losses)]
        ours, eager, compiled = (
            backward_through(each, *pair) for each in (*losses, torch.compile(losses[1], dynamic=False))
        )
        name, time = f"loss, {shape_text(shape)}", seconds(ours)
        print_comparison(f"{name}, MONAI", time, seconds(eager), "ms", "10x")
        print_comparison(f"{name}, peak memory", megabytes(ours), megabytes(eager), "MB", "10x")
        print_comparison(f"{name}, MONAI compiled", time, seconds(compiled), "ms", "2x")
    mixed, dice = map(seconds, unet_steps(noisy_trees(SHAPES[0])[1].to(DEVICE)))
    print_row(
        "U-Net step, beside Dice alone",
        f"{1000 * mixed:.1f} ms",
        f"{1000 * dice:.1f} ms",
        f"{1 - dice / mixed:.1%}",
        "3%",
    )
    steps = (network_step(ours, True, device=DEVICE, bfloat16=ours) for ours in (True, False))
    print_comparison("C2FViT step in bfloat16, beside plain float32", *map(seconds, steps), "ms", "3x")


if __name__ == "__main__":
    main()
