"""Image pyramids as transforms."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import InvertibleTransform, MapTransform
from monai.utils import ensure_tuple_rep

from monai_topo.geometry.pyramid import build_pyramid, level_shape
from monai_topo.geometry.resampling import resample_voxels
from monai_topo.geometry.world import VoxelGrid
from monai_topo.transforms.regridding import RegriddingTransform, current_image
from monai_topo.utils.checks import memory_axes, plain_tensor, require_choice, require_integer, working_precision


class MultiResolutionPyramid(RegriddingTransform):
    """An image at full size, half size and so on, each level with the affine that keeps it in place.

    Odd sizes round up. ``inverse`` brings one level back to full size.

    Args:
        levels: the number of levels, the full size included.
        mode: ``"area"`` averages; ``"nearest"`` is for labels and keeps the dtype.

    Example:
        >>> [tuple(level.shape) for level in MultiResolutionPyramid()(torch.rand(1, 9, 16))]
        [(1, 9, 16), (1, 5, 8), (1, 3, 4)]
    """

    def __init__(self, levels: int = 3, mode: str = "area") -> None:
        require_integer("levels", levels, least=1)
        require_choice("mode", mode, ("area", "nearest"))
        self.levels, self.mode = levels, mode

    def __call__(self, img: torch.Tensor) -> list[torch.Tensor]:
        image = current_image("img", img)
        full = VoxelGrid.of(image)
        grids = [full.resized(level_shape(list(full.shape), level)) for level in range(self.levels)]
        if self.mode == "area":
            # In the order of memory, as files store their axes reversed.
            stored = [0, *(axis + 1 for axis in memory_axes(image.shape[1:], image.stride()[1:]))]
            levels = build_pyramid(working_precision(image).permute(stored)[None].clone(), self.levels)
            pyramid = [level[0].permute(np.argsort(stored).tolist()) for level in levels]
        else:
            pyramid = [plain_tensor(image).clone()]
            for grid in grids[1:]:
                pyramid.append(resample_voxels(image, full.voxel_map_from(grid, np.eye(4)), grid.shape, "nearest"))
        way_back = "bilinear" if self.mode == "area" else "nearest"
        return [
            self._recorded(level, image, grid.affine, np.eye(4), way_back)
            for level, grid in zip(pyramid, grids, strict=True)
        ]


class MultiResolutionPyramidd(MapTransform, InvertibleTransform):
    """Dictionary form of ``MultiResolutionPyramid``: leaves ``key`` and adds ``key_level0``, ``key_level1`` and so on.

    Args:
        keys: the images.
        levels: the number of levels, the full size included.
        mode: ``"area"`` or ``"nearest"``, one value or one for each key.
        allow_missing_keys: whether to skip absent ``keys``.
    """

    def __init__(
        self,
        keys: KeysCollection,
        levels: int = 3,
        mode: str | Sequence[str] = "area",
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.pyramids = [MultiResolutionPyramid(levels, each) for each in ensure_tuple_rep(mode, len(self.keys))]

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        result = dict(data)
        for key, pyramid in self.key_iterator(data, self.pyramids):
            for level, image in enumerate(pyramid(current_image(key, data[key]))):
                result[f"{key}_level{level}"] = image
        return result

    def inverse(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        result = dict(data)
        for key, pyramid in zip(self.keys, self.pyramids, strict=True):
            for name in (f"{key}_level{level}" for level in range(pyramid.levels)):
                if name in data:
                    result[name] = pyramid.inverse(data[name])
        return result


MultiResolutionPyramidD = MultiResolutionPyramidDict = MultiResolutionPyramidd
