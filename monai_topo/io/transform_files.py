"""Affine transforms in the files of ITK and ANTs, FSL and FreeSurfer.

In memory a transform is a 4 x 4 matrix from the fixed image's world to the moving image's.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from monai.data import MetaTensor

from monai_topo.geometry.world import VoxelGrid, homogeneous
from monai_topo.utils.checks import require_choice
from monai_topo.utils.files import written_whole

_FORMAT_OF_SUFFIX = {".tfm": "itk", ".txt": "itk", ".h5": "itk", ".lta": "lta", ".fsl": "fsl"}
_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_MILLIMETRES_PER_JPEG_UNIT = {1: 25.4, 2: 10.0}


class ImageSpace(NamedTuple):
    """What a transform file needs to know of an image: its grid, and the matrix from its world to ITK's."""

    grid: VoxelGrid
    to_itk: np.ndarray

    @classmethod
    def of(cls, image: MetaTensor) -> ImageSpace:
        """ITK's world is LPS. A picture's is its pixel grid on both sides, which ITK scales by a JPEG's density."""
        kind, path = image.meta.get("format"), str(image.meta.get("filename_or_obj"))
        if kind not in ("PNG", "JPEG", "BMP", "GIF"):
            return cls(VoxelGrid.of(image), _RAS_TO_LPS)
        spacing = np.ones(2)
        if kind == "JPEG" and os.path.isfile(path):
            with PIL.Image.open(path) as picture:
                if unit := _MILLIMETRES_PER_JPEG_UNIT.get(picture.info.get("jfif_unit", 0)):
                    spacing = unit / np.maximum(picture.info["jfif_density"], 1)
        return cls(VoxelGrid.of(image), np.diag([*spacing, 1, 1]))


def _to_itk(space: ImageSpace | None) -> np.ndarray:
    return _RAS_TO_LPS if space is None else space.to_itk


def _as_nifti(space: ImageSpace | None, name: str, path: Path) -> Any:
    import nibabel

    if space is None:
        raise ValueError(f"{path} is in a format that depends on both images. Pass {name}= too.")
    return nibabel.Nifti1Image(np.broadcast_to(np.uint8(0), (*space.grid.shape, 1)[:3]), space.grid.affine)


def _write_itk(matrix: np.ndarray, dims: int, path: Path) -> None:
    # Two arrays and a name. Loading ITK to write them would take longer than many registrations.
    kind, parameters = f"AffineTransform_double_{dims}_{dims}", [*matrix[:dims, :dims].flat, *matrix[:dims, 3]]
    if path.suffix.lower() == ".mat":
        from scipy.io import savemat

        savemat(path, {kind: np.array(parameters), "fixed": np.zeros(dims)}, False, format="4", oned_as="column")
    else:
        path.write_text(
            f"#Insight Transform File V1.0\n#Transform 0\nTransform: {kind}\n"
            f"Parameters: {' '.join(repr(float(value)) for value in parameters)}\nFixedParameters:{' 0' * dims}\n"
        )


def _read_itk(path: Path) -> np.ndarray:
    """Any linear ITK transform, from where it takes the origin and the unit vectors."""
    content = path.read_bytes()
    if content.startswith(b"#Insight") and b"FixedParameters:" not in content:
        raise ValueError("it is truncated")  # ITK would return the identity.
    import itk

    transforms = itk.transformread(str(path))
    if len(transforms) != 1 or not transforms[0].IsLinear():
        raise ValueError("expected one linear transform, not a deformation or a list")
    dims = transforms[0].GetInputSpaceDimension()
    origin, *ends = (np.array(transforms[0].TransformPoint(point.tolist())) for point in np.eye(dims + 1, dims, -1))
    return homogeneous(np.column_stack([*(end - origin for end in ends), origin]))


def write_transform(
    matrix: np.ndarray,
    path: str | os.PathLike[str],
    moving: ImageSpace | None,
    fixed: ImageSpace | None,
    format: str | None = None,
) -> None:
    """Save ``matrix``. ``format`` is ``"itk"``, ``"fsl"`` or ``"lta"``; by default the suffix tells."""
    path = Path(path)
    format = format or _FORMAT_OF_SUFFIX.get(path.suffix.lower())
    if format is None or (format == "itk" and path.suffix.lower() not in (".tfm", ".txt", ".mat")):
        raise ValueError(
            f"Cannot tell how to write {path}. Use .tfm for ITK and ANTs or .lta for FreeSurfer; "
            "both ITK and FSL use .mat, so pass format='itk' or format='fsl' with it."
        )
    require_choice("format", format, ("itk", "fsl", "lta"))
    with written_whole(path) as temporary:
        if format == "itk":
            dims = 3 if fixed is None else len(fixed.grid.shape)
            _write_itk(_to_itk(moving) @ matrix @ np.linalg.inv(_to_itk(fixed)), dims, temporary)
            return
        from nitransforms.io import fsl, lta

        source, target = _as_nifti(moving, "moving", path), _as_nifti(fixed, "fixed", path)
        if format == "fsl":
            text = fsl.FSLLinearTransform.from_ras(matrix, moving=source, reference=target).to_string()
        else:  # FreeSurfer's source is the moving image, but nitransforms fills that in from `reference`.
            text = lta.FSLinearTransform.from_ras(matrix, moving=target, reference=source).to_string()
        temporary.write_text(text)


def _format_of_content(path: Path) -> str:
    """ITK and FSL share .mat and .txt, but ITK's files name their transform."""
    if path.suffix.lower() in (".mat", ".txt"):
        with path.open("rb") as file:
            return "itk" if b"Transform" in file.read(256) else "fsl"
    if path.suffix.lower() not in _FORMAT_OF_SUFFIX:
        raise ValueError(f"Cannot tell the format of {path}. Expected .tfm, .mat or .lta, or pass format=.")
    return _FORMAT_OF_SUFFIX[path.suffix.lower()]


def read_transform(
    path: str | os.PathLike[str], moving: ImageSpace | None, fixed: ImageSpace | None, format: str | None = None
) -> np.ndarray:
    """Load a matrix. FSL's format needs both images, and so does ITK's between pictures."""
    path = Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist.")
    format = format or _format_of_content(path)
    require_choice("format", format, ("itk", "fsl", "lta"))
    images = (_as_nifti(moving, "moving", path), _as_nifti(fixed, "fixed", path)) if format == "fsl" else ()
    try:
        if format == "itk":
            return np.linalg.solve(_to_itk(moving or fixed), _read_itk(path) @ _to_itk(fixed or moving))
        from nitransforms.io import fsl, lta

        text = path.read_text(encoding="utf-8-sig")
        if format == "fsl":
            return fsl.FSLLinearTransform.from_string(text).to_ras(*images)
        (only,) = lta.FSLinearTransformArray.from_string(text).to_ras()
    except Exception as error:  # Each library has its own kinds.
        cause = " ".join(str(error).split())[-200:] or type(error).__name__
        raise ValueError(f"Cannot read {path} as one affine transform in the {format} format ({cause}).") from error
    return np.asarray(only, np.float64)
