"""The small network of Shit et al., "clDice", CVPR 2021."""

from __future__ import annotations

from monai.networks.blocks import Convolution
from torch import nn

from monai_topo.utils.checks import require_choice, require_integer

_KERNELS_AND_CHANNELS = ((3, 5), (5, 10), (5, 20), (3, 50))


class VesselFCN(nn.Sequential):
    """Five convolutions at full resolution, from (B, in_channels, ...) of any size to (B, out_channels, ...) logits.

    Args:
        spatial_dims: 2 or 3.
        in_channels: the channels of the image.
        out_channels: the channels of the result.
        norm: a normalisation before each ReLU, named as in MONAI's networks, such as ``"batch"``.

    Example:
        >>> sum(weights.numel() for weights in VesselFCN(2, 3, 1).parameters())
        15521
    """

    def __init__(self, spatial_dims: int, in_channels: int, out_channels: int, norm: tuple | str | None = None) -> None:
        super().__init__()
        require_choice("spatial_dims", spatial_dims, (2, 3))
        require_integer("in_channels", in_channels, least=1)
        require_integer("out_channels", out_channels, least=1)
        for kernel, channels in _KERNELS_AND_CHANNELS:
            block = Convolution(spatial_dims, in_channels, channels, kernel_size=kernel, act="relu", norm=norm)
            nn.init.kaiming_normal_(block.get_parameter("conv.weight"))
            self.append(block)
            in_channels = channels
        self.append(Convolution(spatial_dims, in_channels, out_channels, kernel_size=1, conv_only=True))
