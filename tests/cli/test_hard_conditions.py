"""The commands in a forked process that is killed, or short of disk, memory or rights."""

import gzip
import os
import resource
import shutil
import signal
import sys
import traceback
from itertools import count
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import psutil
import pytest
import tifffile
import torch
from monai.data import MetaTensor

from monai_topo.data import create_vessel_tree
from monai_topo.io import read_image, write_image
from tests.cli.commands import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and sets Linux's limits")
APPLY = "apply --transform identity.tfm --moving image.nii --fixed image.nii --out out/moved"
COMMANDS = [
    "evaluate --pred label.nii --label label.nii --out out",
    "register --moving image.nii --fixed image.nii --labels label.nii --out out",
    f"{APPLY}.nii.gz",
    "bundle affine_registration --out out/copy",
]


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork.
    for name, image in zip(("image.nii", "label.nii"), create_vessel_tree((90, 100), seed=0), strict=True):
        write_image(MetaTensor(image), name)
    header = "#Insight Transform File V1.0\nTransform: AffineTransform_double_2_2\n"
    Path("identity.tfm").write_text(f"{header}Parameters: 1 0 0 1 0 0\nFixedParameters: 0 0\n")


def run_forked(line, restrict):
    """The exit status, and the lines of the error output but for progress bars."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        status = 99
        try:
            os.dup2(writing, 2)
            sys.stdout, sys.stderr = open(os.devnull, "w"), open(2, "w", buffering=1)  # noqa: SIM115
            restrict()
            status = run(line)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    os.close(writing)
    with open(reading) as output:
        lines = [line for line in output.read().splitlines() if line and "%|" not in line]
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), lines


def visible_files(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if ".partial-" not in str(path)}


def clean_results(line):
    """Also loads all that the command needs."""
    assert run(line) == 0
    results = visible_files(".")
    shutil.rmtree("out")
    return results


@pytest.mark.parametrize("line", COMMANDS)
def test_a_kill_before_any_file_operation_leaves_whole_files_or_none(line):
    def kill_at(moment):
        def hook(event, arguments):
            changes_files = event in ("os.rename", "os.remove") or (event == "open" and ".partial-" in str(arguments))
            if changes_files and next(moments) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

        moments = count()
        return lambda: sys.addaudithook(hook)

    expected, inputs = clean_results(line), visible_files(".")
    for moment in count():
        status, _ = run_forked(line, kill_at(moment))
        assert inputs.items() <= visible_files(".").items() <= expected.items()
        if status == 0:
            break
        assert status == -signal.SIGKILL
        if line.startswith("register"):
            assert run(line) == 0
            assert visible_files(".") == expected
        shutil.rmtree("out")
    assert moment > 1


@pytest.mark.parametrize("line", [*COMMANDS, *(f"{APPLY}.{suffix}" for suffix in ("nrrd", "mha", "tif", "mgz"))])
@pytest.mark.parametrize("missing_bytes", [20, 3000])
def test_a_full_disk_gives_one_line_and_no_file(line, missing_bytes):
    room = max(len(content) for path, content in clean_results(line).items() if "out" in path.parts) - missing_bytes
    status, lines = run_forked(line, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    lines = [line for line in lines if not line.startswith(("TIFF", "MetaImage"))]  # ITK's C libraries print too.
    assert (status, len(lines)) == (1, 1), lines
    assert "File too large: " in lines[0]
    assert not any(path.is_file() for path in Path("out").rglob("*"))


@pytest.mark.parametrize("line", COMMANDS)
def test_a_read_only_folder_gives_one_line(line, monkeypatch):
    def refuse(path, *_, **__):
        raise PermissionError(13, "Permission denied", path)

    clean_results(line)
    Path("out").mkdir(0o555)
    # Root may write anywhere, so there the refusal is staged.
    status, lines = run_forked(line, lambda: os.geteuid() or monkeypatch.setattr(os, "mkdir", refuse))
    assert (status, len(lines)) == (1, 1), lines
    assert "Cannot write in" in lines[0]


def write_claim(path, side):
    """A small file whose header claims ``side`` voxels along each axis."""
    if ".nii" in path.name:
        header = nibabel.Nifti1Header()
        header.set_data_shape((side,) * 3)
        path.write_bytes((gzip.compress if path.suffix == ".gz" else bytes)(header.binaryblock + bytes(999)))
    elif path.suffix == ".nrrd":
        path.write_text(f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: {side} {side} {side}\nencoding: raw\n\n0000")
    elif path.suffix == ".mha":
        path.write_text(
            f"NDims = 3\nDimSize = {side} {side} {side}\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n0"
        )
    elif path.suffix == ".tif":
        tifffile.imwrite(path, np.zeros((4, 4), np.uint8), metadata=None)
        with tifffile.TiffFile(path, mode="r+") as picture:
            for tag in ("ImageWidth", "ImageLength"):
                picture.pages[0].tags[tag].overwrite(10 * side)
    else:
        PIL.Image.new("L", (4, 4)).save(path)
        path.write_bytes(path.read_bytes()[:18] + 2 * side.to_bytes(4, "little") + path.read_bytes()[26:])


@pytest.mark.parametrize(
    ("name", "side", "cause"),
    [
        *((f"huge.{suffix}", 30_000, "limit") for suffix in ("nii", "nii.gz", "nrrd", "mha", "tif", "bmp")),
        ("short.nii.gz", 1200, "more voxels than the file can hold"),
    ],
)
def test_a_header_that_claims_too_much_is_refused_under_a_memory_cap(name, side, cause):
    write_claim(Path(name), side)
    write_image(read_image("label.nii"), "loads_itk.nrrd")
    read_image("loads_itk.nrrd")
    cap = psutil.Process().memory_info().vms + 2**29
    line = f"evaluate --pred {name} --label label.nii --out out"
    status, lines = run_forked(line, lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)))
    assert status == 1
    assert cause in lines[-1]


def test_too_many_classes_are_refused(capsys):
    write_image(MetaTensor(torch.arange(2000, dtype=torch.int16).repeat(1, 9, 1)), "instances.nii")
    assert run("evaluate --pred instances.nii --label instances.nii --out out") == 1
    assert "2,000 classes; the limit is 1,024" in capsys.readouterr().err
