"""Patches of the template, and the Gauss-Newton refinement of poses against them.

A pose is a 4 x 4 matrix from the template's world to the other image's. The measure is each patch's squared
correlation, which no change of contrast or bias field affects. Derivatives are taken once, on the template's side.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch

from monai_topo.registration.levels import Level
from monai_topo.registration.models import model_generators
from monai_topo.utils.threads import map_in_threads, split_evenly

_PATCHES_PER_JOB = 900
# Comparing a patch costs about as much as visiting this many voxels.
_PATCH_COST = 300
# Steps fall short where the images differ, as the template's curvature overstates that of the measure.
_GAINS = (1.0, 4.0)
_DAMPING = 1e-3
_PAIRS_OF_3, _PAIRS_OF_4 = np.triu_indices(3), np.triu_indices(4)


def _pair_numbers(size: int) -> np.ndarray:
    """For each entry of a symmetric matrix, its place among those on and above the diagonal."""
    numbers, pairs = np.empty((size, size), int), np.triu_indices(size)
    numbers[pairs] = numbers.T[pairs] = np.arange(len(pairs[0]))
    return numbers


_HESSIAN_ENTRIES = (10 * _pair_numbers(3)[:, None, :, None] + _pair_numbers(4)[:, None]).reshape(12, 12)


class Comparison(NamedTuple):
    """For each pose: the normal equations of a 3 x 4 displacement, and how well the patches agree.

    Attributes:
        overlap: the share of patches that fall inside the other image.
        agreement: their mean squared correlation.
        chance: the same between patches that do not belong together.
    """

    hessians: np.ndarray
    gradients: np.ndarray
    overlap: np.ndarray
    agreement: np.ndarray
    chance: np.ndarray


def _spread_out(level: Level, count: int) -> np.ndarray:
    """About ``count`` flat indices from the foreground, evenly but not in step with the rows of the image.

    Places are drawn over the whole level, so one voxel more or less of foreground leaves the others as they are.
    """
    step = 2 ** (round(4 * np.log2(max(len(level.foreground) / count, 1))) / 4)
    if step == 1:
        return level.foreground
    draws = int(level.voxels.size / step)
    places = ((np.arange(draws) + np.random.default_rng(0).random(draws)) * step).astype(np.int64)
    return places[level.voxels.ravel()[places] > level.threshold]


def _factors(points: np.ndarray, tensors: np.ndarray) -> np.ndarray:
    """(64, N): the distinct entries of each patch's tensor ⊗ point pointᵀ, then its homogeneous point."""
    points, entries = np.ascontiguousarray(points.T), np.ascontiguousarray(tensors.transpose(1, 2, 0)[_PAIRS_OF_3])
    moments = points[_PAIRS_OF_4[0]] * points[_PAIRS_OF_4[1]]
    return np.concatenate([(entries[:, None] * moments).reshape(60, len(points[0])), points])


