"""An image at the resolutions that registration works at."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from monai_topo.geometry.foreground import IntensityRange, intensity_range, regular_sample
from monai_topo.geometry.world import VoxelGrid, in_world_order, translation_matrix
from monai_topo.registration.padding import unpadded_box
from monai_topo.utils.checks import memory_axes
from monai_topo.utils.threads import map_in_threads, split_evenly

# The blur's standard deviation, in voxels of the level.
_BLUR = 0.55
# A thin slab keeps this many slices at every level, so that patches fit inside it.
_FEWEST_SLICES = 4
# A voxel stands out of the background from this share of the intensity range on.
_FOREGROUND = 0.06
# A blurred voxel is known if it has this share of the most known input that any has.
_LEAST_KNOWN = 0.3


def _taps(size: int, new_size: int, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian weights around each output voxel, over the same field of view."""
    centers = (np.arange(new_size) + 0.5) * size / new_size - 0.5
    radius = 2.6 * sigma + 1e-6
    count = min(size, int(2 * radius) + 1)
    firsts = np.clip(np.ceil(centers - radius), 0, size - count).astype(np.int64)
    distances = firsts[:, None] + np.arange(count) - centers[:, None]
    weights = np.exp(-0.5 * (distances / (sigma or 1)) ** 2) * (abs(distances) <= radius)
    return firsts, (weights / weights.sum(1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True)
class Level:
    """A volume with its place in the world. A picture has one plane; NaN marks what is unknown.

    Attributes:
        blur: the standard deviation of the blur so far, in world units.
        dark: the value of the background.
    """

    voxels: np.ndarray
    affine: np.ndarray
    blur: float
    dark: float

    @classmethod
    def of(cls, voxels: np.ndarray, affine: np.ndarray) -> Level:
        """A view of an image with its axes along those of the world, so that its storage order has no effect."""
        voxels, (_, affine) = in_world_order(voxels, affine)
        if voxels.ndim == 2:
            voxels, affine = voxels[None], affine[:, [2, 0, 1, 3]]
        box = unpadded_box(voxels)
        return cls(voxels[box], affine @ translation_matrix(np.array([part.start for part in box])), 0.0, 0.0)

    @property
    def grid(self) -> VoxelGrid:
        return VoxelGrid(self.voxels.shape, self.affine)

    @property
    def spacing(self) -> np.ndarray:
        return self.grid.spacing

    @property
    def axes(self) -> np.ndarray:
        """Which axes have more than one voxel."""
        return np.array(self.voxels.shape) > 1

    @cached_property
    def threshold(self) -> float:
        """The value above which a voxel is foreground. Blur dims a sparse image, so each level has its own."""
        brightest = float(np.fmax.reduce(self.voxels, None))
        return self.dark + _FOREGROUND * (brightest - self.dark) if brightest > self.dark else -np.inf

    @cached_property
    def foreground(self) -> np.ndarray:
        """The flat indices of the voxels that stand out of the background."""
        return np.flatnonzero(self.voxels > self.threshold)

    @property
    def foreground_side(self) -> float:
        """The side of a cube, or square, as large as the foreground."""
        return float((len(self.foreground) * self.spacing[self.axes].prod()) ** (1 / self.axes.sum()))

    @property
    def side(self) -> float:
        """The side of a cube, or square, as large as the field of view."""
        return float((self.voxels.size * self.spacing[self.axes].prod()) ** (1 / self.axes.sum()))

    @property
    def centroid(self) -> np.ndarray:
        return self.grid.to_world(np.mean(np.unravel_index(self.foreground, self.voxels.shape), 1))

    @cached_property
    def intensities(self) -> IntensityRange:
        return intensity_range(self.voxels.squeeze())

    def rough_foreground_side(self) -> float:
        """``foreground_side`` of an image that is not normalized yet, from a sample."""
        levels, sample = self.intensities, regular_sample(self.voxels.squeeze())
        stands_out = abs(sample - levels.background) > _FOREGROUND * (levels.ceiling - levels.background)
        share = np.mean(stands_out & (sample >= levels.low))
        return self.side * max(float(share), 0.01) ** (1 / self.axes.sum())

    def world_points(self, flat: np.ndarray) -> np.ndarray:
        return self.grid.to_world(np.column_stack(np.unravel_index(flat, self.voxels.shape)))

    def normalized(self, spacing: float) -> Level:
        """The first level of an image: at about ``spacing``, with intensities in [0, 1]."""
        levels = self.intensities
        span = levels.ceiling - levels.low
        level = self._smoothed(spacing, levels.low, levels.ceiling)
        np.divide(level.voxels, span, out=level.voxels)
        dark = 0.0 if levels.zero_is_outside else (levels.background - levels.low) / span
        return Level(level.voxels, level.affine, level.blur, dark)

    def reduced(self, spacing: float) -> Level:
        return self._smoothed(spacing, 0.0, 1.0)

    def _smoothed(self, spacing: float, low: float, high: float) -> Level:
        from monai_topo.registration.smoothing_kernels import smooth_planes

        sizes = np.array(self.voxels.shape)
        shape = np.minimum(np.maximum(np.round(sizes * self.spacing / spacing), _FEWEST_SLICES), sizes).astype(int)
        steps = sizes / shape
        sigmas = np.sqrt(np.maximum((_BLUR * np.minimum(spacing, 1.3 * steps * self.spacing)) ** 2 - self.blur**2, 0))
        # Below half a voxel, a sampled Gaussian misplaces the output between two inputs.
        sigmas = np.where(steps > 1, np.maximum(sigmas / self.spacing, 0.55), sigmas / self.spacing)
        # The kernel reads the image as it lies in memory. Only its small result is turned.
        axes = list(memory_axes(self.voxels.shape, self.voxels.strides))
        forward = tuple(slice(None, None, -1 if stride < 0 else 1) for stride in self.voxels.strides)
        stored = np.ascontiguousarray(self.voxels[forward].transpose(axes))
        taps = [_taps(sizes[axis], shape[axis], sigmas[axis]) for axis in axes]

        def smooth(*limits: float) -> np.ndarray:
            out = np.empty(shape[axes], np.float32)
            run = partial(smooth_planes, stored, np.array(limits, np.float32), taps[0], taps[1], taps[2], out)
            map_in_threads(lambda part: run(*part), split_evenly(len(out), 8), stored.size)
            return np.ascontiguousarray(out.transpose(np.argsort(axes))[forward])

        voxels = smooth(low, high, np.nan)
        if np.isnan(voxels.sum()):  # Average the known voxels alone.
            known = 1 - smooth(0, 0, 1)
            voxels = smooth(low, high, 0) / np.where(known >= _LEAST_KNOWN * known.max(), known, np.nan)
        grid = self.grid.resized(tuple(shape))
        return Level(voxels, grid.affine, max(_BLUR * spacing, self.blur), self.dark)
