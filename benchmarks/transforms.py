"""The transforms on real scans, called alone and through DataLoader workers, beside what a user would write."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch
from monai import transforms
from monai.data import DataLoader, Dataset
from scipy import ndimage
from skimage.morphology import skeletonize

from benchmarks.measure import data_parser, median_seconds, print_comparison, print_header
from monai_topo import CenterOfMassInitd, MultiResolutionPyramidd, Skeletonized

Case = dict[str, Any]
CASES_PER_EPOCH = 8


def stock_center_of_mass(case: Case) -> Case:
    moving, fixed = case["moving"].clone(), case["fixed"]
    voxels = [[*ndimage.center_of_mass(image[0].numpy()), 0][:3] for image in (moving, fixed)]
    centers = [image.affine.numpy() @ [*voxel, 1] for image, voxel in zip((moving, fixed), voxels, strict=True)]
    moving.affine[:, 3] += torch.from_numpy(centers[1] - centers[0])
    return {**case, "moving": transforms.ResampleToMatch(dtype=np.float32)(moving, fixed)}


def stock_pyramid(case: Case) -> Case:
    sizes = [[-(-size // 2**level) for size in case["moving"].shape[1:]] for level in range(3)]
    return {**case, **{str(size): transforms.Resize(size, mode="area")(case["moving"]) for size in sizes}}


def stock_skeleton(case: Case) -> Case:
    return {**case, "skeleton": np.stack([skeletonize(mask > 0) for mask in case["label"].numpy()])}


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    load = transforms.LoadImage(ensure_channel_first=True)
    brains = {"moving": load(data / "brains_1mm/1001_t1.nii.gz"), "fixed": load(data / "brains_1mm/1000_t1.nii.gz")}
    vessels = {"label": load(data / "vessel_masks/minivess.nii.gz")[:, :256, :256].contiguous()}
    print_header("transform", "ours", "MONAI, SciPy, scikit-image", "ratio")
    for case, ours, stock in (
        (brains, CenterOfMassInitd("moving", "moving", "fixed"), stock_center_of_mass),
        (brains, MultiResolutionPyramidd("moving"), stock_pyramid),
        (vessels, Skeletonized("label"), stock_skeleton),
    ):
        name = f"`{type(ours).__name__}`"
        print_comparison(name, *(median_seconds(partial(each, case)) for each in (ours, stock)))
        loaders = (DataLoader(Dataset([case] * CASES_PER_EPOCH, each), num_workers=2) for each in (ours, stock))
        times = (median_seconds(partial(list, loader)) / CASES_PER_EPOCH for loader in loaders)
        print_comparison(f"{name}, a case from two workers", *times)


if __name__ == "__main__":
    main()
