"""The report of one registration."""

from __future__ import annotations

import numpy as np
import PIL.Image
import torch
from monai.data import MetaTensor
from scipy.spatial.transform import Rotation

from monai_topo.apps.pages import picture_address, render_page
from monai_topo.geometry.foreground import intensity_range
from monai_topo.geometry.resampling import resample_voxels
from monai_topo.geometry.world import VoxelGrid, translation_matrix
from monai_topo.registration import AffineResult
from monai_topo.utils.checks import host_array

_PIXELS = 320
# The world axes that point right and up in each view.
_PLANES = {"axial (right →, front ↑)": (0, 1), "coronal (right →, top ↑)": (0, 2), "sagittal (front →, top ↑)": (1, 2)}


def _middle(grid: VoxelGrid) -> np.ndarray:
    return grid.to_world((np.array(grid.shape) - 1) / 2)


def _views(grid: VoxelGrid) -> dict[str, VoxelGrid]:
    """Grids of (rows, columns) through the middle of the fixed image: its own in 2D, and three in 3D."""
    if len(grid.shape) == 2:
        sides = grid.spacing * grid.shape
        shape, affine = grid.resized(np.ceil(1.6 * _PIXELS * sides / sides.max()).astype(int).tolist())
        return {"overlay": VoxelGrid(shape[::-1], affine[:, [1, 0, 2, 3]])}
    pixel, views = (abs(grid.affine[:3, :3]) @ grid.shape).max() / _PIXELS, {}
    for caption, (right, up) in _PLANES.items():
        affine = translation_matrix(_middle(grid))
        affine[:3, :3] = pixel * np.eye(3)[:, [up, right, 3 - up - right]] * [-1, 1, 1]
        views[caption] = VoxelGrid((_PIXELS, _PIXELS, 1), affine @ translation_matrix(np.full(2, (1 - _PIXELS) / 2)))
    return views


def _grey_views(image: MetaTensor, views: dict[str, VoxelGrid], world_map: np.ndarray) -> list[np.ndarray]:
    levels, grid, greys = intensity_range(host_array(image)[0]), VoxelGrid.of(image), []
    for view in views.values():
        values = resample_voxels(image, grid.voxel_map_from(view, world_map), view.shape, "bilinear", torch.nan)
        grey = (values.mean(0).reshape(view.shape[:2]).numpy() - levels.low) / (levels.ceiling - levels.low)
        greys.append(255 * np.nan_to_num(grey).clip(0, 1))
    return greys


def _overlay(source: np.ndarray, target: np.ndarray) -> PIL.Image.Image:
    return PIL.Image.fromarray(np.dstack([source, (source + target) / 2, target]).astype(np.uint8))


def transform_parts(matrix: np.ndarray, grid: VoxelGrid) -> dict[str, np.ndarray]:
    """Translation, rotation, scale and shear, with the linear part as ``Rz Ry Rx · Scale · Shear``."""
    rotation, upper = np.linalg.qr(matrix[:3, :3])
    signs, middle = np.sign(np.diag(upper)), _middle(grid)
    scales, dims = abs(np.diag(upper)), len(grid.shape)
    angles = Rotation.from_matrix(rotation * signs).as_euler("xyz", degrees=True)
    shears = (upper / np.diag(upper)[:, None])[np.triu_indices(dims, 1)]
    axes, planes = ("x, y, z", "xy, xz, yz") if dims == 3 else ("x, y", "xy")
    return {
        f"Translation along {axes} ({'mm' if dims == 3 else 'mm, or pixels'})": (matrix[:3] @ [*middle, 1] - middle)[
            :dims
        ],
        f"Rotation about {axes if dims == 3 else 'z'} (degrees)": angles if dims == 3 else angles[2:],
        f"Scale along {axes}": scales[:dims],
        f"Shear {planes}": shears,
    }


def registration_report(result: AffineResult, moving: MetaTensor, fixed: MetaTensor, captions: dict[str, str]) -> bytes:
    """An HTML page. ``captions`` has the names of "moving", "fixed" and the "model"."""
    views = _views(VoxelGrid.of(fixed))
    targets, overlays = _grey_views(fixed, views, np.eye(4)), {}
    for stage, world_map in (("Before", np.eye(4)), ("After", result.matrix)):
        overlays[stage] = {
            caption: picture_address(_overlay(source, target), "jpeg")
            for caption, source, target in zip(views, _grey_views(moving, views, world_map), targets, strict=True)
        }
    parts = transform_parts(result.matrix, VoxelGrid.of(fixed))
    return render_page("registration.html", result=result, overlays=overlays, parts=parts, **captions)
