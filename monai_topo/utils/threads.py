"""Runs GIL-free work on ``torch.get_num_threads()`` threads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Job = TypeVar("Job")
Result = TypeVar("Result")

# Starting a thread costs about as much as visiting this many voxels.
_VOXELS_PER_THREAD = 200_000


def worthwhile_threads(voxels: int) -> int:
    """The number of threads that a task over this many voxels can keep busy."""
    return max(1, min(torch.get_num_threads(), voxels // _VOXELS_PER_THREAD))


def split_evenly(length: int, parts: int) -> list[tuple[int, int]]:
    """Cut ``range(length)`` into at most ``parts`` (start, stop) pairs, none of them empty."""
    parts = max(1, min(parts, length))
    return [(length * part // parts, length * (part + 1) // parts) for part in range(parts)]


def map_in_threads(function: Callable[[Job], Result], jobs: Sequence[Job], voxels: int) -> list[Result]:
    """``[function(job) for job in jobs]``, where all the jobs together visit about ``voxels`` voxels.

    The pool lives for one call: a lasting one, like numba's own, does not survive the fork of a DataLoader worker.
    """
    threads = min(worthwhile_threads(voxels), len(jobs))
    if threads <= 1:
        return [function(job) for job in jobs]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, jobs))
