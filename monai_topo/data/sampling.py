"""What the generators share: their arguments, and smooth random fields."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from monai_topo.geometry.pyramid import resize_linear
from monai_topo.utils.checks import require_integer

Seed = int | np.random.Generator | None


def checked_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """``shape`` as a tuple, if it is that of a 2D or 3D image with room to draw in."""
    if np.ndim(shape) != 1 or len(shape) not in (2, 3):
        raise ValueError(f"shape is {shape!r}; expected (H, W) or (H, W, D).")
    for size in shape:
        require_integer("Each size in shape", size, least=8)
    return tuple(int(size) for size in shape)


def smooth_field(shape: tuple[int, ...], knots: int, random: np.random.Generator) -> np.ndarray:
    """Noise with a spread near 1 that changes ``knots`` times along each axis."""
    coarse = torch.from_numpy(random.standard_normal((1, 1, *[knots] * len(shape)), np.float32))
    return resize_linear(coarse, list(shape))[0, 0].numpy()
