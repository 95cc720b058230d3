"""Registers a file, or every case in a folder."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from monai_topo.apps.ranks import map_over_ranks, process_rank
from monai_topo.apps.registration.case import RegistrationCase
from monai_topo.io.images import TEMPLATE_NAME
from monai_topo.io.paths import CaseIndex, case_name, is_folder_of_cases, is_label_name, list_cases
from monai_topo.networks.affine_network import AffineNetwork
from monai_topo.utils.files import require_writable


class CaseOutcome(NamedTuple):
    """``status`` is "registered", "skipped" or "failed"; ``detail`` has the scores or the cause."""

    name: str
    status: str
    detail: str
    unrelated: bool = False


def _moving_cases(paths: Mapping[str, Path], out: Path) -> list[tuple[Path, str]]:
    """Each moving image, and the subfolder for its results."""
    root = paths["moving"]
    if not is_folder_of_cases(root):
        return [(root, "")]
    files = list_cases(root, out)
    if "labels" in paths and paths["labels"].resolve() == root.resolve():
        files = [path for path in files if not is_label_name(path)]
    if not files:
        raise ValueError(f"{root} holds no images.")
    return [(path, (path.parent.relative_to(root) / case_name(path)).as_posix()) for path in files]


def register_files(
    paths: Mapping[str, Path],
    out: Path,
    model: str = "affine",
    overwrite: bool = False,
    network: AffineNetwork | None = None,
    refine: bool = True,
) -> bool:
    """Register each case, going on past bad ones, and print what became of them. Returns whether none failed.

    Args:
        paths: "moving" and "fixed", and perhaps "labels", "moving_mask" and "fixed_mask". Each is an image or a
            folder of cases, which are paired with the moving ones by name.
        out: the folder for the results, with a subfolder for each case of a moving folder.
        model: the ``transform`` of ``register``.
        overwrite: whether to replace earlier results.
        network: as for ``register``.
        refine: as for ``register``.
    """
    for path in paths.values():
        if not path.exists() and str(path).lower() != TEMPLATE_NAME:
            raise FileNotFoundError(f"{path} does not exist.")
    cases = _moving_cases(paths, out)
    if cases[1:]:
        require_writable(out)
    root = paths["moving"] if cases[0][1] else paths["moving"].parent
    moving_files, name_counts = {path.resolve() for path, _ in cases}, Counter(name.casefold() for _, name in cases)
    indices = {
        role: CaseIndex(folder, (path for path in list_cases(folder, out) if path.resolve() not in moving_files))
        for role, folder in paths.items()
        if role != "moving" and is_folder_of_cases(folder)
    }

    def run_case(moving: Path, name: str, progress: tqdm) -> CaseOutcome:
        shown = name or moving.name
        try:
            if name_counts[name.casefold()] > 1:
                raise ValueError(f"{moving} shares its name, and so its results' folder, with another case.")
            inputs = {**paths, "moving": moving} | {
                role: each.partner_of(moving, root) for role, each in indices.items()
            }
            case = RegistrationCase(inputs, model, out / name, network, refine)
            record, is_new = case.run(overwrite, lambda step: progress.set_postfix_str(f"{step} {shown}"))
        except (OSError, ValueError, MemoryError) as error:
            return CaseOutcome(shown, "failed", str(error) or "Out of memory.")
        scores = f"similarity {record['similarity_before']:.2f} before, {record['similarity_after']:.2f} after"
        return CaseOutcome(shown, "registered" if is_new else "skipped", scores, record["unrelated"])

    def run_share(share: Sequence[tuple[Path, str]]) -> list[CaseOutcome]:
        progress = tqdm(share, unit="case", disable=process_rank() > 0)
        return [run_case(moving, name, progress) for moving, name in progress]

    outcomes = map_over_ranks(run_share, cases)
    if process_rank() == 0:
        _print_outcomes(outcomes, out)
    # Only the rank that reports fails, so that torchrun does not stop it before it has.
    return process_rank() > 0 or all(outcome.status != "failed" for outcome in outcomes)


def _print_outcomes(outcomes: list[CaseOutcome], out: Path) -> None:
    for name, status, detail, unrelated in outcomes:
        if status != "failed":
            warning = ". WARNING: the images look unrelated; check the report" if unrelated else ""
            print(f"{name}: {detail}{' (finished earlier)' if status == 'skipped' else ''}{warning}")
    for name, status, detail, _ in outcomes:
        if status == "failed":
            print(f"{name}: FAILED. {detail}", file=sys.stderr)
    counts = Counter(outcome.status for outcome in outcomes)
    where = "" if counts["failed"] == len(outcomes) else f" Results are in {out}"
    print(f"{counts['registered']} registered, {counts['skipped']} skipped, {counts['failed']} failed.{where}")
