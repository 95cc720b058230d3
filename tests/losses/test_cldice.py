import monai
import pytest
import torch
from monai.data import MetaTensor

from monai_topo import SoftclDiceLoss, SoftDiceclDiceLoss
from tests.shapes import bar

BOTH = pytest.mark.parametrize("loss", [SoftclDiceLoss, SoftDiceclDiceLoss])


def value_and_gradient(loss, prediction, target):
    prediction = prediction.detach().requires_grad_()
    value = loss(prediction, target)
    return value, torch.autograd.grad(value, prediction)[0]


@BOTH
@pytest.mark.parametrize("shape", [(2, 1, 20, 31), (2, 1, 12, 9, 14), (1, 1, 9, 8, 1)])
@pytest.mark.parametrize("options", [{"iter_": 0}, {"iter_": 5, "smooth_nr": 0.1, "smooth_dr": 2, "reduction": "sum"}])
def test_one_channel_equals_monai(loss, shape, options):
    logits, target = torch.randn(shape, dtype=torch.float64), torch.rand(shape, dtype=torch.float64)
    theirs = getattr(monai.losses, loss.__name__)(sigmoid=True, **options)
    torch.testing.assert_close(
        value_and_gradient(loss(sigmoid=True, **options), logits, target), value_and_gradient(theirs, logits, target)
    )


def test_with_ties_the_value_and_the_gradient_sum_equal_monai():
    prediction, target = (torch.rand(2, 1, 16, 16, 16) * 4).round() / 5, bar(4, 6, 12, margin=0)
    target = torch.nn.functional.pad(target, [2, 2, 5, 5, 6, 6]).expand(2, -1, -1, -1, -1)
    ours, theirs = (
        value_and_gradient(kind(3), prediction, target) for kind in (SoftclDiceLoss, monai.losses.SoftclDiceLoss)
    )
    torch.testing.assert_close((ours[0], ours[1].sum()), (theirs[0], theirs[1].sum()), atol=1e-5, rtol=0)


@BOTH
def test_gradcheck_at_the_automatic_depth(loss):
    logits = torch.randn(1, 2, 6, 7, dtype=torch.float64) + torch.tensor([6.0, 0]).view(2, 1, 1)
    labels = torch.randint(2, (1, 1, 6, 7))
    assert torch.autograd.gradcheck(loss(softmax=True, to_onehot_y=True), (logits.requires_grad_(), labels))


@pytest.mark.parametrize("width", [3, 15, 41])
@pytest.mark.parametrize("dims", [2, 3])
def test_a_missed_or_false_vessel_of_any_width_is_penalised(width, dims):
    vessel = bar(*[width] * (dims - 1), 70)
    assert SoftclDiceLoss()(torch.zeros_like(vessel), vessel) > 0.9
    assert SoftclDiceLoss()(vessel, torch.zeros_like(vessel)) > 0.9
    assert SoftclDiceLoss()(vessel, vessel) < 1e-4


def test_a_prediction_of_all_ones_scores_the_share_of_the_label():
    vessel = bar(3, 40, margin=10)
    precision = (vessel.sum().item() + 1) / (vessel.numel() + 1)
    assert SoftclDiceLoss()(torch.ones_like(vessel), vessel) == pytest.approx(1 - 2 * precision / (1 + precision), 1e-4)


def test_automatic_depth_belongs_to_each_sample():
    target = torch.cat([bar(3, 30, margin=12), bar(19, 46, margin=4)])
    prediction = 0.3 * target + 0.2 * torch.rand_like(target)
    expected = [monai.losses.SoftclDiceLoss(depth)(prediction[[i]], target[[i]]) for i, depth in enumerate((3, 9))]
    torch.testing.assert_close(SoftclDiceLoss(reduction="none")(prediction, target), torch.stack(expected)[:, None])


