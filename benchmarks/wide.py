"""Every public loss, metric, transform, network and command on generated inputs of many kinds, beside its peer."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import wide_masks, wide_scans
from benchmarks.measure import Work, median_seconds, print_header, print_row, seconds_and_megabytes, shape_text

# A call that takes longer is timed once.
_SLOW_SECONDS = 0.7


def measure(work: Work, is_warm: bool) -> tuple[float, float]:
    if not is_warm:
        work()
    seconds, megabytes = seconds_and_megabytes(work)
    return seconds if seconds > _SLOW_SECONDS else median_seconds(work, 0.2), megabytes


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{2 if seconds < 0.01 else 0}f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=re.compile, default=".", help="a pattern for 'component, input'")
    only = parser.parse_args().only
    for group in (wide_masks, wide_scans):
        compiled: set[tuple[str, int]] = set()
        summary: dict[str, dict[str, str]] = {}
        print_header("component", "input", "ours", "peer", "ratio", "memory, ours", "memory, peer")
        for kind, shape in group.INPUTS.items():
            with TemporaryDirectory() as folder:
                for name, ours, peer in group.contests(kind, shape, Path(folder)):
                    if not only.search(f"{name}, {kind}"):
                        continue
                    is_warm = (name, len(shape)) in compiled
                    compiled.add((name, len(shape)))
                    (time, memory), others = measure(ours, is_warm), ["", "", ""]
                    cell = _milliseconds(time)
                    if peer:
                        peer_time, peer_memory = measure(peer, is_warm)
                        others = [_milliseconds(peer_time), f"{peer_time / time:.1f}x", f"{peer_memory:,.0f} MB"]
                        cell += f", {others[1]}"
                    print_row(
                        name,
                        f"{kind}, {shape_text(shape)}",
                        _milliseconds(time),
                        *others[:2],
                        f"{memory:,.0f} MB",
                        others[2],
                    )
                    summary.setdefault(name, {})[kind] = cell
        print_header("time, and ratio to the peer", *group.INPUTS)
        for name, cells in summary.items():
            print_row(f"`{name}`", *(cells.get(kind, "") for kind in group.INPUTS))


if __name__ == "__main__":
    main()
