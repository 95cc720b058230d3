"""Copies a bundle out of the package."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from monai_topo.utils.checks import require_choice
from monai_topo.utils.files import written_whole

BUNDLE_NAMES = ("vessel_segmentation", "affine_registration")


def copy_bundle(name: str, out: str | os.PathLike[str]) -> Path:
    """Copy a bundle to the folder ``out``, which must be new or empty, and return that folder."""
    require_choice("name", name, BUNDLE_NAMES)
    source, out = Path(__file__).parents[2] / "bundles" / name, Path(out).absolute()
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise FileExistsError(f"{out} exists already and is not empty. Choose another --out.")
    with written_whole(out) as temporary:
        # File by file, so that the copy of a read-only installation can be edited.
        for path in filter(Path.is_file, source.rglob("*")):
            (temporary / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, temporary / path.relative_to(source))
    return out
