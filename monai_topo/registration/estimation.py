"""From two images to a matrix: a coarse search for candidate poses, then fewer and fewer of them at finer levels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from monai_topo.geometry.world import homogeneous, translation_matrix
from monai_topo.registration.levels import Level
from monai_topo.registration.models import nearest_in_model, simpler_of
from monai_topo.registration.patches import Comparison, Patches
from monai_topo.registration.search import even_rotations, search_poses
from monai_topo.utils.threads import shared_threads


class Stage(NamedTuple):
    """One level of the refinement: its voxels across the template, and its effort."""

    side: float
    patches: int
    poses: int
    steps: int
    model: str


_STAGES = {
    3: (
        Stage(10, 120, 96, 6, "rigid"),
        Stage(19, 400, 24, 8, "similarity"),
        Stage(34, 1500, 4, 12, "affine"),
        Stage(64, 7000, 1, 20, "affine"),
    ),
    2: (
        Stage(20, 150, 72, 8, "similarity"),
        Stage(40, 400, 16, 10, "similarity"),
        Stage(80, 1500, 4, 15, "affine"),
        Stage(320, 8000, 1, 20, "affine"),
    ),
}
# A second, slower attempt where the first ends below `_DOUBTFUL`: two slabs that cross share too little for the first.
_THOROUGH_STAGES = {
    3: (
        Stage(16, 400, 200, 8, "rigid"),
        Stage(24, 1000, 48, 10, "affine"),
        Stage(36, 2500, 8, 12, "affine"),
        _STAGES[3][-1],
    ),
    2: (
        Stage(48, 500, 144, 10, "similarity"),
        Stage(80, 1500, 24, 12, "affine"),
        Stage(160, 3000, 6, 12, "affine"),
        _STAGES[2][-1],
    ),
}
_DOUBTFUL = 0.14
_SCALES_2D = (0.8, 1.25)
# The other image is searched whole. A very small template is searched for at fewer voxels than it would like.
_LARGEST_SEARCH = 60_000
# No axis is stretched or squeezed by more than this against the others.
_LARGEST_ANISOTROPY = 2.0
# The starting pose wins unless another is clearly better, as a symmetric object has equal ones.
_START_ADVANTAGE = 1.03
# A pose with less than this share of the best merit is dropped.
_HOPELESS = 0.5
# In voxels of the finest level.
_NEGLIGIBLE = 0.005


class Estimate(NamedTuple):
    """A matrix from the fixed world to the moving one, the similarity at the start and at the end, and its merit."""

    matrix: np.ndarray
    before: float
    after: float
    merit: float


def _merit(comparison: Comparison) -> np.ndarray:
    """The agreement beyond chance, counted over all patches, so that leaving the other image gains nothing."""
    return comparison.overlap * (comparison.agreement - comparison.chance)


def _similarity(patches: Patches, comparison: Comparison) -> np.ndarray:
    """The agreement beyond chance, from 0 to 1. As in an adjusted R², a small overlap has to agree more."""
    freedom = patches.dims * (patches.dims + 1)
    unexplained = (1 - comparison.agreement) / np.maximum(1 - comparison.chance, 1e-6)
    honest_share = 1 - freedom / np.maximum(comparison.overlap * patches.independent, 1e-6)
    return (1 - unexplained / np.maximum(honest_share, 1e-6)).clip(0, 1)


def _is_plausible(poses: np.ndarray, dims: int, scales: list[float]) -> np.ndarray:
    stretches = np.linalg.svd(poses[:, :dims, :dims], compute_uv=False)
    in_range = (stretches[:, -1] > min(scales) / 2) & (stretches[:, 0] < 2 * max(scales))
    return in_range & (stretches[:, 0] < _LARGEST_ANISOTROPY * stretches[:, -1])


def _best_distinct(patches: Patches, poses: np.ndarray, merits: np.ndarray, count: int) -> list[int]:
    """The best poses, leaving out those that have converged on a better one."""
    distances = patches.distances(poses, poses)
    chosen: list[int] = []
    for index in np.argsort(-merits, kind="stable"):
        is_hopeless = chosen and merits[index] < _HOPELESS * merits[chosen[0]]
        if len(chosen) < count and not is_hopeless and not (distances[index, chosen] < 0.5).any():
            chosen.append(index)
    return chosen


def _pyramids(
    moving: Level, fixed: Level, stages: tuple[Stage, ...], searched: bool = True
) -> tuple[list[Level], list[Level], bool]:
    """The levels of the template and of the other image, coarse to fine, and whether the template is ``moving``.

    The template is the fixed image unless the moving one shows clearly less, as a slab does.
    """
    sides = [image.rough_foreground_side() for image in (moving, fixed)]
    swapped = sides[0] < 0.88 * sides[1]
    template, other = (moving, fixed) if swapped else (fixed, moving)
    side = sides[0] if swapped else sides[1]
    # Neither image is used at a finer resolution than the other has.
    least = max(image.spacing[image.axes].min() for image in (moving, fixed))
    spacings = [max(side / stage.side, least) for stage in stages]
    if searched:
        spacings[0] = max(spacings[0], other.side / _LARGEST_SEARCH ** (1 / other.axes.sum()))
    pyramids = []
    for image in (template, other):
        levels = [image.normalized(spacings[-1])]
        for spacing in spacings[-2::-1]:
            levels.insert(0, levels[0].reduced(spacing))
        pyramids.append(levels)
    return pyramids[0], pyramids[1], swapped


def _candidates(template: Level, other: Level, model: str, scales: list[float], count: int) -> np.ndarray:
    dims = int(template.axes.sum())
    rotations = np.eye(3)[None] if model == "translation" else even_rotations(dims)
    return np.concatenate([search_poses(template, other, rotations, scale, count // len(scales)) for scale in scales])


def _attempt(
    moving: Level, fixed: Level, model: str, initial: np.ndarray, search: bool, stages: tuple[Stage, ...]
) -> Estimate:
    dims = int(fixed.axes.sum())
    templates, others, swapped = _pyramids(moving, fixed, stages)
    patches = [Patches(level, stage.patches) for level, stage in zip(templates, stages, strict=True)]
    start = nearest_in_model(np.linalg.inv(initial) if swapped else initial, model, dims, patches[-1].center)

    scales = [1.0]
    if model in ("similarity", "affine"):
        ratio = others[-1].foreground_side / templates[-1].foreground_side
        scales += [*(_SCALES_2D if dims == 2 else ()), *([ratio] if abs(np.log(ratio)) > 0.12 else ())]
    poses = start[None]
    if search:
        centered = translation_matrix(others[0].centroid - (start @ [*templates[0].centroid, 1])[:3]) @ start
        poses = np.concatenate(
            [[start, centered], _candidates(templates[0], others[0], model, scales, stages[0].poses)]
        )
    scales.append(abs(np.linalg.det(start)) ** (1 / dims))

    # Pose 0 descends from the start. It is never dropped, and enters each level afresh if that is better.
    for stage, level, other, following in zip(stages, patches, others, (*stages[1:], stages[-1]), strict=True):
        if stage is not stages[0]:
            poses = np.concatenate([[start], poses])
            poses = np.delete(poses, np.argmin(_merit(level.compare(other, poses[:2]))), 0)
        tolerance = 0.01 if stage is stages[-1] else 0.05
        refined = level.refine(other, poses, simpler_of(model, stage.model), stage.steps, tolerance)
        poses = np.where(_is_plausible(refined, dims, scales)[:, None, None], refined, poses)
        merits = _merit(level.compare(other, poses))
        merits[0] *= _START_ADVANTAGE
        chosen = _best_distinct(level, poses, merits, following.poses)
        poses = poses[chosen if following.poses == 1 else [0, *(index for index in chosen if index)]]

    pose = nearest_in_model(poses[0], model, dims, patches[-1].center)
    comparison = patches[-1].compare(others[-1], np.stack([start, pose]))
    merits, scores = _merit(comparison), _similarity(patches[-1], comparison).tolist()
    # Interpolation costs a little merit, so a small true shift may score just below the start.
    has_moved = patches[-1].distances(start[None], pose[None]).item() > _NEGLIGIBLE
    end = int(merits[0] < merits[1] * (_START_ADVANTAGE if has_moved else 1))
    pose = (start, pose)[end]
    matrix = homogeneous((np.linalg.inv(pose) if swapped else pose)[:dims, [*range(dims), 3]])
    return Estimate(matrix, scores[0], scores[end], float(merits[end]))


@shared_threads()
def similarities(moving: Level, fixed: Level, matrices: np.ndarray) -> list[float]:
    """The similarity under each matrix, as ``estimate_matrix`` measures it."""
    stage = _STAGES[int(fixed.axes.sum())][-1]
    (template,), (other,), swapped = _pyramids(moving, fixed, (stage,), searched=False)
    patches = Patches(template, stage.patches)
    return _similarity(patches, patches.compare(other, np.linalg.inv(matrices) if swapped else matrices)).tolist()


@shared_threads()
def estimate_matrix(moving: Level, fixed: Level, model: str, initial: np.ndarray, search: bool) -> Estimate:
    """Register two images of one dimension. Pictures lie in the plane z = 0."""
    dims = int(fixed.axes.sum())
    first = _attempt(moving, fixed, model, initial, search, _STAGES[dims])
    if not search or first.after >= _DOUBTFUL:
        return first
    second = _attempt(moving, fixed, model, initial, search, _THOROUGH_STAGES[dims])
    return second if second.merit > _START_ADVANTAGE * first.merit else first
