"""Checks the images that ``register`` is given, and applies their masks."""

from __future__ import annotations

import numpy as np
import torch
from monai.data import MetaTensor

from monai_topo.geometry.resampling import resample_voxels
from monai_topo.geometry.world import VoxelGrid
from monai_topo.io.images import ImageSource, read_image
from monai_topo.registration.levels import Level
from monai_topo.registration.result import checked_matrix
from monai_topo.utils.checks import host_array

_SHORTEST_SIDE = 8


def describe_image(role: str, image: MetaTensor) -> str:
    path = image.meta.get("filename_or_obj")
    return f"The {role} image" + (f" ({path})" if path else "")


def _inside_mask(role: str, image: MetaTensor, source: ImageSource) -> np.ndarray:
    mask, grid = read_image(source, labels=True), VoxelGrid.of(image)
    has_place = not (isinstance(source, np.ndarray) or type(source) is torch.Tensor)
    if len(mask) != 1 or mask.ndim != image.ndim or (not has_place and mask.shape[1:] != grid.shape):
        raise ValueError(
            f"{role}_mask has shape {tuple(mask.shape[1:])} and its image {grid.shape}; expected that shape, or an "
            "image with an affine in the same world."
        )
    inside = torch.from_numpy(host_array(mask) > 0)
    if has_place:
        inside = resample_voxels(inside, VoxelGrid.of(mask).voxel_map_from(grid, np.eye(4)), grid.shape, "nearest")
    if not inside.any():
        raise ValueError(f"{role}_mask is empty within its image. Check that the two lie in the same world.")
    return inside[0].numpy()


def checked_level(role: str, image: MetaTensor, mask: ImageSource | None) -> tuple[Level, np.ndarray]:
    """The image with NaN outside its mask, and the rigid matrix from the level's space to the image's world."""
    name, voxels = describe_image(role, image), host_array(image)
    if len(voxels) > 1 and (voxels.ndim == 4 or len(voxels) > 4):
        raise ValueError(
            f"{name} is 4D, with {len(voxels)} volumes or channels; expected one. Pick one or average them."
        )
    if sorted(voxels.shape[1:])[-2] < _SHORTEST_SIDE or not voxels.size:
        raise ValueError(
            f"{name} is empty or too small: {voxels.shape[1:]}; expected {_SHORTEST_SIDE} voxels or more a side."
        )
    checked_matrix(f"{name} has an affine that", image.affine)
    voxels = voxels[0] if len(voxels) == 1 else voxels[:3].mean(0, dtype=np.float32)
    if voxels.dtype in (np.float16, np.bool_):
        voxels = voxels.astype(np.float32)
    if mask is not None:
        voxels = np.where(_inside_mask(role, image, mask), voxels, np.float32("nan"))
    grid, frame = VoxelGrid.of(image).flattened()
    level = Level.of(voxels, grid.affine)
    if not level.intensities.low < level.intensities.ceiling:
        where = "" if mask is None else " within its mask"
        raise ValueError(f"{name} is empty or constant{where}, so there is nothing to align.")
    return level, frame
