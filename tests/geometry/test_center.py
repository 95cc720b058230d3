import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from scipy import ndimage

from monai_topo.geometry import world_center_of_mass
from tests.shapes import oblique_affine

BODY = np.zeros((40, 52, 36), np.float32)
BODY[6:20, 22:44, 10:30] = np.linspace(0.5, 1, 22)[:, None]


def with_values(image, where, value):
    image = image.copy()
    image[where] = value
    return image


@pytest.mark.parametrize(
    "image",
    [
        BODY,
        (BODY * 255).astype(np.uint8),
        1200 * BODY - 1000,
        (BODY - BODY.mean()) / BODY.std(),
        with_values(1200 * BODY - 1000, np.s_[26:], -3024),
        with_values(1200 * BODY - 1000, np.s_[39, 0, :5], 30000),
        with_values(BODY, np.s_[39, 0, :5], -500),
        with_values(BODY, np.s_[26:], np.nan),
        BODY + np.random.default_rng(0).normal(0, 0.02, BODY.shape),
    ],
    ids=["clean", "bytes", "CT", "z-scored", "padded CT", "metal", "dead voxels", "NaN", "noise"],
)
def test_the_centre_is_the_bodys_own(image):
    affine = oblique_affine()
    center = world_center_of_mass(MetaTensor(torch.from_numpy(image)[None], affine=torch.tensor(affine)))
    np.testing.assert_allclose(np.linalg.solve(affine, [*center, 1])[:3], ndimage.center_of_mass(BODY), atol=0.15)


def test_z_scores_within_a_mask_leave_the_background_weightless():
    inside = BODY > 0
    image = np.where(inside, (BODY - BODY[inside].mean()) / BODY[inside].std(), 0)
    np.testing.assert_allclose(world_center_of_mass(torch.from_numpy(image)[None])[[0, 2]], [12.5, 19.5], atol=0.05)


def test_one_voxel_in_a_large_image_is_found():
    image = torch.zeros(1, 120, 110, 100)
    image[0, 7, 11, 13] = 1
    np.testing.assert_allclose(world_center_of_mass(image), [7, 11, 13], atol=1e-4)
