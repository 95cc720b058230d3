"""Runs GIL-free work on ``torch.get_num_threads()`` threads."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import torch

Job = TypeVar("Job")
Result = TypeVar("Result")

# Starting a thread costs about as much as visiting this many voxels.
_VOXELS_PER_THREAD = 200_000
_POOL: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


def worthwhile_threads(voxels: int) -> int:
    """The number of threads that a task over this many voxels can keep busy."""
    return max(1, min(torch.get_num_threads(), voxels // _VOXELS_PER_THREAD))


def split_evenly(length: int, parts: int) -> list[tuple[int, int]]:
    """Cut ``range(length)`` into at most ``parts`` (start, stop) pairs, none of them empty."""
    parts = max(1, min(parts, length))
    return [(length * part // parts, length * (part + 1) // parts) for part in range(parts)]


@contextmanager
def shared_threads() -> Iterator[ThreadPoolExecutor]:
    """Keep one pool for every ``map_in_threads`` in the block, where there are many short ones.

    No pool outlives a public call: a lasting one, like numba's own, does not survive the fork of a DataLoader worker.
    """
    if (pool := _POOL.get()) is not None:
        yield pool
        return
    with ThreadPoolExecutor(max(torch.get_num_threads() - 1, 1)) as pool:
        token = _POOL.set(pool)
        try:
            yield pool
        finally:
            _POOL.reset(token)


def map_in_threads(function: Callable[[Job], Result], jobs: Sequence[Job], voxels: int) -> list[Result]:
    """``[function(job) for job in jobs]``, where all the jobs together visit about ``voxels`` voxels."""
    threads = min(worthwhile_threads(voxels), len(jobs))
    if threads <= 1:
        return [function(job) for job in jobs]
    waiting, results = deque(enumerate(jobs)), {}

    def work() -> None:
        try:
            while (entry := _next_of(waiting)) is not None:
                results[entry[0]] = function(entry[1])
        finally:
            waiting.clear()  # After an error, the other threads stop too.

    # The caller works as well: its core is the one that torch's idle threads are not spinning on.
    with shared_threads() as pool:
        helpers = [pool.submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[index] for index in range(len(jobs))]


def _next_of(waiting: deque[Job]) -> Job | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
