"""Saves images in the format that a suffix names."""

from __future__ import annotations

import os
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
from monai.data import MetaTensor

from monai_topo.io.paths import NIBABEL_SUFFIXES, PICTURE_SUFFIXES, TIFF_SUFFIXES, image_suffix
from monai_topo.utils.files import written_whole

_MGH_TYPES = (np.uint8, np.int16, np.int32)


def write_image(image: MetaTensor, path: str | os.PathLike[str]) -> None:
    """Save a channel-first image in the format that the suffix names. A failure leaves no file."""
    suffix, affine = image_suffix(Path(path)), image.affine.numpy(force=True)
    channels = image.as_tensor().numpy(force=True)
    voxels = channels[0] if len(channels) == 1 else np.moveaxis(channels, 0, -1)
    with written_whole(path) as temporary:
        if suffix in (".mgz", ".mgh"):
            nibabel.save(
                nibabel.MGHImage(voxels if voxels.dtype in _MGH_TYPES else voxels.astype(np.float32), affine), temporary
            )
        elif suffix in NIBABEL_SUFFIXES:
            volume = voxels[:, :, None] if channels.ndim == 3 and len(channels) > 1 else voxels
            nifti = nibabel.Nifti1Image(volume, affine, dtype=volume.dtype)
            nifti.header.set_xyzt_units("mm")
            nifti.set_qform(affine, "aligned")
            nibabel.save(nifti, temporary)
        elif suffix in PICTURE_SUFFIXES:
            if channels.ndim != 3 or voxels.dtype not in (np.uint8, np.uint16):
                raise ValueError(f"{path} cannot hold a {channels.ndim - 1}D image of {voxels.dtype}. Use .nii.gz.")
            PIL.Image.fromarray(np.ascontiguousarray(voxels.swapaxes(0, 1))).save(temporary, quality=95)
        elif suffix in (".nrrd", ".mha", *TIFF_SUFFIXES):
            _write_with_itk(voxels, affine, channels.ndim - 1, temporary)
        else:
            raise ValueError(f"Cannot write {path} as one image file. Use .nii.gz, .nrrd, .mha, .mgz, .tif or .png.")


def _write_with_itk(voxels: np.ndarray, affine: np.ndarray, dims: int, path: Path) -> None:
    import itk

    lps = (np.diag([-1, -1, 1, 1]) @ affine)[:dims]
    spacing = np.linalg.norm(lps[:, :dims], axis=0)
    image = itk.image_from_array(np.ascontiguousarray(voxels.swapaxes(0, dims - 1)), is_vector=voxels.ndim > dims)
    image.SetSpacing(spacing)
    image.SetOrigin(lps[:, 3])
    image.SetDirection(itk.matrix_from_array(lps[:, :dims] / spacing))
    try:
        itk.imwrite(image, str(path), compression=True)
    except RuntimeError as error:
        raise ValueError(f"ITK cannot write {path.name}: {' '.join(str(error).split())[-200:]}") from error
    finally:
        _require_room_after(path)


def _require_room_after(path: Path) -> None:
    """On a full disk ITK can leave a cut file and report nothing. Writing on at its end brings out the error."""
    with path.open("ab") as file:
        end = file.tell()
        file.write(bytes(1 << 16))
        file.truncate(end)
