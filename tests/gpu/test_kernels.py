"""The Triton kernels against plain torch and SciPy: on a GPU, or on the CPU under TRITON_INTERPRET=1."""

import os

import numpy as np
import pytest
import torch
from scipy import ndimage

from monai_topo import CenterlineBoundaryDiceLoss, SoftDiceclDiceLoss
from monai_topo.morphology import back_ends, batch_operators, soft_torch
from tests.shapes import bar

soft_triton = pytest.importorskip("monai_topo.morphology.soft_triton")
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if INTERPRETED else "cuda"
pytestmark = [] if INTERPRETED else [pytest.mark.gpu]


def assert_equals_plain_torch(x, depths, core_level):
    upstream = torch.randn(x.shape, dtype=torch.promote_types(x.dtype, torch.float32))
    skeleton, rest = soft_torch.skeleton_forward(x, depths, core_level)
    gradient = soft_torch.skeleton_backward(upstream, x, rest, depths, core_level)
    found = soft_triton.skeleton_forward(x.to(DEVICE), depths, core_level)
    found += (soft_triton.skeleton_backward(upstream.to(DEVICE), x.to(DEVICE), found[1], depths, core_level),)
    torch.testing.assert_close(found, (skeleton, rest, gradient), check_device=False)


@pytest.mark.parametrize("shape", [(1, 2, 7, 5, 9), (2, 1, 17, 23), (1, 1, 2, 300), (1, 1, 4, 1, 3), (1, 1, 1, 1)])
@pytest.mark.parametrize(("ties", "core_level"), [(False, -1), (True, -1), (True, 2)])
def test_values_and_gradients_at_mixed_depths(shape, ties, core_level):
    x = (torch.rand(shape) ** 0.3 * 3).round() / 3 if ties else torch.rand(shape)
    assert_equals_plain_torch(x, 2 - 2 * torch.arange(shape[0] * shape[1]).view(shape[:2]), core_level)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_dtypes_and_layouts(dtype):
    assert_equals_plain_torch(torch.rand(1, 1, 13, 11).to(dtype).mT, torch.tensor([[5]]), -1)


def test_nan_reaches_the_skeleton():
    x = torch.rand(1, 1, 5, 6).index_fill(2, torch.tensor(2), torch.nan)
    assert soft_triton.skeleton_forward(x.to(DEVICE), torch.tensor([[1]]), -1)[0][..., 2, :].isnan().all()


@pytest.mark.parametrize(("sides", "erosions"), [((1, 9), 0), ((7, 90), 3), ((5, 6, 8), 2), ((40, 40), 17)])
def test_a_bar_survives_as_many_erosions_as_its_radius(sides, erosions):
    batch = torch.cat([bar(*sides), 0 * bar(*sides)], 1)
    assert soft_triton.erosions_survived(batch.to(DEVICE), 17).tolist() == [[erosions, 0]]


@pytest.mark.parametrize("shape", [(9, 7, 11), (31, 18)])
def test_distances_equal_scipy(shape, monkeypatch):
    monkeypatch.setattr(batch_operators, "runs_triton", lambda _: True)
    masks = (torch.rand(2, 1, *shape) > 0.02).float()
    found = batch_operators.distance_maps(masks.to(DEVICE)).cpu()
    np.testing.assert_allclose(found[:, 0], [ndimage.distance_transform_edt(mask[0]) for mask in masks], 1e-6)


@pytest.mark.parametrize("loss", [SoftDiceclDiceLoss, CenterlineBoundaryDiceLoss])
def test_a_loss_equals_itself_on_the_cpu_kernels(loss, monkeypatch):
    def value_and_gradient(logits):
        value = loss(sigmoid=True)(logits.requires_grad_(), target.to(logits.device))
        return value, torch.autograd.grad(value, logits)

    target = bar(9, 20)
    logits = 4 * target - 2 + torch.randn(target.shape)
    expected = value_and_gradient(logits)
    for module in (back_ends, batch_operators):
        monkeypatch.setattr(module, "runs_triton", lambda _: True)
    torch.testing.assert_close(value_and_gradient(logits.to(DEVICE)), expected, check_device=False)
