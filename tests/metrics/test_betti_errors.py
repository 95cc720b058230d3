from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given

from monai_topo import BettiErrorMetric, EulerErrorMetric
from monai_topo.metrics import compute_betti_error, compute_euler_error
from tests.morphology.test_betti import FROM_RING, RADIUS, X
from tests.shapes import masks, reference_betti


def batch(mask):
    return torch.from_numpy(mask)[None, None]


@pytest.mark.parametrize(
    ("prediction", "label", "betti", "euler"),
    [
        ((FROM_RING < 3) & (abs(X) > 1), FROM_RING < 3, [1, 1, 0], 2),
        (RADIUS < 9, (RADIUS > 5) & (RADIUS < 9), [0, 0, 1], 1),
        ((RADIUS < 9)[..., 14], (FROM_RING < 3)[..., 14], [0, 1, 0], 1),
        (RADIUS < 0, FROM_RING < 3, [1, 1, 0], 0),
    ],
    ids=["torus cut twice", "hollow ball filled", "ring filled", "torus missed"],
)
def test_known_shapes(prediction, label, betti, euler):
    pair = batch(prediction), batch(label)
    assert [BettiErrorMetric(dimension=dimension)(*pair).item() for dimension in (0, 1, 2, None)] == [
        *betti,
        sum(betti),
    ]
    assert EulerErrorMetric()(*pair) == euler


@given(masks(2) | masks(3))
def test_patches_equal_scipy_on_each_tile(label):
    prediction = np.roll(label, 1, 0) ^ label
    tiles = list(product(*([slice(start, start + 5) for start in range(0, size, 5)] for size in label.shape)))
    differences = np.array(
        [np.subtract(reference_betti(prediction[tile]), reference_betti(label[tile])) for tile in tiles]
    )
    options = {"ignore_empty": False, "patch_size": 5}
    assert compute_betti_error(batch(prediction), batch(label), **options).item() == pytest.approx(
        abs(differences).sum(1).mean()
    )
    euler = abs(differences[:, ::2].sum(1) - differences[:, 1]).mean()
    assert compute_euler_error(batch(prediction), batch(label), **options).item() == pytest.approx(euler)
