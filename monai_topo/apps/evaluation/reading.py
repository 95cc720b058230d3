"""Reads a prediction and its label as label maps on one grid, however each was stored."""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monai_topo.geometry.world import VoxelGrid, in_world_order
from monai_topo.io import read_image
from monai_topo.io.paths import PICTURE_SUFFIXES, TIFF_SUFFIXES, image_suffix
from monai_topo.morphology.runs import Runs, find_runs
from monai_topo.utils.checks import host_array
from monai_topo.utils.limits import LARGEST_LABEL, MOST_CLASSES
from monai_topo.utils.threads import map_in_threads

_LABEL_LIMIT = LARGEST_LABEL + 1
_WHITE = (255, 65535)
_ROUNDING = 1e-3
# Grids are the same if their corners are within this share of a voxel.
_GRID_TOLERANCE = 0.05
# Whole numbers are probabilities if there are many different ones and most differ from their neighbour.
_MANY_VALUES, _LONE_SHARE = 32, 0.6


class LabelPair(NamedTuple):
    """Two label maps with their axes along the world's. ``stored`` is the grid of the label's file."""

    prediction: Runs
    label: Runs
    grid: VoxelGrid
    stored: VoxelGrid
    has_world: bool


def _values_of_colours(path: Path, colours: np.ndarray) -> np.ndarray:
    """One colour on black is a mask, and a palette whose first entry is black holds labels."""
    indices, coloured = host_array(read_image(path, labels=True)), colours[:3].max(0) > 0
    if len(indices) == 1 and np.array_equal(indices[0] > 0, coloured):
        return indices[0]
    if (colours[:3, coloured] == colours[:3, coloured][:, :1]).all():
        return coloured
    if (colours[:3] == colours[0]).all():
        return colours[0]
    raise ValueError(f"{path} has several colours, and nothing says which label each is. Save it as grey or palette.")


def _is_picture(path: Path) -> bool:
    return image_suffix(path) in (*PICTURE_SUFFIXES, *TIFF_SUFFIXES)


def _read_values(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The voxels, and the affine if the format has a real one."""
    image = read_image(path)
    channels, is_picture = host_array(image), _is_picture(path)
    if len(channels) > 1 and not (is_picture and len(channels) in (3, 4)):
        raise ValueError(
            f"{path} has {len(channels)} channels or volumes; expected one mask or label map. Take the argmax."
        )
    values = channels[0] if len(channels) == 1 else _values_of_colours(path, channels)
    return values, None if is_picture else VoxelGrid.of(image).affine


def _whole_number_runs(values: np.ndarray) -> Runs | None:
    try:
        return find_runs(values, "", _LABEL_LIMIT)
    except ValueError:
        if values.dtype.kind != "f":
            return None
        rounded = values.round()  # Scaled integers and resampling leave masks a little off.
        is_near = rounded.min() >= 0 and rounded.max() < _LABEL_LIMIT and abs(values - rounded).max() < _ROUNDING
        return find_runs(rounded, "", _LABEL_LIMIT) if is_near else None


def _label_runs(path: Path, values: np.ndarray, threshold: float | None) -> Runs:
    runs = _whole_number_runs(values)
    if runs is not None:
        labels = np.unique(runs.labels)
        if len(labels) == 1 and labels[0] in _WHITE:
            return replace(runs, labels=np.ones(len(runs), bool))
        is_grey = len(labels) > _MANY_VALUES and np.mean(runs.stops - runs.starts == 1) > _LONE_SHARE
        if not is_grey and (len(labels) < 2 or image_suffix(path) not in (".jpg", ".jpeg")):
            if len(labels) >= MOST_CLASSES:
                raise ValueError(f"{path} has {len(labels) + 1:,} classes; the limit is {MOST_CLASSES:,}. Merge some.")
            return runs
    low, high = float(values.min()), float(values.max())
    if np.isnan(low):
        raise ValueError(f"{path} holds NaN; expected a mask, a label map or probabilities.")
    if threshold is None:
        raise ValueError(
            f"{path} has values in [{low:g}, {high:g}] that look like probabilities or greys, not labels. "
            "Pass --threshold, such as 0.5."
        )
    white = _WHITE[high > _WHITE[0]] if runs is not None and threshold < 1 else 1
    return find_runs(values > threshold * white, "")


def _require_same_grid(paths: tuple[Path, Path], first: VoxelGrid, second: VoxelGrid) -> None:
    if first.shape != second.shape:
        difference = f"their shapes are {first.shape} and {second.shape}"
    else:
        corners = np.array(list(product(*((0, size) for size in first.shape))))
        apart = np.linalg.norm(first.to_world(corners) - second.to_world(corners), axis=1).max()
        if apart <= _GRID_TOLERANCE * second.spacing.min():
            return
        difference = f"their shapes agree, but their affines put voxels up to {apart:.3g} mm apart"
    raise ValueError(f"{paths[0]} and {paths[1]} lie on different grids: {difference}. Resample one onto the other.")


def read_mask_of(label: Path, image: Path, affine: np.ndarray, grid: VoxelGrid, threshold: float | None) -> np.ndarray:
    """All of a label above 0, in float32, on ``grid``: that of its image along the world's axes."""
    values, own = _read_values(label)
    values, own_grid = in_world_order(values, affine if own is None or _is_picture(image) else own)
    _require_same_grid((label, image), own_grid, grid)
    mask = np.zeros(grid.shape, np.float32)
    mask[tuple(_label_runs(label, values, threshold).voxels().T)] = 1
    return mask


def read_label_pair(prediction: Path, label: Path, threshold: float | None) -> LabelPair:
    """A format without an affine, such as PNG or TIFF, is taken to lie on the other file's grid."""
    paths = prediction, label
    files = map_in_threads(_read_values, paths, 20 * label.stat().st_size)
    known = next((affine for _, affine in files[::-1] if affine is not None), None)
    stored = [
        VoxelGrid(values.shape, next(a for a in (affine, known, np.eye(4)) if a is not None))
        for values, affine in files
    ]
    # Thinning depends on the orientation, so every volume gets the same one.
    (first, first_grid), (second, grid) = (
        in_world_order(file[0], each.affine) for file, each in zip(files, stored, strict=True)
    )
    _require_same_grid(paths, first_grid, grid)
    runs = map_in_threads(lambda job: _label_runs(*job, threshold), [(prediction, first), (label, second)], second.size)
    if runs[0].axes != runs[1].axes:
        runs[0] = _label_runs(
            prediction, first.transpose(runs[1].axes).copy().transpose(np.argsort(runs[1].axes)), threshold
        )
    return LabelPair(runs[0], runs[1], grid, stored[1], known is not None)
