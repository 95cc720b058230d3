"""Voxel grids in world space."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from monai.data import MetaTensor


class VoxelGrid(NamedTuple):
    """A spatial shape, and the 4 x 4 matrix from its voxels to the world. In 2D the third index is always 0."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def of(cls, image: torch.Tensor) -> VoxelGrid:
        """The grid of a channel-first image. A plain tensor has the identity affine."""
        affine = np.eye(4)
        if isinstance(image, MetaTensor):
            given = image.affine.numpy(force=True)
            dims = min(len(given) - 1, 3)
            affine[:dims, :dims], affine[:dims, 3] = given[:dims, :dims], given[:dims, -1]
        return cls(tuple(image.shape[1:]), affine)

    def resized(self, shape: Sequence[int]) -> VoxelGrid:
        """The same field of view, cut into another number of voxels."""
        steps, to_voxel = np.divide(self.shape, shape), np.eye(4)
        to_voxel[: len(steps), : len(steps)], to_voxel[: len(steps), 3] = np.diag(steps), (steps - 1) / 2
        return VoxelGrid(tuple(shape), self.affine @ to_voxel)

    def to_world(self, voxel: np.ndarray) -> np.ndarray:
        """(..., d) voxel coordinates to (..., 3) world coordinates."""
        return voxel @ self.affine[:3, : len(self.shape)].T + self.affine[:3, 3]

    def voxel_map_from(self, other: VoxelGrid, world_map: np.ndarray) -> np.ndarray:
        """The 4 x 4 matrix from the voxels of ``other``, through ``world_map``, to the voxels of this grid."""
        return np.linalg.solve(self.affine, world_map @ other.affine)


def translation_matrix(shift: np.ndarray) -> np.ndarray:
    """The 4 x 4 matrix that adds ``shift``."""
    matrix = np.eye(4)
    matrix[: len(shift), 3] = shift
    return matrix
