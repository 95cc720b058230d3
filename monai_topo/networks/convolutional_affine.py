"""The two convolutional networks that the C2FViT paper compares with."""

from __future__ import annotations

import torch
from monai.networks.layers import Conv
from torch import nn

from monai_topo.networks.affine_network import AffineNetwork, parameter_layer
from monai_topo.utils.checks import require_integer

# Each layer's channels as a multiple of the first layer's, and its stride.
_VTN_LAYERS = ((1, 2), (2, 2), (4, 2), (4, 1), (8, 2), (8, 1), (16, 2), (16, 1), (32, 2), (32, 1))
_CONVNET_LAYERS = ((1, 2), (1, 2), (2, 2), (2, 1), (4, 2))


def _encoder(spatial_dims: int, channels: int, features: int, layers: tuple[tuple[int, int], ...]) -> nn.Sequential:
    require_integer("features", features, least=1)
    encoder = nn.Sequential()
    for multiple, stride in layers:
        convolution = Conv[Conv.CONV, spatial_dims](channels, multiple * features, 3, stride, padding=1)
        nn.init.kaiming_normal_(convolution.weight)
        nn.init.zeros_(convolution.bias)
        encoder.extend([convolution, nn.LeakyReLU(0.1)])
        channels = multiple * features
    return encoder


class VTNAffine(AffineNetwork):
    """Ten convolutions on the concatenated pair, then a linear layer: the affine part of Zhao et al.'s VTN.

    Args:
        features: the channels of the first layer; the last has 32 times as many. The other arguments, the inputs and
            the results are those of ``C2FViTAffine``, with one stage.
    """

    def __init__(
        self,
        spatial_dims: int = 3,
        img_size: int = 128,
        features: int = 16,
        transform: str = "affine",
        parameterization: str = "decoupled",
    ) -> None:
        super().__init__(spatial_dims, img_size, 1, transform, parameterization)
        self.encoder = _encoder(spatial_dims, 2, features, _VTN_LAYERS)
        side = -(-img_size // 2 ** sum(stride == 2 for _, stride in _VTN_LAYERS))
        self.head = parameter_layer(spatial_dims, _VTN_LAYERS[-1][0] * features * side**spatial_dims)

    def _estimate(
        self, moving: list[torch.Tensor], fixed: list[torch.Tensor]
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        pair = torch.cat([moving[0], fixed[0]], 1).to(self.head.weight.dtype)
        parameters = self.head(self.encoder(pair).flatten(1)).to(moving[0].dtype).tanh()
        return [self._theta(parameters, moving[0])], parameters


class ConvNetAffine(AffineNetwork):
    """Encodes each image alone with shared weights, pools globally, and joins the two in linear layers.

    Args:
        features: the channels of the first layer; the last has four times as many. The other arguments, the inputs
            and the results are those of ``C2FViTAffine``, with one stage.
    """

    def __init__(
        self,
        spatial_dims: int = 3,
        img_size: int = 128,
        features: int = 32,
        transform: str = "affine",
        parameterization: str = "decoupled",
    ) -> None:
        super().__init__(spatial_dims, img_size, 1, transform, parameterization)
        self.encoder = _encoder(spatial_dims, 1, features, _CONVNET_LAYERS)
        width = _CONVNET_LAYERS[-1][0] * features
        self.join = nn.Linear(2 * width, width)
        nn.init.kaiming_normal_(self.join.weight)
        self.head = parameter_layer(spatial_dims, width)

    def _estimate(
        self, moving: list[torch.Tensor], fixed: list[torch.Tensor]
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        codes = self.encoder(torch.cat([moving[0], fixed[0]]).to(self.head.weight.dtype)).flatten(2).mean(2)
        parameters = self.head(self.join(torch.cat(codes.chunk(2), 1)).relu()).to(moving[0].dtype).tanh()
        return [self._theta(parameters, moving[0])], parameters
