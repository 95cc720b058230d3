"""Voxel grids in world space."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from monai.data import MetaTensor
from nibabel import orientations
from scipy.spatial.transform import Rotation

from monai_topo.geometry.fields import voxels_per_unit


class VoxelGrid(NamedTuple):
    """A spatial shape, and the 4 x 4 matrix from its voxels to the world. In 2D the third index is always 0."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def of(cls, image: torch.Tensor) -> VoxelGrid:
        """The grid of a channel-first image. A plain tensor has the identity affine."""
        affine = homogeneous(image.affine.numpy(force=True)) if isinstance(image, MetaTensor) else np.eye(4)
        return cls(tuple(image.shape[1:]), affine)

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, : len(self.shape)], axis=0)

    def resized(self, shape: Sequence[int]) -> VoxelGrid:
        """The same field of view, cut into another number of voxels."""
        steps, to_voxel = np.divide(self.shape, shape), np.eye(4)
        to_voxel[: len(steps), : len(steps)], to_voxel[: len(steps), 3] = np.diag(steps), (steps - 1) / 2
        return VoxelGrid(tuple(shape), self.affine @ to_voxel)

    def to_world(self, voxel: np.ndarray) -> np.ndarray:
        """(..., d) voxel coordinates to (..., 3) world coordinates."""
        return voxel @ self.affine[:3, : len(self.shape)].T + self.affine[:3, 3]

    def normalized_to_voxel(self) -> np.ndarray:
        """The 4 x 4 matrix from normalized coordinates, whose axes are reversed, to voxels."""
        dims, matrix = len(self.shape), np.eye(4)
        matrix[:dims, :dims] = np.diag([voxels_per_unit(size) for size in self.shape])[:, ::-1]
        matrix[:dims, 3] = (np.array(self.shape) - 1) / 2
        return matrix

    def flattened(self) -> tuple[VoxelGrid, np.ndarray]:
        """A 2D grid laid in the plane z = 0, and the rigid matrix from there to its own world.

        That matrix is the identity for a grid that is parallel to the plane already, and for a 3D grid.
        """
        frame = np.eye(4)
        if len(self.shape) == 3:
            return self, frame
        normal = np.cross(self.affine[:3, 0], self.affine[:3, 1])
        normal /= np.linalg.norm(normal) * (-1 if normal[2] < 0 else 1)
        if normal[2] < 1 - 1e-12:
            frame[:3, :3] = Rotation.align_vectors([normal], [[0, 0, 1]])[0].as_matrix()
            frame[:3, 3] = normal * (normal @ self.affine[:3, 3])
        affine = np.linalg.solve(frame, self.affine)
        affine[2] = affine[:, 2] = (0, 0, 1, 0)
        return VoxelGrid(self.shape, affine), frame

    def voxel_map_from(self, other: VoxelGrid, world_map: np.ndarray) -> np.ndarray:
        """The 4 x 4 matrix from the voxels of ``other``, through ``world_map``, to the voxels of this grid."""
        return np.linalg.solve(self.affine, world_map @ other.affine)


def in_world_order(voxels: np.ndarray, affine: np.ndarray) -> tuple[np.ndarray, VoxelGrid]:
    """A view of a 2D or 3D array with its axes flipped and ordered as the nearest axes of the world, and its grid."""
    volume = np.atleast_3d(voxels)
    orientation = orientations.io_orientation(affine)
    if voxels.ndim == 2:  # The flat axis stays last.
        orientation[:, 0] = *np.argsort(orientation[:2, 0]), 2
    affine = affine @ orientations.inv_ornt_aff(orientation, volume.shape)
    volume = orientations.apply_orientation(volume, orientation)
    voxels = volume[..., 0] if voxels.ndim == 2 else volume
    return voxels, VoxelGrid(voxels.shape, affine)


def require_one_world(images: Mapping[Any, torch.Tensor | np.ndarray]) -> None:
    """Raise if an image without an affine is paired with one that has a real one."""
    affines = {name: image.affine for name, image in images.items() if isinstance(image, MetaTensor)}
    plain = [name for name in images if name not in affines]
    placed = [name for name, affine in affines.items() if not np.allclose(affine.cpu(), np.eye(len(affine)))]
    if plain and placed:
        raise ValueError(
            f"{plain[0]} has no affine but {placed[0]} has one, so their relative position is unknown. Pass both as "
            "MetaTensor; PersistentDataset needs track_meta=True to keep affines."
        )


def homogeneous(matrix: np.ndarray) -> np.ndarray:
    """A 2D or 3D affine matrix, with or without its last row, as 4 x 4."""
    dims, full = matrix.shape[1] - 1, np.eye(4)
    full[:dims, :dims], full[:dims, 3] = matrix[:dims, :dims], matrix[:dims, dims]
    return full


def translation_matrix(shift: np.ndarray) -> np.ndarray:
    """The 4 x 4 matrix that adds ``shift``."""
    matrix = np.eye(4)
    matrix[: len(shift), 3] = shift
    return matrix
