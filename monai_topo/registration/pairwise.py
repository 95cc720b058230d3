"""``register``."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import ArrayLike

from monai_topo.geometry.world import VoxelGrid, homogeneous, require_one_world
from monai_topo.io.images import ImageSource, read_image
from monai_topo.io.transform_files import ImageSpace
from monai_topo.networks.affine_network import AffineNetwork
from monai_topo.registration.estimation import estimate_matrix, similarities
from monai_topo.registration.inputs import checked_level, describe_image
from monai_topo.registration.models import MODELS
from monai_topo.registration.network_estimate import network_matrix
from monai_topo.registration.result import AffineResult, checked_matrix
from monai_topo.utils.checks import require_choice


def register(
    moving: ImageSource,
    fixed: ImageSource,
    transform: str = "affine",
    *,
    moving_mask: ImageSource | None = None,
    fixed_mask: ImageSource | None = None,
    initial: ArrayLike | torch.Tensor | AffineResult | None = None,
    search: bool = True,
    network: AffineNetwork | None = None,
    refine: bool = True,
) -> AffineResult:
    """Find the transform that aligns two 2D or 3D images, from any starting pose and in any contrasts.

    Args:
        moving: a path, a ``MetaTensor``, a nibabel image or an ITK image. NaN marks voxels that are unknown.
        fixed: the same, or ``"mni152"``.
        transform: ``"translation"``, ``"rigid"``, ``"similarity"`` or ``"affine"``.
        moving_mask: an image that is above 0 where ``moving`` is to be used. An array lies on the grid of ``moving``.
        fixed_mask: the same for ``fixed``.
        initial: a starting matrix from the fixed world to the moving world, in place of the identity.
        search: whether to search all rotations and offsets too. The start wins unless another pose is clearly better.
        network: a trained network, such as ``C2FViTAffine.from_pretrained("brain")``, whose estimate is the start.
        refine: whether the optimiser goes on from the network's estimate.

    Raises:
        ValueError: for an image that is empty, constant, 4D or unreadable, or a 2D image against a 3D one.

    Example:
        >>> from monai_topo.data import create_head_phantom
        >>> head = create_head_phantom((96, 96), seed=0)[0]
        >>> result = register(head.roll(9, 1), head, "rigid")
        >>> result.transform_points([40, 40]).round(1).tolist(), result.unrelated
        ([49.0, 40.0], False)
    """
    require_choice("transform", transform, MODELS)
    if network is None and not refine:
        raise ValueError("refine=False needs a network, whose estimate is then the result.")
    initial = initial.matrix if isinstance(initial, AffineResult) else initial
    start = np.eye(4) if initial is None else checked_matrix("initial", initial)
    source, target = read_image(moving), read_image(fixed)
    moving_level, moving_frame = checked_level("moving", source, moving_mask)
    fixed_level, fixed_frame = checked_level("fixed", target, fixed_mask)
    if source.ndim != target.ndim:
        raise ValueError(
            f"{describe_image('moving', source)} is {source.ndim - 1}D but the fixed image is {target.ndim - 1}D; "
            "expected both 2D or both 3D."
        )
    given = {"moving": (moving, source), "fixed": (fixed, target)}
    require_one_world(
        {name: raw if isinstance(raw, np.ndarray | torch.Tensor) else read for name, (raw, read) in given.items()}
    )
    if source.ndim == 3:
        start = homogeneous((np.linalg.inv(moving_frame) @ start @ fixed_frame)[:2, [0, 1, 3]])
    if np.linalg.det(start) <= 0:
        raise ValueError("initial is a reflection, which no registration undoes. Correct the image's affine instead.")
    levels = moving_level, fixed_level
    if network is None:
        matrix, before, after, _ = estimate_matrix(*levels, transform, start, search)
    else:
        matrix = network_matrix(network, *levels, VoxelGrid.of(target).flattened()[0], transform, start)
        before, after = similarities(*levels, np.stack([start, matrix]))
        if refine:
            matrix, _, after, _ = estimate_matrix(*levels, transform, matrix if after > before else start, search)
    matrix = moving_frame @ matrix @ np.linalg.inv(fixed_frame)
    return AffineResult(matrix, ImageSpace.of(source), ImageSpace.of(target), before, after)
