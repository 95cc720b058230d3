import pytest
import torch
from monai.data import MetaTensor
from monai.networks import convert_to_torchscript
from monai.networks.blocks import Warp
from torch.nn import functional

from monai_topo import C2FViTAffine, RegistrationLoss
from monai_topo.data import create_head_phantom
from monai_topo.geometry import build_pyramid, warp_by_theta
from tests.networks.official import official_thetas, random_official_weights

SHAPES = pytest.mark.parametrize("shape", [(21, 40), (16, 16), (13, 35, 18), (16, 16, 16)])


def small(dims, **options):
    """A network whose transforms are far from the identity."""
    network = C2FViTAffine(dims, 16, 16, 1, **options)
    for stage in network.stages:
        torch.nn.init.normal_(stage.head[-1].weight, std=0.05)
    return network


def test_defaults_are_the_papers_and_start_near_the_identity():
    network = C2FViTAffine(img_size=32)
    assert sum(parameter.numel() for parameter in network.parameters()) == 12_030_208
    assert network(torch.rand(1, 2, 32, 32, 32)).abs().max() < 0.2


@pytest.mark.parametrize("parameterization", ["decoupled", "direct"])
def test_an_official_checkpoint_gives_the_papers_result(tmp_path, parameterization):
    weights, (moving, fixed) = random_official_weights(), torch.rand(2, 1, 1, 24, 24, 24) * torch.linspace(0, 1, 24)
    torch.save(weights, tmp_path / "weights.pth")
    network = C2FViTAffine.from_official_checkpoint(tmp_path / "weights.pth", 24, parameterization=parameterization)
    expected = official_thetas(weights, moving, fixed, parameterization == "direct")
    assert (expected[-1] - torch.eye(3, 4)).abs().max() > 0.01
    torch.testing.assert_close(network.predict(moving, fixed).stage_thetas, expected, atol=2e-6, rtol=0)


@pytest.mark.parametrize(
    ("missing", "message"), [("patch_embed_1_xy.proj.weight", "not a"), ("squeeze_2.bias", "whole")]
)
def test_another_checkpoint_is_refused(tmp_path, missing, message):
    torch.save({name: value for name, value in random_official_weights().items() if name != missing}, tmp_path / "w")
    with pytest.raises(ValueError, match=message):
        C2FViTAffine.from_official_checkpoint(tmp_path / "w")


@SHAPES
def test_field_and_theta_warp_alike_and_samples_are_independent(shape):
    network, (moving, fixed) = (
        small(len(shape)),
        torch.rand(2, 3, 1, *shape) * torch.arange(1, 4).view(3, 1, *[1] * len(shape)),
    )
    ddf, grid = network(moving, fixed), functional.affine_grid(network.predict(moving, fixed).theta, moving.shape, True)
    expected = functional.grid_sample(moving, grid, align_corners=True)
    torch.testing.assert_close(Warp(padding_mode="zeros")(moving, ddf), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(network(MetaTensor(torch.cat([moving, fixed], 1)[1:2])), ddf[1:2], atol=1e-4, rtol=0)


@SHAPES
def test_rigid_keeps_distances_between_voxels_on_any_grid(shape):
    ddf = small(len(shape), transform="rigid")(torch.rand(1, 2, *shape))[0].flatten(1).T[::37].double()
    voxels = torch.cartesian_prod(*map(torch.arange, shape))[::37].double()
    assert ddf.std(0).max() > 0.05
    torch.testing.assert_close(torch.pdist(voxels + ddf), torch.pdist(voxels), atol=1e-4, rtol=0)


@SHAPES
def test_a_cached_pyramid_gives_the_same_result(shape):
    network, (moving, fixed) = small(len(shape)), 900 * torch.rand(2, 1, 1, *shape) - 100
    torch.testing.assert_close(network.predict(build_pyramid(moving, 3), fixed), network.predict(moving, fixed))


def test_intensities_beyond_the_unit_range_are_scaled_into_it():
    network, pair = small(2), torch.rand(1, 2, 20, 30)
    pair[..., 0, :2] = torch.tensor([0.0, 1.0])
    torch.testing.assert_close(network(3000 * pair - 1000), network(pair), atol=1e-4, rtol=0)


@pytest.mark.parametrize("value", [0, 7, torch.nan])
def test_a_blank_image_gives_a_finite_result(value):
    network = small(3)
    ddf = network(torch.full((1, 2, 9, 1, 11), value))
    ddf.sum().backward()
    assert all(tensor.isfinite().all() for tensor in (ddf, *(parameter.grad for parameter in network.parameters())))


def test_the_field_is_float32_under_autocast():
    network, pair = small(2), torch.rand(1, 2, 300, 400)
    with torch.autocast("cpu", torch.bfloat16):
        ddf = network(pair)
    assert ddf.dtype == torch.float32
    assert ddf.diff(n=2, dim=3).abs().max() < 1e-3


def test_training_recovers_a_known_transform():
    moving, theta = (
        create_head_phantom((48, 48), seed=0)[0][None],
        torch.tensor([[[1.0, 0.1, 0.06], [-0.1, 1.05, -0.04]]]),
    )
    pair, network = torch.cat([moving, warp_by_theta(moving, theta)], 1), C2FViTAffine(2, 32, 16, 1)
    optimizer = torch.optim.Adam(network.parameters(), 5e-4)
    for _ in range(150):
        optimizer.zero_grad()
        RegistrationLoss(2)(network(pair), pair).backward()
        optimizer.step()
    assert all(parameter.grad.any() for parameter in network.parameters())
    torch.testing.assert_close(network.predict(*pair.split(1, 1)).theta, theta, atol=0.02, rtol=0)


@pytest.mark.parametrize("shape", [(21, 40), (13, 35, 18)])
def test_exports(tmp_path, shape):
    network, pair = small(len(shape)).eval(), torch.rand(2, 2, *shape)
    convert_to_torchscript(network, str(tmp_path / "model.ts"))
    torch.testing.assert_close(torch.jit.load(tmp_path / "model.ts")(pair), network(pair))
    torch.testing.assert_close(torch.export.export(network, (pair,)).module()(pair), network(pair))


@pytest.mark.parametrize(
    "options",
    [{"img_size": 30}, {"num_heads": 3}, {"transform": "rigid", "parameterization": "direct"}, {"spatial_dims": 4}],
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        C2FViTAffine(**options)


@pytest.mark.parametrize(
    ("shapes", "message"), [([(1, 1, 9, 9)], "two channels"), ([(1, 1, 9, 9), (1, 1, 9, 8)], "one 2D grid")]
)
def test_bad_input(shapes, message):
    with pytest.raises(ValueError, match=message):
        small(2)(*map(torch.rand, shapes))
