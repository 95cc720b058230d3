"""Set operations on masks that are held as runs."""

from __future__ import annotations

from math import prod

import numpy as np

from monai_topo.morphology.runs import Runs


def _expanded(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each index as often as its count, and which of its copies each one is."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def _within(mask: Runs, starts: np.ndarray, stops: np.ndarray) -> Runs:
    """The part of ``mask`` inside sorted, disjoint ranges of flat indices."""
    first = np.searchsorted(stops, mask.starts, side="right")
    run, copy = _expanded(np.maximum(np.searchsorted(starts, mask.stops) - first, 0))
    other = first[run] + copy
    return mask.with_runs(np.maximum(mask.starts[run], starts[other]), np.minimum(mask.stops[run], stops[other]))


def common_part(first: Runs, second: Runs) -> Runs:
    """The voxels in both masks, which must have one shape and one order of axes."""
    return _within(first, second.starts, second.stops)


def surface_of(mask: Runs) -> Runs:
    """The voxels that have background, or the image's border, across a face."""
    shape, inner = mask.stored_shape, mask.with_runs(mask.starts + 1, mask.stops - 1)
    for axis, size in enumerate(shape[:-1]):
        stride = prod(shape[axis + 1 :])
        position = inner.starts // stride % size
        inner = inner.with_runs(inner.starts, np.where((position > 0) & (position < size - 1), inner.stops, 0))
        for shift in (-stride, stride):
            inner = _within(inner, mask.starts + shift, mask.stops + shift)
    return _within(mask, np.append(0, inner.stops), np.append(inner.starts, prod(shape)))


def tiles_of(mask: Runs, side: int) -> dict[int, Runs]:
    """The tiles of ``side`` voxels that hold any of the mask, by their number in the C order of the image's axes."""
    firsts, lengths = mask.first_voxels(), mask.stops - mask.starts
    along, dims = mask.axes[-1], len(mask.shape)
    ends = firsts[along] + lengths
    run, copy = _expanded((ends - 1) // side - firsts[along] // side + 1)
    firsts = firsts[:, run]
    firsts[along] = np.maximum(firsts[along], (firsts[along] // side + copy) * side)
    lengths = np.minimum(ends[run] - firsts[along], side - firsts[along] % side)
    numbers = np.ravel_multi_index(tuple(firsts // side), [-(-size // side) for size in mask.shape])
    starts = np.ravel_multi_index(tuple(firsts[list(mask.axes)] % side), [side] * dims)
    order = np.argsort(numbers, kind="stable")
    return {
        int(numbers[part[0]]): Runs(
            (side,) * dims, mask.axes, starts[part], starts[part] + lengths[part], np.ones(len(part), bool)
        )
        for part in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
        if len(part)
    }
