"""Synthetic vessel trees."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage

from monai_topo.data.sampling import Seed, checked_shape, smooth_field

# A ball of this radius holds a voxel wherever its centre lies, so a branch never breaks.
_THINNEST = 0.9
_STEP = 0.5


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


def _draw(mask: np.ndarray, path: np.ndarray, radius: float) -> None:
    reach = int(radius) + 1
    offsets = np.indices([2 * reach + 1] * mask.ndim).reshape(mask.ndim, -1).T - reach
    for point in np.array_split(path, len(path) * len(offsets) // 1_000_000 + 1):
        voxels = point.round().astype(int)[:, None] + offsets
        inside = (((voxels - point[:, None]) ** 2).sum(2) <= radius**2) & ((voxels >= 0) & (voxels < mask.shape)).all(2)
        mask[tuple(voxels[inside].T)] = True


def _grow(mask: np.ndarray, root_radius: float, random: np.random.Generator) -> None:
    last = np.array(mask.shape) - 1.0
    start, axis = random.uniform(0.3, 0.7, mask.ndim) * last, int(np.argmax(last))
    start[axis] = random.choice([0, last[axis]])
    # Steps are squeezed along short axes, so that a tree fills a slab as it does a cube.
    squeeze = last / last.max()
    branches = [(start, _unit((last / 2 - start) / squeeze), root_radius, 0.25 * last.max())]
    while branches:
        start, direction, radius, length = branches.pop()
        steps = direction + np.cumsum(random.normal(0, 0.35 / np.sqrt(length), (int(length / _STEP) + 1, mask.ndim)), 0)
        steps /= np.linalg.norm(steps, axis=1, keepdims=True)
        path = start + _STEP * squeeze * np.cumsum(steps, 0)
        inside = np.logical_and.accumulate(((path >= 0) & (path <= last)).all(1))
        _draw(mask, np.vstack([start, path[inside]]), radius)
        if inside.all() and length > 0.09 * last.max():
            aside, share = random.normal(size=mask.ndim), random.uniform(0.2, 0.5)
            aside = _unit(aside - aside @ steps[-1] * steps[-1])
            # The children share the parent's cross-section, and the thinner one turns away further.
            for flow, side in ((share, aside), (1 - share, -aside)):
                child = (_unit(steps[-1] + 1.4 * (1 - flow) * side), max(radius * flow**0.5, _THINNEST))
                branches.append((path[-1], *child, length * random.uniform(0.7, 0.85)))


def create_vessel_tree(
    shape: Sequence[int] = (128, 128), radius: float = 4.0, noise: float = 0.1, seed: Seed = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """A connected, branching tree that thins out from its root, and a blurred, unevenly lit, noisy image of it.

    Args:
        shape: (H, W) or (H, W, D).
        radius: the root's radius in voxels. The thinnest branches are one or two voxels wide.
        noise: the standard deviation of the image's noise; thick vessels have a contrast of 0.5.
        seed: an integer or a NumPy generator, for a repeatable result.

    Returns:
        The image in [0, 1] and the binary label, both float32 of shape (1, *shape).

    Example:
        >>> image, label = create_vessel_tree((64, 48), seed=0)
        >>> label.shape, label.unique().tolist()
        (torch.Size([1, 64, 48]), [0.0, 1.0])
    """
    shape, random = checked_shape(shape), np.random.default_rng(seed)
    if not _THINNEST <= radius <= max(shape) / 2 or noise < 0:
        raise ValueError(f"Expected a radius in [{_THINNEST}, {max(shape) / 2}] and noise >= 0, got {radius}, {noise}.")
    mask = np.zeros(shape, bool)
    _grow(mask, radius, random)
    label = mask.astype(np.float32)
    image = 0.25 + 0.5 * ndimage.gaussian_filter(label, 0.8) + 0.05 * smooth_field(shape, 4, random)
    image += noise * random.standard_normal(shape, np.float32)
    return torch.from_numpy(image.clip(0, 1))[None], torch.from_numpy(label)[None]
