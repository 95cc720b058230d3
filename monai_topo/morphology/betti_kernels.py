"""numba kernels that count components and the Euler characteristic from the runs of a 3D mask.

Runs are given by their first and past-the-end columns. Those of row r are ``offsets[r]:offsets[r + 1]``.
"""

from __future__ import annotations

import numpy as np

from monai_topo.utils.jit import kernel

Array = np.ndarray


@kernel
def index_rows(starts: Array, stops: Array, rows: int, columns: int) -> tuple[Array, Array, Array]:
    """Turn flat indices into (offsets, first columns, past-the-end columns)."""
    offsets, left, right = (
        np.empty(rows + 1, np.int64),
        np.empty(len(starts), np.int32),
        np.empty(len(starts), np.int32),
    )
    run = 0
    for row in range(rows):
        offsets[row] = run
        while run < len(starts) and starts[run] < (row + 1) * columns:
            left[run], right[run] = starts[run] - row * columns, stops[run] - row * columns
            run += 1
    offsets[rows] = run
    return offsets, left, right


@kernel
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join(parents: Array, first: int, second: int) -> int:
    """Join two sets, and return 1 if they were apart."""
    first, second = _root(parents, first), _root(parents, second)
    parents[max(first, second)] = min(first, second)
    return int(first != second)


@kernel
def count_components(offsets: Array, left: Array, right: Array, shape: tuple[int, int, int], background: bool) -> int:
    """Count the 26-connected components, or for the background the 6-connected ones that miss the image's border."""
    planes, rows, columns = shape
    parents, count, slack = np.arange(len(left) + 1), len(left), int(not background)  # Node 0 is the outside.
    for z in range(planes):
        for y in range(rows):
            begin, end = offsets[z * rows + y], offsets[z * rows + y + 1]
            if begin == end:
                continue
            for dz, dy in ((0, -1), (-1, 0), (-1, -1), (-1, 1)):
                if z + dz < 0 or not 0 <= y + dy < rows or (background and dz and dy):
                    continue
                run, other, other_end = begin, offsets[(z + dz) * rows + y + dy], offsets[(z + dz) * rows + y + dy + 1]
                while run < end and other < other_end:
                    if max(left[run], left[other]) < min(right[run], right[other]) + slack:
                        count -= _join(parents, run + 1, other + 1)
                    if right[run] < right[other]:
                        run += 1
                    else:
                        other += 1
            if background:
                for run in range(begin, end):
                    if z == 0 or z == planes - 1 or y == 0 or y == rows - 1 or left[run] == 0 or right[run] == columns:
                        count -= _join(parents, 0, run + 1)
    return count


@kernel
def _merge(left: Array, right: Array, first: tuple[int, int], second: tuple[int, int], out: int) -> tuple[int, int]:
    """Write the union of two ranges of runs from index ``out`` on, and return its range. Runs that touch unite."""
    (one, one_end), (two, two_end), end = first, second, out
    while one < one_end or two < two_end:
        if two == two_end or (one < one_end and left[one] <= left[two]):
            run, one = one, one + 1
        else:
            run, two = two, two + 1
        if end > out and left[run] <= right[end - 1]:
            right[end - 1] = max(right[end - 1], right[run])
        else:
            left[end], right[end], end = left[run], right[run], end + 1
    return out, end


@kernel
def _row_range(offsets: Array, z: int, y: int, planes: int, rows: int) -> tuple[int, int]:
    return (offsets[z * rows + y], offsets[z * rows + y + 1]) if 0 <= z < planes and 0 <= y < rows else (0, 0)


@kernel
def euler_characteristic(offsets: Array, left: Array, right: Array, shape: tuple[int, int, int]) -> int:
    """The Euler characteristic of the union of closed voxels.

    Across the rows, space is made of faces (one row), edges (between two) and corners (between four). Over each, the
    mask is the union of those rows' runs, and the numbers of runs add up with alternating signs.
    """
    planes, rows, columns = shape
    total, scratch = len(left), len(left)
    left = np.concatenate((left, np.empty(4 * columns, left.dtype)))
    right = np.concatenate((right, np.empty(4 * columns, right.dtype)))
    for z in range(planes + 1):
        before, last_pair = (0, 0), (0, 0)
        for y in range(rows + 1):
            here, front = _row_range(offsets, z, y, planes, rows), _row_range(offsets, z - 1, y, planes, rows)
            pair = _merge(left, right, here, front, scratch + y % 2 * columns)
            edge = _merge(left, right, here, before, scratch + 2 * columns)
            corner = _merge(left, right, pair, last_pair, scratch + 3 * columns)
            total += (corner[1] - corner[0]) - (pair[1] - pair[0]) - (edge[1] - edge[0])
            before, last_pair = here, pair
    return total
