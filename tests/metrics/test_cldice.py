import pytest
import torch
import torch.distributed as dist
from monai.metrics import DiceMetric
from monai.networks import one_hot
from skimage.morphology import skeletonize

from monai_topo import ClDiceMetric
from monai_topo.data import create_vessel_tree
from monai_topo.metrics import compute_cldice, compute_topology_precision_sensitivity
from tests.shapes import bar


def lines(*lengths):
    """A label map with one line for each class from 1."""
    labels = torch.zeros(1, 1, 2 * len(lengths), 20)
    for index, length in enumerate(lengths):
        labels[..., 2 * index, :length] = index + 1
    return labels


@pytest.mark.parametrize("restyle_prediction", [torch.Tensor.byte, lambda labels: one_hot(labels, 3)])
@pytest.mark.parametrize("restyle_label", [lambda labels: labels.mT.contiguous().mT, lambda labels: one_hot(labels, 3)])
def test_values_worked_out_on_paper(restyle_prediction, restyle_label):
    pair = restyle_prediction(lines(5, 20)), restyle_label(lines(20, 10))
    precision, sensitivity = compute_topology_precision_sensitivity(*pair, num_classes=3)
    assert (precision.tolist(), sensitivity.tolist()) == ([[1, 0.5]], [[0.25, 1]])
    torch.testing.assert_close(compute_cldice(*pair, num_classes=3), torch.tensor([[0.4, 2 / 3]]))


def test_the_background_of_a_label_map_is_scored_like_a_mask():
    prediction, label = lines(5, 20), lines(20, 10)
    scores = compute_cldice(prediction, label, include_background=True, num_classes=3)
    assert scores[0, 0] == compute_cldice(prediction == 0, label == 0)


@pytest.mark.parametrize("shape", [(200, 240), (60, 70, 80), (90, 80, 1)])
def test_agrees_with_scikit_image(shape):
    label = create_vessel_tree([size for size in shape if size > 1], radius=6, seed=2)[1].view(shape).bool()
    prediction = label.roll(1, 0)
    precision, sensitivity = (
        b.numpy()[skeletonize(a.numpy())].mean() for a, b in ((prediction, label), (label, prediction))
    )
    expected, pair = (
        2 * precision * sensitivity / (precision + sensitivity),
        (prediction[None, None], label[None, None]),
    )
    assert compute_cldice(*pair, skeleton="skimage").item() == pytest.approx(expected)
    if 1 not in shape:
        assert compute_cldice(*pair).item() == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("sides", [(2, 2, 20), (4, 4, 20), (2, 2, 2), (2, 2)])
def test_a_perfect_prediction_scores_one_where_scikit_image_may_erase_it(sides):
    assert compute_cldice(bar(*sides), bar(*sides)) == 1


@pytest.mark.parametrize("axis", [2, 3, 4])
def test_a_gap_in_an_even_bar_shows(axis):
    label = bar(40, 4, 4)
    prediction = label.index_fill(2, torch.arange(17, 27), 0)
    assert 0.75 < compute_cldice(prediction.movedim(2, axis), label.movedim(2, axis)) < 0.9


@pytest.mark.parametrize(("ignore_empty", "expected"), [(True, [torch.nan, torch.nan, 0]), (False, [1.0, 0, 0])])
def test_empty_masks(ignore_empty, expected):
    scores = compute_cldice(lines(0, 9, 0), lines(0, 0, 9), ignore_empty=ignore_empty, num_classes=4)
    torch.testing.assert_close(scores, torch.tensor([expected]), equal_nan=True)


def test_masks_that_do_not_meet_score_zero():
    assert compute_cldice(lines(5), lines(5).flip(-1)) == 0


def test_accumulates_batches_and_lists():
    metric = ClDiceMetric(num_classes=3, get_not_nans=True)
    metric(lines(5, 20), lines(20, 0))
    metric(list(lines(20, 20)), list(lines(20, 20)))
    assert metric.get_buffer().shape == (2, 2)
    torch.testing.assert_close(metric.aggregate("mean_batch"), (torch.tensor([0.7, 1]), torch.tensor([2.0, 1])))


def test_all_labels_empty_reduces_as_dice_does():
    ours, theirs = ClDiceMetric(get_not_nans=True), DiceMetric(get_not_nans=True)
    for metric in (ours, theirs):
        metric(lines(5), lines(0))
    assert ours.aggregate() == theirs.aggregate() == (0, 0)


@pytest.mark.parametrize(
    ("prediction", "label", "message"),
    [
        (0.7 * lines(5), lines(5), "y_pred.*Threshold"),
        (lines(5), 255 * lines(5), r"y has values in \[0, 255\].*AsDiscreted"),
        (lines(5, 5), lines(5, 5), "num_classes"),
        (lines(5), lines(5, 0), "one grid"),
        (lines(5), one_hot(lines(5), 3), "num_classes"),
        ([lines(5)[0]] * 2, [lines(5)[0]], "2 cases"),
    ],
)
def test_bad_input_names_the_fix(prediction, label, message):
    with pytest.raises(ValueError, match=message):
        ClDiceMetric()(prediction, label)


def score_on_rank(rank, store):
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    metric = ClDiceMetric()
    if rank == 1:
        metric(torch.cat([lines(5), lines(20)]), lines(20).expand(2, -1, -1, -1))
    assert metric.aggregate().item() == pytest.approx(0.7)
    dist.destroy_process_group()


def test_a_rank_without_cases_gets_the_result(tmp_path):
    torch.multiprocessing.spawn(score_on_rank, (tmp_path / "store",), nprocs=2)
