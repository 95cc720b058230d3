from functools import partial

import pytest
import torch
from monai.networks import one_hot

from monai_topo import CenterlineBoundaryDiceLoss, CenterlineCrossEntropyLoss, Skeletonize, SkeletonRecallLoss
from monai_topo.data import create_vessel_tree
from monai_topo.morphology import skeletonize
from tests.losses import formulas
from tests.losses.test_cldice import value_and_gradient
from tests.shapes import bar

FORMULAS = {
    SkeletonRecallLoss: partial(formulas.skeleton_recall, thin=skeletonize),
    CenterlineCrossEntropyLoss: formulas.centerline_cross_entropy,
    CenterlineBoundaryDiceLoss: formulas.centerline_boundary_dice,
}
EACH = pytest.mark.parametrize("loss", FORMULAS)


def vessels(shape):
    labels = torch.stack([create_vessel_tree(shape, seed=seed)[1] for seed in (0, 1)])
    labels[:, :, shape[0] // 2 :] *= 2
    return 4 * one_hot(labels.roll(1, 2), 3) + torch.randn(2, 3, *shape, dtype=torch.float64), labels


@EACH
@pytest.mark.parametrize("shape", [(50, 64), (24, 20, 28)])
@pytest.mark.parametrize("first", [0, 1])
def test_value_and_gradient_equal_the_papers_formula(loss, shape, first):
    logits, labels = vessels(shape)
    ours = loss(10, softmax=True, to_onehot_y=True, include_background=first == 0)
    expected = value_and_gradient(
        lambda *pair: FORMULAS[loss](*pair)[:, first:].mean(), logits, one_hot(labels, 3).double()
    )
    torch.testing.assert_close(value_and_gradient(ours, logits, labels), expected)


@pytest.mark.parametrize("as_label_map", [False, True])
@pytest.mark.parametrize("include_background", [False, True])
def test_a_skeleton_from_the_transform_gives_the_same_recall(as_label_map, include_background):
    logits, labels = vessels((40, 44))
    target = labels if as_label_map else one_hot(labels, 3)
    loss = SkeletonRecallLoss(softmax=True, to_onehot_y=as_label_map, include_background=include_background)
    skeleton = torch.stack([Skeletonize()(sample) for sample in target])
    assert loss(logits, target, skeleton=skeleton) == loss(logits, target)
    assert loss(logits, target, skeleton=target) != loss(logits, target)


def test_binary_cross_entropy_is_the_same_from_logits_and_survives_saturation():
    logits, target = torch.randn(1, 1, 7, 13), bar(3, 9)
    torch.testing.assert_close(
        CenterlineCrossEntropyLoss(sigmoid=True)(logits, target), CenterlineCrossEntropyLoss()(logits.sigmoid(), target)
    )
    assert value_and_gradient(CenterlineCrossEntropyLoss(sigmoid=True), logits - 200, target)[1].min() < -1e-3


@EACH
def test_input_checks_nan_and_blank_images(loss):
    with pytest.raises(ValueError, match="sigmoid=True"):
        loss()(bar(3, 9) - 2, bar(3, 9))
    assert loss()(bar(3, 9) * torch.nan, bar(3, 9)).isnan()
    for prediction, target in ((0, 0), (1, 0), (0, 1), (1, 1)):
        results = value_and_gradient(loss(), 0 * bar(3, 9) + prediction, 0 * bar(3, 9) + target)
        assert all(result.isfinite().all() for result in results)


@EACH
def test_a_gap_costs_more_than_a_whole_vessel_under_compile(loss):
    compiled, vessel = torch.compile(loss(), backend="aot_eager", fullgraph=True), bar(5, 30)
    whole, broken = 0.9 * vessel + 0.05, 0.9 * vessel.index_fill(3, torch.arange(12, 20), 0) + 0.05
    assert value_and_gradient(compiled, broken, vessel)[0] == loss()(broken, vessel) > loss()(whole, vessel)