class Patches:
    """About ``count`` textured patches from the foreground of a level: 3³ voxels each, or 5² in a picture."""

    def __init__(self, level: Level, count: int) -> None:
        from monai_topo.registration.patch_kernels import LANES, describe_patches

        shape, self.dims = np.array(level.voxels.shape), int(level.axes.sum())
        reach = np.minimum(1 if self.dims == 3 else 2, (shape - 1) // 2)
        offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
        chosen = _spread_out(level, count)
        centers = np.clip(np.column_stack(np.unravel_index(chosen, shape)), reach, shape - 1 - reach)
        bases, tensors = np.zeros((len(centers), 4, LANES), np.float32), np.zeros((len(centers), 3, 3), np.float32)
        to_voxel = np.linalg.inv(level.affine[:3, :3]).astype(np.float32)
        offsets = np.ascontiguousarray(offsets)

        def describe(part: tuple[int, int]) -> None:
            rows = slice(*part)
            describe_patches(level.voxels, centers[rows], offsets, to_voxel, bases[rows], tensors[rows])

        map_in_threads(describe, split_evenly(len(centers), 4), _PATCH_COST * len(centers))
        textured = tensors.any((1, 2))
        # How many such patches would fit side by side.
        self.independent = len(level.foreground) * textured.sum() / max(len(centers), 1) / len(offsets)
        points = level.grid.to_world(centers[textured])
        # Positions about their middle and in units of their spread keep the normal equations well conditioned.
        self.center = points.mean(0) if len(points) else np.zeros(3)
        self.voxel_size = float(level.spacing[level.axes].max())
        self.radius = max(float(np.sqrt(((points - self.center) ** 2).sum() / max(len(points), 1))), self.voxel_size)
        points = np.column_stack([(points - self.center) / self.radius, np.ones(len(points))]).astype(np.float32)
        bases, tensors, self._count = bases[textured], tensors[textured], len(points)
        # The parts do not depend on the number of threads, so neither does their sum.
        parts = (slice(*part) for part in split_evenly(len(points), -(-len(points) // _PATCHES_PER_JOB)))
        self._parts = [(points[part], bases[part], _factors(points[part], tensors[part])) for part in parts]
        self._offsets = offsets @ level.affine[:3, :3].T / self.radius
        self._to_world = np.diag([self.radius] * 3 + [1.0])
        self._to_world[:3, 3] = self.center

    def __len__(self) -> int:
        return self._count

    def compare(self, other: Level, poses: np.ndarray) -> Comparison:
        from monai_topo.registration.patch_kernels import compare_poses

        to_voxels = np.ascontiguousarray((np.linalg.inv(other.affine) @ poses @ self._to_world)[:, :3])
        sums = np.zeros((len(self._parts), len(poses), 75))

        def compare_part(job: tuple[int, tuple[int, int]]) -> None:
            (points, bases, factors), some = self._parts[job[0]], slice(*job[1])
            compare_poses(other.voxels, to_voxels[some], points, self._offsets, bases, factors, sums[job[0], some])

        groups = -(-torch.get_num_threads() // len(self._parts))
        jobs = [(part, some) for part in range(len(self._parts)) for some in split_evenly(len(poses), groups)]
        map_in_threads(compare_part, jobs, _PATCH_COST * len(self) * len(poses))
        total = sums.sum(0)
        inside, agreement, chance = total[:, 72:].T
        return Comparison(
            total[:, _HESSIAN_ENTRIES] * self.radius**2,
            total[:, 60:72] * self.radius,
            inside / max(len(self), 1),
            agreement / np.maximum(inside, 1),
            chance / np.maximum(inside, 1),
        )

    def refine(self, other: Level, poses: np.ndarray, model: str, steps: int, tolerance: float) -> np.ndarray:
        """Improve each pose within ``model``, until its step is below ``tolerance`` voxels or ``steps`` are taken."""
        generators, poses = model_generators(model, self.dims), poses.copy()
        moving_on, identity = np.arange(len(poses)), np.eye(len(generators))
        gains, last = np.ones(len(poses)), np.zeros((len(poses), 12))
        for _ in range(steps):
            comparison = self.compare(other, poses[moving_on])
            hessians = generators @ comparison.hessians @ generators.T
            damping = _DAMPING * np.trace(hessians, axis1=1, axis2=2) / len(generators) + 1e-12
            pulls = (comparison.gradients @ generators.T)[..., None]
            updates = np.linalg.solve(hessians + damping[:, None, None] * identity, pulls)[..., 0] @ generators
            # Barzilai and Borwein's rule: how much of the last step is asked for again tells how far it fell short.
            left = (updates * last[moving_on]).sum(1) / ((last[moving_on] ** 2).sum(1) + 1e-30)
            gains[moving_on] = (gains[moving_on] / (1 - left.clip(max=0.5))).clip(*_GAINS)
            last[moving_on] = updates
            updates *= gains[moving_on, None]
            lengths = np.linalg.norm(updates, axis=1) * self.radius / self.voxel_size
            half = np.zeros((len(updates), 4, 4))
            half[:, :3] = (updates / np.maximum(2 * lengths, 2)[:, None]).reshape(-1, 3, 4)
            # Cayley's form of the inverse step turns a small rotation into an exact one.
            undo = np.linalg.solve(np.eye(4) + half, np.eye(4) - half)
            poses[moving_on] = poses[moving_on] @ self._to_world @ undo @ np.linalg.inv(self._to_world)
            moving_on = moving_on[lengths > tolerance]
            if not len(moving_on):
                break
        return poses

    def distances(self, poses: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(P, Q): about how many voxels apart each pair of poses puts the patches."""
        first, second = ((each @ self._to_world)[:, :3] * [0.6, 0.6, 0.6, 1] for each in (poses, others))
        return np.linalg.norm((first[:, None] - second).reshape(len(first), len(second), 12), axis=2) / self.voxel_size
