"""numba kernels on runs. In NumPy each takes many calls, whose overhead outweighs the work on a small mask."""

from __future__ import annotations

import numpy as np

from monai_topo.utils.jit import kernel

Array = np.ndarray


@kernel
def crop_runs(starts: Array, stops: Array, rows: int, columns: int) -> tuple[Array, Array, tuple, tuple]:
    """The starts and stops in the bounding box, then its first voxel and its shape. There is at least one run."""
    top, left, bottom, right = rows, columns, 0, 0
    for run in range(len(starts)):
        line, column = divmod(starts[run], columns)
        top, bottom = min(top, line % rows), max(bottom, line % rows + 1)
        left, right = min(left, column), max(right, column + stops[run] - starts[run])
    front, back = starts[0] // columns // rows, starts[-1] // columns // rows + 1
    new_starts, new_stops = np.empty_like(starts), np.empty_like(stops)
    for run in range(len(starts)):
        line, column = divmod(starts[run], columns)
        plane, row = divmod(line, rows)
        new_starts[run] = ((plane - front) * (bottom - top) + row - top) * (right - left) + column - left
        new_stops[run] = new_starts[run] + stops[run] - starts[run]
    return new_starts, new_stops, (front, top, left), (back - front, bottom - top, right - left)


@kernel
def runs_contain(starts: Array, stops: Array, indices: Array) -> Array:
    found = np.empty(len(indices), np.bool_)
    for number, index in enumerate(indices):
        low, high = 0, len(stops)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if stops[middle] <= index else (low, middle)
        found[number] = low < len(starts) and starts[low] <= index
    return found
