"""A registration's transform, and what can be done with it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from monai.data import MetaTensor
from numpy.typing import ArrayLike

from monai_topo.geometry.fields import theta_to_ddf
from monai_topo.geometry.resampling import resample_onto
from monai_topo.geometry.world import VoxelGrid, homogeneous
from monai_topo.io.images import ImageSource, read_image
from monai_topo.io.transform_files import ImageSpace, read_transform, write_transform
from monai_topo.utils.checks import host_array

# Unrelated scans reach about 0.06 by chance, and different people in different contrasts 0.15 or more.
UNRELATED_BELOW = 0.1


def checked_matrix(name: str, matrix: ArrayLike | torch.Tensor) -> np.ndarray:
    """``matrix`` as a 4 x 4 float64 array, if it is a 2D or 3D affine matrix that can be inverted."""
    values = np.array(host_array(matrix), np.float64)
    if values.shape not in ((3, 3), (4, 4)) or not np.allclose(values[-1], np.eye(len(values))[-1]):
        raise ValueError(f"{name} has shape {values.shape}; expected an affine 4 x 4 matrix, with (0, 0, 0, 1) last.")
    if not np.isfinite(values).all() or np.linalg.cond(values[:-1, :-1]) > 1e8:
        raise ValueError(f"{name} is not finite or cannot be inverted: {values.tolist()}.")
    return homogeneous(values)


def _space_of(image: ImageSource | None) -> ImageSpace | None:
    return None if image is None else ImageSpace.of(read_image(image))


@dataclass(frozen=True, eq=False)
class AffineResult:
    """An affine transform between two images.

    Attributes:
        matrix: 4 x 4 float64, from the fixed image's world to the moving image's, in RAS millimetres.
        similarity_before: the local correlation of the two beyond chance, from 0 to 1, at the starting pose.
            ``None`` for a transform that ``register`` did not estimate.
        similarity_after: the same under ``matrix``.
    """

    matrix: np.ndarray
    moving: ImageSpace | None = field(default=None, repr=False)
    fixed: ImageSpace | None = field(default=None, repr=False)
    similarity_before: float | None = None
    similarity_after: float | None = None

    @property
    def unrelated(self) -> bool:
        """Whether the images agree too little to trust the result: they show different things, or it has failed."""
        return self.similarity_after is not None and self.similarity_after < UNRELATED_BELOW

    @property
    def _fixed_grid(self) -> VoxelGrid:
        if self.fixed is None:
            raise ValueError("This transform has no fixed grid. Pass both images to AffineResult.load.")
        return self.fixed.grid

    def resample(self, image: ImageSource, mode: str = "bilinear") -> MetaTensor:
        """Any image in the moving world, as a channel-first ``MetaTensor`` on the fixed grid.

        Args:
            image: a path or an image, on any grid.
            mode: ``"bilinear"``, or ``"nearest"`` for labels, which keeps the dtype.
        """
        grid, source = self._fixed_grid, read_image(image, labels=mode == "nearest")
        if source.ndim - 1 != len(grid.shape):
            raise ValueError(f"image is {source.ndim - 1}D but the fixed image is {len(grid.shape)}D.")
        meta = {"affine": torch.tensor(grid.affine), "spatial_shape": grid.shape}
        return MetaTensor(resample_onto(source, grid, self.matrix, mode), meta=meta)

    def ddf(self) -> torch.Tensor:
        """(1, d, ...) displacements for MONAI's ``Warp``, of a moving image that is on the fixed grid already."""
        grid = self._fixed_grid
        dims, to_voxel = len(grid.shape), grid.normalized_to_voxel()
        theta = np.linalg.solve(to_voxel, grid.voxel_map_from(grid, self.matrix) @ to_voxel)
        return theta_to_ddf(torch.tensor(theta[None, :dims, [*range(dims), 3]], dtype=torch.float32), list(grid.shape))

    def transform_points(self, points: ArrayLike | torch.Tensor) -> np.ndarray:
        """(..., 3) or (..., 2) points of the fixed world in the moving world. ``inverse()`` goes the other way."""
        values = host_array(points).astype(np.float64)
        if values.shape[-1:] not in ((2,), (3,)):
            raise ValueError(f"points has shape {values.shape}; expected (..., 3), or (..., 2) for 2D images.")
        dims = values.shape[-1]
        return values @ self.matrix[:dims, :dims].T + self.matrix[:dims, 3]

    def inverse(self) -> AffineResult:
        """The transform with moving and fixed exchanged."""
        return replace(self, matrix=np.linalg.inv(self.matrix), moving=self.fixed, fixed=self.moving)

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write ``.tfm`` for ITK and ANTs, ``.lta`` for FreeSurfer, or ``.mat`` with ``format="itk"`` or ``"fsl"``."""
        write_transform(self.matrix, path, self.moving, self.fixed, format)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        moving: ImageSource | None = None,
        fixed: ImageSource | None = None,
        format: str | None = None,
    ) -> AffineResult:
        """Read a transform of ITK, ANTs, FSL or FreeSurfer.

        Resampling needs ``fixed``. FSL's files, and ITK's between PNG or JPEG pictures, need both images.
        """
        spaces = _space_of(moving), _space_of(fixed)
        return cls(checked_matrix(str(path), read_transform(path, *spaces, format)), *spaces)

    @classmethod
    def from_theta(cls, theta: ArrayLike | torch.Tensor, moving: ImageSource, fixed: ImageSource) -> AffineResult:
        """A network's normalized (d, d + 1) matrix in world space, given the two images that the network saw."""
        source, target = ImageSpace.of(read_image(moving)), ImageSpace.of(read_image(fixed))
        values, dims = host_array(theta), len(target.grid.shape)
        if values.shape not in ((dims, dims + 1), (1, dims, dims + 1)) or len(source.grid.shape) != dims:
            raise ValueError(f"theta has shape {values.shape}; expected ({dims}, {dims + 1}) for one {dims}D pair.")
        to_moving, to_fixed = (
            frame @ grid.affine @ grid.normalized_to_voxel()
            for grid, frame in (source.grid.flattened(), target.grid.flattened())
        )
        matrix = to_moving @ homogeneous(values.reshape(dims, dims + 1)) @ np.linalg.inv(to_fixed)
        return cls(checked_matrix("theta", matrix), source, target)
