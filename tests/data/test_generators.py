import pytest
import torch
from scipy import ndimage

from monai_topo.data import create_head_phantom, create_vessel_tree, random_thetas
from tests.shapes import reference_betti

SHAPES = pytest.mark.parametrize("shape", [(96, 130), (48, 56, 40)])


@SHAPES
@pytest.mark.parametrize("generate", [create_vessel_tree, create_head_phantom])
def test_a_seed_fixes_the_result(generate, shape):
    first, again, other = (torch.cat(generate(shape, seed=seed)) for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == ((2, *shape), torch.float32)
    assert 0 <= first[0].min() < first[0].max() <= 1
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@SHAPES
@pytest.mark.parametrize("seed", range(5))
def test_a_tree_is_connected_and_has_thick_and_thin_branches(shape, seed):
    mask = create_vessel_tree(shape, seed=seed)[1][0].numpy() > 0
    thick = ndimage.binary_opening(mask, iterations=2)
    assert reference_betti(mask)[0] == 1
    assert thick.any()
    assert ndimage.label(mask & ~ndimage.binary_dilation(thick, iterations=3))[1] > 1


@SHAPES
def test_a_head_has_every_part_and_fits(shape):
    labels = create_head_phantom(shape, seed=0)[1][0]
    assert labels.unique().tolist() == list(range(8))
    assert labels[(slice(1, -1),) * len(shape)].sum() == labels.sum()


def test_poses_without_zoom_are_rotations():
    linear = random_thetas(5, 3, zoom=0)[..., :3]
    torch.testing.assert_close(linear @ linear.mT, torch.eye(3).expand(5, 3, 3))
