import itk
import nibabel
import numpy as np
import PIL.Image
import pytest
import torch
from hypothesis import HealthCheck, given, settings, strategies
from monai.data import MetaTensor

from monai_topo import AffineResult
from tests.shapes import oblique_affine, random_pose

FORMATS = [("t.tfm", None), ("t.mat", "itk"), ("t.mat", "fsl"), ("t.lta", None)]
MOVING = MetaTensor(torch.rand(1, 20, 31, 17), affine=torch.tensor(oblique_affine()))
FIXED = MetaTensor(torch.rand(1, 12, 9, 14), affine=torch.tensor(oblique_affine(3, (1, 2, 1.5), -40, (3, 4, 5))))


def result_with(matrix):
    spaces = AffineResult.from_theta(np.eye(3, 4), MOVING, FIXED)
    return AffineResult(matrix, spaces.moving, spaces.fixed)


@pytest.mark.parametrize(("name", "format"), FORMATS)
@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(strategies.integers(0, 1000))
def test_round_trip(tmp_path, name, format, seed):
    matrix = random_pose(seed, strain=0.1)
    result_with(matrix).save(tmp_path / name, format)
    np.testing.assert_allclose(AffineResult.load(tmp_path / name, MOVING, FIXED).matrix, matrix, atol=1e-4)


@pytest.mark.parametrize("kind", ["3D.nii", "2D.nii", "2D.png", "2D.jpg", "2D.tif"])
@pytest.mark.parametrize("name", ["t.tfm", "t.mat"])
def test_itks_resampler_gives_our_image(tmp_path, kind, name):
    dims, paths = int(kind[0]), [str(tmp_path / f"{role}{kind}") for role in ("moving", "fixed")]
    for path, shape, degrees in zip(paths, ((20, 31, 17), (12, 9, 14)), (25, -40), strict=True):
        voxels = torch.randint(255, shape[:dims], dtype=torch.uint8).numpy()
        if kind.endswith("nii"):
            nibabel.save(nibabel.Nifti1Image(voxels, oblique_affine(dims, degrees=degrees)), path)
        else:
            PIL.Image.fromarray(voxels).save(path, dpi=(72, 100 + degrees))
    result = AffineResult.from_theta(torch.eye(dims, dims + 1) + 0.2 * torch.randn(dims, dims + 1), *paths)
    result.save(tmp_path / name, "itk")
    moving, fixed = (itk.imread(path, itk.F) for path in paths)
    (transform,) = itk.transformread(str(tmp_path / name))
    expected = itk.resample_image_filter(moving, transform=transform, reference_image=fixed, use_reference_image=True)
    np.testing.assert_allclose(
        result.resample(paths[0])[0], np.asarray(expected).T, atol=1.5 if "jpg" in kind else 0.01
    )
    np.testing.assert_allclose(AffineResult.load(tmp_path / name, *paths).matrix, result.matrix, atol=1e-9)


@pytest.mark.parametrize("kind", ["Euler3DTransform", "VersorRigid3DTransform", "Similarity2DTransform"])
@pytest.mark.parametrize("name", ["t.tfm", "t.mat"])
def test_itks_other_types_load_with_their_centre(tmp_path, kind, name):
    transform = getattr(itk, kind)[itk.D].New()
    dims, parameters = transform.GetInputSpaceDimension(), transform.GetParameters()
    for index in range(len(parameters)):
        parameters[index] += 0.1 * (index + 1)
    transform.SetCenter([10.0, -20.0, 30.0][:dims])
    transform.SetParameters(parameters)
    itk.transformwrite([transform], str(tmp_path / name))
    point, flip = np.array([3.0, 5, -8])[:dims], np.array([-1, -1, 1])[:dims]
    expected = flip * transform.TransformPoint((flip * point).tolist())
    np.testing.assert_allclose(AffineResult.load(tmp_path / name).transform_points(point), expected, atol=1e-9)


def test_fsl_maps_moving_to_fixed_in_scaled_voxels_with_x_reversed_where_right_handed(tmp_path):
    matrix, voxel = random_pose(0), np.array([2.0, 3, 4, 1])
    result_with(matrix).save(tmp_path / "t.mat", "fsl")
    source = np.linalg.solve(MOVING.affine, matrix @ FIXED.affine.numpy() @ voxel) * [1.5, 0.8, 2, 1]
    np.testing.assert_allclose(np.loadtxt(tmp_path / "t.mat") @ source, [11 - 2, 3 * 2, 4 * 1.5, 1], atol=1e-4)


def test_freesurfer_maps_its_source_the_moving_image_to_the_fixed_one(tmp_path):
    result_with(random_pose(0)).save(tmp_path / "t.lta")
    lines = (tmp_path / "t.lta").read_text().splitlines()
    start = lines.index("1 4 4") + 1
    np.testing.assert_allclose(np.loadtxt(lines[start : start + 4]) @ random_pose(0), np.eye(4), atol=1e-4)
    assert lines[lines.index("src volume info") + 3] == "volume = 20 31 17"


def test_mat_needs_a_format_and_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="format='itk' or format='fsl'"):
        result_with(np.eye(4)).save(tmp_path / "t.mat")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "format"), FORMATS)
def test_a_truncated_file_is_refused(tmp_path, name, format):
    result_with(random_pose(0)).save(tmp_path / name, format)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 3 if name == "t.lta" else len(whole) // 2])
    with pytest.raises(ValueError, match=name):
        AffineResult.load(tmp_path / name, MOVING, FIXED)
