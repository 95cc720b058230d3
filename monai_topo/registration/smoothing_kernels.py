"""numba kernel that blurs and subsamples a volume of any dtype in one pass, with one plane of scratch memory."""

from __future__ import annotations

import numpy as np

from monai_topo.utils.jit import kernel

Array = np.ndarray
# For each output index of an axis: the first input index, and the weights from there on.
Taps = tuple[Array, Array]


@kernel
def _add_clipped(source: Array, weight: np.float32, limits: Array, total: Array) -> None:
    low, high, missing = limits[0], limits[1], limits[2]
    for i in range(len(total)):
        value = np.float32(source[i])
        clipped = low if value < low else (high if value > high else value)
        total[i] += weight * (clipped - low if value - value == 0 else missing)


@kernel
def smooth_planes(
    volume: Array, limits: Array, planes: Taps, rows: Taps, columns: Taps, out: Array, start: int, stop: int
) -> None:
    """Write ``out[start:stop]``. ``limits`` is (low, high, missing).

    A value counts as its excess over ``low``, up to ``high``. NaN and infinities count as ``missing``.
    """
    flat, width = volume.reshape(len(volume), -1), volume.shape[2]
    plane, row = np.empty(flat.shape[1], np.float32), np.empty(width, np.float32)
    for z in range(start, stop):
        plane[:] = 0
        for tap in range(planes[1].shape[1]):
            if planes[1][z, tap]:
                _add_clipped(flat[planes[0][z] + tap], planes[1][z, tap], limits, plane)
        for y in range(out.shape[1]):
            row[:] = 0
            for tap in range(rows[1].shape[1]):
                source, weight = plane[(rows[0][y] + tap) * width :], rows[1][y, tap]
                for x in range(width):
                    row[x] += weight * source[x]
            for x in range(out.shape[2]):
                total = np.float32(0)
                for tap in range(columns[1].shape[1]):
                    total += columns[1][x, tap] * row[np.uint64(columns[0][x] + tap)]
                out[z, y, x] = total
