"""Full-size C2FViT in float32, beside itself with the attention matrix written out and channel-first convolutions."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from benchmarks.measure import Work, median_seconds, peak_megabytes, print_comparison, print_header, training_step
from monai_topo import C2FViTAffine, RegistrationLoss
from monai_topo.data import create_head_phantom
from monai_topo.networks.c2fvit_stage import C2FViTStage


class PlainStage(nn.Module):
    """A stage's own weights, run the textbook way."""

    def __init__(self, stage: C2FViTStage) -> None:
        super().__init__()
        self.stage = stage

    def forward(self, pair: torch.Tensor, previous: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        def linear(layer: nn.Module, tokens: torch.Tensor) -> torch.Tensor:
            return functional.linear(tokens, layer.weight, layer.bias)

        def convolve(layer: nn.Module, grid: torch.Tensor) -> torch.Tensor:
            return functional.conv3d(grid, layer.weight, layer.bias, layer.stride, layer.padding, groups=layer.groups)

        def on_grid(layer: nn.Module, tokens: torch.Tensor) -> torch.Tensor:
            return convolve(layer, tokens.mT.unflatten(2, grid.shape[2:]).contiguous()).flatten(2).mT

        grid = functional.gelu(convolve(self.stage.embed, pair))
        tokens = grid.flatten(2).mT
        if previous is not None:
            tokens = tokens + on_grid(self.stage.squeeze, previous)
        for block in self.stage.blocks:
            parts = linear(block.attn.q, tokens), *linear(block.attn.kv, tokens).chunk(2, -1)
            query, key, value = (part.unflatten(2, (block.attn.heads, -1)).transpose(1, 2) for part in parts)
            weights = (query @ key.mT * query.shape[-1] ** -0.5).softmax(-1)
            tokens = tokens + linear(block.attn.proj, (weights @ value).transpose(1, 2).flatten(2))
            hidden = on_grid(block.mlp.dwconv, functional.gelu(linear(block.mlp.fc1, tokens)))
            tokens = tokens + linear(block.mlp.fc2, functional.gelu(hidden))
        return tokens, self.stage.head(tokens.mean(1))


def network_step(ours: bool, training: bool, size: int = 128, device: str = "cpu", bfloat16: bool = False) -> Work:
    torch.manual_seed(0)
    network, loss = C2FViTAffine(img_size=size).to(device), RegistrationLoss()
    if not ours:
        network.stages = nn.ModuleList(PlainStage(stage) for stage in network.stages)
    pair = torch.cat([create_head_phantom((size,) * 3, seed=seed)[0] for seed in (0, 1)])[None].to(device)
    return training_step(network, loss, pair, pair, bfloat16) if training else torch.no_grad()(lambda: network(pair))


def main() -> None:
    torch.testing.assert_close(network_step(True, False, 32)(), network_step(False, False, 32)())
    print_header("C2FViT, 128³", "ours", "plain", "ratio")
    for name, training in (("inference", False), ("training step", True)):
        print_comparison(name, *(median_seconds(network_step(ours, training)) for ours in (True, False)))
        peaks = (peak_megabytes(network_step, (ours, training, 16), (ours, training)) for ours in (True, False))
        print_comparison(f"{name}, peak extra memory", *peaks, "MB")


if __name__ == "__main__":
    main()
