"""``cases.csv`` and the statistics in ``summary.json``."""

from __future__ import annotations

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Row = Mapping[str, Any]

_RESAMPLES = 2000


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def write_rows(rows: Sequence[Row], columns: Sequence[str], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(["case", "class", *columns])
        for row in rows:
            writer.writerow(
                [_as_text(row["case"]), row["class"], *(f"{row[name]:.7g}" if name in row else "" for name in columns)]
            )


def _statistics(values: list[float]) -> dict[str, Any]:
    if not values:
        return {"n": 0, "mean": None, "median": None, "ci95": None}
    random, sample = np.random.default_rng(0), np.array(values)
    means = [sample[random.integers(len(sample), size=(100, len(sample)))].mean(1) for _ in range(_RESAMPLES // 100)]
    interval = np.percentile(means, [2.5, 97.5]).tolist()
    return {"n": len(values), "mean": float(sample.mean()), "median": float(np.median(sample)), "ci95": interval}


def summarize(cases: Sequence[Sequence[Row]], columns: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each column's statistics over cases. A case counts once, with the mean of its rows, as in MONAI's ``"mean"``."""
    summary = {}
    for name in columns:
        values = ([row[name] for row in rows if name in row] for rows in cases)
        summary[name] = _statistics([sum(each) / len(each) for each in values if each])
    return summary
