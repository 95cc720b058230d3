"""Finds where a scan was padded, or blanked, with a constant. The cut there is no edge of the body."""

from __future__ import annotations

import numpy as np

_SAMPLES_ACROSS = 24
# A cut face has at least this share of the body's largest cross-section; a natural end tapers.
_CUT_SHARE = 0.3
# A drawn shape has few values, and its flat faces are real edges.
_FEWEST_VALUES = 8


def _padded_slices(slices: np.ndarray) -> int:
    """How many slices at the start of the first axis are padding."""
    padding = slices.flat[0]
    areas = (slices != padding).sum((1, 2)) if slices[0].min() == slices[0].max() else np.ones(1)
    first = int(np.argmax(areas > 0))
    is_cut = first and areas[first] >= _CUT_SHARE * areas.max() and len(np.unique(slices[first])) >= _FEWEST_VALUES
    return first if is_cut else 0


def unpadded_box(voxels: np.ndarray) -> tuple[slice, ...]:
    """The part of a volume that lies between its cuts."""
    box = []
    for axis, size in enumerate(voxels.shape):
        slices = np.moveaxis(voxels, axis, 0)
        slices = slices[:, :: max(slices.shape[1] // _SAMPLES_ACROSS, 1), :: max(slices.shape[2] // _SAMPLES_ACROSS, 1)]
        start, stop = _padded_slices(slices), size - _padded_slices(slices[::-1])
        box.append(slice(start, stop) if stop - start > 2 else slice(0, size))
    return tuple(box)
