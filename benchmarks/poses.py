"""Random poses, and the distance between two transforms."""

from __future__ import annotations

import argparse

import numpy as np
import torch
from monai.data import MetaTensor
from scipy.spatial.transform import Rotation

from monai_topo.geometry.world import VoxelGrid


def seeded(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, np.random.Generator]:
    """The arguments, and a generator that is fresh unless ``--seed`` repeats a run."""
    parser.add_argument("--seed", type=int, default=int(np.random.default_rng().integers(10**6)))
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}")
    return arguments, np.random.default_rng(arguments.seed)


def draw_pose(random: np.random.Generator, image: MetaTensor, offset: float = 50, strain: float = 0) -> np.ndarray:
    """Any rotation about the image's middle, with normally distributed offsets and entries of strain."""
    grid, pose = VoxelGrid.of(image), np.eye(4)
    dims, middle = len(grid.shape), grid.to_world(np.array(grid.shape) / 2)
    turn = Rotation.random(random_state=random) if dims == 3 else Rotation.from_euler("z", random.uniform(0, 2 * np.pi))
    pose[:dims, :dims] = turn.as_matrix()[:dims, :dims] @ (np.eye(dims) + random.normal(0, strain, (dims, dims)))
    pose[:dims, 3] = (middle - pose[:3, :3] @ middle)[:dims] + random.normal(0, offset, dims)
    return pose


def posed(image: MetaTensor, pose: np.ndarray) -> MetaTensor:
    """The same voxels under another header."""
    return MetaTensor(image.as_tensor(), affine=torch.tensor(pose) @ image.affine)


def mean_distance(first: np.ndarray, second: np.ndarray, image: MetaTensor) -> float:
    """The mean distance between where two matrices take the voxels of ``image`` that are brighter than its mean."""
    voxels = image.as_tensor()[0].float().numpy()
    points = VoxelGrid.of(image).to_world(np.argwhere(voxels > np.nanmean(voxels))[::11])
    return float(np.linalg.norm(points @ (first - second)[:3, :3].T + (first - second)[:3, 3], axis=1).mean())
