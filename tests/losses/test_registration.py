import pytest
import torch
from monai.losses import DiceLoss
from monai.networks import one_hot
from monai.networks.blocks import Warp

from monai_topo import MultiResolutionNCCLoss, RegistrationLoss


@pytest.mark.parametrize("shape", [(12, 17), (8, 9, 10)])
@pytest.mark.parametrize("channels", [2, 4])
def test_equals_monai_warp_and_dice_on_one_hot_labels(shape, channels):
    dims, warp = len(shape), Warp(padding_mode="zeros")
    images, labels = torch.rand(2, 2, *shape).double(), torch.randint(4, (2, 2, *shape))
    ddf = (2 * torch.randn(2, dims, *shape)).double().requires_grad_()
    expected = MultiResolutionNCCLoss(dims)(warp(images[:, :1], ddf), images[:, 1:])
    if channels == 4:
        moving, fixed = (one_hot(each, 4, torch.float64) for each in labels.split(1, 1))
        expected = expected + 0.5 * DiceLoss(include_background=False)(warp(moving, ddf), fixed)
    # Labels need not be consecutive, and absent ones do not count.
    ours = RegistrationLoss(dims)(ddf, torch.cat([images, 101 * labels], 1)[:, :channels])
    torch.testing.assert_close((ours, torch.autograd.grad(ours, ddf)), (expected, torch.autograd.grad(expected, ddf)))


def test_a_nan_field_gives_nan():
    assert RegistrationLoss(2)(torch.full((1, 2, 8, 8), torch.nan), torch.rand(1, 4, 8, 8).round()).isnan()


@pytest.mark.parametrize(
    ("target", "message"),
    [(torch.rand(1, 3, 8, 8), "3 channels"), (torch.rand(1, 4, 8, 8), "nearest"), (torch.rand(1, 2, 8, 9), "ddf")],
)
def test_bad_input(target, message):
    with pytest.raises(ValueError, match=message):
        RegistrationLoss(2)(torch.zeros(1, 2, 8, 8), target)
