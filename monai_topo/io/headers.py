"""Checks a file's header before any voxel is read, so that a wrong one costs no time or memory."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any

import tifffile

from monai_topo.utils.limits import MOST_VOXELS

_BEST_GZIP_RATIO = 1032


def require_allowed_size(shape: Sequence[int]) -> None:
    if prod(map(int, shape)) > MOST_VOXELS:
        claim = " x ".join(map(str, shape))
        raise ValueError(f"its header claims {claim} values, and the limit is {MOST_VOXELS:,}. Crop or resample it")


def check_nibabel_header(image: Any, path: Path) -> None:
    require_allowed_size(image.shape)
    most_bytes = path.stat().st_size * (_BEST_GZIP_RATIO if path.suffix.lower().endswith("gz") else 1)
    if prod(map(int, image.shape)) * image.get_data_dtype().itemsize > most_bytes:
        raise EOFError("its header claims more voxels than the file can hold")


def check_itk_header(path: str, slices: int = 1) -> None:
    """``slices`` is the number of such files in a series."""
    import itk

    # A file that no format claims is left to imread, which says why.
    if reader := itk.ImageIOFactory.CreateImageIO(path, itk.CommonEnums.IOFileMode_ReadMode):
        reader.SetFileName(path)
        reader.ReadImageInformation()
        shape = [reader.GetDimensions(axis) for axis in range(reader.GetNumberOfDimensions())]
        require_allowed_size([size for size in (*shape, slices, reader.GetNumberOfComponents()) if size != 1])


def require_whole_tiff(path: Path) -> None:
    """ITK takes the pages that are left of a truncated stack for the whole."""
    with tifffile.TiffFile(path) as stack:
        require_allowed_size((len(stack.pages), *stack.pages[0].shape))
        last, handle = stack.pages[-1], stack.filehandle
        handle.seek(stack.pages.next_page_offset or 0)
        if any(handle.read(stack.tiff.offsetsize)) or last.dataoffsets[-1] + last.databytecounts[-1] > handle.size:
            raise EOFError("its last page is missing")
