"""DICOM folders, read whole or not at all."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from monai_topo.io.headers import check_itk_header

# How far a slice may lie from its even place, as a share of the slice spacing.
_UNEVENNESS = 0.1


def dicom_files(folder: Path) -> Iterator[Path]:
    """The slices in a folder, by their content, as they often have no suffix."""
    for path in folder.iterdir():
        if path.is_file() and path.name.upper() != "DICOMDIR":
            with path.open("rb") as file:
                if file.read(132)[128:] == b"DICM" or path.suffix.lower() == ".dcm":
                    yield path


def read_dicom_series(folder: Path) -> Any:
    """The folder's one series as an ITK image. ITK itself would read the first of several, or what is left of one."""
    count = sum(1 for _ in dicom_files(folder))
    if not count:
        raise ValueError("it is a folder without DICOM files; expected one image")
    import itk

    finder = itk.GDCMSeriesFileNames.New(UseSeriesDetails=True, Directory=str(folder))
    series = [finder.GetFileNames(identifier) for identifier in finder.GetSeriesUIDs()]
    if len(series) > 1:
        sizes = ", ".join(str(len(files)) for files in series)
        raise ValueError(
            f"it holds {len(series)} DICOM series, of {sizes} files, or one whose slice geometry changes. "
            "Put each series in a folder of its own"
        )
    if not series or len(series[0]) < count:
        raise ValueError(f"{count - sum(map(len, series))} of its {count} DICOM files are truncated or hold no image")
    check_itk_header(series[0][0], count)
    image = itk.imread(list(series[0]) if count > 1 else series[0][0])
    deviation = dict(image).get("ITK_non_uniform_sampling_deviation", 0)
    if deviation > _UNEVENNESS * image.GetSpacing()[2]:
        raise ValueError(f"its DICOM slices are up to {deviation:.2g} mm from an even spacing; some may be missing")
    return image
