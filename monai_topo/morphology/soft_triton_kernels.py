"""Triton kernels of the soft skeleton, one launch a level. A program writes its own voxels only, and gathers the rest.

The box around a voxel of ``x_k`` holds both its erosion ``x_{k+1}`` and the opening of ``x_{k-1}``, so one reading
serves both. Neighbours are visited in the order that breaks ties in ``soft_torch``. For the backward pass one byte a
voxel keeps both winners: ``8 * (place in the box) + (place in the cross)``.

Masks compare ``levels``, the level as a vector, because Triton's interpreter cannot broadcast a scalar comparison.
"""

from __future__ import annotations

import triton
import triton.language as tl

from monai_topo.utils.triton_jit import triton_kernel


@triton.jit
def _locate(planes: tl.int32, rows: tl.int32, columns: tl.int32, BLOCK: tl.constexpr) -> tl.tuple:
    """This program's image, the flat indices of its voxels, and their (plane, row, column)."""
    voxels = planes.to(tl.int64) * rows * columns
    programs = tl.cdiv(voxels, BLOCK)
    image, start = tl.program_id(0) // programs, tl.program_id(0) % programs * BLOCK
    # Only the first voxel is divided in 64 bits, which is slow.
    along_row = (start % columns).to(tl.int32) + tl.arange(0, BLOCK)
    along_plane = (start // columns % rows).to(tl.int32) + along_row // columns
    plane = (start // columns // rows).to(tl.int32) + along_plane // rows
    return image, image * voxels + start + tl.arange(0, BLOCK), (plane, along_plane % rows, along_row % columns)


@triton.jit
def _neighbour(position: tl.tuple, shape: tl.tuple, z: tl.constexpr, y: tl.constexpr, x: tl.constexpr) -> tl.tuple:
    """The flat offset of a step, and where it stays inside the image."""
    plane, row, column = position[0] + z, position[1] + y, position[2] + x
    inside = (plane >= 0) & (plane < shape[0]) & (row >= 0) & (row < shape[1]) & (column >= 0) & (column < shape[2])
    return (z * shape[1].to(tl.int64) + y) * shape[2] + x, inside & (position[0] < shape[0])


@triton.constexpr_function
def _box_step(place: int, axis: int, dims: int) -> int:
    """The step along one of three axes to a place in the box. A 2D image has no first axis."""
    return 0 if axis < 3 - dims else (0, -1, 1)[place // 3 ** (axis - 3 + dims) % 3]


@triton.constexpr_function
def _cross_to_box(place: int) -> int:
    return 0 if place == 0 else 3 ** ((place - 1) // 2) * (2 - place % 2)


@triton.jit
def _in_box(
    position: tl.tuple, shape: tl.tuple, place: tl.constexpr, sign: tl.constexpr, DIMS: tl.constexpr
) -> tl.tuple:
    z: tl.constexpr = sign * _box_step(place, 0, DIMS)
    y: tl.constexpr = sign * _box_step(place, 1, DIMS)
    x: tl.constexpr = sign * _box_step(place, 2, DIMS)
    return _neighbour(position, shape, z, y, x)


@triton.jit
def _extremes(
    centers: tl.tensor, position: tl.tuple, shape: tl.tuple, WORKING: tl.constexpr, DIMS: tl.constexpr
) -> tl.tuple:
    """The minimum over the cross, the maximum over the box, and the byte of their places."""
    own = tl.load(centers, position[0] < shape[0], 0)
    least, largest = own.to(WORKING), own.to(WORKING)
    in_cross, in_box = tl.zeros(own.shape, tl.int32), tl.zeros(own.shape, tl.int32)
    for place in tl.static_range(1, 3**DIMS):
        offset, inside = _in_box(position, shape, place, 1, DIMS)
        value = tl.load(centers + offset, inside, own).to(WORKING)
        in_box, largest = tl.where(value > largest, place, in_box), tl.where(value > largest, value, largest)
        for arm in tl.static_range(1, 2 * DIMS + 1):
            if _cross_to_box(arm) == place:
                in_cross, least = tl.where(value < least, arm, in_cross), tl.where(value < least, value, least)
    return least, largest, 8 * in_box + in_cross


@triton.jit
def _delta(previous: tl.tensor, opened: tl.tensor, is_core: tl.tensor) -> tl.tensor:
    difference = previous.to(opened.dtype) - tl.where(is_core, 0, opened)
    return tl.where(difference < 0, 0, difference)  # tl.maximum would drop NaN.


@triton_kernel
def add_level(
    previous: tl.tensor,
    current: tl.tensor,
    following: tl.tensor,
    skeleton: tl.tensor,
    rest: tl.tensor,
    depths: tl.tensor,
    level: tl.int32,
    core_level: tl.int32,
    planes: tl.int32,
    rows: tl.int32,
    columns: tl.int32,
    DIMS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Erode ``current`` into ``following``, and add the delta of ``previous``. Level 0 starts the sums."""
    image, index, position = _locate(planes, rows, columns, BLOCK)
    if level <= tl.load(depths + image) + 1:
        real, shape, levels = position[0] < planes, (planes, rows, columns), tl.full([BLOCK], level, tl.int32)
        eroded, opened, _ = _extremes(current + index, position, shape, rest.dtype.element_ty, DIMS)
        started, is_core = real & (levels > 0), levels - 1 == core_level
        delta = tl.where(started, _delta(tl.load(previous + index, started, 0), opened, is_core), 0)
        left = tl.load(rest + index, started, 1)
        tl.store(following + index, eroded, real)
        tl.store(skeleton + index, tl.load(skeleton + index, started, 0) + delta * left, real)
        tl.store(rest + index, left * (1 - delta), real)


@triton_kernel
def trace_level(
    previous: tl.tensor,
    current: tl.tensor,
    following: tl.tensor,
    upstream: tl.tensor,
    rest: tl.tensor,
    delta_gradient: tl.tensor,
    winners: tl.tensor,
    depths: tl.tensor,
    level: tl.int32,
    core_level: tl.int32,
    planes: tl.int32,
    rows: tl.int32,
    columns: tl.int32,
    DIMS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Erode again, and keep the winners in ``current`` and the gradient of the delta of ``previous``."""
    image, index, position = _locate(planes, rows, columns, BLOCK)
    if level <= tl.load(depths + image) + 1:
        real, shape, levels = position[0] < planes, (planes, rows, columns), tl.full([BLOCK], level, tl.int32)
        eroded, opened, places = _extremes(current + index, position, shape, rest.dtype.element_ty, DIMS)
        started = real & (levels > 0)
        delta = _delta(tl.load(previous + index, started, 0), opened, levels - 1 == core_level)
        others = tl.where(delta < 1, tl.load(rest + index, started, 1) / tl.where(delta < 1, 1 - delta, 1), 1)
        gradient = others * tl.load(upstream + index, started, 0) * (delta > 0).to(delta.dtype)
        tl.store(following + index, eroded, real)
        tl.store(winners + index, places.to(tl.uint8), real)
        tl.store(delta_gradient + index, gradient, started)


@triton_kernel
def gather_level(
    previous: tl.tensor,
    current: tl.tensor,
    following: tl.tensor,
    winners: tl.tensor,
    depths: tl.tensor,
    level: tl.int32,
    core_level: tl.int32,
    planes: tl.int32,
    rows: tl.int32,
    columns: tl.int32,
    DIMS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Turn ``current`` from the gradient of this level's delta into that of the level itself.

    ``previous`` is still the gradient of a delta, and ``following`` already that of a level.
    """
    image, index, position = _locate(planes, rows, columns, BLOCK)
    depth = tl.load(depths + image)
    if level <= depth + 1:
        real, shape, levels = position[0] < planes, (planes, rows, columns), tl.full([BLOCK], level, tl.int32)
        is_eroded, is_dilated = levels <= depth, (levels > 0) & (levels - 1 != core_level)
        gradient = tl.load(current + index, real & is_eroded, 0)
        for place in tl.static_range(3**DIMS):
            offset, inside = _in_box(position, shape, place, -1, DIMS)
            places = tl.load(winners + index + offset, inside, 255).to(tl.int32)
            gradient -= tl.load(previous + index + offset, is_dilated & (places >> 3 == place), 0)
            for arm in tl.static_range(2 * DIMS + 1):
                if _cross_to_box(arm) == place:
                    gradient += tl.load(following + index + offset, is_eroded & (places & 7 == arm), 0)
        tl.store(current + index, gradient, real)
