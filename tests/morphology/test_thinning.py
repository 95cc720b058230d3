from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from monai.data import MetaTensor
from skimage import morphology

from monai_topo.data import create_vessel_tree
from monai_topo.morphology import skeletonize
from tests.shapes import masks, reference_betti


@given(masks(2) | masks(3))
def test_thinning_stays_inside_and_keeps_the_betti_numbers(mask):
    skeleton = skeletonize(mask)
    assert not (skeleton & ~mask).any()
    assert reference_betti(skeleton) == reference_betti(mask)


@given(masks(2) | masks(3))
def test_memory_order_has_no_effect(mask):
    np.testing.assert_array_equal(skeletonize(np.asfortranarray(mask)), skeletonize(np.ascontiguousarray(mask)))


@pytest.mark.parametrize("dims", [2, 3])
def test_a_bar_of_any_width_becomes_a_line_of_its_length(dims):
    for widths, axis in product(product(range(1, 8), repeat=dims - 1), range(dims)):
        mask = np.moveaxis(np.pad(np.ones((70, *widths), bool), 1), 0, axis)
        per_slice = np.moveaxis(skeletonize(mask), axis, 0).reshape(72, -1).sum(1)
        assert np.count_nonzero(per_slice) >= 70 - max(widths) - 2
        assert set(per_slice[10:-10]) == {1}


@pytest.mark.parametrize("width", range(1, 7))
@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("depth", [None, 2, 3])
def test_a_diagonal_tube_keeps_its_length(width, flip, depth):
    rows, columns = np.indices((50, 60))
    mask = ((columns >= rows) & (columns < rows + width))[:, ::flip]
    skeleton = skeletonize(mask if depth is None else np.dstack([mask] * depth))
    assert skeleton.reshape(50, -1).any(1).sum() >= 44


@pytest.mark.parametrize(("shape", "share"), [((60, 70, 130), 0.97), ((300, 260), 0.9)])
def test_centerlines_lie_where_scikit_image_puts_them(shape, share):
    mask = create_vessel_tree(shape, radius=7, seed=3)[1][0].numpy() > 0
    ours, theirs = skeletonize(mask), morphology.skeletonize(mask)
    assert (ours & theirs).sum() >= share * max(ours.sum(), theirs.sum())


@pytest.mark.parametrize("axis", range(3))
def test_a_single_slice_is_thinned_in_2d(axis):
    mask = create_vessel_tree((40, 50), seed=0)[1][0].numpy()
    np.testing.assert_array_equal(skeletonize(np.expand_dims(mask, axis)).squeeze(axis), skeletonize(mask))


@pytest.mark.parametrize("make", [np.asarray, torch.tensor, lambda mask: MetaTensor(mask).bfloat16()])
def test_type_is_kept_and_input_untouched(make):
    mask = make(np.ones((3, 3, 9)))
    skeleton = skeletonize(mask)
    assert type(skeleton) is type(mask)
    assert skeleton.dtype in (np.dtype(bool), torch.bool)
    assert mask.all()


@pytest.mark.parametrize(
    ("values", "message"), [(0.3, "Threshold"), (255, "0/255"), (4, "one class"), (np.nan, "NaN"), (-1, "Threshold")]
)
def test_other_values_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        skeletonize(np.full((4, 4), values))
