"""numba kernels for the squared correlation between patches of a template and their place in another image."""

from __future__ import annotations

from typing import Any

import numpy as np

from monai_topo.utils.jit import kernel, summing_kernel

Array = np.ndarray
F: Any = np.float32
U: Any = np.uint64

# A patch whose standard deviation is near this share of the intensity range counts as flat.
_FLAT = 0.002
_SOFTNESS = 0.02
# The number of voxels that a patch array holds, a whole number of vectors. The spare ones have no weight.
LANES = 32


@summing_kernel
def _project(values: Array, unit: Array, count: int) -> float:
    """Remove from ``values`` their mean and their part along ``unit``, and return the square length of the rest."""
    mean, along, square = F(0), F(0), F(0)
    for k in range(count):
        mean += values[k]
        along += values[k] * unit[k]
    for k in range(count):
        values[k] -= mean / F(count) + along * unit[k]
        square += values[k] ** 2
    return square


@kernel
def _differences(flat: Array, index: int, position: int, size: int, stride: int) -> tuple[float, float]:
    """The first and second differences. Beside the border or an unknown voxel, the first is one-sided."""
    here = flat[index]
    before = here - flat[index - stride] if position > 0 else F(np.nan)
    after = flat[index + stride] - here if position < size - 1 else F(np.nan)
    if np.isnan(before):
        return F(0) if np.isnan(after) else after, F(0)
    return (before, F(0)) if np.isnan(after) else ((before + after) / F(2), after - before)


@kernel
def describe_patches(
    volume: Array, centers: Array, offsets: Array, to_voxel: Array, bases: Array, tensors: Array
) -> None:
    """For the patch at each (N, 3) centre voxel, write its unit vector and that vector's three world derivatives to
    ``bases`` (N, 4, LANES), and their dot products to ``tensors`` (N, 3, 3). A flat or incomplete patch keeps zeros.
    """
    flat, count = volume.reshape(-1), len(offsets)
    strides = (volume.shape[1] * volume.shape[2], volume.shape[2], 1)
    nothing, blur = np.zeros(LANES, F), np.zeros(LANES, F)
    for n in range(len(centers)):
        basis = bases[n]
        for k in range(count):
            z, y, x = centers[n, 0] + offsets[k, 0], centers[n, 1] + offsets[k, 1], centers[n, 2] + offsets[k, 2]
            index = z * strides[0] + y * strides[1] + x
            basis[0, k] = flat[index]
            dz, zz = _differences(flat, index, z, volume.shape[0], strides[0])
            dy, yy = _differences(flat, index, y, volume.shape[1], strides[1])
            dx, xx = _differences(flat, index, x, volume.shape[2], 1)
            blur[k] = zz + yy + xx
            for axis in range(3):
                basis[1 + axis, k] = dz * to_voxel[0, axis] + dy * to_voxel[1, axis] + dx * to_voxel[2, axis]
        square = _project(basis[0], nothing, count)
        if not square > count * _FLAT**2:
            basis[:] = 0
            continue
        scale = F(1 / np.sqrt(square))
        for row in range(4):
            for k in range(LANES):
                basis[row, k] *= scale
        # Blur changes a patch by its Laplacian. With that part gone, a difference in sharpness is not read as a shift.
        blur *= F(1 / np.sqrt(_project(blur, basis[0], count) + count * _FLAT**2))
        for axis in range(3):
            _project(basis[1 + axis], basis[0], count)
            _project(basis[1 + axis], blur, count)
        for first in range(3):
            for second in range(first + 1):
                product = _dot(basis[1 + first], basis[1 + second])
                tensors[n, first, second] = tensors[n, second, first] = product


@summing_kernel
def _dot(first: Array, second: Array) -> float:
    total = F(0)
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@summing_kernel
def _sample(volume: Array, center: tuple[float, float, float], spread: Array, corners: Array, work: Array) -> None:
    """Write to ``work[0]`` the linear interpolation at ``center + spread[:, k]``, held inside the volume."""
    flat, shape = volume.ravel(), volume.shape
    plane, row = U(shape[1] * shape[2]), U(shape[2])
    next_plane = U(plane if shape[0] > 1 else 0)
    # Just short of the last voxel, so that the one after is never read.
    z_end, y_end, x_end = F(max(shape[0] - 1.001, 0)), F(shape[1] - 1.001), F(shape[2] - 1.001)
    for k in range(len(corners)):
        z = min(max(center[0] + spread[0, k], F(0)), z_end)
        y = min(max(center[1] + spread[1, k], F(0)), y_end)
        x = min(max(center[2] + spread[2, k], F(0)), x_end)
        z0, y0, x0 = np.floor(z), np.floor(y), np.floor(x)
        work[1, k], work[2, k], work[3, k] = z - z0, y - y0, x - x0
        corners[k] = np.int32(z0) * plane + np.int32(y0) * row + np.int32(x0)
    for k in range(len(corners)):
        near = U(corners[k])
        far = near + next_plane
        for side in range(2):
            work[4 + side, k], work[6 + side, k] = flat[near + U(side)], flat[near + row + U(side)]
            work[8 + side, k], work[10 + side, k] = flat[far + U(side)], flat[far + row + U(side)]
    for k in range(len(corners)):
        u, v, w = work[1, k], work[2, k], work[3, k]
        front = _mix(_mix(work[4, k], work[5, k], w), _mix(work[6, k], work[7, k], w), v)
        back = _mix(_mix(work[8, k], work[9, k], w), _mix(work[10, k], work[11, k], w), v)
        work[0, k] = _mix(front, back, u)