@BOTH
def test_each_class_is_scored_alone(loss):
    logits, labels = torch.randn(2, 3, 12, 14), torch.randint(3, (2, 1, 12, 14))
    ours = loss(2, softmax=True, to_onehot_y=True, include_background=False, reduction="none")(logits, labels)
    single = getattr(monai.losses, loss.__name__)(2)
    expected = [[single(logits.softmax(1)[[b]][:, [c]], (labels[[b]] == c).float()) for c in (1, 2)] for b in (0, 1)]
    torch.testing.assert_close(ours, torch.tensor(expected))


@BOTH
@pytest.mark.parametrize(
    "restyle",
    [
        torch.Tensor.bool,
        torch.Tensor.byte,
        torch.Tensor.double,
        MetaTensor,
        lambda x: x * (1 + 2e-7),
        lambda x: x.contiguous(memory_format=torch.channels_last),
        lambda x: x.repeat_interleave(2, -1)[..., ::2],
    ],
)
def test_the_form_of_a_tensor_has_no_effect(loss, restyle):
    prediction, target = torch.rand(2, 2, 9, 14), bar(5, 10).expand(2, 2, -1, -1)
    expected = value_and_gradient(loss(), prediction, target.contiguous())
    torch.testing.assert_close(value_and_gradient(loss(), prediction, restyle(target)), expected)
    if restyle(prediction).is_floating_point():
        assert loss()(restyle(prediction), target).item() == pytest.approx(expected[0].item(), abs=1e-6)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_sums_do_not_overflow(dtype):
    logits, target = torch.randn(1, 1, 600, 600).to(dtype), (torch.rand(1, 1, 600, 600) > 0.5).to(dtype)
    with torch.autocast("cpu", dtype):
        value, gradient = value_and_gradient(SoftDiceclDiceLoss(sigmoid=True), logits, target)
    assert value == SoftDiceclDiceLoss(sigmoid=True)(logits.float(), target.float())
    assert gradient.dtype == dtype


@pytest.mark.parametrize("depth", [None, 3])
def test_nan_in_gives_nan_out(depth):
    prediction = torch.rand(1, 1, 7, 7)
    prediction[0, 0, 0, 0] = torch.nan
    value, gradient = value_and_gradient(SoftclDiceLoss(depth), prediction, bar(3, 3))
    assert value.isnan()
    assert gradient.isnan().any()


@pytest.mark.parametrize(
    ("options", "prediction", "target", "message"),
    [
        ({}, 4 * bar(3, 3) - 2, bar(3, 3), "sigmoid=True"),
        ({}, bar(3, 3), 255 * bar(3, 3), "AsDiscreted"),
        ({}, bar(3, 3), 3 * bar(3, 3), "to_onehot_y"),
        ({}, bar(3, 3).repeat(1, 2, 1, 1), bar(3, 3), "to_onehot_y"),
        ({"to_onehot_y": True}, bar(3, 3).repeat(1, 2, 1, 1), 2 * bar(3, 3), "labels 0 to 1"),
        ({}, bar(3, 3), bar(3, 4), "shape"),
    ],
)
def test_bad_input_names_the_fix(options, prediction, target, message):
    with pytest.raises(ValueError, match=message):
        SoftDiceclDiceLoss(**options)(prediction, target)


@pytest.mark.parametrize("options", [{"iter_": -1}, {"alpha": 2}, {"smooth": 0}, {"sigmoid": True, "softmax": True}])
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SoftDiceclDiceLoss(**options)


def test_compiled_training_step_is_one_graph_and_still_checks():
    network, loss = torch.nn.Conv2d(1, 2, 3, padding=1), SoftDiceclDiceLoss(softmax=True, to_onehot_y=True)

    def step(images, labels):
        return loss(network(images), labels)

    compiled, images, labels = torch.compile(step, fullgraph=True), torch.rand(1, 1, 9, 14), bar(5, 10)
    torch.testing.assert_close(value_and_gradient(compiled, images, labels), value_and_gradient(step, images, labels))
    with pytest.raises(ValueError, match="255"):
        compiled(images.requires_grad_(), 255 * labels)
