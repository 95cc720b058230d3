"""numba kernels that thin a 2D mask by the two passes of Zhang and Suen (1984), visiting its border alone.

scikit-image's variant eats a diagonal tube of even width from its end, which hides breaks there. Deleting only pixels
with three neighbours or more (Lü and Wang, 1986) keeps such tubes.
"""

from __future__ import annotations

import numpy as np

from monai_topo.utils.jit import kernel

Array = np.ndarray

_SIMPLE, _FIRST_PASS, _SECOND_PASS, _STAIR = 1, 2, 4, 8


def _classify(code: int) -> int:
    """The flags of a pixel whose neighbours, clockwise from north, are the bits of ``code``."""
    ring = [code >> bit % 8 & 1 for bit in range(10)]
    north, east, south, west = ring[0:8:2]
    pieces = sum(not ring[i] and (ring[i + 1] or ring[i + 2]) for i in (0, 2, 4, 6))  # Yokoi's number.
    if pieces != 1:
        return 0
    peels = 3 <= code.bit_count() <= 6 and sum(ring[i] < ring[i + 1] for i in range(8)) == 1
    return (
        _SIMPLE
        | _FIRST_PASS * (peels and not (east and south and (north or west)))
        | _SECOND_PASS * (peels and not (north and west and (east or south)))
        | _STAIR * ((north or south) and (east or west))
    )


_FLAGS = np.array([_classify(code) for code in range(256)], np.uint8)


@kernel
def _ring(row: int) -> tuple[int, ...]:
    return -row, 1 - row, 1, row + 1, row, row - 1, -1, -row - 1


@kernel
def _flags(mask: Array, pixel: int, row: int) -> int:
    code, ring = np.int64(0), _ring(row)
    for bit in range(8):
        code |= np.int64(mask[np.uint64(pixel + ring[bit])]) << bit
    return _FLAGS[code]


@kernel
def _peel(mask: Array, pixels: Array, row: int) -> None:
    passes_due = np.zeros(len(mask), np.uint8)
    active, candidates, count = np.empty_like(pixels), np.empty_like(pixels), 0
    for pixel in pixels:
        if not mask[pixel - row] & mask[pixel - 1] & mask[pixel + 1] & mask[pixel + row]:
            active[count], passes_due[pixel], count = pixel, 2, count + 1
    this_pass = _FIRST_PASS
    while count:
        found, waiting, count = 0, active[:count], 0
        for pixel in waiting:
            if mask[pixel]:
                passes_due[pixel] -= 1
                candidates[found], active[count] = pixel, pixel
                found += _flags(mask, pixel, row) & this_pass != 0
                count += passes_due[pixel] != 0
        for pixel in candidates[:found]:
            if _flags(mask, pixel, row) & _SIMPLE:  # All at once, the pass would erase a 2 x 2 block.
                mask[pixel] = False
        for pixel in candidates[:found]:
            for step in _ring(row):
                if mask[pixel + step]:
                    if passes_due[pixel + step] == 0:
                        active[count], count = pixel + step, count + 1
                    passes_due[pixel + step] = 2
        this_pass ^= _FIRST_PASS | _SECOND_PASS
    for pixel in pixels:
        if mask[pixel] and _flags(mask, pixel, row) & _STAIR:
            mask[pixel] = False


@kernel
def thin_picture(starts: Array, stops: Array, height: int, width: int, by_columns: bool) -> Array:
    """The (N, 2) pixels of the skeleton of runs, which follow the picture's rows or else its columns."""
    row, volume = width + 2, 0
    mask = np.zeros((height + 2) * row, np.bool_)
    for run in range(len(starts)):
        line, first = divmod(starts[run], height if by_columns else width)
        for place in range(first + 1, first + 1 + stops[run] - starts[run]):
            mask[place * row + line + 1 if by_columns else (line + 1) * row + place] = True
        volume += stops[run] - starts[run]
    pixels, count = np.empty(volume + 1, np.int64), 0
    for pixel in range(len(mask)):
        pixels[count] = pixel
        count += mask[pixel]
    _peel(mask, pixels[:volume], row)
    skeleton, count = np.empty((volume, 2), np.int64), 0
    for pixel in pixels[:volume]:
        if mask[pixel]:
            skeleton[count, 0], skeleton[count, 1], count = pixel // row - 1, pixel % row - 1, count + 1
    return skeleton[:count]
