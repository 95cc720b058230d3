"""``cases.csv`` and the statistics in ``summary.json``."""

from __future__ import annotations

import csv
from collections.abc import Mapping, Sequence
from functools import lru_cache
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


@lru_cache(1)
def _resample_counts(cases: int) -> np.ndarray:
    """How often each bootstrap resample draws each case. Most columns have the same number of cases, and share it."""
    return np.random.default_rng(0).multinomial(cases, np.full(cases, 1 / cases), _RESAMPLES).astype(float)


def _statistics(values: list[float]) -> dict[str, Any]:
    if not values:
        return {"n": 0, "mean": None, "median": None, "ci95": None}
    sample = np.array(values)
    means = np.sort(_resample_counts(len(sample)) @ sample) / len(sample)
    interval = means[[round(0.025 * _RESAMPLES), round(0.975 * _RESAMPLES) - 1]].tolist()
    return {"n": len(values), "mean": float(sample.mean()), "median": float(np.median(sample)), "ci95": interval}


def summarize(cases: Sequence[Sequence[Row]], columns: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each column's statistics over cases. A case counts once, with the mean of its rows, as in MONAI's ``"mean"``."""
    summary = {}
    for name in columns:
        values = ([row[name] for row in rows if name in row] for rows in cases)
        summary[name] = _statistics([sum(each) / len(each) for each in values if each])
    return summary
