"""The interface of an affine registration network: any input grid in, a field and matrices on that grid out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import torch
from torch import nn

from monai_topo.geometry.center import normalized_center_of_mass
from monai_topo.geometry.cube import fit_to_cube, theta_from_cube
from monai_topo.geometry.fields import theta_to_ddf
from monai_topo.geometry.matrices import about_center, identity_like, multiply, rotation_matrix, shear_scale_matrix
from monai_topo.geometry.pyramid import checked_levels, complete_pyramid
from monai_topo.utils.checks import require_choice, require_integer

Images = torch.Tensor | Sequence[torch.Tensor]


class AffinePrediction(NamedTuple):
    """What a network estimates.

    Attributes:
        theta: (B, d, d + 1), from fixed to moving, in the input's normalized coordinates: ``affine_grid`` with
            ``align_corners=True`` takes it.
        stage_thetas: the same for each stage, from coarse to fine. The last is ``theta``.
        parameters: (B, n), the last head's outputs in [-1, 1]. Decoupled, they are translation, rotation / π, then
            for an affine transform shear / π and 2 (scale - 1), on the network's own grid.
    """

    theta: torch.Tensor
    stage_thetas: list[torch.Tensor]
    parameters: torch.Tensor


class ExpectedInput(NamedTuple):
    """The images that a network was trained on. ``register`` brings any scan into this form.

    Attributes:
        orientation: the directions of the array's axes, such as ``"RAS"``.
        spacing: the side of a voxel, in millimetres.
        field_of_view: the side of the cube, in millimetres.
        centered: whether the cube lies around the foreground's centre of mass, or else the middle of the scan.
        intensity: how values are scaled.
    """

    orientation: str
    spacing: float
    field_of_view: float
    centered: bool = True
    intensity: str = "background to 0, and the 99th percentile of the brighter half to 1"


def _scaled_to_unit_range(levels: list[torch.Tensor]) -> list[torch.Tensor]:
    """Map the smallest range that holds [0, 1] and the image onto [0, 1]. NaN and infinities become 0."""
    finite = levels[0].detach().nan_to_num(0.0, 0.0, 0.0)
    axes = list(range(1, finite.dim()))
    low, high = finite.amin(axes, keepdim=True).clamp(max=0), finite.amax(axes, keepdim=True).clamp(min=1)
    return [((level - low) / (high - low)).nan_to_num(0.0, 0.0, 0.0) for level in levels]


def parameter_layer(spatial_dims: int, width: int) -> nn.Linear:
    """A head's last layer. It starts near the identity but not at zero, which would starve every other layer."""
    layer = nn.Linear(width, spatial_dims * (spatial_dims + 1), bias=False)
    nn.init.normal_(layer.weight, std=1e-5)
    return layer


class AffineNetwork(nn.Module):
    """Base of the affine networks. A subclass estimates the transform between pyramids of ``img_size`` cubes."""

    # TorchScript would try to compile this one.
    __jit_ignored_attributes__: ClassVar[list[str]] = ["expected_input"]

    def __init__(self, spatial_dims: int, img_size: int, levels: int, transform: str, parameterization: str) -> None:
        super().__init__()
        require_choice("spatial_dims", spatial_dims, (2, 3))
        require_integer("img_size", img_size, least=8)
        require_choice("transform", transform, ("affine", "rigid"))
        require_choice("parameterization", parameterization, ("decoupled", "direct"))
        if transform == "rigid" and parameterization == "direct":
            raise ValueError("transform='rigid' needs parameterization='decoupled': free matrix entries are not rigid.")
        self.spatial_dims, self.img_size, self.levels = int(spatial_dims), int(img_size), levels
        self.transform, self.parameterization = transform, parameterization
        self.expected_input: ExpectedInput | None = None

    def forward(self, moving: torch.Tensor, fixed: torch.Tensor | None = None) -> torch.Tensor:
        """
        Args:
            moving: (B, 1, H, W[, D]) with isotropic voxels, or both images as (B, 2, H, W[, D]).
            fixed: the same shape as ``moving``.

        Returns:
            (B, spatial_dims, H, W[, D]) displacements in voxels, for ``Warp(padding_mode="zeros")``.
        """
        if fixed is None:
            if moving.dim() < 2 or moving.shape[1] != 2:
                raise ValueError(
                    f"One input of shape {list(moving.shape)} was given; expected the two channels (moving, fixed), "
                    "or moving and fixed as two arguments."
                )
            moving, fixed = moving[:, :1], moving[:, 1:]
        if torch.jit.is_scripting():
            theta = self._predict_from_levels([moving], [fixed]).theta
        else:
            theta = self.predict(moving, fixed).theta
        return theta_to_ddf(theta, list(moving.shape[2:]))

    @torch.jit.unused
    def predict(self, moving: Images, fixed: Images) -> AffinePrediction:
        """The matrices behind ``forward``. Each image may also be its pyramid, as a list from fine to coarse."""
        return self._predict_from_levels(
            checked_levels("moving", moving, self.spatial_dims), checked_levels("fixed", fixed, self.spatial_dims)
        )

    def _predict_from_levels(self, moving: list[torch.Tensor], fixed: list[torch.Tensor]) -> AffinePrediction:
        shape = list(moving[0].shape)
        if shape != list(fixed[0].shape) or len(shape) != self.spatial_dims + 2 or shape[1] != 1:
            raise ValueError(
                f"moving has shape {shape} and fixed {list(fixed[0].shape)}; expected one channel each, on one "
                f"{self.spatial_dims}D grid. CenterOfMassInitd brings moving onto the grid of fixed."
            )
        # Half precision would misplace voxels, so geometry follows neither the weights' dtype nor autocast.
        dtype = torch.float64 if moving[0].dtype == torch.float64 else torch.float32
        thetas, parameters = self._estimate(self._prepared(moving, dtype), self._prepared(fixed, dtype))
        thetas = [theta_from_cube(theta, shape[2:], self.img_size) for theta in thetas]
        if self.transform == "rigid":
            parameters = parameters[:, : parameters.shape[1] // 2]
        return AffinePrediction(thetas[-1], thetas, parameters)

    def _prepared(self, levels: list[torch.Tensor], dtype: torch.dtype) -> list[torch.Tensor]:
        fits = list(levels[0].shape[2:]) == [self.img_size for _ in range(self.spatial_dims)]
        levels = _scaled_to_unit_range([level.to(dtype) for level in (levels if fits else levels[:1])])
        return complete_pyramid(levels if fits else [fit_to_cube(levels[0], self.img_size)], self.levels)

    def _estimate(
        self, moving: list[torch.Tensor], fixed: list[torch.Tensor]
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        """Each stage's matrix and the last head's outputs, from pyramids that run from fine to coarse."""
        raise NotImplementedError

    def _theta(self, parameters: torch.Tensor, moving: torch.Tensor) -> torch.Tensor:
        """The matrix for a head's d (d + 1) outputs. Decoupled, it turns about the centre of mass of ``moving``."""
        dims = self.spatial_dims
        if self.parameterization == "direct":
            return identity_like(dims, parameters) + parameters.view(-1, dims, dims + 1)
        planes = dims * (dims - 1) // 2
        translation, angles, shears, scales = parameters.split([dims, planes, planes, dims], 1)
        linear = rotation_matrix(math.pi * angles)
        if self.transform == "affine":
            linear = multiply(shear_scale_matrix(math.pi * shears, 1 + scales / 2), linear)
        return about_center(linear, translation, normalized_center_of_mass(moving))
