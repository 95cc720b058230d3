import numpy as np
import pytest
import torch
from monai import transforms
from monai.data import MetaTensor
from scipy.spatial.transform import Rotation

from monai_topo import C2FViTAffine, ExpectedInput, register
from monai_topo.io import read_image
from monai_topo.networks import AffinePrediction
from monai_topo.registration import network_input
from tests.shapes import head_scan, mean_error, posed


@pytest.fixture(scope="module")
def template():
    return transforms.Spacing(2)(read_image("mni152"))


def small_pose(degrees, seed=0):
    random, pose = np.random.default_rng(seed), np.eye(4)
    axis = random.normal(size=3)
    pose[:3, :3] = Rotation.from_rotvec(degrees * axis / np.linalg.norm(axis), degrees=True).as_matrix() * [
        1,
        0.9,
        1.05,
    ]
    pose[:3, 3] = random.normal(0, 40, 3)
    return pose


@pytest.mark.parametrize("seed", range(3))
def test_the_pretrained_network_finds_a_turned_brain_in_another_orientation_and_unit(template, seed):
    pose, network = small_pose(30, seed), C2FViTAffine.from_pretrained("brain")
    moving = posed(transforms.Orientation("PIL", labels=None)(template) * 900, pose)
    alone, refined = (register(moving, template, network=network, refine=refine) for refine in (False, True))
    assert mean_error(alone.matrix, pose, template) < 2
    assert mean_error(refined.matrix, pose, template) < 0.2
    assert sum(weights.numel() for weights in network.parameters()) < 2_500_000


class Shifting(C2FViTAffine):
    """Always answers with a shift of 4 of its own voxels along the first array axis."""

    def predict(self, moving, fixed):
        theta = torch.eye(3, 4)[None]
        theta[0, 2, 3] = 4 / 15.5
        return AffinePrediction(theta, [theta], theta)


@pytest.mark.parametrize(("orientation", "shift"), [("RAS", [24, 0, 0]), ("PIL", [0, -24, 0])])
def test_the_estimate_is_carried_into_the_world(orientation, shift):
    network, scan = Shifting(3, 32, 8, 1), head_scan()[0]
    network.expected_input = ExpectedInput(orientation, 6.0, 192.0)
    matrix = register(scan, scan, network=network, refine=False).matrix
    np.testing.assert_allclose(matrix[:3], np.c_[np.eye(3), shift], atol=1e-4)


def test_the_networks_input_keeps_its_place_in_the_world():
    network, scan = C2FViTAffine(3, 64, 8, 1), head_scan()[0]
    network.expected_input = ExpectedInput("LPS", 3.5, 224.0)
    view = network_input(scan, network)
    assert view.shape == (1, 64, 64, 64)
    assert mean_error(register(view, scan, "rigid").matrix, np.eye(4), scan) < 0.3


@pytest.mark.parametrize(
    ("options", "message"), [({"refine": False}, "needs a network"), ({"network": C2FViTAffine(3, 8, 2, 1)}, "is 3D")]
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        register(*[MetaTensor(torch.rand(1, 20, 20))] * 2, **options)
