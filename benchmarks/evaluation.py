"""Betti numbers and ``monai-topo evaluate`` beside scikit-image, and how their cost grows with classes and size."""

from __future__ import annotations

import subprocess
import sys
import time
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from monai.data import MetaTensor
from scipy import ndimage

from benchmarks import plain_evaluation
from benchmarks.measure import (
    Work,
    data_parser,
    median_seconds,
    peak_megabytes,
    print_comparison,
    print_header,
    print_row,
    shape_text,
)
from monai_topo import BettiErrorMetric, ClDiceMetric
from monai_topo.apps.evaluation import evaluate_pairs, pairs_by_name
from monai_topo.io import read_image, write_image
from monai_topo.morphology import betti_numbers

LARGE = (1024, 1024, 512)


def write_case(label: np.ndarray, folder: Path, name: str, shift: int = 1) -> None:
    prediction = np.roll(ndimage.binary_erosion(label), shift, axis=0)
    for role, mask in (("pred", prediction), ("label", label)):
        write_image(MetaTensor(mask[None].astype(np.uint8)), folder / role / f"{name}.nii.gz")


def seconds_of(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    return time.perf_counter() - start


def evaluation_of(folder: Path) -> Work:
    return lambda: evaluate_pairs(pairs_by_name(folder / "pred", folder / "label"), Path(mkdtemp(dir=folder)))


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    masks = {
        path.name.split(".")[0]: read_image(path)[0].numpy() > 0 for path in sorted(data.glob("vessel_masks/*.gz"))
    }
    print_header("work", "ours", "nibabel and scikit-image", "ratio")
    for name, mask in masks.items():
        sides = partial(betti_numbers, mask), partial(plain_evaluation.scikit_image_betti, mask)
        np.testing.assert_equal(sides[0](), sides[1]())
        print_comparison(f"Betti numbers of {name}", *map(median_seconds, sides))
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, mask in masks.items():
            for shift in range(5):
                write_case(mask, folder, f"{name}{shift}", shift - 2)
        peer = seconds_of(plain_evaluation.__file__, folder / "pred", folder / "label")
        command = [
            "-m",
            "monai_topo",
            "evaluate",
            f"--pred={folder}/pred",
            f"--label={folder}/label",
            f"--out={folder}/out",
            "--overwrite",
        ]
        print_comparison("Ten volumes, `--measures betti`", seconds_of(*command, "--measures", "betti"), peer)
        print_comparison("Ten volumes, every measure against the script's three", seconds_of(*command), peer)

    print_header("TopCoW label map", "its classes", "its union", "ratio")
    labels = read_image(data / "topcow/topcow_mr_roi_003.nii.gz").as_tensor()[None].float()
    for metric in (ClDiceMetric, BettiErrorMetric):
        sides = (
            partial(metric(num_classes=n), each.roll(1, 2), each) for n, each in ((13, labels), (None, labels.sign()))
        )
        classes, union = map(median_seconds, sides)
        print_row(
            f"`{metric.__name__}`", f"{1000 * classes:.1f} ms", f"{1000 * union:.1f} ms", f"{classes / union:.1f}"
        )

    rows, mask = [], masks["minivess"]
    with TemporaryDirectory() as temporary:
        for shape in ((32, 32, 32), mask.shape, LARGE):
            tiled = np.pad(
                mask, [(0, max(new - old, 0)) for new, old in zip(shape, mask.shape, strict=True)], "symmetric"
            )
            write_case(tiled[: shape[0], : shape[1], : shape[2]], Path(temporary, str(shape)), "case")
        for shape in (mask.shape, LARGE):
            folder = Path(temporary, str(shape))
            seconds, voxels = median_seconds(evaluation_of(folder)), prod(shape)
            peak = peak_megabytes(evaluation_of, (Path(temporary, str((32, 32, 32))),), (folder,))
            rows.append(
                (
                    shape_text(shape),
                    f"{seconds:.1f} s",
                    f"{1e9 * seconds / voxels:.0f} ns",
                    f"{peak * 2**20 / voxels:.1f} bytes",
                )
            )
    print_header("`evaluate`, every measure", "time", "a voxel", "peak memory a voxel")
    for row in rows:
        print_row(*row)


if __name__ == "__main__":
    main()
