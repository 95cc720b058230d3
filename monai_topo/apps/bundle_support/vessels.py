"""The files of the vessel segmentation bundle."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor

from monai_topo.apps.bundle_support.folders import Folder, image_folder, write_generated
from monai_topo.apps.evaluation.reading import read_mask_of
from monai_topo.data import create_vessel_tree
from monai_topo.geometry.resampling import resample_onto
from monai_topo.geometry.world import VoxelGrid, in_world_order
from monai_topo.io import read_image, write_image
from monai_topo.io.paths import PICTURE_SUFFIXES, TIFF_SUFFIXES, case_name, image_suffix
from monai_topo.utils.checks import require_choice
from monai_topo.utils.files import require_free


def generate_vessels(bundle_root: Folder, spatial_dims: int) -> str:
    """The folder of a data set of synthetic vessel trees."""
    require_choice("spatial_dims", spatial_dims, (2, 3))
    shape = (160, 144) if spatial_dims == 2 else (56, 48, 40)

    def draw(random: np.random.Generator) -> tuple[MetaTensor, MetaTensor]:
        image, label = create_vessel_tree(shape, 3, 0.15, random)
        return MetaTensor(image), MetaTensor(label)

    return write_generated(Path(bundle_root, f"generated_{spatial_dims}d"), draw)


def read_vessel_case(case: Mapping[str, str], threshold: float | None = None) -> dict[str, Any]:
    """The image and its binary label in float32, turned to the orientation nearest RAS, and the image's ``"path"``."""
    stored = read_image(case["image"])
    affine = VoxelGrid.of(stored).affine
    channels, grids = zip(*(in_world_order(channel, affine) for channel in stored.numpy()), strict=True)
    arrays = {"image": np.nan_to_num(np.array(channels, np.float32, order="C"), posinf=0, neginf=0)}
    if "label" in case:
        arrays["label"] = read_mask_of(Path(case["label"]), Path(case["image"]), affine, grids[0], threshold)[None]
    tensors = {key: MetaTensor(array, affine=torch.tensor(grids[0].affine)) for key, array in arrays.items()}
    return {**tensors, "path": case["image"]}


def save_vessel_prediction(case: dict[str, Any], dataset: Folder, out: Folder, overwrite: bool) -> dict[str, Any]:
    """Write ``case["pred"]`` on the grid of the image's file, as ``name_seg``. Pictures get 0/255, and volumes 0/1."""
    source = Path(case["path"])
    suffix = image_suffix(source)
    suffix = ".png" if suffix in PICTURE_SUFFIXES else suffix if suffix in TIFF_SUFFIXES else ".nii.gz"
    path = Path(out, source.parent.relative_to(image_folder(dataset)), f"{case_name(source)}_seg{suffix}")
    require_free([path], [source], overwrite)
    grid = VoxelGrid.of(read_image(source))
    mask = MetaTensor(case["pred"].cpu().byte() * (1 if suffix == ".nii.gz" else 255))
    mask.affine = case["image"].affine
    write_image(MetaTensor(resample_onto(mask, grid, np.eye(4), "nearest"), affine=torch.tensor(grid.affine)), path)
    return case
