"""Local normalized cross-correlation over an image pyramid, as in Mok and Chung, CVPR 2022 (arXiv 2203.15216)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional
from torch.nn.modules.loss import _Loss

from monai_topo.geometry.pyramid import checked_levels, complete_pyramid
from monai_topo.utils.checks import require_choice, require_integer

# Added to the product of the local variances, of images that have variance 1 as a whole.
_EPSILON = 1e-8
# A variance below this share of the window's mean square is float32 rounding.
_FLAT = 2e-6


class _WindowSum(torch.autograd.Function):
    """The sum over the part of each window that lies inside the image. It is its own adjoint."""

    @staticmethod
    def forward(ctx: Any, images: torch.Tensor, window: int) -> torch.Tensor:
        ctx.window = window
        sums = functional.pad(images, [window // 2] * (2 * images.ndim - 4))
        for axis in range(2, images.ndim):
            sums = sums.unfold(axis, window, 1).sum(-1)
        return sums

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _WindowSum.apply(gradient, ctx.window), None


def _window_shares(images: torch.Tensor, window: int) -> torch.Tensor:
    """One over the number of voxels that each window has inside the image."""
    shares = images.new_ones(())
    for size in images.shape[2:]:
        index = torch.arange(size, dtype=images.dtype, device=images.device)
        shares = shares[..., None] / (index.clamp(max=window // 2) + index.flip(0).clamp(max=window // 2) + 1)
    return shares


def _standardized(images: torch.Tensor) -> torch.Tensor:
    axes = tuple(range(2, images.ndim))
    centered = images - images.detach().mean(axes, keepdim=True)
    # A constant image keeps its zeros, and a finite gradient.
    return centered * centered.square().mean(axes, keepdim=True).clamp(min=1e-24).rsqrt()


def _mean_squared_correlation(first: torch.Tensor, second: torch.Tensor, window: int) -> torch.Tensor:
    shares = _window_shares(first, window)

    def local_mean(images: torch.Tensor) -> torch.Tensor:
        return _WindowSum.apply(images, window) * shares

    def local_moments(images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        mean, mean_square = local_mean(images), local_mean(images.square())
        return mean, torch.addcmul(mean_square, mean, mean, value=-1)

    def has_texture(mean: torch.Tensor, variance: torch.Tensor) -> torch.Tensor:
        # Arithmetic, as boolean masks are many times slower on a CPU.
        return torch.addcmul(variance.detach(), mean.detach(), mean.detach(), value=-_FLAT).sign_().clamp_(min=0)

    first, second = _standardized(first), _standardized(second)
    (first_mean, first_variance), (second_mean, second_variance) = local_moments(first), local_moments(second)
    covariance = torch.addcmul(local_mean(first * second), first_mean, second_mean, value=-1)
    textured = has_texture(first_mean, first_variance).mul_(has_texture(second_mean, second_variance))
    square = covariance.square() * textured
    # The square cannot exceed the product but by rounding, which the second term takes back.
    product = first_variance * second_variance
    return (square / (product + (square.detach() - product.detach()).clamp_(min=0).add_(_EPSILON))).mean()


class MultiResolutionNCCLoss(_Loss):
    """Minus the squared local correlation of two images, summed over the levels of their pyramids.

    Level l has the window ``max(3, kernel_size - 2 * l)`` and the weight ``2 ** -l``, so three levels give values from
    -1.75 to 0. Windows use only voxels inside the image, flat ones score 0, and the unit of intensity has no effect.

    Args:
        spatial_dims: 2 or 3.
        kernel_size: the side of the window at full size, odd.
        levels: the number of resolutions.

    Example:
        >>> image = torch.rand(1, 1, 32, 32)
        >>> round(MultiResolutionNCCLoss(spatial_dims=2)(500 * image - 1000, image).item(), 2)
        -1.75
    """

    def __init__(self, spatial_dims: int = 3, kernel_size: int = 7, levels: int = 3) -> None:
        super().__init__()
        require_choice("spatial_dims", spatial_dims, (2, 3))
        require_integer("kernel_size", kernel_size, least=3)
        require_integer("levels", levels, least=1)
        if kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, got {kernel_size}.")
        self.spatial_dims, self.kernel_size, self.levels = spatial_dims, kernel_size, levels

    def forward(
        self, warped: torch.Tensor | Sequence[torch.Tensor], fixed: torch.Tensor | Sequence[torch.Tensor]
    ) -> torch.Tensor:
        """
        Args:
            warped: (B, C, H, W[, D]), or its pyramid as a list from fine to coarse.
            fixed: the same shape, in either form.
        """
        first, second = self._pyramid("warped", warped), self._pyramid("fixed", fixed)
        if first[0].shape != second[0].shape:
            raise ValueError(
                f"warped has shape {tuple(first[0].shape)} and fixed {tuple(second[0].shape)}; expected one grid."
            )
        scores = [
            _mean_squared_correlation(first[level], second[level], max(3, self.kernel_size - 2 * level)) / 2**level
            for level in range(self.levels)
        ]
        return -torch.stack(scores).sum()

    def _pyramid(self, name: str, images: torch.Tensor | Sequence[torch.Tensor]) -> list[torch.Tensor]:
        return complete_pyramid(checked_levels(name, images, self.spatial_dims), self.levels)
