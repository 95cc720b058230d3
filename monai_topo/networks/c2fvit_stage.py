"""One stage of C2FViT. Tokens stay channel-last on their grid, so no layer copies them into another layout."""

from __future__ import annotations

import torch
from monai.networks.layers import Conv
from torch import nn
from torch.nn import functional

from monai_topo.networks.affine_network import parameter_layer


class TokenLinear(nn.Linear):
    """``nn.Linear`` as a 1 x 1 convolution, which torch runs up to twice as fast on a CPU."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows = functional.conv2d(input.flatten(1, -3).movedim(-1, 1), self.weight[:, :, None, None], self.bias)
        return rows.movedim(1, -1).unflatten(1, input.shape[1:-2])


def _depthwise(tokens: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """A depthwise convolution of channel-last tokens. In 3D it is a sum of 2D ones, whose backward pass is faster."""
    planes, channels = tokens.flatten(0, -4).movedim(-1, 1), weight.shape[0]
    if weight.dim() == 4:
        return functional.conv2d(planes, weight, padding=1, groups=channels).movedim(1, -1)
    after, own, before = [
        functional.conv2d(planes, layer, padding=1, groups=channels).movedim(1, -1).reshape(tokens.shape)
        for layer in weight.unbind(2)
    ]
    return own + functional.pad(after, [0, 0, 0, 0, 0, 0, 1, -1]) + functional.pad(before, [0, 0, 0, 0, 0, 0, -1, 1])


class TokenAttention(nn.Module):
    """Self-attention among all tokens, fused: the attention matrix is never held whole."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q = TokenLinear(width, width, bias=False)
        self.kv = TokenLinear(width, 2 * width, bias=False)
        self.proj = TokenLinear(width, width)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        key, value = self.kv(tokens).chunk(2, -1)
        mixed = functional.scaled_dot_product_attention(
            self._split(self.q(tokens)), self._split(key), self._split(value)
        )
        return self.proj(mixed.transpose(1, 2).reshape(tokens.shape))

    def _split(self, tokens: torch.Tensor) -> torch.Tensor:
        """(B, ..., width) to (B, heads, tokens, width / heads)."""
        return tokens.flatten(1, -2).unflatten(2, [self.heads, -1]).transpose(1, 2)


class ConvolutionalFeedForward(nn.Module):
    """A feed-forward layer with a depthwise convolution in the middle, which is all the position a token knows."""

    def __init__(self, spatial_dims: int, width: int) -> None:
        super().__init__()
        self.fc1 = TokenLinear(width, 2 * width)
        self.dwconv = Conv[Conv.CONV, spatial_dims](2 * width, 2 * width, 3, padding=1, groups=2 * width, bias=False)
        self.fc2 = TokenLinear(2 * width, width)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.fc2(functional.gelu(_depthwise(functional.gelu(self.fc1(tokens)), self.dwconv.weight)))


class C2FViTBlock(nn.Module):
    """A transformer block. The paper's has no normalisation, which holds only at a low learning rate."""

    def __init__(self, spatial_dims: int, width: int, heads: int, normalized: bool = False) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False) if normalized else nn.Identity()
        self.attn = TokenAttention(width, heads)
        self.mlp = ConvolutionalFeedForward(spatial_dims, width)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        tokens = tokens + self.attn(self.norm(tokens))
        return tokens + self.mlp(self.norm(tokens))


class C2FViTStage(nn.Module):
    """Embeds overlapping patches of a pair, adds the previous stage's tokens, and predicts the parameters."""

    def __init__(self, spatial_dims: int, width: int, depth: int, heads: int, stride: int, is_first: bool) -> None:
        super().__init__()
        convolution = Conv[Conv.CONV, spatial_dims]
        self.embed = convolution(2, width, 2 * stride - 1, stride, padding=stride - 1)
        self.squeeze = None if is_first else convolution(width, width, 3, padding=1)
        self.blocks = nn.Sequential(*(C2FViTBlock(spatial_dims, width, heads) for _ in range(depth)))
        output = parameter_layer(spatial_dims, width // 2)
        self.head = nn.Sequential(nn.Linear(width, width // 2, bias=False), nn.ReLU(), output)
        # With no normalisation, torch's default weights let the image fade out, and training starts on a long plateau.
        for name, parameter in self.named_parameters():
            if name.endswith(("embed.weight", "fc1.weight", "dwconv.weight", "head.0.weight")):
                nn.init.kaiming_normal_(parameter)
            elif name.endswith("bias"):
                nn.init.zeros_(parameter)

    def forward(self, pair: torch.Tensor, previous: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        """The final tokens, and the head's outputs before their tanh."""
        tokens = functional.gelu(self.embed(pair.to(self.embed.weight.dtype))).movedim(1, -1).contiguous()
        if self.squeeze is not None and previous is not None:
            tokens = tokens + self.squeeze(previous.movedim(-1, 1)).movedim(1, -1)
        tokens = self.blocks(tokens)
        return tokens, self.head(tokens.flatten(1, -2).mean(1))
