import itk
import nibabel
import numpy as np
import PIL.Image
import pytest
import torch
from monai.data import MetaTensor
from monai.transforms import LoadImage

from monai_topo.io import read_image, write_image
from tests.io.dicom_series import write_series
from tests.shapes import oblique_affine

VOXELS = np.random.default_rng(0).integers(0, 250, (9, 12, 7)).astype(np.int16)


def assert_same_image(image, voxels, affine):
    np.testing.assert_array_equal(image, voxels)
    np.testing.assert_allclose(image.affine, affine, atol=1e-4)


@pytest.mark.parametrize("name", ["a.nii.gz", "A.NII.GZ", "a.nrrd", "A.NRRD", "a.mha", "a.mgz"])
def test_volumes_keep_their_voxels_and_place(tmp_path, name):
    write_image(MetaTensor(VOXELS[None], affine=torch.tensor(oblique_affine())), tmp_path / name)
    assert_same_image(read_image(tmp_path / name), VOXELS[None], oblique_affine())
    assert read_image(tmp_path / name).dtype == torch.int16


def test_every_form_of_a_volume_is_the_same_image(tmp_path):
    path = str(tmp_path / "a.nii")
    nibabel.save(nibabel.Nifti1Image(VOXELS, oblique_affine()), path)
    itk.imwrite(itk.imread(path), str(tmp_path / "a.nrrd"))
    nibabel.save(nibabel.Nifti1Image(VOXELS[..., None], oblique_affine()), tmp_path / "b.nii")
    loaded = (LoadImage(ensure_channel_first=first)(path) for first in (True, False))
    for source in (path, tmp_path / "a.nrrd", tmp_path / "b.nii", nibabel.load(path), itk.imread(path), *loaded):
        assert_same_image(read_image(source), VOXELS[None], oblique_affine())


def test_scaled_integers_are_scaled(tmp_path):
    nibabel.save(nibabel.Nifti1Image(VOXELS / 7 - 3, np.eye(4), dtype=np.int16), tmp_path / "a.nii")
    np.testing.assert_allclose(read_image(tmp_path / "a.nii")[0], VOXELS / 7 - 3, atol=1e-3)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
@pytest.mark.parametrize("colour", [False, True])
def test_pictures_are_what_load_image_makes_of_them(tmp_path, name, colour):
    PIL.Image.fromarray((VOXELS[..., :3] if colour else VOXELS[..., 0]).astype(np.uint8)).save(tmp_path / name)
    image = read_image(tmp_path / name)
    assert image.shape == (3 if colour else 1, 12, 9)
    for first in (True, False):
        assert_same_image(read_image(LoadImage(ensure_channel_first=first)(tmp_path / name)), image, image.affine)


def test_a_compressed_tiff_stack(tmp_path):
    first, *rest = (PIL.Image.fromarray(page.astype(np.uint8)) for page in VOXELS)
    first.save(tmp_path / "a.tiff", save_all=True, append_images=rest, compression="tiff_lzw")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tiff")[0], VOXELS.T)


def test_a_palette_gives_greys_for_an_image_and_indices_for_labels(tmp_path):
    picture = PIL.Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    picture.putpalette([200] * 3 + [10] * 3 + [90] * 3)
    picture.save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").flatten().tolist() == [200, 10, 90]
    assert read_image(tmp_path / "a.png", labels=True).flatten().tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.mgz", "a.nrrd", "a.mha", "a.png", "a.tif"])
def test_a_truncated_file_is_refused(tmp_path, name):
    voxels = torch.randint(255, (1, 60, 70) if name == "a.png" else (1, 30, 40, 20), dtype=torch.uint8)
    write_image(MetaTensor(voxels), tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(ValueError, match=f"{name}.*truncated"):
        read_image(tmp_path / name)


def test_a_dicom_folder(tmp_path):
    write_series(tmp_path, VOXELS, 2.5 * np.arange(9))
    (tmp_path / "notes.txt").write_text("not a slice")
    expected = np.array([[-1, 0, 0, -5], [0, -1, 0, 7], [0, 0, 2.5, 0], [0, 0, 0, 1]])
    assert_same_image(read_image(tmp_path), VOXELS.T[None], expected)


@pytest.mark.parametrize(("fault", "message"), [("two", "2 DICOM series"), ("gap", "missing"), ("cut", "truncated")])
def test_part_of_a_dicom_scan_is_not_taken_for_the_whole(tmp_path, fault, message):
    write_series(tmp_path, VOXELS, range(9))
    if fault == "two":
        write_series(tmp_path, VOXELS[:3], range(3), series="1.2.3.5")
    elif fault == "gap":
        (tmp_path / "1.2.3.4-95").unlink()
    else:
        (tmp_path / "1.2.3.4-91").write_bytes((tmp_path / "1.2.3.4-91").read_bytes()[:300])
    with pytest.raises(ValueError, match=message):
        read_image(tmp_path)


def test_the_template_is_in_mni_space():
    template = read_image("MNI152")
    assert (template.shape, template.affine[:3, 3].tolist()) == ((1, 197, 233, 189), [-98, -134, -72])
