"""Bases of the transforms that estimate a matrix from two images and resample onto the fixed one."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import InvertibleTransform, MapTransform
from monai.utils import ensure_tuple_rep

from monai_topo.geometry.resampling import RESAMPLING_MODES, resample_onto
from monai_topo.geometry.world import VoxelGrid, require_one_world
from monai_topo.transforms.regridding import RegriddingTransform, current_image
from monai_topo.utils.checks import require_choice


class AlignToFixed(RegriddingTransform):
    """Base of the array forms. A subclass estimates the matrix."""

    def __init__(self, mode: str = "bilinear") -> None:
        require_choice("mode", mode, RESAMPLING_MODES)
        self.mode = mode

    def __call__(self, moving: torch.Tensor, fixed: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        """Align the channel-first image ``moving`` to ``fixed``, and return it on the grid of ``fixed``."""
        images = {"moving": moving, "fixed": fixed}
        return self.align(images, "moving", "fixed", {"moving": self.mode})["moving"]

    def align(
        self, data: Mapping[Any, Any], moving_key: Hashable, fixed_key: Hashable, modes: Mapping[Any, str]
    ) -> dict[Hashable, torch.Tensor]:
        """Estimate one matrix, and apply it to each image of ``data`` that has a mode."""
        images = {key: current_image(key, data[key]) for key in dict.fromkeys((moving_key, fixed_key, *modes))}
        if len({image.ndim for image in images.values()}) > 1:
            shapes = ", ".join(f"{name} has shape {tuple(image.shape)}" for name, image in images.items())
            raise ValueError(f"{shapes}; expected all 2D or all 3D.")
        require_one_world(images)
        world_map = self._estimate(images[moving_key], images[fixed_key], (str(moving_key), str(fixed_key)))
        grid, aligned = VoxelGrid.of(images[fixed_key]), {}
        for key, mode in modes.items():
            voxels = resample_onto(images[key], grid, world_map, mode)
            aligned[key] = self._recorded(voxels, images[key], grid.affine, world_map, mode)
        return aligned

    def _estimate(self, moving: torch.Tensor, fixed: torch.Tensor, names: tuple[str, str]) -> np.ndarray:
        """The 4 x 4 matrix from the fixed world to the moving world."""
        raise NotImplementedError


class AlignToFixedd(MapTransform, InvertibleTransform):
    """Base of the dictionary forms."""

    def __init__(
        self,
        aligner: AlignToFixed,
        keys: KeysCollection,
        moving_key: Hashable,
        fixed_key: Hashable,
        mode: str | Sequence[str],
        allow_missing_keys: bool,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        if fixed_key in self.keys:
            raise ValueError(f"keys holds the fixed image, {fixed_key!r}; list only what moves with {moving_key!r}.")
        self.aligner, self.moving_key, self.fixed_key = aligner, moving_key, fixed_key
        self.mode = ensure_tuple_rep(mode, len(self.keys))
        for each in self.mode:
            require_choice("mode", each, RESAMPLING_MODES)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        modes = dict(self.key_iterator(data, self.mode))
        return {**data, **self.aligner.align(data, self.moving_key, self.fixed_key, modes)}

    def inverse(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.aligner.inverse(data[key]) for key in self.key_iterator(data)}}
