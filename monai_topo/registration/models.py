"""The families of transforms that ``register`` can fit, from the fewest degrees of freedom to the most."""

from __future__ import annotations

from functools import cache
from itertools import combinations, product

import numpy as np

MODELS = ("translation", "rigid", "similarity", "affine")


def simpler_of(first: str, second: str) -> str:
    return min(first, second, key=MODELS.index)


@cache
def model_generators(model: str, dims: int) -> np.ndarray:
    """(P, 12): the 3 x 4 displacements that span small changes of a model."""
    entry = np.eye(12).reshape(3, 4, 12)
    generators = [entry[axis, 3] for axis in range(dims)]
    if model == "affine":
        generators += [entry[pair] for pair in product(range(dims), repeat=2)]
    elif model != "translation":
        generators += [entry[first, second] - entry[second, first] for first, second in combinations(range(dims), 2)]
    if model == "similarity":
        generators.append(sum(entry[axis, axis] for axis in range(dims)))
    return np.array(generators)


def nearest_in_model(pose: np.ndarray, model: str, dims: int, center: np.ndarray) -> np.ndarray:
    """The closest pose within ``model`` that takes the point ``center`` to the same place."""
    if model == "affine":
        return pose
    left, scales, right = np.linalg.svd(pose[:dims, :dims])
    nearest = np.eye(4)
    if model != "translation":
        nearest[:dims, :dims] = left @ right * (scales.mean() if model == "similarity" else 1)
    nearest[:3, 3] = pose[:3, 3] + (pose - nearest)[:3, :3] @ center
    return nearest
