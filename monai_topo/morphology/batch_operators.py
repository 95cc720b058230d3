"""Steps without a gradient that losses take on batches, as operators that ``torch.compile`` passes over."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch

from monai_topo.morphology.runs import find_runs
from monai_topo.morphology.thinning import skeleton_voxels
from monai_topo.utils.checks import host_array
from monai_topo.utils.threads import map_in_threads

# These steps take about as long for a voxel as reading this many.
_COST = 10


def _for_each_image(batch: torch.Tensor, write: Callable[[np.ndarray, np.ndarray], None]) -> torch.Tensor:
    """Call ``write(image, out)`` for each sample and channel, on the CPU. ``out`` starts as zeros."""
    images = host_array(batch.contiguous().flatten(0, 1))
    out = np.zeros_like(images)
    map_in_threads(lambda index: write(images[index], out[index]), range(len(images)), _COST * images.size)
    return torch.from_numpy(out).view(batch.shape).to(batch.device)


@torch.library.custom_op("monai_topo::distance_maps", mutates_args=())
def distance_maps(masks: torch.Tensor) -> torch.Tensor:
    """(B, C, ...) Euclidean distances, in voxels, from what is above 0.5 to what is not."""
    from monai_topo.morphology.distance_kernels import distances_inside

    shape = (1, *masks.shape[2:])[-3:]
    return _for_each_image(masks, lambda mask, out: distances_inside(mask.reshape(shape), out.reshape(shape)))


@torch.library.custom_op("monai_topo::skeleton_tubes", mutates_args=())
def skeleton_tubes(masks: torch.Tensor, thin: bool, radius: int) -> torch.Tensor:
    """(B, C, ...): what is above 0.5, thinned first if ``thin``, then dilated ``radius`` times across faces."""
    dims = masks.ndim - 2
    offsets = np.indices([2 * radius + 1] * dims).reshape(dims, -1).T - radius
    offsets = offsets[abs(offsets).sum(1) <= radius]

    def draw(mask: np.ndarray, out: np.ndarray) -> None:
        runs = find_runs(mask > 0.5, "target")
        voxels, last = skeleton_voxels(runs) if thin else runs.voxels(), np.array(mask.shape) - 1
        for offset in offsets:  # An offset that is clipped at the border is a shorter one, so it stays in the tube.
            out[tuple(np.clip(voxels + offset, 0, last).T)] = 1

    return _for_each_image(masks, draw)


distance_maps.register_fake(lambda masks: masks.new_empty(masks.shape))
skeleton_tubes.register_fake(lambda masks, *_: masks.new_empty(masks.shape))
