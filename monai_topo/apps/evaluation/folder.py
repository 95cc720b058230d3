"""Scores every pair, and writes the table, the summary and the report."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from monai_topo.apps.evaluation.breaks import LISTED_BREAKS, Break, CenterlinePictures, largest_breaks
from monai_topo.apps.evaluation.pairing import FilePair, Pairing
from monai_topo.apps.evaluation.reading import read_label_pair
from monai_topo.apps.evaluation.scoring import BASIC_COLUMNS, OPTIONAL_COLUMNS, describe_masks, score_class
from monai_topo.apps.evaluation.tables import summarize, write_rows
from monai_topo.apps.pages import render_page
from monai_topo.apps.ranks import map_over_ranks, process_rank
from monai_topo.utils.files import require_free, require_writable, written_together

_FILES = ("cases.csv", "report.html", "summary.json")
_FORMAT_VERSION = 1


class ScoredCase(NamedTuple):
    name: str
    rows: list[dict[str, Any]]
    breaks: list[Break]
    pictures: dict[str, str]
    unit: str

    @property
    def cldice(self) -> float | None:
        scores = [row["cldice"] for row in self.rows if "cldice" in row]
        return sum(scores) / len(scores) if scores else None


def _score_case(files: FilePair, threshold: float | None, measures: Collection[str]) -> ScoredCase | str:
    """The case's scores, or why it has none."""
    try:
        pair = read_label_pair(files.prediction, files.label, threshold)
        rows, breaks, pictures = [], [], CenterlinePictures(pair)
        for value in np.union1d(pair.prediction.labels, pair.label.labels).astype(int).tolist() or [1]:
            prediction, label = describe_masks([each.of_label(value) for each in pair[:2]], pair.grid.spacing, measures)
            rows.append({"case": files.name, "class": value, **score_class(prediction, label, measures)})
            breaks += largest_breaks(prediction, label, value, pair)
            pictures.add(prediction, label)
    except (OSError, ValueError, MemoryError) as error:
        return f"{files.name}: {str(error) or 'Out of memory.'}"
    breaks = sorted(breaks, key=lambda each: -each.length)[:LISTED_BREAKS]
    return ScoredCase(files.name, rows, breaks, pictures.addresses(), "mm" if pair.has_world else "pixels")


def _write_results(cases: list[ScoredCase], problems: list[str], columns: list[str], out: Path) -> dict[str, Any]:
    rows = [row for case in cases for row in case.rows]
    classes = sorted({row["class"] for row in rows})
    summary = {
        "format_version": _FORMAT_VERSION,
        "cases": len(cases),
        "metrics": summarize([case.rows for case in cases], columns),
        "classes": {value: summarize([[row] for row in rows if row["class"] == value], columns) for value in classes},
        "problems": problems,
    }
    worst_first = sorted(cases, key=lambda case: (case.cldice is None, case.cldice))
    with written_together(out, _FILES) as folder:
        write_rows(rows, columns, folder / "cases.csv")
        (folder / "summary.json").write_text(json.dumps(summary, indent=2, allow_nan=False))
        (folder / "report.html").write_bytes(render_page("evaluation.html", summary=summary, cases=worst_first))
    return summary


def evaluate_pairs(
    pairing: Pairing,
    out: Path,
    threshold: float | None = None,
    measures: Collection[str] = tuple(OPTIONAL_COLUMNS),
    overwrite: bool = False,
) -> bool:
    """Score each pair, going on past bad ones. Returns whether every file was paired and scored.

    Args:
        pairing: the files.
        out: the folder for ``cases.csv``, ``summary.json`` and ``report.html``.
        threshold: above which a probability is foreground.
        measures: which of "betti", "patches", "graph" and "hd95" to add to clDice, Dice and accuracy.
        overwrite: whether to replace earlier results.
    """
    require_free([out / name for name in _FILES], [pairing.table] if pairing.table else [], overwrite)
    require_writable(out)

    def score_share(share: Sequence[FilePair]) -> list[ScoredCase | str]:
        return [
            _score_case(files, threshold, measures) for files in tqdm(share, unit="case", disable=process_rank() > 0)
        ]

    outcomes = map_over_ranks(score_share, pairing.pairs)
    if process_rank() > 0:
        return True
    cases = [outcome for outcome in outcomes if isinstance(outcome, ScoredCase)]
    problems = pairing.problems + [outcome for outcome in outcomes if isinstance(outcome, str)]
    for problem in problems:
        print(problem, file=sys.stderr)
    if cases:
        optional = [name for group, names in OPTIONAL_COLUMNS.items() if group in measures for name in names]
        metrics = _write_results(cases, problems, [*BASIC_COLUMNS, *optional], out)["metrics"]
        for name in (name for name in metrics if metrics[name]["n"]):
            print(f"{name:<22} {metrics[name]['mean']:10.4f}")
    print(f"Cases scored: {len(cases)}. Problems: {len(problems)}." + (f" Results are in {out}" if cases else ""))
    return not problems
