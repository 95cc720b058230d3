"""numba kernel for the exact Euclidean distance transform. Its cost grows with the largest distance."""

from __future__ import annotations

import numpy as np

from monai_topo.utils.jit import kernel

Array = np.ndarray


@kernel
def _spread(squares: Array, out: Array) -> None:
    """Along the first of two axes, the least of each square plus the square of its offset."""
    for row in range(len(squares)):
        target, largest = out[row], np.int32(0)
        for i in range(len(target)):
            target[i] = squares[row, i]
            largest = max(largest, target[i])
        offset = 1
        while offset * offset < largest and (offset <= row or row + offset < len(squares)):
            before = squares[row - offset if offset <= row else row]
            after = squares[row + offset if row + offset < len(squares) else row]
            extra, largest = np.int32(offset * offset), np.int32(0)
            for i in range(len(target)):
                least = min(target[i], np.int32(min(before[i], after[i]) + extra))
                target[i], largest = least, max(largest, least)
            offset += 1


@kernel
def distances_inside(mask: Array, far: int, out: Array) -> None:
    """Write each voxel's distance to the nearest one of at most 0.5, up to ``far``."""
    planes, rows, columns = mask.shape
    squares, spread = np.empty(mask.shape, np.int32), np.empty(mask.shape, np.int32)
    for z in range(planes):
        for y in range(rows):
            line, run = squares[z, y], far
            for x in range(columns):
                run = min(run + 1, far) if mask[z, y, x] > 0.5 else 0
                line[x] = run
            run = far
            for x in range(columns - 1, -1, -1):
                run = min(run + 1, line[x])
                line[x] = run * run
        _spread(squares[z], spread[z])
    _spread(spread.reshape(planes, -1), squares.reshape(planes, -1))
    source, target = squares.reshape(-1), out.reshape(-1)
    for i in range(len(target)):
        target[i] = np.sqrt(target.dtype.type(source[i]))
