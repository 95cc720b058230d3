import numpy as np
import pytest
import torch

from monai_topo import MultiResolutionNCCLoss
from monai_topo.geometry import build_pyramid
from tests.shapes import bar


def window_by_window(first, second, window):
    first, second, scores = first[0, 0].numpy(), second[0, 0].numpy(), []
    for voxel in np.ndindex(first.shape):
        box = tuple(slice(max(0, index - window // 2), index + window // 2 + 1) for index in voxel)
        scores.append(np.corrcoef(first[box].ravel(), second[box].ravel())[0, 1] ** 2)
    return np.mean(scores)


@pytest.mark.parametrize("shape", [(16, 24), (8, 12, 8)])
def test_equals_the_correlation_of_the_voxels_inside_each_window(shape):
    first, noise = torch.rand(2, 1, 1, *shape, dtype=torch.float64)
    second, pool = first + noise, getattr(torch.nn.functional, f"avg_pool{len(shape)}d")
    levels = [window_by_window(pool(first, 2**i), pool(second, 2**i), w) / 2**i for i, w in enumerate((7, 5, 3))]
    assert MultiResolutionNCCLoss(len(shape))(first, second).item() == pytest.approx(-sum(levels), abs=1e-3)


@pytest.mark.parametrize(("scale", "shift"), [(1e-4, 0), (3000, -1000), (-7, 3)])
def test_the_unit_of_intensity_has_no_effect_and_flat_regions_score_nothing(scale, shift):
    first, second = bar(10, 10, 10, margin=12) * torch.rand(2, 1, 1, 34, 34, 34)
    loss = MultiResolutionNCCLoss(levels=1)
    assert loss(scale * first + shift, second).item() == pytest.approx(loss(first, second).item(), abs=1e-4)
    assert loss(scale * first + shift, first).item() == pytest.approx(-(16**3) / 34**3, abs=1e-3)


def test_a_constant_image_scores_zero_with_a_zero_gradient():
    flat = torch.full((1, 1, 20, 30), 1234.567, requires_grad=True)
    value = MultiResolutionNCCLoss(2)(flat, torch.rand(1, 1, 20, 30))
    value.backward()
    assert value == 0
    assert not flat.grad.any()


def test_gradcheck():
    images = tuple(torch.rand(1, 1, 7, 10, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(MultiResolutionNCCLoss(2, 5, levels=2), images)


def test_pyramids_and_half_precision_give_the_same_value():
    first, second = torch.rand(2, 2, 1, 21, 30).half().float()
    loss = MultiResolutionNCCLoss(2)
    assert loss(build_pyramid(first, 4), build_pyramid(second, 2)) == loss(first, second)
    assert loss(first.half(), second.half()) == loss(first, second)


@pytest.mark.parametrize(
    ("warped", "message"),
    [(bar(4, 5), "one grid"), (bar(4, 4, 4), "spatial_dims"), (build_pyramid(bar(4, 4), 2)[::-1], "fine to coarse")],
)
def test_bad_input(warped, message):
    with pytest.raises(ValueError, match=message):
        MultiResolutionNCCLoss(2)(warped, bar(4, 4))
