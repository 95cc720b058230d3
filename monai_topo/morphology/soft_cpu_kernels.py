"""numba kernels of the soft skeleton. ``soft_torch`` is the readable definition of what they compute.

One sweep along the first axis computes every level: level j trails j planes behind the input, so only a ring of
recent planes is kept for each, and those stay in cache. The backward pass sweeps again rather than store anything.

A plane is one flat row of a buffer, so each inner loop is long and vectorises. NaN stands for "outside the image",
in the margins and in a gap after each image row: it loses every comparison as a neighbour and stays NaN as a centre,
so no loop tests for a border.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from monai_topo.utils.jit import kernel

Array = np.ndarray

# Planes and margins are whole numbers of vectors, which spares each loop a scalar tail.
_BLOCK = 64


class PlaneLayout(NamedTuple):
    """Where an image plane lies in its buffer row."""

    margin: int
    size: int
    stride: int  # From one image row to the next; 0 if the plane has one row.


@kernel
def _lay_out(rows: int, columns: int) -> PlaneLayout:
    stride = columns + 1 if rows > 1 else 0
    return PlaneLayout((stride // _BLOCK + 1) * _BLOCK, -(-max(rows * stride, columns) // _BLOCK) * _BLOCK, stride)


@kernel
def _buffer(planes: int, layout: PlaneLayout, fill: float, like: Array) -> Array:
    """Rows that start on a cache line, so that no vector straddles two without need."""
    length = layout.size + 2 * layout.margin
    memory = np.full(planes * length + _BLOCK, fill, like.dtype)
    skip = -np.int64(memory.ctypes.data) % _BLOCK // memory.itemsize
    return memory[skip : skip + planes * length].reshape(planes, length)


@kernel
def _view(buffer: Array, slot: int, layout: PlaneLayout, shift: int = 0) -> Array:
    start = layout.margin + shift
    return buffer[slot, start : start + layout.size]


@kernel
def _slot(first: int, length: int, plane: int, planes: int) -> int:
    """The buffer row of ``plane`` in a ring of ``length`` rows. Row 0 is the plane outside the image."""
    return first + plane % length if 0 <= plane < planes else 0


@kernel
def _load(image: Array, plane: Array, stride: int) -> None:
    for row in range(image.shape[0]):
        source, target = image[row], plane[row * stride :]
        for i in range(len(source)):
            target[i] = source[i]


@kernel
def _store(plane: Array, image: Array, stride: int) -> None:
    for row in range(image.shape[0]):
        source, target = plane[row * stride :], image[row]
        for i in range(len(target)):
            target[i] = source[i]


@kernel
def _erode(levels: Array, slots: tuple[int, int, int], layout: PlaneLayout, out: Array, winner: Array | None) -> bool:
    """Minimum over the face neighbours, and whether anything is left. Of equal values, the first below wins."""
    alive = False
    centre = _view(levels, slots[1], layout)
    front, back = _view(levels, slots[0], layout), _view(levels, slots[2], layout)
    up, down = _view(levels, slots[1], layout, -layout.stride), _view(levels, slots[1], layout, layout.stride)
    left, right = _view(levels, slots[1], layout, -1), _view(levels, slots[1], layout, 1)
    for i in range(len(out)):
        least, code = centre[i], np.uint8(0)
        least, code = _lesser(least, code, front[i], np.uint8(1))
        least, code = _lesser(least, code, back[i], np.uint8(2))
        least, code = _lesser(least, code, up[i], np.uint8(3))
        least, code = _lesser(least, code, down[i], np.uint8(4))
        least, code = _lesser(least, code, left[i], np.uint8(5))
        least, code = _lesser(least, code, right[i], np.uint8(6))
        out[i] = least
        alive |= least > 0
        if winner is not None:
            winner[i] = code
    return alive


@kernel
def _lesser(least: float, code: np.uint8, value: float, its_code: np.uint8) -> tuple[float, np.uint8]:
    return (value, its_code) if value < least else (least, code)


@kernel
def _largest_of_three(before: Array, centre: Array, after: Array, out: Array, winner: Array | None) -> None:
    for i in range(len(out)):
        most, code, first, second = centre[i], np.uint8(0), before[i], after[i]
        if first > most:
            most, code = first, np.uint8(1)
        if second > most:
            most, code = second, np.uint8(2)
        out[i] = most
        if winner is not None:
            winner[i] = code


@kernel
def _dilate(levels: Array, slots: tuple[int, int, int], layout: PlaneLayout, work: Array, codes: Array | None) -> Array:
    """Maximum over the box, one axis at a time: across planes, rows, then columns."""
    before, centre, after = (
        _view(levels, slots[0], layout),
        _view(levels, slots[1], layout),
        _view(levels, slots[2], layout),
    )
    source = 0
    out = _view(work, source, layout)
    if codes is None:
        _largest_of_three(before, centre, after, out, None)
    else:
        _largest_of_three(before, centre, after, out, _view(codes, 0, layout))
    for axis, step in ((1, layout.stride), (2, 1)):
        if step:
            before, centre, after = _view(work, source, layout, -step), out, _view(work, source, layout, step)
            source = 1 - source
            out = _view(work, source, layout)
            if codes is None:
                _largest_of_three(before, centre, after, out, None)
            else:
                _largest_of_three(before, centre, after, out, _view(codes, axis, layout))
    return out


@kernel
def _start_skeleton(image: Array, skeleton: Array, rest: Array) -> None:
    for i in range(len(image)):
        skeleton[i] = image[i] - image[i]  # NaN in gives NaN out.
        rest[i] = 1


@kernel
def _add_level(level: Array, opened: Array, skeleton: Array, rest: Array) -> None:
    zero, one = level.dtype.type(0), level.dtype.type(1)
    for i in range(len(level)):
        delta = level[i] - opened[i]
        delta = delta if delta > zero else zero
        skeleton[i] += delta * rest[i]
        rest[i] *= one - delta


@kernel
def sweep_forward(image: Array, depth: int, core: bool, start: int, stop: int, skeleton: Array, rest: Array) -> None:
    """Write planes ``start:stop`` of ``skeleton`` and ``rest``; all three arrays are (planes, rows, columns)."""
    planes = len(image)
    layout = _lay_out(image.shape[1], image.shape[2])
    ring, lag = min(3, planes), min(depth + 3, planes)
    levels = _buffer(2 + ring * (depth + 2), layout, np.nan, image)
    # Most planes of a label are empty at depth. They point at one row of zeros, and their work is skipped.
    held, empty = np.arange(len(levels)), len(levels) - 1
    _clear(_view(levels, empty, layout))
    work = _buffer(2, layout, np.nan, image)
    sums, nothing = _buffer(2 * lag, layout, 0.0, image), _view(levels, empty, layout)
    for step in range(planes + depth + 2):
        if step < planes:
            loaded = _view(levels, 1 + step % ring, layout)
            _load(image[step], loaded, layout.stride)
            _start_skeleton(loaded, _view(sums, step % lag, layout), _view(sums, lag + step % lag, layout))
        for j in range(max(0, step - planes - 1), min(depth + 1, step)):
            this, deeper, z = 1 + ring * j, 1 + ring * (j + 1), step - j - 1
            if z < planes:
                slots, slot = _held(held, _trio(this, ring, z, planes)), deeper + z % ring
                alive = slots[1] != empty and _erode(levels, slots, layout, _view(levels, slot, layout), None)
                held[slot] = slot if alive else empty
            z -= 1
            if start <= z < stop and held[this + z % ring] != empty:
                slots = _held(held, _trio(deeper, ring, z, planes))
                opened = nothing if core and j == depth else _dilate(levels, slots, layout, work, None)
                level = _view(levels, this + z % ring, layout)
                _add_level(level, opened, _view(sums, z % lag, layout), _view(sums, lag + z % lag, layout))
        z = step - depth - 2
        if start <= z < stop:
            _store(_view(sums, z % lag, layout), skeleton[z], layout.stride)
            _store(_view(sums, lag + z % lag, layout), rest[z], layout.stride)


@kernel
def _trio(first: int, length: int, plane: int, planes: int) -> tuple[int, int, int]:
    """The buffer rows of the planes before, at and after ``plane``."""
    return (
        _slot(first, length, plane - 1, planes),
        _slot(first, length, plane, planes),
        _slot(first, length, plane + 1, planes),
    )


@kernel
def _held(held: Array, slots: tuple[int, int, int]) -> tuple[int, int, int]:
    return held[slots[0]], held[slots[1]], held[slots[2]]


@kernel
def _delta_gradient(level: Array, opened: Array, upstream: Array, rest: Array, out: Array, total: Array) -> None:
    """d skeleton / d delta is the product of the other levels' factors: ``rest`` without this level's.

    The deltas of a voxel add up to at most 1, so where this one is 1 the other factors are all 1.
    """
    zero, one = level.dtype.type(0), level.dtype.type(1)
    for i in range(len(level)):
        delta, gradient = level[i] - opened[i], upstream[i]
        others = rest[i] / (one - delta)
        gradient *= others if delta < one else one
        gradient = gradient if delta > zero else zero
        out[i] = gradient
        total[i] += gradient


@kernel
def _share(value: float, code: np.uint8, wanted: int | np.uint8) -> float:
    return value if code == wanted else type(value)(0)


@kernel
def _undo_largest(flow: Array, source: int, codes: Array, axis: int, layout: PlaneLayout, step: int) -> None:
    """Hand each gradient in row ``source`` of ``flow`` to the neighbour that won, in the other row."""
    out = _view(flow, 1 - source, layout)
    own, own_code = _view(flow, source, layout), _view(codes, axis, layout)
    after, after_code = _view(flow, source, layout, step), _view(codes, axis, layout, step)
    before, before_code = _view(flow, source, layout, -step), _view(codes, axis, layout, -step)
    for i in range(len(out)):
        out[i] = (
            _share(own[i], own_code[i], 0) + _share(after[i], after_code[i], 1) + _share(before[i], before_code[i], 2)
        )


@kernel
def _undo_dilation(flow: Array, codes: Array, layout: PlaneLayout, totals: Array, slots: tuple[int, int, int]) -> None:
    """Subtract the gradients in row 0 of ``flow`` from the voxels that the dilation took its values from."""
    source = 0
    for axis, step in ((2, 1), (1, layout.stride)):
        if step:
            _undo_largest(flow, source, codes, axis, layout, step)
            source = 1 - source
    gradient, code = _view(flow, source, layout), _view(codes, 0, layout)
    for slot, wanted in ((slots[0], 1), (slots[1], 0), (slots[2], 2)):
        if slot:
            total = _view(totals, slot, layout)
            for i in range(len(total)):
                total[i] -= _share(gradient[i], code[i], np.uint8(wanted))


@kernel
def _undo_erosion(totals: Array, winners: Array, slots: tuple[int, int, int], layout: PlaneLayout, out: Array) -> None:
    """Add to each voxel the gradients of the eroded voxels that took their value from it."""
    front, at, back, row = slots[0], slots[1], slots[2], layout.stride
    g0, c0 = _view(totals, at, layout), _view(winners, at, layout)
    g1, c1 = _view(totals, back, layout), _view(winners, back, layout)
    g2, c2 = _view(totals, front, layout), _view(winners, front, layout)
    g3, c3 = _view(totals, at, layout, row), _view(winners, at, layout, row)
    g4, c4 = _view(totals, at, layout, -row), _view(winners, at, layout, -row)
    g5, c5 = _view(totals, at, layout, 1), _view(winners, at, layout, 1)
    g6, c6 = _view(totals, at, layout, -1), _view(winners, at, layout, -1)
    for i in range(len(out)):
        across = _share(g0[i], c0[i], 0) + _share(g1[i], c1[i], 1) + _share(g2[i], c2[i], 2)
        within = (_share(g3[i], c3[i], 3) + _share(g4[i], c4[i], 4)) + (
            _share(g5[i], c5[i], 5) + _share(g6[i], c6[i], 6)
        )
        out[i] += across + within


@kernel
def sweep_backward(
    image: Array, depth: int, core: bool, start: int, stop: int, upstream: Array, rest: Array, gradient: Array
) -> None:
    """Write planes ``start:stop`` of ``gradient``, given the skeleton's gradient ``upstream``.

    One wave goes down the levels as in the forward pass, and gives each level its own gradient in ``totals``.
    A second wave follows it back up, so the shallower a level is, the longer its ring.
    """
    planes = len(image)
    layout = _lay_out(image.shape[1], image.shape[2])
    ring, lag = min(3, planes), min(depth + 3, planes)
    length, first = np.empty(depth + 2, np.int64), np.ones(depth + 3, np.int64)
    for j in range(depth + 2):
        length[j] = min(2 * (depth - j) + 7, planes)
        first[j + 1] = first[j] + length[j]
    levels = _buffer(1 + ring * (depth + 2), layout, np.nan, image)
    work, flow = _buffer(2, layout, np.nan, image), _buffer(2, layout, 0.0, image)
    given, totals = _buffer(2 * lag + 1, layout, 0.0, image), _buffer(first[-1], layout, 0.0, image)
    winners, codes = np.zeros(totals.shape, np.uint8), np.zeros((3, totals.shape[1]), np.uint8)
    nothing = _view(given, 2 * lag, layout)
    for step in range(stop + 2 * depth + 4):
        if step < planes:
            _load(image[step], _view(levels, 1 + step % ring, layout), layout.stride)
            _load(upstream[step], _view(given, step % lag, layout), layout.stride)
            _load(rest[step], _view(given, lag + step % lag, layout), layout.stride)
            _clear(_view(totals, 1 + step % length[0], layout))
        for j in range(max(0, step - planes - 1), min(depth + 1, step)):
            this, deeper, z = 1 + ring * j, 1 + ring * (j + 1), step - j - 1
            if z < planes:
                slot, eroded = first[j + 1] + z % length[j + 1], _view(levels, deeper + z % ring, layout)
                _erode(levels, _trio(this, ring, z, planes), layout, eroded, _view(winners, slot, layout))
                _clear(_view(totals, slot, layout))
            z -= 1
            if max(0, start - j - 2) <= z < stop + j + 2:  # Level j reaches j + 2 planes.
                whole = core and j == depth
                opened = nothing if whole else _dilate(levels, _trio(deeper, ring, z, planes), layout, work, codes)
                _delta_gradient(
                    _view(levels, this + z % ring, layout),
                    opened,
                    _view(given, z % lag, layout),
                    _view(given, lag + z % lag, layout),
                    _view(flow, 0, layout),
                    _view(totals, first[j] + z % length[j], layout),
                )
                if not whole:
                    _undo_dilation(flow, codes, layout, totals, _trio(first[j + 1], length[j + 1], z, planes))
        for j in range(depth, -1, -1):
            z = step - 2 * depth - 4 + j
            if max(0, start - j) <= z < min(planes, stop + j):
                total = _view(totals, first[j] + z % length[j], layout)
                _undo_erosion(totals, winners, _trio(first[j + 1], length[j + 1], z, planes), layout, total)
                if j == 0:
                    _store(total, gradient[z], layout.stride)


@kernel
def _clear(plane: Array) -> None:
    for i in range(len(plane)):
        plane[i] = 0


@kernel
def count_erosions(image: Array, limit: int) -> int:
    """How many erosions, up to ``limit``, leave something of ``image > 0.5``."""
    planes, rows, columns = image.shape
    row, plane = columns + 1, (rows + 1) * (columns + 1)
    size = planes * plane
    # 1 is foreground. 3 is outside: it erodes nothing, and its second bit keeps it from being eroded.
    mask = np.full(size + 2 * plane, 3, np.uint8)
    for z in range(planes):
        for y in range(rows):
            source, target = image[z, y], mask[(z + 1) * plane + y * row :]
            for i in range(columns):
                target[i] = source[i] > 0.5
    eroded = mask.copy()
    for survived in range(limit):
        centre, out = mask[plane:], eroded[plane:]
        front, back, up, down = mask, mask[2 * plane :], mask[plane - row :], mask[plane + row :]
        left, right = mask[plane - 1 :], mask[plane + 1 :]
        alive = np.uint8(0)
        for i in range(size):
            outside = np.uint8(centre[i] >> 1)
            kept = np.uint8(centre[i] & front[i] & back[i] & up[i] & down[i] & left[i] & right[i] & (outside ^ 1))
            out[i] = kept | outside | (outside << 1)
            alive = np.uint8(alive | kept)
        if not alive:
            return survived
        mask, eroded = eroded, mask
    return limit
