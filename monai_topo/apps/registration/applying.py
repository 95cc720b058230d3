"""Resamples a file through a transform."""

from __future__ import annotations

from pathlib import Path

from monai.data import MetaTensor

from monai_topo.geometry.foreground import looks_like_labels
from monai_topo.io import read_image, write_image
from monai_topo.io.paths import PICTURE_SUFFIXES, TIFF_SUFFIXES, image_suffix
from monai_topo.registration import AffineResult
from monai_topo.utils.checks import host_array
from monai_topo.utils.files import require_free


def save_resampled(result: AffineResult, image: MetaTensor, mode: str, path: Path) -> None:
    resampled = result.resample(image, mode)
    if (
        mode == "bilinear"
        and image_suffix(path) in (*PICTURE_SUFFIXES, *TIFF_SUFFIXES)
        and not image.is_floating_point()
    ):
        resampled.data = resampled.round().to(image.dtype)
    write_image(resampled, path)


def apply_transform_file(
    transform: Path, moving: Path, fixed: Path | str, out: Path, mode: str | None = None, overwrite: bool = False
) -> str:
    """Write ``moving`` on the grid of ``fixed``, through a transform file of ITK, ANTs, FSL or FreeSurfer.

    Without a ``mode``, a label map gets nearest neighbours and any other image linear interpolation. Returns the mode.
    """
    require_free([out], [transform, moving, Path(fixed)], overwrite)
    image = read_image(moving, labels=mode != "bilinear")
    if mode is None and not looks_like_labels(host_array(image)):
        image, mode = read_image(moving) if image_suffix(moving) in PICTURE_SUFFIXES else image, "bilinear"
    mode = mode or "nearest"
    save_resampled(AffineResult.load(transform, image, fixed), image, mode, out)
    return mode
