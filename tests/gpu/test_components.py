"""The public components on a GPU, against themselves on the CPU."""

import warnings

import pytest
import torch
from monai.data import MetaTensor
from torch.nn.attention import SDPBackend, sdpa_kernel

import monai_topo
from monai_topo import morphology
from monai_topo.data import create_head_phantom, create_vessel_tree
from monai_topo.morphology.back_ends import runs_triton

pytestmark = pytest.mark.gpu
LOSSES = ["SoftclDiceLoss", "SoftDiceclDiceLoss", "CenterlineCrossEntropyLoss", "CenterlineBoundaryDiceLoss"]
METRICS = ["ClDiceMetric", "BettiErrorMetric", "EulerErrorMetric", "StreetMoverDistanceMetric", "JunctionF1Metric"]


def trees():
    return [create_vessel_tree((33, 40, 27), seed=seed)[1][None] for seed in (0, 1)]


def heads():
    return [create_head_phantom((40, 48, 36), seed=seed)[0] for seed in (0, 1)]


def assert_same_on_both_devices(function, *inputs, tolerance=1e-4):
    expected, found = function(*inputs), function(*(each.cuda() for each in inputs))
    assert found.is_cuda
    torch.testing.assert_close(found.cpu(), expected, atol=tolerance, rtol=1e-4, equal_nan=True)


def test_triton_serves():
    pytest.importorskip("triton")
    assert runs_triton(torch.device("cuda", 0))


@pytest.mark.parametrize("name", [*LOSSES, "SkeletonRecallLoss", "MultiResolutionNCCLoss"])
def test_losses(name):
    def value_and_gradient(prediction, target):
        value = getattr(monai_topo, name)()(prediction.requires_grad_(), target)
        return torch.cat([value[None], 100 * torch.autograd.grad(value, prediction)[0].flatten()])

    prediction, target = trees()
    assert_same_on_both_devices(value_and_gradient, 0.7 * prediction + 0.3 * torch.rand(target.shape), target)


@pytest.mark.parametrize("name", METRICS)
def test_metrics(name):
    assert_same_on_both_devices(getattr(monai_topo, name)(), *trees())


def test_functions_and_transforms():
    mask = trees()[0]
    assert_same_on_both_devices(lambda x: morphology.soft_skeleton(x, 4), mask.half())
    assert_same_on_both_devices(morphology.skeletonize, mask[0, 0])
    assert_same_on_both_devices(monai_topo.Skeletonize(), mask[0])
    assert_same_on_both_devices(lambda x: monai_topo.MultiResolutionPyramid()(x)[-1], mask[0])
    for transform in (monai_topo.CenterOfMassInitd, monai_topo.RegisterAffined):
        align = transform("moving", "moving", "fixed")
        assert_same_on_both_devices(lambda a, b, align=align: align({"moving": a, "fixed": b})["moving"], *heads())
    assert_same_on_both_devices(lambda a, b: monai_topo.register(a, b).resample(a), *map(MetaTensor, heads()))


@pytest.mark.parametrize("name", [*LOSSES, "SkeletonRecallLoss"])
def test_a_step_waits_once(name):
    (logits, target), loss = (each.cuda() for each in trees()), getattr(monai_topo, name)(sigmoid=True)
    skeleton = [monai_topo.Skeletonize()(target[0])[None]] if name == "SkeletonRecallLoss" else []
    loss(logits.requires_grad_(), target, *skeleton).backward()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            loss(logits, target, *skeleton).backward()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert sum("called a synchronizing" in str(each.message) for each in caught) <= 1


def test_more_than_two_billion_voxels():
    if torch.cuda.mem_get_info()[0] < 70 * 2**30:
        pytest.skip("needs 70 GB")
    x = torch.zeros(1, 1, 2**16 + 16, 2**15, dtype=torch.float16, device="cuda")
    end = torch.rand(1, 1, 8, 2**15).half()
    x[..., -8:, :] = end
    small = torch.cat([0 * end, end], 2).requires_grad_()
    results = [morphology.soft_skeleton(each.requires_grad_(), 0) for each in (x, small)]
    gradients = [
        torch.autograd.grad(out, each, each.detach())[0] for out, each in zip(results, (x, small), strict=True)
    ]
    for large, expected in (results, gradients):
        torch.testing.assert_close(large[..., -16:, :].cpu(), expected, atol=2e-3, rtol=2e-3)


def test_c2fvit_trains_in_bfloat16_with_fused_attention():
    network, loss = monai_topo.C2FViTAffine(img_size=32, embed_dim=64, depth=1).cuda(), monai_topo.RegistrationLoss()
    fixed = heads()[0].cuda()
    pair, losses = torch.cat([fixed.roll(2, 1), fixed])[None], []
    optimizer = torch.optim.Adam(network.parameters(), 3e-4)
    for _ in range(60):
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION), torch.autocast("cuda", torch.bfloat16):
            ddf = network(pair)
            losses.append(loss(ddf, pair))
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert ddf.dtype == torch.float32
    assert losses[-1] < losses[0] - 0.05


@pytest.mark.parametrize("iterations", [None, 4])
def test_a_compiled_loss_is_one_graph_and_still_checks(iterations):
    (logits, target), loss = (each.cuda() for each in trees()), monai_topo.SoftDiceclDiceLoss(iterations, sigmoid=True)
    logits, compiled = (logits + torch.randn_like(logits)).requires_grad_(), torch.compile(loss, fullgraph=True)
    values = [each(logits, target) for each in (compiled, loss)]
    torch.testing.assert_close(*((value, torch.autograd.grad(value, logits)) for value in values))
    for each in (compiled, loss):
        with pytest.raises(ValueError, match="255"):
            each(logits, 255 * target)


def test_gradients_repeat_bit_for_bit():
    x = (torch.rand(2, 3, 70, 90, 50, device="cuda") * 7).round().div(7).requires_grad_()
    first, *others = (torch.autograd.grad(morphology.soft_skeleton(x, 6), x, x.detach())[0] for _ in range(5))
    assert all(torch.equal(first, other) for other in others)


@pytest.mark.parametrize("name", ["C2FViTAffine", "ConvNetAffine", "VTNAffine"])
def test_networks_and_their_loss(name):
    network = getattr(monai_topo, name)(img_size=32).eval()
    for parameter in network.parameters():  # A new network returns the identity on any device.
        parameter.data.add_(torch.randn_like(parameter), alpha=2e-3)
    pair = torch.cat(heads())[None]
    ddf = network(pair).detach()
    assert_same_on_both_devices(lambda x: network.to(x.device)(x), pair, tolerance=0.02 * ddf.abs().max().item())
    labelled = torch.cat([pair, (3 * pair).round().clamp(min=0)], 1)
    assert_same_on_both_devices(monai_topo.RegistrationLoss(), ddf, labelled)


def test_the_pretrained_network_finds_the_same_matrix():
    network, affine = monai_topo.C2FViTAffine.from_pretrained(), torch.tensor([4.0, 4, 4, 1]).diag()
    scans = [MetaTensor(each, affine) for each in heads()]
    found = [monai_topo.register(*scans, network=network.to(each), refine=False).matrix for each in ("cpu", "cuda")]
    torch.testing.assert_close(*found, atol=0.05, rtol=0)
