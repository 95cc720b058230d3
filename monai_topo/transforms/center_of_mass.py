"""Centre-of-mass initialisation."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import torch
from monai.config import KeysCollection

from monai_topo.geometry.center import world_center_of_mass
from monai_topo.geometry.world import translation_matrix
from monai_topo.transforms.alignment import AlignToFixed, AlignToFixedd


class CenterOfMassInit(AlignToFixed):
    """Translate an image so that its centre of mass meets another's in world space, onto that one's grid.

    The two may differ in size, spacing and orientation. Air in CT, the background of a z-scored image, scanner padding
    and a few extreme voxels do not move a centre. It is invertible.

    Args:
        mode: ``"bilinear"``, or ``"nearest"``, which keeps the dtype.

    Example:
        >>> moving, fixed = torch.zeros(1, 8, 8), torch.zeros(1, 5, 6)
        >>> moving[0, 6, 1] = fixed[0, 2, 3] = 1
        >>> CenterOfMassInit("nearest")(moving, fixed).nonzero().tolist()
        [[0, 2, 3]]
    """

    def _estimate(self, moving: torch.Tensor, fixed: torch.Tensor, names: tuple[str, str]) -> np.ndarray:
        return translation_matrix(world_center_of_mass(moving, names[0]) - world_center_of_mass(fixed, names[1]))


class CenterOfMassInitd(AlignToFixedd):
    """Dictionary form of ``CenterOfMassInit``.

    Args:
        keys: the images to translate: the moving image, and others in its world, such as its labels.
        moving_key: the image whose centre moves.
        fixed_key: the image that gives the centre to meet and the grid of the results.
        mode: ``"bilinear"`` or ``"nearest"``, one value or one for each key. Labels need ``"nearest"``.
        allow_missing_keys: whether to skip absent ``keys``.
    """

    def __init__(
        self,
        keys: KeysCollection,
        moving_key: Hashable,
        fixed_key: Hashable,
        mode: str | Sequence[str] = "bilinear",
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(CenterOfMassInit(), keys, moving_key, fixed_key, mode, allow_missing_keys)


CenterOfMassInitD = CenterOfMassInitDict = CenterOfMassInitd