@summing_kernel
def _mix(first: float, second: float, weight: float) -> float:
    return first + weight * (second - first)


@summing_kernel
def _compare_pose(
    volume: Array, to_voxel: Array, points: Array, offsets: Array, bases: Array, terms: Array, totals: Array
) -> None:
    count = len(offsets)
    spread, used, reach = np.zeros((3, LANES), F), np.zeros(LANES, F), np.zeros(3, F)
    corners, work = np.empty(LANES, np.uint32), np.empty((12, LANES), F)
    for axis in range(3):
        for k in range(count):
            used[k] = 1
            for other in range(3):
                spread[axis, k] += to_voxel[axis, other] * offsets[k, other]
            # A sample may lie up to one voxel outside: an exact test would leave a slab with few patches.
            reach[axis] = max(reach[axis], spread[axis, k] - 1)
    values = work[0]
    for n in range(len(points)):
        terms[0, n] = terms[1, n] = terms[2, n] = terms[3, n] = 0
        center = (
            _row_times(to_voxel, 0, points, n),
            _row_times(to_voxel, 1, points, n),
            _row_times(to_voxel, 2, points, n),
        )
        inside = True
        for axis in range(3):
            inside &= reach[axis] - 0.5 <= center[axis] <= volume.shape[axis] - 0.5 - reach[axis]
        if not inside:
            continue
        _sample(volume, center, spread, corners, work)
        mean = _dot(values, used) / F(count)
        if np.isnan(mean):
            continue
        stranger = (n + len(points) // 2 - n % 7 * len(points) // 16) % len(points)
        square, along, by_chance, dz, dy, dx = F(count * _FLAT**2), F(0), F(0), F(0), F(0), F(0)
        for k in range(len(values)):
            value = (values[k] - mean) * used[k]
            square += value * value
            along += value * bases[n, 0, k]
            by_chance += value * bases[stranger, 0, k]
            dz, dy, dx = dz + value * bases[n, 1, k], dy + value * bases[n, 2, k], dx + value * bases[n, 3, k]
        agreement = along * along / square
        trust = F(1) / (F(1 + _SOFTNESS) - agreement)
        pull = trust * along / square
        terms[0, n], terms[1, n], terms[2, n], terms[3, n] = trust * agreement, pull * dz, pull * dy, pull * dx
        totals[0] += 1
        totals[1] += agreement
        totals[2] += by_chance * by_chance / square


@kernel
def _row_times(matrix: Array, row: int, points: Array, n: int) -> float:
    return F(
        matrix[row, 0] * points[n, 0] + matrix[row, 1] * points[n, 1] + matrix[row, 2] * points[n, 2] + matrix[row, 3]
    )


@kernel
def compare_poses(
    volume: Array, to_voxels: Array, points: Array, offsets: Array, bases: Array, factors: Array, sums: Array
) -> None:
    """Write to ``sums`` what a Gauss-Newton step needs, for each 3 x 4 map from the template's space to voxels.

    With c a patch's correlation, the measure is the sum of ``-log(1 + softness - c²)``, so that patches which agree
    well outweigh those on an edge that only one image has. ``factors`` (64, N) holds what each patch adds to the 60
    distinct entries of the Hessian, then its point and 1. A row of ``sums`` is those 60 entries, the 3 x 4 gradient,
    then the number of patches inside, and their sums of c² with their own partner and with a stranger.
    """
    terms = np.empty((4, len(points)), F)
    for pose in range(len(to_voxels)):
        _compare_pose(volume, to_voxels[pose], points, offsets, bases, terms, sums[pose, 72:])
        for entry in range(60):
            sums[pose, entry] = _dot(terms[0], factors[entry])
        for entry in range(12):
            sums[pose, 60 + entry] = _dot(terms[1 + entry // 4], factors[60 + entry % 4])
