"""Head scans of any contrast, drawn from label maps, with the place of every point of MNI152 space in them."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from monai.data import MetaTensor
from scipy import ndimage
from scipy.interpolate import RBFInterpolator
from scipy.spatial.transform import Rotation

from monai_topo import register
from monai_topo.data.sampling import smooth_field
from monai_topo.geometry.fields import grid_positions, sample_at
from monai_topo.geometry.matrices import invert_thetas, move_points
from monai_topo.geometry.world import in_world_order
from monai_topo.io import read_image
from monai_topo.registration.levels import Level

Random = np.random.Generator

# The part of MNI152 space that the network's template coordinates span, in millimetres.
TEMPLATE_CENTER, TEMPLATE_RADIUS = np.array([0, -18, 4]), 88
# FreeSurfer's labels, left and right, and each tissue's share of grey matter.
_BRAIN = {
    (2, 41, 85, 512): 0.0,
    (7, 46): 0.1,
    (13, 52, 16): 0.2,
    (28, 60): 0.3,
    (10, 49, 25, 57): 0.5,
    (12, 51): 0.7,
    (11, 50, 26, 58): 0.9,
    (8, 47): 0.9,
    (3, 42): 1.0,
    (17, 53, 18, 54, 30, 62, 136, 137, 163, 164): 1.05,
}
_VENTRICLES, _FLUID, _EYES, _BONE, _MARROW = [4, 43, 5, 44, 14, 15, 72], 24, 506, 515, 516
# Labels of this file's own: the parts of ventricles and of outer fluid that touch the brain.
_VENTRICLE_WALL, _SULCI, _LABELS = 200, 201, 531
_LANDMARKS = [
    2,
    41,
    3,
    42,
    4,
    43,
    7,
    46,
    8,
    47,
    10,
    49,
    11,
    50,
    12,
    51,
    13,
    52,
    14,
    15,
    16,
    17,
    53,
    18,
    54,
    26,
    58,
    28,
    60,
]
# White matter, grey matter and fluid in T1, T2, proton density and FLAIR, and how often each is drawn.
_CONTRASTS = {(1, 0.62, 0.17): 0.45, (0.25, 0.37, 1): 0.2, (0.75, 0.92, 0.9): 0.15, (0.7, 0.9, 0.12): 0.05, None: 0.15}


class Subject(NamedTuple):
    """A label map, or the template's own image, and the smooth map from template coordinates to its world."""

    voxels: np.ndarray
    affine: np.ndarray
    places: np.ndarray


def to_template(world: np.ndarray) -> np.ndarray:
    """(N, 3) points of MNI152 space in template coordinates, which are normalized: their axes are reversed."""
    return ((world - TEMPLATE_CENTER) / TEMPLATE_RADIUS)[:, ::-1]


def _with_borders(labels: np.ndarray) -> np.ndarray:
    near_brain = ndimage.binary_dilation(np.isin(labels, sum(_BRAIN, ())))
    labels = np.where(near_brain & np.isin(labels, [4, 43, 5, 44]), _VENTRICLE_WALL, labels)
    return np.where(near_brain & (labels == _FLUID), _SULCI, labels).astype(np.int16, order="C")


def _brightness(random: Random, tissues: tuple[float, float, float], stripped: bool) -> np.ndarray:
    white, grey, fluid = tissues
    values = np.zeros(_LABELS, np.float32)
    for labels, share in _BRAIN.items():
        values[list(labels)] = white + (grey - white) * (share + random.normal(0, 0.12))
    values[_VENTRICLES] = fluid
    # Young brains have narrower spaces than most of the label maps.
    values[[_VENTRICLE_WALL, _SULCI]] = fluid + (np.array([(white + grey) / 2, grey]) - fluid) * random.uniform(
        0, 0.8, 2
    )
    values[_FLUID] = fluid * random.uniform(0.2, 1)
    if stripped:
        values[512] *= random.random() < 0.3
        values[_FLUID] *= random.random() < 0.4
        values[_SULCI] *= min(random.uniform(0, 2), 1)
    else:
        values[500:512], values[513:] = random.uniform(0.1, 1.2, 12), random.uniform(0.1, 1, _LABELS - 513)
        values[[_EYES, _MARROW]] = fluid, random.uniform(0, 1)
        values[_BONE] = random.uniform(0, 0.3) if random.random() < 0.9 else random.uniform(0.5, 2)
    return values.clip(min=0)


