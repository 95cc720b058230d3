import numpy as np
import pytest
import torch
from monai import transforms
from monai.data import MetaTensor, decollate_batch, list_data_collate

from monai_topo import CenterOfMassInit, CenterOfMassInitd
from tests.shapes import oblique_affine, world_ramp


def scan(shape, affine, offset):
    """A smooth blob ``offset`` mm from the middle of a grid, the grid's coordinates, and the blob's centre."""
    ramp = world_ramp(shape, affine)
    center = ramp.flatten(1).mean(1).as_tensor() + torch.tensor(offset)
    distance = (ramp - center.view(3, *[1] * len(shape))).square().sum(0, keepdim=True)
    return (1 - distance / 64).clamp(min=0).float(), ramp, center


@pytest.fixture(params=[2, 3])
def case(request):
    dims = request.param
    moving, ramp, source = scan((30, 45, 24)[:dims], oblique_affine(dims), (2.0, -3, dims - 2))
    fixed, _, target = scan((26, 22, 28)[:dims], oblique_affine(dims, (-1, 1.2, 1), -40, (90, 0, 7)), (1.0, 1, 0))
    return {
        "moving": moving,
        "ramp": ramp,
        "label": (moving > 0.5).to(torch.int16) * 300,
        "fixed": fixed,
    }, source - target


def test_everything_moves_by_the_difference_of_the_centres(case):
    data, shift = case
    result = CenterOfMassInitd(("moving", "ramp", "label"), "moving", "fixed", ("bilinear", "bilinear", "nearest"))(
        data
    )
    fixed, inside = data["fixed"], data["fixed"][0] > 0
    moved_by = (result["ramp"] - world_ramp(fixed.shape[1:], fixed.affine))[:, inside].T
    np.testing.assert_allclose(moved_by, shift.expand_as(moved_by), atol=0.05)
    assert torch.equal(result["label"].affine, fixed.affine)
    assert (result["label"].dtype, result["label"].unique().tolist()) == (torch.int16, [0, 300])
    assert not data["moving"].applied_operations


@pytest.mark.parametrize("nearest", [False, True])
def test_invertd_brings_a_prediction_back_after_collation(case, nearest):
    data, _ = case
    pipeline = transforms.Compose([CenterOfMassInitd(("moving", "label"), "moving", "fixed")])
    result = decollate_batch(list_data_collate([pipeline(data), pipeline(data)]))[1]
    result["pred"] = result["moving"].clone()
    restored = transforms.Invertd("pred", pipeline, "moving", nearest_interp=nearest)(result)["pred"]
    torch.testing.assert_close(restored.affine, data["moving"].affine)
    assert (restored - data["moving"]).abs().max() < (0.3 if nearest else 0.12)
    assert np.isin(restored, result["moving"]).all() == nearest
    assert not restored.applied_operations


def test_ct_is_extended_with_air():
    moving, fixed = torch.full((1, 9, 9), -1000), torch.zeros(1, 30, 30)
    moving[0, 3:6, 3:6], fixed[0, 20:23, 20:23] = 40, 1
    torch.testing.assert_close(CenterOfMassInit()(moving, fixed).as_tensor(), 1040 * fixed - 1000, atol=0.1, rtol=0)


def test_pending_operations_are_applied_first(case):
    data, _ = case
    lazy, eager = (transforms.Flip(0, lazy=lazy)(data["moving"].clone()) for lazy in (True, False))
    torch.testing.assert_close(CenterOfMassInit()(lazy, data["fixed"]), CenterOfMassInit()(eager, data["fixed"]))


@pytest.mark.parametrize(
    ("moving", "message"),
    [
        (torch.rand(1, 8, 8), "moving has no affine"),
        (MetaTensor(torch.ones(1, 8, 8)), "moving is blank"),
        (MetaTensor(torch.rand(8, 8)), "EnsureChannelFirst"),
        (MetaTensor(torch.rand(1, 8, 8, 8)), "all 2D or all 3D"),
    ],
)
def test_bad_input(moving, message):
    with pytest.raises(ValueError, match=message):
        CenterOfMassInit()(moving, world_ramp((8, 8), oblique_affine(2)))
