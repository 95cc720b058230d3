"""numba kernels that thin a 3D mask by deleting simple points, in the order of Lee, Kashyap and Chu (1994).

The mask is held as bits, 62 voxels of a row to a word. The two outer bits copy the neighbouring words' voxels, and
empty rows surround the volume, so the 3 x 3 x 3 neighbourhood of any voxel is three bits of each of nine words.
A neighbourhood code has the voxel at offset (z, y, x) in bit 9 (z + 1) + 3 (y + 1) + (x + 1).
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from monai_topo.utils.jit import kernel

Array = np.ndarray
trailing_zeros: Any = numbers.trailing_zeros


def _code_of(offsets: Array) -> int:
    return sum(1 << int(bit) for bit in np.flatnonzero(offsets))


_Z, _Y, _X = np.mgrid[-1:2, -1:2, -1:2]
_STEPS = abs(_Z) + abs(_Y) + abs(_X)
_NEIGHBOURS, _FACES, _FACES_AND_EDGES = (
    _code_of(_STEPS > 0),
    _code_of(_STEPS == 1),
    _code_of((_STEPS == 1) | (_STEPS == 2)),
)
_X_LOW, _X_HIGH, _Y_LOW, _Y_HIGH = _code_of(_X < 1), _code_of(_X > -1), _code_of(_Y < 1), _code_of(_Y > -1)

_WIDTH = 62
_OWN_BITS = ((1 << _WIDTH) - 1) << 1
# The side that each pass peels, as (z, y, x). clDice depends on this order, and published values use this one.
_SIDES = ((0, -1, 0), (0, 1, 0), (0, 0, 1), (0, 0, -1), (1, 0, 0), (-1, 0, 0))
# A pass that leaves no foreground within this distance of a voxel that it deleted has eaten along a tube.
_REACH = 2
_MEMO_BITS = 16


@kernel
def _spread_x(bits: int) -> int:
    return bits | (bits & _X_LOW) << 1 | (bits & _X_HIGH) >> 1


@kernel
def _spread_y(bits: int) -> int:
    return bits | (bits & _Y_LOW) << 3 | (bits & _Y_HIGH) >> 3


@kernel
def _spread_z(bits: int) -> int:
    return bits | bits << 9 | bits >> 9


@kernel
def _is_simple(code: int) -> bool:
    """Whether deleting the centre keeps the topology (Bertrand and Malandain, 1994).

    Its foreground neighbours must form one 26-connected piece, and its background face neighbours must be
    6-connected within the 18-neighbourhood.
    """
    open_faces, background = ~code & _FACES, ~code & _FACES_AND_EDGES
    if code == 0 or open_faces == 0:
        return False
    reached, before = code & -code, 0
    while reached != before:
        reached, before = _spread_z(_spread_y(_spread_x(reached))) & code, reached
    if reached != code:
        return False
    reached, before = open_faces & -open_faces, 0
    while reached != before:
        reached, before = (_spread_x(reached) | _spread_y(reached) | _spread_z(reached)) & background, reached
    return reached & open_faces == open_faces


@kernel
def _is_simple_memoized(code: int, memo: Array) -> bool:
    slot = (code * 0x9E3779B1 >> 16) & ((1 << _MEMO_BITS) - 1)
    if memo[slot] >> 1 != code:
        memo[slot] = code << 1 | _is_simple(code)
    return memo[slot] & 1 == 1


@kernel
def _neighbourhood(words: Array, word: int, bit: int, row: int, plane: int) -> int:
    code = 0
    for z in range(3):
        for y in range(3):
            code |= (words[np.uint64(word + (z - 1) * plane + (y - 1) * row)] >> (bit - 1) & 7) << (9 * z + 3 * y)
    return code & _NEIGHBOURS


@kernel
def _flip(words: Array, word: int, bits: int) -> None:
    """Flip voxels of a word, and their copies in the words beside it."""
    words[word] ^= bits
    if bits & 2:
        words[word - 1] ^= -1 << 63
    if bits >> _WIDTH & 1:
        words[word + 1] ^= 1


@kernel
def _locate(z: int, y: int, x: int, row: int, plane: int) -> tuple[int, int]:
    """The word and the bit of a voxel."""
    return (z + _REACH) * plane + (y + _REACH) * row + x // _WIDTH + 1, x % _WIDTH + 1


@kernel
def _position(word: int, bit: int, row: int, plane: int) -> tuple[int, int, int]:
    return word // plane - _REACH, word % plane // row - _REACH, (word % row - 1) * _WIDTH + bit - 1


@kernel
def _pack(words: Array, firsts: Array, lengths: Array, axis: int, row: int, plane: int) -> None:
    for run in range(len(lengths)):
        z, y, x = firsts[0, run], firsts[1, run], firsts[2, run]
        left = lengths[run]
        while left:
            word, bit = _locate(z, y, x, row, plane)
            count = min(left, _WIDTH + 1 - bit) if axis == 2 else 1
            _flip(words, word, ((1 << count) - 1) << bit)
            z, y, x, left = z + (axis == 0), y + (axis == 1), x + count * (axis == 2), left - count


@kernel
def _collect(
    words: Array, active: Array, side: tuple[int, int, int], row: int, plane: int, memo: Array, candidates: Array
) -> None:
    """For each active word, the voxels open to ``side`` that are simple and not the end of a line."""
    for index, word in enumerate(active):
        beside = words[word + side[0] * plane + side[1] * row]
        if side[2]:
            beside = beside >> 1 if side[2] > 0 else beside << 1
        border, found = words[word] & ~beside & _OWN_BITS, 0
        while border:
            bit = trailing_zeros(border)
            border &= border - 1
            code = _neighbourhood(words, word, bit, row, plane)
            if code & (code - 1) and _is_simple_memoized(code, memo):
                found |= 1 << bit
        candidates[index] = found


@kernel
def _delete(words: Array, active: Array, candidates: Array, row: int, plane: int, memo: Array, deleted: Array) -> None:
    """Delete, one at a time, the candidates that are still simple."""
    for index, word in enumerate(active):
        waiting, gone = candidates[index], 0
        while waiting:
            bit = trailing_zeros(waiting)
            waiting &= waiting - 1
            if _is_simple_memoized(_neighbourhood(words, word, bit, row, plane), memo):
                _flip(words, word, 1 << bit)
                gone |= 1 << bit
        deleted[index] = gone


@kernel
def _is_stranded(words: Array, z: int, y: int, x: int, row: int, plane: int) -> bool:
    for dz in range(-_REACH, _REACH + 1):
        for dy in range(-_REACH, _REACH + 1):
            for dx in range(-_REACH, _REACH + 1):
                word, bit = _locate(z + dz, y + dy, x + dx, row, plane)
                if words[word] >> bit & 1:
                    return False
    return True


@kernel
def _spare_around(z: int, y: int, x: int, active: Array, candidates: Array, row: int, plane: int) -> None:
    for dz in range(-_REACH, _REACH + 1):
        for dy in range(-_REACH, _REACH + 1):
            index = np.searchsorted(active, _locate(z + dz, y + dy, x - _REACH, row, plane)[0])
            for dx in range(-_REACH, _REACH + 1):
                word, bit = _locate(z + dz, y + dy, x + dx, row, plane)
                if index < len(active) and active[index] < word:
                    index += 1
                if index < len(active) and active[index] == word:
                    candidates[index] &= ~(1 << bit)


@kernel
def _spare_ribbons(words: Array, active: Array, deleted: Array, row: int, plane: int, candidates: Array) -> bool:
    """Withdraw the candidates where the pass ate along a tube, and tell whether there were any.

    An even width thins to a ribbon two voxels wide. Seen from its flat side, all of it is border and none of it is an
    end, so one pass would delete it from end to end. Spared, it becomes a line in a pass from one of its edges.
    """
    spared = False
    for index, word in enumerate(active):
        if deleted[index] == 0:
            continue
        near = 0
        for z in range(-1, 2):
            for y in range(-1, 2):
                near |= words[word + z * plane + y * row]
        alone = deleted[index] & ~(near | near << 1 | near >> 1)
        while alone:
            z, y, x = _position(word, trailing_zeros(alone), row, plane)
            alone &= alone - 1
            if _is_stranded(words, z, y, x, row, plane):
                _spare_around(z, y, x, active, candidates, row, plane)
                spared = True
    return spared


@kernel
def _mark_changes(passes_due: Array, active: Array, deleted: Array, row: int, plane: int) -> None:
    """Give the words around each deletion a full round of passes."""
    for index, word in enumerate(active):
        gone = deleted[index]
        if gone:
            for x in range(-(gone >> 1 & 1), (gone >> _WIDTH & 1) + 1):
                for z in range(-1, 2):
                    for y in range(-1, 2):
                        passes_due[word + z * plane + y * row + x] = len(_SIDES)


@kernel
def _unpack(words: Array, filled: Array, row: int, plane: int) -> Array:
    count = 0
    for word in filled:
        bits = words[word] & _OWN_BITS
        while bits:
            bits, count = bits & (bits - 1), count + 1
    voxels, count = np.empty((count, 3), np.int64), 0
    for word in filled:
        bits = words[word] & _OWN_BITS
        while bits:
            voxels[count, 0], voxels[count, 1], voxels[count, 2] = _position(word, trailing_zeros(bits), row, plane)
            bits, count = bits & (bits - 1), count + 1
    return voxels


@kernel
def _select_active(words: Array, filled: Array, passes_due: Array, active: Array) -> tuple[int, int]:
    """Drop emptied words from ``filled``, and list in ``active`` those that a pass may yet change. Count both."""
    kept, due = 0, 0
    for word in filled:
        if words[word] & _OWN_BITS:
            filled[kept], kept = word, kept + 1
            if passes_due[word]:
                passes_due[word] -= 1
                active[due], due = word, due + 1
    return kept, due


@kernel
def _peel(words: Array, filled: Array, row: int, plane: int) -> None:
    passes_due = np.full(len(words), len(_SIDES), np.uint8)
    memo = np.zeros(1 << _MEMO_BITS, np.int32)
    room, candidates, deleted = np.empty_like(filled), np.empty_like(filled), np.empty_like(filled)
    while True:
        for side in _SIDES:
            kept, due = _select_active(words, filled, passes_due, room)
            if due == 0:
                return
            filled, active = filled[:kept], room[:due]
            _collect(words, active, side, row, plane, memo, candidates)
            _delete(words, active, candidates, row, plane, memo, deleted)
            while _spare_ribbons(words, active, deleted, row, plane, candidates):
                for index, word in enumerate(active):
                    _flip(words, word, deleted[index])
                _delete(words, active, candidates, row, plane, memo, deleted)
            _mark_changes(passes_due, active, deleted, row, plane)


def thin_runs(shape: tuple[int, ...], firsts: Array, lengths: Array, axis: int) -> Array:
    """The (N, 3) voxels of the skeleton, for runs along ``axis`` that start at the (3, R) voxels ``firsts``."""
    row = -(-shape[2] // _WIDTH) + 2
    plane = (shape[1] + 2 * _REACH) * row
    words = np.zeros((shape[0] + 2 * _REACH) * plane, np.int64)
    _pack(words, firsts, lengths, axis, row, plane)
    filled = np.flatnonzero(words != 0)
    _peel(words, filled.copy(), row, plane)
    return _unpack(words, filled, row, plane)
