"""Betti numbers of a mask."""

from __future__ import annotations

import numpy as np
import torch

from monai_topo.morphology.runs import Runs, runs_of_mask


def betti_of_runs(mask: Runs) -> tuple[int, ...]:
    """``betti_numbers`` of a mask that has been read already."""
    from monai_topo.morphology.betti_kernels import count_components, euler_characteristic, index_rows

    if not len(mask):
        return (0,) * len(mask.shape)
    mask = mask.cropped()[0]
    planes, rows, columns = (1, *mask.stored_shape)[-3:]
    shape = (planes, rows, columns)
    foreground = index_rows(mask.starts, mask.stops, planes * rows, columns)
    components, cavities = count_components(*foreground, shape, False), 0
    if min(shape) > 2:
        gaps = mask.of_label(0)
        cavities = count_components(*index_rows(gaps.starts, gaps.stops, planes * rows, columns), shape, True)
    loops = components + cavities - euler_characteristic(*foreground, shape)
    return (components, loops, cavities)[: len(mask.shape)]


def euler_of_runs(mask: Runs) -> int:
    """The Euler characteristic alone, which needs no components."""
    from monai_topo.morphology.betti_kernels import euler_characteristic, index_rows

    planes, rows, columns = (1, *mask.stored_shape)[-3:]
    return euler_characteristic(*index_rows(mask.starts, mask.stops, planes * rows, columns), (planes, rows, columns))


def betti_numbers(mask: np.ndarray | torch.Tensor) -> tuple[int, ...]:
    """Count the components, loops and, in 3D, cavities of a binary mask.

    Foreground is 26-connected (8 in 2D) and background 6-connected (4). Outside the image is background.

    Args:
        mask: (H, W) or (H, W, D), an array or a tensor of zeros and ones.

    Example:
        >>> betti_numbers(np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]]))
        (1, 1)
    """
    return betti_of_runs(runs_of_mask(mask))
