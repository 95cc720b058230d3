import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies
from monai import transforms
from monai.data import MetaTensor
from scipy import ndimage

from monai_topo import register
from monai_topo.data import create_head_phantom, create_vessel_tree
from tests.shapes import head_scan, mean_error, posed, random_pose

DIMS = pytest.mark.parametrize("dims", [2, 3])


def resampled_copy(image, pose):
    """The image moved by ``pose`` and resampled by SciPy onto an upright grid of another spacing."""
    dims, affine = image.ndim - 1, np.eye(4)
    size, spacing = (90, 2.4) if dims == 3 else (200, 1.1)
    middle = image.affine.numpy() @ [*(np.array(image.shape[1:]) / 2), *[0] * (3 - dims), 1]
    affine[:dims, :dims], affine[:dims, 3] = spacing * np.eye(dims), (pose @ middle)[:dims] - size * spacing / 2
    to_voxel = np.linalg.inv(pose @ image.affine.numpy()) @ affine
    voxels = ndimage.affine_transform(
        image[0].numpy(), to_voxel[:dims, :dims], to_voxel[:dims, 3], [size] * dims, order=1
    )
    return MetaTensor(voxels[None], affine=torch.tensor(affine))


def other_contrast(image):
    """Tissues in another order of brightness, with a bias field and noise."""
    bias = torch.linspace(0.6, 1.4, image.shape[-1])
    return 900 * bias * torch.sin(2.6 * image).abs() + 15 * torch.randn(image.shape) - 1000


@DIMS
@pytest.mark.parametrize("seed", range(4))
def test_a_moved_copy_is_found_within_a_tenth_of_a_voxel(dims, seed):
    fixed, pose = head_scan(dims, seed)[0], random_pose(seed, dims, strain=0.05)
    result = register(resampled_copy(fixed, pose), fixed)
    assert mean_error(result.matrix, pose, fixed) < 0.1 * fixed.pixdim[:dims].min()
    assert result.similarity_after > 0.8 > 0.3 > result.similarity_before
    assert dims == 3 or result.matrix[2].tolist() == result.matrix[:, 2].tolist() == [0, 0, 1, 0]


@DIMS
def test_another_contrast(dims):
    fixed, pose = head_scan(dims)[0], random_pose(7, dims, strain=0.04)
    result = register(other_contrast(resampled_copy(fixed, pose)), fixed)
    assert mean_error(result.matrix, pose, fixed) < 0.5
    assert not result.unrelated


@pytest.mark.parametrize("box", [np.s_[:, :32], np.s_[..., 24:34], np.s_[:, :, 40:]], ids=["left", "slab", "back"])
@pytest.mark.parametrize("outside", ["cropped", 0.0, torch.nan])
@pytest.mark.parametrize("side", ["moving", "fixed"])
def test_a_partial_field_of_view_on_either_side(box, outside, side):
    whole, pose = head_scan()[0], random_pose(3)
    kept = torch.zeros(whole.shape, dtype=torch.bool)
    kept[box] = True
    part = transforms.CropForeground(lambda _: kept)(whole) if outside == "cropped" else whole.where(kept, outside)
    other = resampled_copy(whole, pose)
    matrix = register(other, part).matrix if side == "fixed" else np.linalg.inv(register(part, other).matrix)
    assert mean_error(matrix, pose, part) < 0.5


@DIMS
@pytest.mark.parametrize("model", ["translation", "rigid", "similarity"])
def test_each_model_stays_in_its_family(dims, model):
    fixed, pose = head_scan(dims)[0], random_pose(1, dims)
    pose[:dims, :dims] = {"translation": np.eye(dims), "rigid": 1, "similarity": 1.2}[model] * (
        1 if model == "translation" else pose[:dims, :dims]
    )
    assert mean_error(register(posed(fixed, pose), fixed, model).matrix, pose, fixed) < 0.1
    stretched = register(posed(fixed, pose @ np.diag([1.1, 1, 1, 1])), fixed, model).matrix[:dims, :dims]
    scale = np.linalg.det(stretched) ** (2 / dims) if model == "similarity" else 1
    np.testing.assert_allclose(stretched.T @ stretched, scale * np.eye(dims), atol=1e-9)
    assert model != "translation" or (stretched == np.eye(dims)).all()


def test_other_anatomy():
    fixed, pose = MetaTensor(create_vessel_tree((80, 70, 90), noise=0.02, seed=1)[0]), random_pose(2)
    assert mean_error(register(posed(fixed, pose), fixed).matrix, pose, fixed) < 0.1


def test_a_tilted_slice_is_registered_in_its_plane():
    fixed, pose = head_scan(2)[0], random_pose(4)
    slab = posed(fixed[..., None], pose)
    result = register(slab, fixed, "rigid")
    assert (result.resample(slab) - fixed).abs().mean() < 0.01


@DIMS
def test_a_symmetric_pair_that_agrees_stays_put(dims):
    radius = np.linalg.norm(np.moveaxis(np.indices([61] * dims) - 30, 0, -1) / [24, 18, 14][:dims], axis=-1)
    image = torch.from_numpy((radius < 1) * (1.5 + np.cos(9 * radius)))[None]
    noisy = image + 0.05 * torch.randn(image.shape)
    assert mean_error(register(noisy, image).matrix, np.eye(4), MetaTensor(image)) < 0.2


