"""What the transforms that put an image on another grid share: reading it, recording the step and undoing it."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor, get_track_meta
from monai.transforms import InvertibleTransform
from monai.transforms.lazy.functional import apply_pending
from monai.utils import TraceKeys

from monai_topo.geometry.resampling import resample_onto
from monai_topo.geometry.world import VoxelGrid


def current_image(name: object, image: Any) -> torch.Tensor:
    """A channel-first 2D or 3D image as a tensor, with its pending lazy operations applied."""
    if not isinstance(image, torch.Tensor | np.ndarray):
        raise TypeError(f"{name} is a {type(image).__name__}; expected an image. Put LoadImaged before this step.")
    if image.ndim not in (3, 4) or 0 in image.shape:
        raise ValueError(
            f"{name} has shape {tuple(image.shape)}; expected (C, H, W) or (C, H, W, D). Add EnsureChannelFirstd."
        )
    if isinstance(image, MetaTensor):
        if image.meta.get("original_channel_dim") != 0 and tuple(image.meta.get("spatial_shape", ())) == image.shape:
            raise ValueError(f"{name} has shape {tuple(image.shape)} and no channel axis. Add EnsureChannelFirstd.")
        # Applying them empties the list of the tensor that it is given, so the caller's is copied first.
        return apply_pending(image.clone())[0] if image.pending_operations else image
    return image if isinstance(image, torch.Tensor) else torch.from_numpy(np.array(image, order="C"))


def with_metadata(voxels: torch.Tensor, source: torch.Tensor, affine: np.ndarray | None = None) -> torch.Tensor:
    """``voxels`` with a copy of the metadata of ``source``, and another affine if one is given."""
    if not get_track_meta():
        return voxels
    image = MetaTensor(voxels)
    if isinstance(source, MetaTensor):
        image.copy_meta_from(source)
    if affine is not None:
        image.affine = torch.tensor(affine, dtype=torch.float64)
    return image


class RegriddingTransform(InvertibleTransform):
    """Base of the transforms whose inverse resamples onto the original grid, from the tensor's own record alone."""

    def _recorded(
        self, voxels: torch.Tensor, source: torch.Tensor, affine: np.ndarray, world_map: np.ndarray, mode: str
    ) -> torch.Tensor:
        """``voxels``, which ``world_map`` took from ``source``, with their affine and the record of the step."""
        image, original = with_metadata(voxels, source, affine), VoxelGrid.of(source)
        # Lists, as a cache that loads with weights_only=True refuses arrays.
        record = {"mode": mode, "affine": original.affine.tolist(), "world_map": world_map.tolist()}
        self.push_transform(image, orig_size=original.shape, extra_info=record)
        return image

    def inverse(self, data: torch.Tensor) -> torch.Tensor:
        source = current_image("data", data)
        history = with_metadata(source.as_subclass(torch.Tensor), source)
        step = self.pop_transform(history)
        record = step[TraceKeys.EXTRA_INFO]
        original = VoxelGrid(tuple(int(size) for size in step[TraceKeys.ORIG_SIZE]), np.array(record["affine"], float))
        world_map = np.linalg.inv(np.array(record["world_map"], float))
        return with_metadata(resample_onto(source, original, world_map, record["mode"]), history, original.affine)
