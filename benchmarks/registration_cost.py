"""The time and memory of ``register`` on a large CT, and where the command's time goes on 1 mm brains."""

from __future__ import annotations

import subprocess
import sys
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from monai.transforms import Resize

from benchmarks.measure import Work, data_parser, median_seconds, peak_megabytes, print_header, print_row, shape_text
from benchmarks.poses import draw_pose, mean_distance, posed
from monai_topo import register
from monai_topo.apps.registration.report import registration_report
from monai_topo.io import read_image, write_image

CT_SHAPE = (512, 512, 600)


def ct_registration(data: Path, shape: tuple[int, ...]) -> Work:
    """An abdomen, enlarged to ``shape`` in int16, and a copy on another grid with its header in a random pose."""
    small = read_image(data / "pairs/abdomen_ct.nii.gz")
    fixed = Resize(shape, mode="trilinear")(small.float()).short()
    pose = draw_pose(np.random.default_rng(0), small)
    moving = posed(Resize([size - 9 for size in shape], mode="trilinear")(small.float()).short(), pose)
    return lambda: mean_distance(register(moving, fixed).matrix, pose, small)


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    work, peak = (
        ct_registration(data, CT_SHAPE),
        peak_megabytes(ct_registration, (data, (64, 64, 64)), (data, CT_SHAPE)),
    )
    print_header("CT", "time", "extra memory", "the two images", "error")
    figures = (
        f"{median_seconds(work):.2f} s",
        f"{peak:.0f} MB",
        f"{4 * prod(CT_SHAPE) / 2**20:.0f} MB",
        f"{work():.3f} mm",
    )
    print_row(shape_text(CT_SHAPE), *figures)

    paths = sorted(data.glob("brains_1mm/*_t1.nii.gz"))[:2]
    images = [read_image(path) for path in paths]
    result, run = register(*images), partial(subprocess.run, check=True, capture_output=True)
    print_header("`monai-topo register`", "time")
    with TemporaryDirectory() as out:
        options = [f"--moving={paths[0]}", f"--fixed={paths[1]}", f"--out={out}", "--overwrite"]
        steps: dict[str, Work] = {
            "start to finish": lambda: run([sys.executable, "-m", "monai_topo", "register", *options]),
            "Python with `import monai` alone": lambda: run([sys.executable, "-c", "import monai"]),
            "reading both files": lambda: [read_image(path) for path in paths],
            "registering": lambda: register(*images),
            "resampling and writing": lambda: write_image(result.resample(images[0]), Path(out, "image.nii.gz")),
            "the report": lambda: registration_report(result, *images, {"moving": "", "fixed": "", "model": ""}),
        }
        for name, step in steps.items():
            print_row(name, f"{median_seconds(step):.2f} s")


if __name__ == "__main__":
    main()
