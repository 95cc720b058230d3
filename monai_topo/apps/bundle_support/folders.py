"""A data set on disk: ``images`` and ``labels`` folders, paired by name."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from monai.data import MetaTensor

from monai_topo.geometry.world import VoxelGrid, in_world_order
from monai_topo.io import read_image, write_image
from monai_topo.io.paths import CaseIndex, is_label_name, list_cases

Folder = str | os.PathLike[str]
Cases = list[dict[str, str]]

_GENERATED_CASES = 15


def _subfolder(dataset: Folder, *names: str) -> Path:
    """The first of ``names`` that the data set has, in any letter case, or else its own folder."""
    if not Path(dataset).is_dir():
        raise FileNotFoundError(f"dataset_dir is {dataset}, which is not a folder.")
    found = {path.name.lower(): path for path in Path(dataset).resolve().iterdir() if path.is_dir()}
    return next((found[name] for name in names if name in found), Path(dataset).resolve())


def image_folder(dataset: Folder) -> Path:
    return _subfolder(dataset, "images", "imagestr")


def list_dataset(dataset: Folder, labels: bool | None = None) -> Cases:
    """A dictionary for each image, with the paths ``"image"`` and perhaps ``"label"``.

    Args:
        dataset: a folder with ``images`` and ``labels``, or ``imagesTr`` and ``labelsTr``, or with both kinds of file,
            the labels named as ``x_label`` or ``x_seg``.
        labels: whether every image needs a label. By default, if there are any.
    """
    image_root, label_root = image_folder(dataset), _subfolder(dataset, "labels", "labelstr")
    images, masks = list_cases(image_root, label_root), list_cases(label_root, image_root)
    if image_root == label_root:
        images, masks = [path for path in images if not is_label_name(path)], list(filter(is_label_name, masks))
    elif image_root.parent == label_root:
        masks = []
    if not images or (labels and not masks):
        raise ValueError(
            f"{dataset} holds no {'labels' if images else 'images'}; expected the folders images and labels."
        )
    if labels is False or not masks:
        return [{"image": str(path)} for path in images]
    index = CaseIndex(label_root, masks)
    return [{"image": str(path), "label": str(index.partner_of(path, image_root))} for path in images]


def held_out(cases: Cases, least: int = 1) -> Cases:
    """The last fifth of the cases, by name, which validate."""
    if len(cases) < 2 * least:
        raise ValueError(f"The data set has {len(cases)} images; expected {2 * least} or more, to train and validate.")
    return cases[-max(len(cases) // 5, least) :]


def not_held_out(cases: Cases, least: int = 1) -> Cases:
    return cases[: -len(held_out(cases, least))]


def describe_images(cases: Cases) -> dict[str, Any]:
    """The first image's ``"channels"``, its ``"shape"`` along the world's axes, and its longest ``"extent"`` in mm."""
    image = read_image(cases[0]["image"])
    _, grid = in_world_order(image.numpy()[0], VoxelGrid.of(image).affine)
    return {"channels": len(image), "shape": list(grid.shape), "extent": float(max(grid.spacing * grid.shape))}


def write_generated(folder: Path, draw: Callable[[np.random.Generator], tuple[MetaTensor, MetaTensor]]) -> str:
    """Fill a data set with drawn images and labels, but for those that are there already."""
    for number in range(_GENERATED_CASES):
        paths = [folder / kind / f"case_{number:02}.nii.gz" for kind in ("images", "labels")]
        if not paths[1].exists():
            image, label = draw(np.random.default_rng(number))
            write_image(image, paths[0])
            write_image(label.byte(), paths[1])  # type: ignore[arg-type]
    return str(folder.resolve())
