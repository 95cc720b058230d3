"""Tells a scanned body from what surrounds it, whatever the unit of intensity."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch

from monai_topo.utils.checks import host_array

_SAMPLES = 50_000
# No tissue or air is this low in Hounsfield units. Scanners pad their field of view with -2000, -2048 or -3024.
_PADDING_BELOW = -1500


class IntensityRange(NamedTuple):
    """Robust levels of an image.

    Attributes:
        low: the lowest value, but for outliers and a scanner's padding.
        background: the typical value around the body.
        floor: the highest value that noise in the background reaches.
        ceiling: the highest value of the body, but for outliers.
        zero_is_outside: whether exact zeros are background though the body has values on both sides of them.
    """

    low: float
    background: float
    floor: float
    ceiling: float
    zero_is_outside: bool

    def weights(self, image: np.ndarray) -> np.ndarray:
        """How far each voxel stands out of the background: 0 there and for NaN, at most ``ceiling - floor``."""
        weights = np.subtract(image, self.floor, dtype=np.float32)
        np.minimum(np.fmax(weights, 0, out=weights), self.ceiling - self.floor, out=weights)
        if self.zero_is_outside:
            weights *= image != 0
        return weights


def _measured(values: np.ndarray) -> np.ndarray:
    """The values that are neither missing nor a scanner's padding, sorted."""
    values = np.sort(values[np.isfinite(values)].astype(np.float64))
    real = values[np.searchsorted(values, _PADDING_BELOW) :]
    return real if len(real) and real[0] < real[-1] else values


def regular_sample(image: np.ndarray) -> np.ndarray:
    """A view of every n-th voxel along each long axis: enough for statistics."""
    step = max(1, round((image.size / _SAMPLES) ** (1 / image.ndim)))
    return image[tuple(slice(None, None, step if size >= 8 * step else 1) for size in image.shape)]


def _sorted_sample(image: np.ndarray) -> np.ndarray:
    values = _measured(regular_sample(image))
    # The sample can miss a small object altogether.
    return values if len(values) and values[0] < values[-1] else _measured(image)


def _quantile(ordered: np.ndarray, share: float) -> float:
    return float(ordered[int(share * (len(ordered) - 1))])


def _dark_count(ordered: np.ndarray) -> int:
    """How many of the sorted values fall below Otsu's threshold."""
    counts = np.arange(1, len(ordered))
    return int(np.argmax(np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (counts * (len(ordered) - counts)))) + 1


def intensity_range(image: np.ndarray) -> IntensityRange:
    """Estimate the levels of an image, without a channel axis, from a sample. A blank one has ``floor == ceiling``."""
    values = _sorted_sample(image)
    if not len(values) or values[0] == values[-1]:
        level = float(values[0]) if len(values) else 0.0
        return IntensityRange(level, level, level, level, False)
    bright = values[np.searchsorted(values, _quantile(values, 0.5), side="right") :]
    low, ceiling = _quantile(values, 0.005), _quantile(bright, 0.99) if len(bright) else float(values[-1])
    low = low if low < ceiling else float(values[0])
    # Zero padding and z-scores within a mask both leave a background of zeros in the middle of the range.
    corners = image[np.ix_(*[[0, -1]] * image.ndim)]
    zero_is_outside = bool(low < 0 < ceiling and np.mean(corners == 0) > 0.5)
    values = np.clip(values[values != 0] if zero_is_outside else values, low, ceiling)
    dark = values[: _dark_count(values)]
    background = _quantile(dark, 0.5)
    # The lower half of the dark values is noise alone; the upper half holds dim tissue too.
    floor = min(background + 3 * (background - _quantile(dark, 0.16)), float(dark[-1]))
    return IntensityRange(low, 0.0 if zero_is_outside else background, floor, ceiling, zero_is_outside)


def outside_value(image: torch.Tensor) -> float:
    """What to put beyond a channel-first image: 0, or its background where that is negative, as air is in CT."""
    channel = host_array(image)[0]
    return 0.0 if channel.dtype.kind in "bu" or channel.min() >= 0 else min(intensity_range(channel).background, 0.0)


def looks_like_labels(image: np.ndarray) -> bool:
    """Whether an image holds whole numbers from 0 that mostly equal their neighbours, which measured values do not."""
    if not (image.min() >= 0 and (image.dtype.kind != "f" or (image == image.round()).all())):
        return False
    rows = image.swapaxes(-1, int(np.argmax(image.shape)))
    body = (rows > 0) & (rows != rows.flat[0])  # A flat background proves nothing, whatever its value.
    inside = body[..., 1:] & body[..., :-1]
    return bool(2 * np.count_nonzero(inside & (rows[..., 1:] == rows[..., :-1])) >= np.count_nonzero(inside))