def load_subjects(data: Path, points: np.ndarray) -> tuple[list[Subject], np.ndarray]:
    """The template and the label maps, and the template coordinates of their places: ``points``, then landmarks.

    ``register`` gives each label map's affine pose. The centroids of its structures, against their mean over all
    maps, bend that pose.
    """
    template, maps, poses, centroids = read_image("mni152"), [], [], []
    for path in sorted(data.glob("head_label_maps/*.nii.gz")):
        image = read_image(path)
        labels, grid = in_world_order(image.numpy()[0].astype(np.int16), image.affine.numpy())
        maps.append((_with_borders(labels), grid.affine))
        brain = _brightness(np.random.default_rng(0), next(iter(_CONTRASTS)), stripped=True)[maps[-1][0]]
        poses.append(register(MetaTensor(brain[None], affine=grid.affine), template))
        voxels = [np.argwhere(labels == label).mean(0) for label in _LANDMARKS]
        centroids.append(poses[-1].inverse().transform_points(grid.to_world(np.array(voxels))))
    landmarks = np.mean(centroids, 0)
    world = np.concatenate([points[:, ::-1] * TEMPLATE_RADIUS + TEMPLATE_CENTER, landmarks * [-1, 1, 1], landmarks])
    coarse = Level.of(template.numpy()[0], template.affine.numpy()).normalized(2)
    subjects = [Subject(coarse.voxels, coarse.affine, world)]
    for (labels, affine), pose, own in zip(maps, poses, centroids, strict=True):
        bend = RBFInterpolator(landmarks, own - landmarks, kernel="gaussian", epsilon=1 / 30, smoothing=0.1, degree=-1)
        subjects.append(Subject(labels, affine, pose.transform_points(world + bend(world))))
    return subjects, to_template(world)


def _scan(subject: Subject, random: Random) -> Level:
    """A contrast and a field of view, which may cut the neck, the face or part of the brain."""
    brain = np.linalg.solve(subject.affine, [*subject.places[-len(_LANDMARKS) :].mean(0), 1])[:3]
    reach = np.full((2, 3), 200.0)
    if random.random() < 0.7:
        reach = random.uniform([[70, 85, 55], [70, 90, 80]], [[110, 130, 130], [110, 140, 120]])
    if random.random() < 0.25:
        reach[:, 2] = random.uniform([15, 55], [60, 110])
    first, last = np.maximum(brain - reach[0] / 2, 0).astype(int), (brain + reach[1] / 2).astype(int)
    voxels, affine = subject.voxels[tuple(map(slice, first, last))], subject.affine.copy()
    affine[:3, 3] += affine[:3, :3] @ first
    if voxels.dtype.kind == "i":
        typical = list(_CONTRASTS)[random.choice(len(_CONTRASTS), p=list(_CONTRASTS.values()))]
        tissues = random.uniform(0.1, 1, 3) if typical is None else typical * np.exp(random.normal(0, 0.12, 3))
        voxels = _brightness(random, tissues, stripped=random.random() < 0.55).take(voxels)
    return Level.of(np.ascontiguousarray(voxels), affine)


def _random_pose(random: Random, largest_turn: float) -> np.ndarray:
    axis = random.normal(size=3)
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * random.uniform(0, largest_turn), degrees=True)
    strain = np.diag(np.exp(random.normal(0, 0.04, 3) + random.normal(-0.03, 0.07))) + random.normal(0, 0.015, (3, 3))
    return strain @ turn.as_matrix()


def _spread(knots: torch.Tensor, size: int) -> torch.Tensor:
    """Trilinear interpolation from corner to corner, as three matrix products, which are ten times faster."""
    weights = torch.nn.functional.interpolate(torch.eye(knots.shape[2])[None], size, mode="linear", align_corners=True)
    for _ in range(3):
        knots = knots.movedim(2, -1) @ weights[0]
    return knots


def draw_scan(
    subject: Subject, random: Random, size: int, spacing: float, largest_turn: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """A (1, size, size, size) view as ``register`` makes it, and the subject's (3, N) normalized places in it."""
    level, shape, radius = _scan(subject, random).normalized(spacing), [size] * 3, spacing * (size - 1) / 2
    to_world, linear = np.eye(4), _random_pose(random, largest_turn)
    to_world[:3, :3], to_world[:3, 3] = radius * linear[:, ::-1], level.centroid + random.normal(0, 5, 3)
    from_world = np.linalg.inv(level.affine @ level.grid.normalized_to_voxel())
    theta = torch.tensor((from_world @ to_world)[None, :3], dtype=torch.float32)
    places = torch.tensor((subject.places @ from_world[:3, :3].T + from_world[:3, 3]).T[None], dtype=torch.float32)

    # A smooth deformation makes a new anatomy. It is small, so a few substitutions invert it.
    knots = [int(random.integers(5, 11))] * 3
    bend = torch.from_numpy(random.normal(0, random.uniform(0.5, 3.5) / radius, (1, 3, *knots))).float()
    bent = _spread(
        move_points(theta, (grid_positions(torch.eye(3, 4)[None], knots) + bend).flatten(2)).view_as(bend), size
    )
    view = sample_at(torch.from_numpy(level.voxels)[None, None], bent)
    found = straight = move_points(invert_thetas(theta), places)
    for _ in range(3):
        found = straight - sample_at(bend, found.clamp(-1, 1)[..., None, None]).flatten(2)

    bias = random.uniform(0, 0.12) * smooth_field((16,) * 3, 4, random)
    texture = random.uniform(0, 0.08) * random.standard_normal(bias.shape, np.float32)
    view *= _spread(torch.from_numpy(np.exp(bias + texture))[None, None], size)
    view += random.uniform(0, 0.02) * torch.from_numpy(random.standard_normal(shape, np.float32)) * (view > 0.01) + max(
        random.uniform(-0.08, 0.03), 0
    )
    view = view.clamp_(min=0).pow_(np.exp(random.normal(0, 0.15))).mul_(min(random.uniform(0.6, 1.6), 1))
    return view[0].clamp_(max=1), found[0]
