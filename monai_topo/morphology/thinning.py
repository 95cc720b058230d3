"""The hard skeleton of a mask."""

from __future__ import annotations

from typing import TypeVar

import numpy as np
import torch
from monai.utils import convert_to_dst_type

from monai_topo.morphology.runs import Runs, runs_of_mask

Mask = TypeVar("Mask", np.ndarray, torch.Tensor)


def scikit_image_voxels(mask: Runs) -> np.ndarray:
    """The (N, ndim) voxels of scikit-image's skeleton."""
    from skimage import morphology

    skeleton = morphology.skeletonize(np.ascontiguousarray(mask.to_mask()))
    return np.column_stack(np.unravel_index(np.flatnonzero(skeleton), mask.shape))


def skeleton_voxels(mask: Runs) -> np.ndarray:
    """The (N, ndim) voxels of ``skeletonize``."""
    from monai_topo.morphology.thinning_2d_kernels import thin_picture
    from monai_topo.morphology.thinning_3d_kernels import thin_runs

    part, corner = mask.cropped()
    if len(mask.shape) == 3 and 1 not in mask.shape:
        return thin_runs(part.shape, part.first_voxels(), part.stops - part.starts, part.axes[-1]) + corner
    # An axis of size 1 comes first in ``axes``.
    (rows, columns), along = sorted(part.axes[-2:]), part.axes[-1]
    pixels = thin_picture(part.starts, part.stops, part.shape[rows], part.shape[columns], along == rows)
    return (pixels if len(mask.shape) == 2 else np.insert(pixels, part.axes[0], 0, axis=1)) + corner


def skeletonize(mask: Mask) -> Mask:
    """Thin a binary mask to its centerlines, with the same components, loops and cavities.

    A tube of any width keeps its length. A volume with an axis of size 1 is thinned as a 2D mask.

    Args:
        mask: (H, W) or (H, W, D), an array or a tensor of zeros and ones.

    Returns:
        A boolean mask of the same type, shape and device.

    Example:
        >>> skeletonize(np.ones((3, 3, 20)))[:, :, 10].astype(int).tolist()
        [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
    """
    runs = runs_of_mask(mask)
    skeleton = np.zeros(runs.shape, bool)
    skeleton[tuple(skeleton_voxels(runs).T)] = True
    return convert_to_dst_type(skeleton, mask, dtype=torch.bool)[0] if isinstance(mask, torch.Tensor) else skeleton
