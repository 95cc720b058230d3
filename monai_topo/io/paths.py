"""File names: suffixes, the cases in a folder, and which file belongs to which."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from monai_topo.io.dicom import dicom_files

NIBABEL_SUFFIXES = (".nii.gz", ".nii", ".mgz", ".mgh")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp")
TIFF_SUFFIXES = (".tif", ".tiff")
_SUFFIXES = (*NIBABEL_SUFFIXES, *PICTURE_SUFFIXES, *TIFF_SUFFIXES, ".nrrd", ".nhdr", ".mha", ".mhd")
_LABEL_WORDS = "segs?|segmentation|pred|prediction|labels?|lbl|mask|gt"
_ROLE = re.compile(rf"((^|[_.-])({_LABEL_WORDS}|image|img|trans)|_0000)+$")
_CONTRAST = re.compile(r"[_.-](t[12]w?|pd|flair)$")


def image_suffix(path: Path) -> str:
    """The image suffix in lower case, or nothing."""
    return next((suffix for suffix in _SUFFIXES if path.name.lower().endswith(suffix)), "")


def case_name(path: Path) -> str:
    return path.name[: len(path.name) - len(image_suffix(path))]


def is_label_name(path: Path) -> bool:
    return re.search(rf"(^|[_.-])({_LABEL_WORDS})$", case_name(path).casefold()) is not None


def is_folder_of_cases(path: Path) -> bool:
    """Whether it is a folder that is not itself a DICOM series."""
    return path.is_dir() and next(dicom_files(path), None) is None


def list_cases(folder: Path, skip: Path | None = None) -> list[Path]:
    """The image files and DICOM folders in a folder and below it, but for hidden ones and those under ``skip``."""
    found: list[Path] = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or (skip is not None and path.resolve() == skip.resolve()):
            continue
        if is_folder_of_cases(path):
            found += list_cases(path, skip)
        elif path.is_dir() or image_suffix(path):
            found.append(path)
    return found


def _spellings(path: Path, root: Path) -> tuple[str, str, str]:
    """A case's place and name in full, without its role (``_seg``), and without its contrast (``_t1``) either."""
    name, folders = case_name(path).casefold(), [part.casefold() for part in path.parent.relative_to(root).parts]
    full, bare = "/".join([*folders, name]), _ROLE.sub("", name)
    if folders and bare in ("", _ROLE.sub("", folders[-1])):  # A folder of its own, as MONAI's SaveImage makes.
        bare = _ROLE.sub("", folders.pop())
    bare = "/".join([*folders, bare])
    return full, bare, _CONTRAST.sub("", bare)


class CaseIndex:
    """Finds the file in one folder that belongs to a case from another, allowing for suffixes such as ``_seg``."""

    def __init__(self, root: Path, paths: Iterable[Path]) -> None:
        self._root, self._paths = root, defaultdict(list)
        for path in paths:
            for spelling in enumerate(_spellings(path, root)):
                self._paths[spelling].append(path)

    def partner_of(self, path: Path, root: Path) -> Path:
        """The one file that matches ``path``, a case under ``root``. Two different contrasts never match.

        Raises:
            ValueError: if there is none, or more than one.
        """
        full, bare, subject = _spellings(path, root)
        for spelling in ((0, full), (1, bare), (2, bare), (1, subject)):
            matches = self._paths.get(spelling, [])
            if len(matches) > 1:
                raise ValueError(f"{path.name} is ambiguous: it matches {', '.join(map(str, matches))}.")
            if matches:
                return matches[0]
        raise ValueError(f"{path.name} is unpaired: no file in {self._root} has a name that matches.")
