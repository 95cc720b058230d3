"""Timing, peak memory and table rows for the benchmarks."""

from __future__ import annotations

import argparse
import ctypes
import io
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from multiprocessing import get_context
from pathlib import Path
from timeit import timeit
from typing import Any

import torch

from monai_topo.cli import run_command_line

Work = Callable[[], object]
# A name, our work and its peer's, if there is one.
Contest = tuple[str, Work, Work | None]


def data_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the data folder as its first argument."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder; docs/benchmarks.md lists what it holds")
    return parser


def median_seconds(work: Work, budget: float = 1.5) -> float:
    """The median time of ``work`` after one warm-up: at least three calls, and more while ``budget`` lasts."""
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def training_step(
    network: torch.nn.Module, loss: torch.nn.Module, image: torch.Tensor, target: torch.Tensor, bfloat16: bool
) -> Work:
    optimizer = torch.optim.Adam(network.parameters(), 1e-4)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(image.device.type, torch.bfloat16, bfloat16):
            value = loss(network(image), target)
        value.backward()
        optimizer.step()

    return step


def quiet_command(*arguments: object) -> Work:
    """A ``monai-topo`` command in this process, so without Python's start."""

    def run() -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            if run_command_line(list(map(str, arguments))):
                raise RuntimeError(errors.getvalue())

    return run


def _status_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def seconds_in_turn(works: list[Work], rounds: int = 60) -> list[float]:
    """Medians of calls that take turns, so that a small difference survives a machine whose speed drifts."""
    times = [[timeit(work, number=1) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def seconds_and_megabytes(work: Work) -> tuple[float, float]:
    """The time of one call, and the rise in this process's peak resident memory. Linux only."""
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory that stayed resident would hide the rise.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before, start = _status_megabytes("VmRSS"), time.perf_counter()
    work()
    return time.perf_counter() - start, max(_status_megabytes("VmHWM") - before, 0)


def _peak_here(prepare: Callable[..., Work], warm_up: tuple[Any, ...], arguments: tuple[Any, ...]) -> float:
    prepare(*warm_up)()
    return seconds_and_megabytes(prepare(*arguments))[1]


def peak_megabytes(prepare: Callable[..., Work], warm_up: tuple[Any, ...], arguments: tuple[Any, ...]) -> float:
    """The extra resident memory of ``prepare(*arguments)()`` in a new process, after a small run. Linux only."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_peak_here, prepare, warm_up, arguments).result()


def print_row(*cells: object) -> None:
    """One row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_comparison(name: str, ours: float, peer: float, unit: str = "ms", *more: object) -> None:
    """A row with both figures and their ratio. Times come in seconds."""
    scale = 1000 if unit == "ms" else 1
    shown = (f"{value * scale:,.{2 if value * scale < 10 else 0}f} {unit}" for value in (ours, peer))
    print_row(name, *shown, f"{peer / ours:.1f}x", *more)


def shape_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))
