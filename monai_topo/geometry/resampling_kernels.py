"""numba kernels that resample a volume through a matrix from output voxels to input voxels.

As in ITK, an image reaches half a voxel beyond its outermost centres. Voxels of ``out`` beyond that are not written.
"""

from __future__ import annotations

import numpy as np

from monai_topo.utils.jit import kernel

Array = np.ndarray


@kernel
def _point(matrix: Array, i: int, j: int, k: int) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * i + matrix[0, 1] * j + matrix[0, 3] + matrix[0, 2] * k,
        matrix[1, 0] * i + matrix[1, 1] * j + matrix[1, 3] + matrix[1, 2] * k,
        matrix[2, 0] * i + matrix[2, 1] * j + matrix[2, 3] + matrix[2, 2] * k,
    )


@kernel
def _is_inside(x: float, y: float, z: float, shape: tuple[int, ...]) -> bool:
    return -0.5 <= x < shape[0] - 0.5 and -0.5 <= y < shape[1] - 0.5 and -0.5 <= z < shape[2] - 0.5


@kernel
def _bracket(position: float, size: int) -> tuple[np.uint64, np.uint64, float]:
    """The voxels on either side, and the weight of the second. One with no weight is not read: it could be NaN."""
    position = min(max(position, 0.0), size - 1.0)
    below = int(position)
    return np.uint64(below), np.uint64(below + (position > below)), position - below


@kernel
def _mix(first: float, second: float, weight: float) -> float:
    return first + weight * (np.float64(second) - first)


@kernel
def sample_linear(image: Array, matrix: Array, out: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                x, y, z = _point(matrix, i, j, k)
                if _is_inside(x, y, z, image.shape):
                    x0, x1, u = _bracket(x, image.shape[0])
                    y0, y1, v = _bracket(y, image.shape[1])
                    z0, z1, w = _bracket(z, image.shape[2])
                    near = _mix(
                        _mix(image[x0, y0, z0], image[x0, y0, z1], w), _mix(image[x0, y1, z0], image[x0, y1, z1], w), v
                    )
                    far = _mix(
                        _mix(image[x1, y0, z0], image[x1, y0, z1], w), _mix(image[x1, y1, z0], image[x1, y1, z1], w), v
                    )
                    out[i, j, k] = _mix(near, far, u)


@kernel
def sample_nearest(image: Array, matrix: Array, out: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                x, y, z = _point(matrix, i, j, k)
                if _is_inside(x, y, z, image.shape):
                    # The sum can round up to the size.
                    out[i, j, k] = image[
                        min(int(x + 0.5), image.shape[0] - 1),
                        min(int(y + 0.5), image.shape[1] - 1),
                        min(int(z + 0.5), image.shape[2] - 1),
                    ]
