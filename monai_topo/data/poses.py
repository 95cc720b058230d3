"""Random misalignments, to train and test registration with."""

from __future__ import annotations

import math

import torch

from monai_topo.geometry.matrices import rotation_matrix


def random_thetas(
    count: int,
    spatial_dims: int,
    degrees: float = 20.0,
    shift: float = 0.1,
    zoom: float = 0.1,
    generator: torch.Generator | None = None,
) -> torch.Tensor:
    """(count, d, d + 1) normalized matrices for ``warp_by_theta``, uniform up to the given size along each axis."""

    def uniform(size: int, bound: float) -> torch.Tensor:
        return bound * (2 * torch.rand(count, size, generator=generator) - 1)

    rotation = rotation_matrix(uniform(math.comb(spatial_dims, 2), math.radians(degrees)))
    return torch.cat(
        [rotation * (1 + uniform(spatial_dims, zoom))[:, None], uniform(spatial_dims, shift)[..., None]], 2
    )
