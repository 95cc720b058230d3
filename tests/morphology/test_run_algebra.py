import numpy as np
import torch
from hypothesis import assume, given
from scipy import ndimage

from monai_topo.morphology.batch_operators import distance_maps
from monai_topo.morphology.run_algebra import common_part, surface_of
from monai_topo.morphology.runs import runs_of_mask
from tests.shapes import masks


@given(masks(2) | masks(3))
def test_surface_and_common_part_equal_those_of_arrays(mask):
    runs, other = runs_of_mask(mask), np.roll(mask, 2, -1)
    np.testing.assert_array_equal(surface_of(runs).to_mask(), mask & ~ndimage.binary_erosion(mask))
    np.testing.assert_array_equal(common_part(runs, runs_of_mask(other)).to_mask(), mask & other)
    assert sorted(runs.voxels().tolist()) == np.argwhere(mask).tolist()


@given(masks(2) | masks(3))
def test_distances_equal_scipys(mask):
    assume(not mask.all())
    ours = distance_maps(torch.from_numpy(mask).double()[None, None])[0, 0]
    np.testing.assert_allclose(ours, ndimage.distance_transform_edt(mask))
