"""C2FViT: Mok and Chung, "Affine Medical Image Registration with Coarse-to-Fine Vision Transformer", CVPR 2022."""

from __future__ import annotations

import os

import torch
from torch import nn

from monai_topo.geometry.fields import warp_by_theta
from monai_topo.networks.affine_network import AffineNetwork
from monai_topo.networks.c2fvit_stage import C2FViTStage
from monai_topo.networks.official_checkpoint import read_official_checkpoint
from monai_topo.utils.checks import require_integer

_STRIDES = (2, 4, 8)


class C2FViTAffine(AffineNetwork):
    """Affine registration by three transformer stages, at a quarter, half and all of ``img_size``.

    The defaults are the paper's network. Inputs of any one size are padded to a cube and resized to ``img_size``, and
    results refer to the input's own grid. Values in [0, 1] pass unchanged; an image that reaches beyond is scaled into
    that range. A new network starts very near the identity.

    Args:
        spatial_dims: 2 or 3.
        img_size: the side that the network works at, a multiple of 8. Each stage has ``img_size / 8`` tokens a side.
        embed_dim: the width of a token.
        depth: the number of blocks in each stage.
        num_heads: the number of attention heads.
        transform: ``"affine"`` or ``"rigid"``.
        parameterization: ``"decoupled"`` (translation, rotation, shear, scale) or ``"direct"`` (matrix entries).

    Example:
        >>> net = C2FViTAffine(spatial_dims=2, img_size=32, embed_dim=16, depth=1)
        >>> moving, fixed = torch.rand(2, 4, 1, 40, 50)
        >>> net(moving, fixed).shape, net.predict(moving, fixed).theta.shape
        (torch.Size([4, 2, 40, 50]), torch.Size([4, 2, 3]))
    """

    def __init__(
        self,
        spatial_dims: int = 3,
        img_size: int = 128,
        embed_dim: int = 256,
        depth: int = 4,
        num_heads: int = 2,
        transform: str = "affine",
        parameterization: str = "decoupled",
    ) -> None:
        super().__init__(spatial_dims, img_size, len(_STRIDES), transform, parameterization)
        require_integer("embed_dim", embed_dim, least=2)
        require_integer("depth", depth, least=1)
        require_integer("num_heads", num_heads, least=1)
        if img_size % _STRIDES[-1]:
            raise ValueError(f"img_size must be a multiple of {_STRIDES[-1]}, got {img_size}.")
        if embed_dim % num_heads:
            raise ValueError(f"embed_dim must be a multiple of num_heads, got {embed_dim} and {num_heads}.")
        self.stages = nn.ModuleList(self._stage(embed_dim, depth, num_heads, stride) for stride in _STRIDES)

    def _stage(self, width: int, depth: int, heads: int, stride: int) -> nn.Module:
        return C2FViTStage(self.spatial_dims, width, depth, heads, stride, stride == _STRIDES[0])

    @staticmethod
    def from_pretrained(name: str | os.PathLike[str] = "brain") -> C2FViTAffine:
        """A compact network for head scans of any MR contrast, with or without skull, from inside the package.

        Pass it to ``register``, which prepares scans as its ``expected_input`` asks.

        Args:
            name: ``"brain"``, or a file that the training command wrote.
        """
        from monai_topo.networks.pretrained import load_pretrained  # It builds a subclass.

        return load_pretrained(name)

    @classmethod
    def from_official_checkpoint(
        cls,
        path: str | os.PathLike[str],
        img_size: int = 128,
        num_heads: int = 2,
        parameterization: str = "decoupled",
        transform: str = "affine",
    ) -> C2FViTAffine:
        """Load weights that the authors' code saved. Width and depth are read from them; the arguments cannot be."""
        weights, embed_dim, depth = read_official_checkpoint(path)
        network = cls(3, img_size, embed_dim, depth, num_heads, transform, parameterization)
        try:
            network.load_state_dict(weights)
        except RuntimeError as error:
            raise ValueError(f"{path} does not hold a whole three-stage C2FViT. {error}") from error
        return network

    def _estimate(
        self, moving: list[torch.Tensor], fixed: list[torch.Tensor]
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        thetas: list[torch.Tensor] = []
        tokens: torch.Tensor | None = None
        warped = parameters = moving[-1]
        for index, stage in enumerate(self.stages):
            level = self.levels - 1 - index
            if index > 0:
                warped = warp_by_theta(moving[level], thetas[-1])
            tokens, outputs = stage(torch.cat([warped, fixed[level]], 1), tokens)
            parameters = outputs.to(warped.dtype).tanh()
            thetas.append(self._theta(parameters, moving[max(level - 1, 0)]))
        return thetas, parameters
