"""Images from files and from other libraries' objects, as channel-first ``MetaTensor``s in RAS world space."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import PIL.Image
import torch
from monai.data import ITKReader, MetaTensor
from monai.transforms.lazy.functional import apply_pending

from monai_topo.geometry.world import homogeneous
from monai_topo.io.dicom import read_dicom_series
from monai_topo.io.headers import check_itk_header, check_nibabel_header, require_whole_tiff
from monai_topo.io.paths import NIBABEL_SUFFIXES, PICTURE_SUFFIXES, TIFF_SUFFIXES, image_suffix

# A path, "mni152", a MetaTensor, a nibabel or ITK image, or a plain tensor or array, which has the identity affine.
ImageSource = Any

TEMPLATE_NAME = "mni152"


def _meta_tensor(channels: np.ndarray, affine: np.ndarray, **meta: Any) -> MetaTensor:
    """Wrap without a copy where torch can hold the array as it is."""
    if channels.dtype.kind not in "buif":
        raise ValueError(f"its voxels have the type {channels.dtype}; expected real numbers")
    if not channels.dtype.isnative or not channels.flags.writeable or min(channels.strides) < 0:
        channels = channels.astype(channels.dtype.newbyteorder("="))
    return MetaTensor(torch.from_numpy(channels), affine=torch.tensor(affine, dtype=torch.float64), meta=meta)


def _from_nibabel(image: Any) -> MetaTensor:
    stored = image.dataobj
    is_scaled = (getattr(stored, "slope", 1), getattr(stored, "inter", 0)) != (1, 0)
    voxels = np.asarray(stored, np.float32 if is_scaled else None)
    shape = voxels.shape[:3]
    channels = np.moveaxis(voxels.reshape(*shape, -1, order="F"), -1, 0) if voxels.ndim > 3 else voxels[None]
    return _meta_tensor(channels, np.eye(4) if image.affine is None else image.affine)


def _from_itk(image: Any) -> MetaTensor:
    voxels, header = ITKReader().get_data(image)
    dims = image.GetImageDimension()
    if dims > 3:
        raise ValueError(f"it is {dims}D, of shape {voxels.shape}; expected 2D or 3D. Save one volume of it")
    return _meta_tensor(
        np.moveaxis(voxels, -1, 0) if voxels.ndim > dims else voxels[None], homogeneous(header["affine"])
    )


def _from_picture(path: Path, labels: bool) -> MetaTensor:
    with PIL.Image.open(path) as stored:
        # A palette's indices are labels, but not grey values.
        has_colours = stored.mode in ("RGBA", "CMYK", "LA") or (stored.mode == "P" and not labels)
        pixels = np.array(stored.convert("RGB") if has_colours else stored)
        channels = np.atleast_3d(pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels).T
        is_grey = (channels == channels[0]).all()
        return _meta_tensor(channels[:1] if is_grey else channels, np.eye(4), format=stored.format)


def _from_path(path: Path, labels: bool) -> MetaTensor:
    suffix = image_suffix(path)
    if path.is_dir():
        return _from_itk(read_dicom_series(path))
    if suffix in NIBABEL_SUFFIXES:
        image = nibabel.load(path, mmap=False)
        check_nibabel_header(image, path)
        return _from_nibabel(image)
    if suffix in PICTURE_SUFFIXES:
        return _from_picture(path, labels)
    if suffix in TIFF_SUFFIXES:
        require_whole_tiff(path)
    check_itk_header(str(path))
    import itk

    return _from_itk(itk.imread(str(path)))


def _template() -> MetaTensor:
    try:
        from nilearn.datasets import load_mni152_template
    except ImportError as error:
        raise ValueError("The MNI152 template comes with nilearn. Install it with: pip install nilearn") from error
    return _from_nibabel(load_mni152_template(resolution=1))


def _with_channel_axis(image: torch.Tensor) -> torch.Tensor:
    """``LoadImage`` adds no channel axis by default, and leaves colours or time points last."""
    loaded_as = tuple(int(size) for size in getattr(image, "meta", {}).get("spatial_shape", ()))
    if loaded_as and image.shape[: len(loaded_as)] == loaded_as != image.shape[1:]:
        return image.reshape(*loaded_as, -1).movedim(-1, 0)
    has_channels = image.ndim > 3 or (image.ndim == 3 and (len(image) == 1 or len(loaded_as) == 2))
    return image if has_channels else image[None]


def _without_flat_axis(image: MetaTensor) -> MetaTensor:
    """A volume of one slice as a 2D image."""
    if image.ndim != 4 or 1 not in image.shape[1:]:
        return image
    flat = image.shape[1:].index(1)
    order = [*(axis for axis in range(3) if axis != flat), flat, 3]
    return MetaTensor(image.as_tensor().squeeze(flat + 1), meta={**image.meta, "affine": image.affine[:, order]})


def read_image(source: ImageSource, labels: bool = False) -> MetaTensor:
    """An image as a (C, H, W[, D]) ``MetaTensor`` with a 4 x 4 affine, in the dtype that it is stored in.

    The axes and the affine are those of MONAI's ``LoadImage``. A volume of one slice becomes 2D.

    Args:
        source: a file (NIfTI, NRRD, MetaImage, MGZ, TIFF, PNG, JPEG), a DICOM folder, ``"mni152"``, a ``MetaTensor``,
            a nibabel image or an ITK image. A plain tensor or array has the identity affine.
        labels: whether to read a palette picture's indices rather than its colours.

    Raises:
        ValueError: if it cannot be read whole. The message names the file.
    """
    if isinstance(source, str) and source.lower() == TEMPLATE_NAME:
        image = _template()
    elif isinstance(source, str | os.PathLike):
        if not Path(source).exists():
            raise FileNotFoundError(f"{source} does not exist.")
        try:
            image = _from_path(Path(source), labels)
        except MemoryError as error:
            raise MemoryError(f"Cannot read {source}: it does not fit in memory.") from error
        except (ValueError, PIL.Image.DecompressionBombError) as error:
            raise ValueError(f"Cannot read {source}: {str(error).rstrip('.')}.") from error
        except Exception as error:  # Each format's library has its own kinds.
            cause = " ".join(str(error).split())[-200:]
            raise ValueError(f"Cannot read {source}: it is truncated, damaged or not an image ({cause}).") from error
        image.meta["filename_or_obj"] = str(source)
    elif isinstance(source, torch.Tensor | np.ndarray):
        image = _from_tensor(source)
    elif isinstance(source, nibabel.spatialimages.SpatialImage):
        image = _from_nibabel(source)
    elif hasattr(source, "GetLargestPossibleRegion"):
        image = _from_itk(source)
    else:
        raise TypeError(f"Expected a path, a MetaTensor, a nibabel image or an ITK image; got {type(source).__name__}.")
    image = _without_flat_axis(image)
    image.meta["spatial_shape"] = tuple(image.shape[1:])  # It tells colours from slices when this is read again.
    return image


def _from_tensor(source: torch.Tensor | np.ndarray) -> MetaTensor:
    image = _meta_tensor(source, np.eye(4)) if isinstance(source, np.ndarray) else source
    if not isinstance(image, MetaTensor):
        image = MetaTensor(image)
    if image.pending_operations:
        image = apply_pending(image.clone())[0]
    if not 2 <= image.ndim <= 4 or image.affine.ndim != 2:
        raise ValueError(
            f"An image has shape {tuple(image.shape)}; expected one 2D or 3D image, not a batch or series."
        )
    meta = {**image.meta, "affine": torch.from_numpy(homogeneous(image.affine.numpy(force=True)))}
    return MetaTensor(_with_channel_axis(image).as_subclass(torch.Tensor), meta=meta)
