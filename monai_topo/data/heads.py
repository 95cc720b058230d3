"""Synthetic heads."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage

from monai_topo.data.sampling import Seed, checked_shape, smooth_field

# Ellipsoids, each painted over the last: label, centre and half-axes as (right, front, up) in half fields of view.
_PARTS = (
    (1, (0, 0.66, -0.1), (0.09, 0.14, 0.14)),  # The nose, which tells front from back.
    (1, (0, 0, 0), (0.56, 0.7, 0.6)),
    (2, (0, 0, 0), (0.51, 0.65, 0.55)),
    (3, (0, 0, 0), (0.46, 0.6, 0.5)),
    (4, (0.19, 0.03, 0.05), (0.18, 0.44, 0.35)),
    (4, (-0.19, 0.03, 0.05), (0.18, 0.44, 0.35)),
    (5, (0.1, 0.12, 0.06), (0.06, 0.2, 0.12)),
    (5, (-0.1, 0.12, 0.06), (0.06, 0.2, 0.12)),
    (6, (0.2, -0.12, -0.03), (0.09, 0.11, 0.11)),
    (6, (-0.2, -0.12, -0.03), (0.09, 0.11, 0.11)),
    (7, (0, -0.4, -0.16), (0.25, 0.16, 0.2)),
)
# As in a T1-weighted scan.
_BRIGHTNESS = np.array([0, 0.75, 0.1, 0.5, 0.85, 0.15, 0.65, 0.4], np.float32)


def create_head_phantom(
    shape: Sequence[int] = (128, 128), noise: float = 0.02, seed: Seed = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """A centred head whose proportions and contrast vary with the seed. The axes point right, front and up.

    Args:
        shape: (H, W) for an axial slice, or (H, W, D).
        noise: the standard deviation of the noise inside the head.
        seed: an integer or a NumPy generator, for a repeatable result.

    Returns:
        The image in [0, 1] and its label map, both float32 of shape (1, *shape). The labels are 1 scalp, 2 skull,
        3 grey matter, 4 white matter, 5 ventricles, 6 deep nuclei and 7 cerebellum.

    Example:
        >>> image, labels = create_head_phantom((48, 48, 40), seed=0)
        >>> image.shape, int(labels.max())
        (torch.Size([1, 48, 48, 40]), 7)
    """
    shape, random = checked_shape(shape), np.random.default_rng(seed)
    if noise < 0:
        raise ValueError(f"noise must be at least 0, got {noise}.")
    grid = np.meshgrid(*(np.linspace(-1, 1, size, dtype=np.float32) for size in shape), indexing="ij", sparse=True)
    axes = [axis * random.uniform(0.95, 1.05) + 0.012 * smooth_field(shape, 6, random) for axis in grid]
    labels = np.zeros(shape, np.uint8)
    for label, center, radii in _PARTS:
        labels[sum(((axis - center[i]) / radii[i]) ** 2 for i, axis in enumerate(axes)) <= 1] = label
    brightness = _BRIGHTNESS * random.uniform(0.92, 1.08, len(_BRIGHTNESS)).astype(np.float32)
    image = ndimage.gaussian_filter(brightness[labels], 0.6) * (1 + 0.04 * smooth_field(shape, 3, random))
    image += noise * random.standard_normal(shape, np.float32) * (labels > 0)
    return torch.from_numpy(image.clip(0, 1))[None], torch.from_numpy(labels.astype(np.float32))[None]
