"""A C2FViT stage that sees one image, and whose tokens vote on where their part of a template lies in it."""

from __future__ import annotations

from typing import NamedTuple

import torch
from monai.networks.layers import Conv
from torch import nn
from torch.nn import functional

from monai_topo.geometry.fields import grid_positions, sample_at
from monai_topo.geometry.matrices import compose_thetas, fit_thetas, identity_like, move_points
from monai_topo.networks.c2fvit_stage import C2FViTBlock


class Votes(NamedTuple):
    """Matrices from the template to the image, and the (B, d, N) places in the image that they were fitted to."""

    theta: torch.Tensor
    places: torch.Tensor


class VotingStage(nn.Module):
    """Corrects a pose by weighted least squares on its tokens' votes. The position embedding is the template."""

    def __init__(self, spatial_dims: int, width: int, depth: int, heads: int, stride: int, tokens: int) -> None:
        super().__init__()
        self.tokens, self.stride, self.spatial_dims = tokens, stride, spatial_dims
        convolution = Conv[Conv.CONV, spatial_dims]
        self.embed = convolution(1, width // 2, stride // 2 + 2, stride // 2, padding=1)
        self.merge = convolution(width // 2, width, 3, 2, padding=1)
        self.position = nn.Parameter(0.2 * torch.randn(*[tokens] * spatial_dims, width))
        self.blocks = nn.Sequential(*(C2FViTBlock(spatial_dims, width, heads, normalized=True) for _ in range(depth)))
        output = nn.Linear(width, 1 + spatial_dims)
        self.head = nn.Sequential(nn.LayerNorm(width), output)
        nn.init.kaiming_normal_(self.embed.weight)
        nn.init.kaiming_normal_(self.merge.weight)
        nn.init.normal_(output.weight, std=1e-5)
        nn.init.zeros_(output.bias)

    def anchors(self, like: torch.Tensor) -> torch.Tensor:
        """The (d, N) centres of the tokens, in the template's normalized coordinates."""
        inset = identity_like(self.spatial_dims, like)[None] * (1 - 1 / self.tokens)
        return grid_positions(inset, [self.tokens for _ in range(self.spatial_dims)])[0].flatten(1)

    def forward(self, image: torch.Tensor, theta: torch.Tensor) -> Votes:
        view = sample_at(image, grid_positions(theta, [self.stride * self.tokens for _ in range(self.spatial_dims)]))
        patches = functional.gelu(self.embed((4 * view - 1).to(self.position.dtype)).movedim(1, -1).contiguous())
        tokens = functional.gelu(self.merge(patches.movedim(-1, 1))).movedim(1, -1) + self.position
        outputs = self.head(self.blocks(tokens)).flatten(1, -2).transpose(1, 2).to(theta.dtype)
        anchors = self.anchors(theta)
        # A finer stage has less left to correct.
        places = anchors + outputs[:, 1:] * (0.8 / self.stride)
        correction = fit_thetas(anchors, places, outputs[:, :1].softmax(2))
        return Votes(compose_thetas(theta, correction), move_points(theta, places))
