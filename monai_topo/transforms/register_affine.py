"""``register`` as an invertible transform."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence

import numpy as np
import torch
from monai.config import KeysCollection

from monai_topo.registration import register
from monai_topo.registration.models import MODELS
from monai_topo.transforms.alignment import AlignToFixed, AlignToFixedd
from monai_topo.transforms.regridding import with_metadata
from monai_topo.utils.checks import require_choice, working_precision


def _single_channel(image: torch.Tensor) -> torch.Tensor:
    return image if len(image) == 1 else with_metadata(working_precision(image).mean(0, keepdim=True), image)


class RegisterAffine(AlignToFixed):
    """Register an image to another with ``register``, and resample it onto that one's grid. It is invertible.

    Several channels are averaged for the estimate. It warns where the two images look unrelated.

    Args:
        mode: ``"bilinear"``, or ``"nearest"``, which keeps the dtype.
        transform: ``"translation"``, ``"rigid"``, ``"similarity"`` or ``"affine"``.
    """

    def __init__(self, mode: str = "bilinear", transform: str = "affine") -> None:
        super().__init__(mode)
        require_choice("transform", transform, MODELS)
        self.transform = transform

    def _estimate(self, moving: torch.Tensor, fixed: torch.Tensor, names: tuple[str, str]) -> np.ndarray:
        result = register(_single_channel(moving), _single_channel(fixed), self.transform)
        if result.unrelated:
            warnings.warn(f"{names[0]} and {names[1]} look unrelated; check their alignment.", stacklevel=2)
        return result.matrix


class RegisterAffined(AlignToFixedd):
    """Dictionary form of ``RegisterAffine``. The keys and ``mode`` are those of ``CenterOfMassInitd``."""

    def __init__(
        self,
        keys: KeysCollection,
        moving_key: Hashable,
        fixed_key: Hashable,
        mode: str | Sequence[str] = "bilinear",
        transform: str = "affine",
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(RegisterAffine(transform=transform), keys, moving_key, fixed_key, mode, allow_missing_keys)


RegisterAffineD = RegisterAffineDict = RegisterAffined
