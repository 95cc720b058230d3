import pytest
import torch
from monai.metrics import compute_dice
from monai.networks import one_hot

from monai_topo.metrics import compute_dsc30, compute_label_dice


def test_label_dice_equals_monai():
    maps = torch.randint(5, (2, 1, 9, 8, 7))
    expected = compute_dice(*one_hot(maps, 5).split(1), include_background=False)[0]
    torch.testing.assert_close(compute_label_dice(*maps), expected.mean())
    torch.testing.assert_close(compute_label_dice(*maps, labels=[2, 4, 77]), expected[[1, 3]].mean())


def test_dsc30_is_the_mean_of_the_three_worst_of_ten_cases():
    dice = torch.arange(10.0)[torch.randperm(10)] / 10
    with_classes = torch.stack([dice - 0.05, dice + 0.05, dice * torch.nan], 1)
    assert compute_dsc30(dice).item() == pytest.approx(compute_dsc30(with_classes).item()) == pytest.approx(0.1)


@pytest.mark.parametrize("value", [0.5, -1, 1e9, torch.nan])
def test_other_values_than_labels_are_refused(value):
    with pytest.raises(ValueError, match="whole numbers"):
        compute_label_dice(torch.tensor([1, value]), torch.ones(2))
