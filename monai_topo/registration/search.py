"""An exhaustive coarse search over rotations and translations, by the agreement of edge directions.

The sign of an edge is ignored, so contrast does not matter, and what lies outside an image scores nothing, so a part
finds its place in a whole.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from monai_topo.registration.levels import Level
from monai_topo.utils.threads import map_in_threads, split_evenly

_EDGES = 128  # The kernel's 16-bit sums hold up to 250.
_ROTATIONS = {2: 72, 3: 1500}


@cache
def even_rotations(dims: int) -> np.ndarray:
    """(R, 3, 3) rotations that cover all of them evenly. In 3D this is the super-Fibonacci spiral (Alexa, 2022)."""
    index = np.arange(_ROTATIONS[dims])
    if dims == 2:
        return Rotation.from_rotvec(np.outer(index * 2 * np.pi / len(index), [0, 0, 1])).as_matrix()
    share = (index + 0.5) / len(index)
    first, second = (2 * np.pi * (index + 0.5) / ratio for ratio in (np.sqrt(2), 1.533751168755204))
    inner, outer = np.sqrt(share), np.sqrt(1 - share)
    quaternions = [inner * np.sin(first), inner * np.cos(first), outer * np.sin(second), outer * np.cos(second)]
    return Rotation.from_quat(np.column_stack(quaternions)).as_matrix()


def _edge_normals(level: Level) -> np.ndarray:
    """(*shape, 3) world gradients, of nearly unit length at a clear edge and of none in a flat or unknown place."""
    slopes = [np.gradient(level.voxels, axis=axis) if level.axes[axis] else 0 * level.voxels for axis in range(3)]
    gradients = np.nan_to_num(np.stack(slopes, -1)) @ np.linalg.inv(level.affine[:3, :3])
    squares = (gradients**2).sum(-1, keepdims=True)
    return gradients / np.sqrt(squares + 0.25 * np.median(squares.ravel()[level.foreground]) + 1e-20)


def search_poses(template: Level, other: Level, rotations: np.ndarray, scale: float, count: int) -> np.ndarray:
    """The ``count`` best poses, each one of ``rotations`` times ``scale`` with its best translation."""
    from monai_topo.registration.search_kernels import FIELD_UNIT, best_translations

    normals = _edge_normals(template).reshape(-1, 3)[template.foreground]
    weights = np.cumsum((normals**2).sum(1) + 1e-9)
    chosen = np.unique(np.searchsorted(weights, (np.arange(_EDGES) + 0.5) / _EDGES * weights[-1]))
    points, dims = template.world_points(template.foreground[chosen]), int(template.axes.sum())
    anchor = points.mean(0)
    points, normals = points - anchor, normals[chosen]

    # The anchor tries every voxel of the box around the other's foreground.
    box = tuple(slice(index.min(), index.max() + 1) for index in np.unravel_index(other.foreground, other.voxels.shape))
    edges = _edge_normals(other)[box]
    reach = np.ceil(scale * np.linalg.norm(points, axis=1).max() / other.spacing).astype(int) * other.axes
    edges = np.pad(edges, [(0, 0), (0, reach[1]), (0, reach[2]), (0, 0)])
    vectors = np.round(FIELD_UNIT * edges.reshape(-1, 3).T)
    field = np.vstack([vectors, np.round((vectors**2).sum(0) / dims)]).astype(np.int8, order="C")
    strides = np.array([edges.shape[1] * edges.shape[2], edges.shape[2]])

    linears = rotations * np.where(np.arange(3) < dims, scale, 1)
    to_voxels = np.linalg.inv(other.affine[:3, :3]) @ linears
    scores, places = np.empty(len(rotations)), np.empty(len(rotations), np.int64)

    def search_part(part: tuple[int, int]) -> None:
        some = slice(*part)
        best_translations(field, strides, points, normals, to_voxels[some], rotations[some], scores[some], places[some])

    map_in_threads(search_part, split_evenly(len(rotations), 16), len(rotations) * len(points) * field.shape[1] // 10)
    best = np.argsort(-scores, kind="stable")[:count]
    voxels = np.column_stack(np.unravel_index(places[best], edges.shape[:3])) + [each.start for each in box]
    poses = np.tile(np.eye(4), (len(best), 1, 1))
    poses[:, :3, :3] = linears[best]
    poses[:, :3, 3] = other.grid.to_world(voxels) - linears[best] @ anchor
    return poses
