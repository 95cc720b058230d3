"""Local normalized cross-correlation over an image pyramid, as in Mok and Chung, CVPR 2022 (arXiv 2203.15216)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.autograd.function import once_differentiable
from torch.nn import functional
from torch.nn.modules.loss import _Loss

from monai_topo.geometry.pyramid import checked_levels, complete_pyramid
from monai_topo.utils.checks import require_choice, require_integer

# Added to the product of the local variances, of images that have variance 1 as a whole.
_EPSILON = 1e-8
# A variance below this share of the window's mean square is float32 rounding.
_FLAT = 2e-6


def _padded(images: torch.Tensor, window: int) -> torch.Tensor:
    return functional.pad(images, [window // 2] * (2 * images.ndim - 4))


def _window_sums(padded: torch.Tensor, window: int) -> torch.Tensor:
    for axis in range(2, padded.ndim):
        padded = padded.unfold(axis, window, 1).sum(-1)
    return padded


def _window_sizes(images: torch.Tensor, window: int) -> torch.Tensor:
    """The number of voxels that each window has inside the image."""
    sizes = images.new_ones(())
    for size in images.shape[2:]:
        reach = torch.arange(size, dtype=images.dtype, device=images.device).clamp_(max=window // 2)
        sizes = sizes[..., None] * (reach + reach.flip(0)).add_(1)
    return sizes


def _image_means(images: torch.Tensor) -> torch.Tensor:
    return images.mean(tuple(range(2, images.ndim)), keepdim=True)


class _Moments(NamedTuple):
    """An image at mean 0 and variance 1, the factor that took it there, and each window's mean and squared spread."""

    image: torch.Tensor
    factor: torch.Tensor
    mean: torch.Tensor
    spread: torch.Tensor


def _moments(images: torch.Tensor, sizes: torch.Tensor, window: int) -> tuple[_Moments, torch.Tensor, torch.Tensor]:
    """The moments, the windows' sums, and 1 where a window has texture."""
    centered = images - _image_means(images)
    # A constant image keeps its zeros, and a finite gradient.
    factor = _image_means(centered * centered).clamp_(min=1e-24).rsqrt_()
    padded = _padded(centered.mul_(factor), window)
    total = _window_sums(padded, window)
    mean = total / sizes
    spread = _window_sums(padded.mul_(padded), window).addcmul_(total, mean, value=-1)
    # Arithmetic, as boolean masks are many times slower on a CPU.
    textured = torch.addcmul(spread, total, mean, value=-_FLAT).sign_().clamp_(min=0)
    return _Moments(centered, factor, mean, spread), total, textured


class _MeanSquaredCorrelation(torch.autograd.Function):
    """The backward pass is written out, as autograd's makes many more passes over the images."""

    @staticmethod
    def forward(ctx: Any, first: torch.Tensor, second: torch.Tensor, window: int) -> torch.Tensor:
        sizes = _window_sizes(first, window)
        (one, total, textured), (other, _, also_textured) = (_moments(each, sizes, window) for each in (first, second))
        joint = _window_sums(_padded(one.image * other.image, window), window).addcmul_(total, other.mean, value=-1)
        square = joint.mul_(textured).mul_(also_textured) * joint
        # The square cannot exceed the product but by rounding.
        product = (one.spread * other.spread).clamp_(min=square).addcmul_(sizes, sizes, value=_EPSILON)
        ctx.window = window
        ctx.save_for_backward(joint.div_(product), *one, *other)
        return square.div_(product).mean()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        def sums(values: torch.Tensor) -> torch.Tensor:  # The window sum is its own adjoint.
            return _window_sums(_padded(values, ctx.window), ctx.window)

        def gradient(own: _Moments, other: _Moments) -> torch.Tensor:
            by_spread = (ratio * other.spread).mul_(ratio)
            result = sums((by_spread * own.mean).addcmul_(ratio, other.mean, value=-1))
            result.addcmul_(ratio_sums, other.image).addcmul_(sums(by_spread), own.image, value=-1)
            result.addcmul_(own.image, _image_means(result * own.image), value=-1)  # Through the factor.
            return result.mul_(own.factor * upstream * (2 / ratio.numel()))

        ratio, *saved = ctx.saved_tensors
        one, other, ratio_sums = _Moments(*saved[:4]), _Moments(*saved[4:]), sums(ratio)
        return (
            gradient(one, other) if ctx.needs_input_grad[0] else None,
            gradient(other, one) if ctx.needs_input_grad[1] else None,
            None,
        )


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
            _MeanSquaredCorrelation.apply(first[level], second[level], max(3, self.kernel_size - 2 * level)) / 2**level
            for level in range(self.levels)
        ]
        return -torch.stack(scores).sum()

    def _pyramid(self, name: str, images: torch.Tensor | Sequence[torch.Tensor]) -> list[torch.Tensor]:
        return complete_pyramid(checked_levels(name, images, self.spatial_dims), self.levels)
