"""Steps without a gradient that losses take on batches, as operators that ``torch.compile`` passes over."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch

from monai_topo.morphology.back_ends import runs_triton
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
    return torch.from_numpy(out).view(batch.shape).to(batch.device, non_blocking=True)


@torch.library.custom_op("monai_topo::distance_maps", mutates_args=())
def distance_maps(masks: torch.Tensor) -> torch.Tensor:
    """(B, C, ...) Euclidean distances, in voxels, from what is above 0.5 to what is not."""
    shape = (1, *masks.shape[2:])[-3:]
    far = min(sum(shape), 30_000)  # Beyond the diagonal, for a mask with no background. Two squares fit in int32.
    if runs_triton(masks.device):
        from monai_topo.morphology.distance_triton import distance_powers

        return distance_powers(masks, 2, far).to(masks.dtype).sqrt_()
    from monai_topo.morphology.distance_kernels import distances_inside

    return _for_each_image(masks, lambda mask, out: distances_inside(mask.reshape(shape), far, out.reshape(shape)))


@torch.library.custom_op("monai_topo::thinned_masks", mutates_args=())
def thinned_masks(masks: torch.Tensor) -> torch.Tensor:
    """The skeletons of (B, C, ...) boolean masks."""

    def draw(mask: np.ndarray, out: np.ndarray) -> None:
        out[tuple(skeleton_voxels(find_runs(mask, "target")).T)] = True

    return _for_each_image(masks, draw)


distance_maps.register_fake(lambda masks: masks.new_empty(masks.shape))
thinned_masks.register_fake(lambda masks: masks.new_empty(masks.shape))
