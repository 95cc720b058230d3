import numpy as np
import pytest
import torch
from monai.data import MetaTensor, list_data_collate
from skimage.draw import line_nd

from monai_topo import JunctionF1Metric, StreetMoverDistanceMetric
from monai_topo.metrics import compute_junction_f1, compute_street_mover_distance
from tests.morphology.test_betti import FROM_RING
from tests.shapes import oblique_affine

Y = [((5, 30), (30, 30)), ((30, 30), (50, 10)), ((30, 30), (50, 50))]
H = [((5, 10), (55, 10)), ((5, 50), (55, 50)), ((30, 10), (30, 50))]


def drawing(strokes, dims=2):
    mask = np.zeros((60, 70, 9)[:dims], np.float32)
    for start, stop in strokes:
        mask[line_nd((*start, 4)[:dims], (*stop, 4)[:dims], endpoint=True)] = 1
    return torch.from_numpy(mask)[None, None]


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(
    ("prediction", "label", "expected"),
    [
        (Y, Y, 1),
        (Y[:2], Y, 2 * 2 / (2 + 6)),
        (H[:2], H, 2 * 4 / (4 + 10)),
        ([*H[:2], ((30, 10), (30, 40))], H, 2 * 7 / (8 + 10)),
        ([], H, 0),
    ],
    ids=["Y", "Y without an arm", "H without its bar", "H with a gap", "nothing"],
)
def test_junction_f1_worked_out_on_paper(dims, prediction, label, expected):
    assert compute_junction_f1(drawing(prediction, dims), drawing(label, dims)).item() == pytest.approx(expected)


def test_junctions_match_within_the_tolerance_in_millimetres():
    pair = drawing(H).roll(3, 3), drawing(H)
    assert [JunctionF1Metric(spacing=(1, 2), tolerance=mm)(*pair).item() for mm in (5.9, 6.1)] == [0, 1]


def test_a_ring_has_no_nodes_until_it_breaks():
    ring = torch.from_numpy(abs(FROM_RING) < 2)[None, None]
    assert compute_junction_f1(ring, ring) == 1
    assert compute_junction_f1(ring.index_fill(2, torch.arange(8), 0), ring) == 0


@pytest.mark.parametrize("dims", [2, 3])
def test_a_shift_moves_every_point_by_its_length_in_millimetres(dims):
    label = MetaTensor(drawing(H, dims)[0], affine=torch.tensor(oblique_affine(dims)))
    prediction, expected = label.roll((2, 5), (1, 2)), np.hypot(2 * 1.5, 5 * 0.8)
    for pair in (([prediction], [label]), (list_data_collate([prediction] * 2), list_data_collate([label] * 2))):
        np.testing.assert_allclose(StreetMoverDistanceMetric()(*pair), expected, rtol=1e-5)
    assert StreetMoverDistanceMetric()([prediction], [label], spacing=1).item() == pytest.approx(np.hypot(2, 5))


def test_half_the_streets_travel_when_one_of_two_is_missed():
    assert compute_street_mover_distance(drawing(H[:1]), drawing(H[:2])).item() == pytest.approx(20, abs=0.2)
    assert compute_street_mover_distance(drawing([]), drawing(H)).item() == pytest.approx(np.hypot(60, 70))


def test_bad_spacing():
    with pytest.raises(ValueError, match="spacing"):
        compute_junction_f1(drawing(H), drawing(H), spacing=(1, 1, 1))
