"""Hard skeletons as a transform, so that DataLoader workers compute them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform, Transform
from monai.utils import ensure_tuple

from monai_topo.morphology.runs import find_runs
from monai_topo.morphology.thinning import skeleton_voxels
from monai_topo.transforms.regridding import current_image, with_metadata
from monai_topo.utils.checks import host_array

_LABEL_LIMIT = 1 << 16


def _skeleton_of(name: object, labels: Any) -> torch.Tensor:
    image = current_image(name, labels)
    channels = host_array(image)
    skeleton = np.zeros(channels.shape, channels.dtype)
    for channel, out in zip(channels, skeleton, strict=True):
        runs = find_runs(channel, str(name), _LABEL_LIMIT)
        for label in np.unique(runs.labels):
            out[tuple(skeleton_voxels(runs.of_label(label)).T)] = label
    return with_metadata(torch.from_numpy(skeleton).to(image.device, image.dtype), image)


class Skeletonize(Transform):
    """Thin each channel of a mask, or each class of a label map, as ``skeletonize`` does.

    The result has the input's shape, dtype and metadata, and each voxel of a skeleton keeps its label.

    Example:
        >>> Skeletonize()(torch.full((1, 3, 9), 7))[0, :, 4].tolist()
        [0, 7, 0]
    """

    def __call__(self, img: torch.Tensor) -> torch.Tensor:
        return _skeleton_of("img", img)


class Skeletonized(MapTransform):
    """Dictionary form of ``Skeletonize``.

    Args:
        keys: the masks or label maps.
        names: the key to write for each. By default, ``key_skeleton``.
        allow_missing_keys: whether to skip absent ``keys``.
    """

    def __init__(
        self, keys: KeysCollection, names: KeysCollection | None = None, allow_missing_keys: bool = False
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.names = tuple(f"{key}_skeleton" for key in self.keys) if names is None else ensure_tuple(names)
        if len(set(self.names)) != len(self.keys) or len(self.names) != len(self.keys):
            raise ValueError(f"names is {self.names} for the keys {self.keys}; expected a different name for each key.")

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{name: _skeleton_of(key, data[key]) for key, name in self.key_iterator(data, self.names)}}


SkeletonizeD = SkeletonizeDict = Skeletonized