def test_the_result_depends_on_neither_threads_nor_storage():
    moving, fixed = posed(head_scan(seed=1)[0], random_pose(5)), head_scan()[0]
    expected = register(moving, fixed).matrix
    torch.set_num_threads(5)
    assert (register(moving, fixed).matrix == expected).all()
    turned = [transforms.Orientation("SPL", labels=None)(1000 * image.double()) for image in (moving, fixed)]
    assert mean_error(register(*turned).matrix, expected, fixed) < 0.01


@pytest.mark.parametrize("side", ["moving", "fixed"])
def test_a_mask_chooses_which_part_to_follow(side):
    still = head_scan()[0]
    split, mask = still.clone(), np.zeros(still.shape[1:], bool)
    split[:, :26], mask[:24] = still[:, :26].roll(4, 2), True
    pose = np.eye(4)
    pose[:3, 3] = 4 * still.affine[:3, 1]
    pair, expected = ((split, still), pose) if side == "moving" else ((still, split), np.linalg.inv(pose))
    assert mean_error(register(*pair, "rigid", **{f"{side}_mask": mask}).matrix, expected, still) < 0.3
    assert mean_error(register(*pair, "rigid").matrix, expected, still) > 4


def test_without_the_search_the_initial_matrix_decides():
    fixed, pose = head_scan()[0], random_pose(6)
    near = pose + np.outer([3, -2, 2, 0], [0, 0, 0, 1])
    assert mean_error(register(posed(fixed, pose), fixed, initial=near, search=False).matrix, pose, fixed) < 0.1
    assert mean_error(register(posed(fixed, pose), fixed, search=False).matrix, pose, fixed) > 20


@DIMS
@pytest.mark.parametrize("kind", ["noise", "vessels", "dot"])
def test_an_unrelated_pair_is_flagged_and_neither_mirrored_nor_collapsed(dims, kind):
    shape = (64, 70, 60) if dims == 3 else (160, 180)
    other = {
        "noise": torch.rand(1, *shape),
        "vessels": create_vessel_tree(shape, seed=0)[0],
        "dot": torch.zeros(1, *shape),
    }[kind]
    other[(0, *[20] * dims)] = 1
    for pair in ((other, create_head_phantom(shape, seed=0)[0])[::order] for order in (1, -1)):
        result = register(*pair)
        assert result.unrelated
        assert np.linalg.det(result.matrix) > 0
        assert np.linalg.cond(result.matrix[:dims, :dims]) <= 2


@pytest.mark.parametrize(
    ("moving", "options", "message"),
    [
        (torch.zeros(20, 20, 20), {}, "moving image is empty or constant"),
        (torch.full((20, 20, 20), torch.nan), {}, "empty or constant"),
        (torch.rand(0, 20, 20), {}, "empty"),
        (torch.rand(3, 20, 20, 20), {}, "4D"),
        (torch.rand(20, 20), {}, "2D but the fixed image is 3D"),
        (
            MetaTensor(torch.rand(20, 20, 20), affine=torch.diag(torch.tensor([2.0, 2, 2, 1]))),
            {},
            "fixed has no affine",
        ),
        (MetaTensor(torch.rand(20, 20, 20), affine=torch.diag(torch.tensor([0.0, 2, 2, 1]))), {}, "cannot be inverted"),
        (torch.rand(20, 20, 20), {"fixed_mask": np.zeros((20, 20, 20))}, "fixed_mask is empty"),
        (torch.rand(20, 20, 20), {"moving_mask": np.ones((20, 20, 9))}, "moving_mask has shape"),
        (torch.rand(20, 20, 20), {"initial": np.diag([-1, 1, 1, 1])}, "reflection"),
        (torch.rand(20, 20, 20), {"transform": "elastic"}, "rigid"),
    ],
)
def test_bad_input_names_the_cause(moving, options, message):
    with pytest.raises(ValueError, match=message):
        register(moving, torch.rand(20, 20, 20), **options)


@DIMS
@pytest.mark.parametrize("shift", [0, 0.15])
def test_an_identical_pair_stays_exact_and_a_slight_shift_is_still_seen(dims, shift):
    fixed, pose = head_scan(dims)[0], np.eye(4)
    pose[0, 3] = shift
    result = register(posed(fixed, pose), fixed)
    assert mean_error(result.matrix, pose, fixed) <= shift / 5 + 1e-3
    assert result.similarity_after >= result.similarity_before - shift / 10


@settings(max_examples=40)
@given(strategies.integers(0, 2**32))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_sparse_inverted_and_mostly_unknown_images_give_a_sound_matrix(seed):
    random = np.random.default_rng(seed)
    dims, images = random.integers(2, 4), []
    for _ in range(2):
        image = ndimage.gaussian_filter(random.random(random.integers(8, 48, dims)), random.choice([0, 2]))
        image[image < np.quantile(image, random.choice([0, 0.9, 0.999]))] = 0
        image[random.random(image.shape) < random.choice([0, 0.97])] = np.nan
        image.flat[:2] = 0, 1
        affine = np.diag([*random.uniform(0.3, 4, 3), 1])
        images.append(MetaTensor(image[None] * random.choice([1, -1]), affine=torch.tensor(affine)))
    result = register(*images)
    assert np.linalg.det(result.matrix) > 0
    assert np.linalg.cond(result.matrix[:dims, :dims]) <= 2
    assert 0 <= result.similarity_after <= 1


@DIMS
def test_a_dark_body_on_a_bright_background(dims):
    fixed, pose = head_scan(dims)[0], random_pose(8, dims)
    assert mean_error(register(2 - resampled_copy(fixed, pose), 2 - fixed).matrix, pose, fixed) < 0.2
