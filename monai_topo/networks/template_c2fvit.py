"""C2FViT that matches each image alone to a learned template. The pretrained network has this form."""

from __future__ import annotations

import torch
from torch import nn

from monai_topo.geometry.matrices import compose_thetas, identity_like, invert_thetas
from monai_topo.networks.c2fvit import C2FViTAffine
from monai_topo.networks.voting_stage import VotingStage


class TemplateC2FViT(C2FViTAffine):
    """``C2FViTAffine`` for one kind of anatomy in any contrast, which learns from far fewer examples.

    Each stage corrects the pose of each image against a learned template, and the result joins the two poses. So the
    images need not look alike, an image against itself gives the identity, and exchanging the two gives the inverse.
    The arguments, inputs and results are those of ``C2FViTAffine`` with ``parameterization="direct"``.

    Example:
        >>> net, image = TemplateC2FViT(2, img_size=32, embed_dim=16), torch.rand(1, 1, 40, 50)
        >>> bool(net(image, image).abs().max() < 1e-4)
        True
    """

    def __init__(
        self, spatial_dims: int = 3, img_size: int = 64, embed_dim: int = 96, depth: int = 2, num_heads: int = 2
    ) -> None:
        super().__init__(spatial_dims, img_size, embed_dim, depth, num_heads, parameterization="direct")

    def _stage(self, width: int, depth: int, heads: int, stride: int) -> nn.Module:
        # A stage looks at the anatomy alone, which spans about three quarters of the input.
        return VotingStage(self.spatial_dims, width, depth, heads, stride, max(3 * self.img_size // 32, 2))

    def first_pose(self, images: torch.Tensor) -> torch.Tensor:
        """Where the first stage looks for the template in each image."""
        return (0.9 * identity_like(self.spatial_dims, images)).expand(images.shape[0], -1, -1)

    def _estimate(
        self, moving: list[torch.Tensor], fixed: list[torch.Tensor]
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        thetas: list[torch.Tensor] = []
        poses = self.first_pose(torch.cat([moving[-1], fixed[-1]]))
        for index, stage in enumerate(self.stages):
            level = self.levels - 1 - index
            poses = stage(torch.cat([moving[level], fixed[level]]), poses).theta
            to_moving, to_fixed = poses.chunk(2)
            thetas.append(compose_thetas(to_moving, invert_thetas(to_fixed)))
        return thetas, (thetas[-1] - identity_like(self.spatial_dims, poses)).flatten(1)
