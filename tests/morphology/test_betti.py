import numpy as np
import pytest
from hypothesis import given

from monai_topo.morphology import betti_numbers
from tests.shapes import masks, reference_betti

X, Y, Z = np.mgrid[-12:13, -13:14, -14:15]
RADIUS, FROM_RING = np.sqrt(X**2 + Y**2 + Z**2), np.hypot(np.hypot(X, Y) - 8, Z)


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (RADIUS < 0, (0, 0, 0)),
        (RADIUS < 99, (1, 0, 0)),
        ((RADIUS > 5) & (RADIUS < 9), (1, 0, 1)),
        (FROM_RING < 3, (1, 1, 0)),
        ((FROM_RING > 1.5) & (FROM_RING < 3.5), (1, 2, 1)),
        ((FROM_RING < 3)[:, :, 14], (1, 1)),
        (np.eye(4), (1, 0)),
    ],
    ids=["empty", "full", "hollow ball", "torus", "hollow torus", "ring", "diagonal"],
)
def test_known_shapes(mask, expected):
    assert betti_numbers(mask) == expected


@given(masks(2) | masks(3))
def test_equals_scipy_and_scikit_image(mask):
    assert betti_numbers(mask) == reference_betti(mask)


def test_a_batch_is_refused():
    with pytest.raises(ValueError, match="one sample and channel"):
        betti_numbers(np.ones((1, 1, 4, 4)))
