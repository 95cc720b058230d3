"""Which prediction belongs to which label."""

from __future__ import annotations

import csv
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from monai_topo.io.paths import CaseIndex, case_name, is_folder_of_cases, list_cases

_HEADINGS = {
    "pred": ("pred", "preds", "prediction", "predictions"),
    "label": ("label", "labels", "gt", "reference"),
    "case": ("case", "name", "id"),
}


class FilePair(NamedTuple):
    name: str
    prediction: Path
    label: Path


class Pairing(NamedTuple):
    """The pairs to score, a sentence for each file that has no certain partner, and the table that listed them."""

    pairs: list[FilePair]
    problems: list[str]
    table: Path | None = None


def _named(files: list[tuple[str, Path, Path]], root: Path) -> list[FilePair]:
    """A case without a name takes its label's; where that would repeat, with the label's path from ``root``."""
    counts = Counter(name or case_name(label) for name, _, label in files)
    pairs = []
    for name, prediction, label in files:
        path = (label.relative_to(root) if label.is_relative_to(root) else label).as_posix()
        pairs.append(FilePair(name or (case_name(label) if counts[case_name(label)] == 1 else path), prediction, label))
    return pairs


def pairs_by_name(predictions: Path, labels: Path) -> Pairing:
    """Pair two files, or the cases in two folders."""
    for path in (predictions, labels):
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist.")
    if is_folder_of_cases(predictions) != is_folder_of_cases(labels):
        raise ValueError(f"Of {predictions} and {labels}, only one is a folder of cases; expected both or neither.")
    if not is_folder_of_cases(labels):
        return Pairing([FilePair(case_name(labels), predictions, labels)], [])
    # One folder may lie inside the other.
    predicted, true = list_cases(predictions, skip=labels), list_cases(labels, skip=predictions)
    for folder, files in ((predictions, predicted), (labels, true)):
        if not files:
            raise ValueError(f"{folder} holds no images.")
    index, problems, claims = CaseIndex(predictions, predicted), [], defaultdict(list)
    for label in true:
        try:
            claims[index.partner_of(label, labels)].append(label)
        except ValueError as error:
            problems.append(f"The label {error}")
    for prediction in predicted:
        if prediction not in claims:
            problems.append(f"The prediction {prediction} is unpaired: no label has it as its one match.")
        elif len(claims[prediction]) > 1:
            problems.append(
                f"The prediction {prediction} is ambiguous: it matches {', '.join(map(str, claims[prediction]))}."
            )
    files_of_pairs = [("", prediction, claimed[0]) for prediction, claimed in claims.items() if len(claimed) == 1]
    return Pairing(_named(files_of_pairs, labels), problems)


def _rows_below_headings(lines: list[str]) -> list[dict[str, str]] | None:
    """The headings tell the separator too. Titles above them, and empty rows, are passed over."""
    for separator in ",;\t":
        rows = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
        for row in rows:
            found = [(role, at) for at, cell in enumerate(row) for role in _HEADINGS if cell.lower() in _HEADINGS[role]]
            roles = [role for role, _ in found]
            if roles.count("pred") == roles.count("label") == 1:
                return [{role: "".join(cells[at : at + 1]) for role, at in found[::-1]} for cells in rows if any(cells)]
    return None


def pairs_from_table(table: Path) -> Pairing:
    """Read a CSV file with the columns ``pred``, ``label`` and perhaps ``case``. Paths start at the file's folder."""
    try:
        rows = _rows_below_headings(table.read_text(encoding="utf-8-sig").splitlines(keepends=True))
    except (UnicodeDecodeError, csv.Error) as error:
        raise ValueError(f"{table} is not a CSV file in UTF-8 ({error}). Save it as 'CSV UTF-8'.") from error
    if not rows:
        raise ValueError(f"{table} needs a row of headings with one 'pred' and one 'label', and a row for each case.")
    files = [
        (row.get("case", ""), table.parent / row["pred"], table.parent / row["label"])
        for row in rows
        if row["pred"] and row["label"]
    ]
    problems = [
        f"{row['pred'] or row['label'] or row.get('case')} is unpaired in {table}."
        for row in rows
        if not (row["pred"] and row["label"])
    ]
    pairs = _named(files, table.parent)
    if repeated := [name for name, count in Counter(pair.name for pair in pairs).items() if count > 1]:
        raise ValueError(f"{table} lists {repeated[0]} more than once. Give each row its own name in a 'case' column.")
    return Pairing(pairs, problems, table)
