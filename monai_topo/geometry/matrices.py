"""Batches of affine matrices, (B, d, d + 1), in normalized coordinates. All of it runs under TorchScript."""

from __future__ import annotations

import torch
from torch.nn import functional


def multiply(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """``left @ right``, spelled so that neither autocast nor TF32 lowers its precision."""
    return (left.unsqueeze(-1) * right.unsqueeze(-3)).sum(-2)


def identity_like(dims: int, like: torch.Tensor) -> torch.Tensor:
    """The (d, d + 1) identity, with the dtype and device of ``like``."""
    return torch.eye(dims, dims + 1, dtype=like.dtype, device=like.device)


def _rotation_in_plane(angle: torch.Tensor, first: int, second: int, dims: int) -> torch.Tensor:
    """(B, d, d) rotations that turn axis ``first`` towards axis ``second``."""
    matrix = torch.eye(dims, dtype=angle.dtype, device=angle.device).repeat(angle.shape[0], 1, 1)
    matrix[:, first, first], matrix[:, first, second] = angle.cos(), -angle.sin()
    matrix[:, second, first], matrix[:, second, second] = angle.sin(), angle.cos()
    return matrix


def rotation_matrix(angles: torch.Tensor) -> torch.Tensor:
    """(B, 1) angles to 2D rotations, or (B, 3) right-handed angles about x, y and z to ``Rz Ry Rx``."""
    if angles.shape[1] == 1:
        return _rotation_in_plane(angles[:, 0], 0, 1, 2)
    about_x, about_y = _rotation_in_plane(angles[:, 0], 1, 2, 3), _rotation_in_plane(angles[:, 1], 2, 0, 3)
    return multiply(_rotation_in_plane(angles[:, 2], 0, 1, 3), multiply(about_y, about_x))


def shear_scale_matrix(shears: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """``Shear Scale``, with the shears above the diagonal, row by row."""
    dims = scales.shape[1]
    matrix = torch.eye(dims, dtype=scales.dtype, device=scales.device).repeat(scales.shape[0], 1, 1)
    for column in range(1, dims):
        for row in range(column):
            matrix[:, row, column] = shears[:, row + column - 1]
    return matrix * scales.unsqueeze(1)


def about_center(linear: torch.Tensor, translation: torch.Tensor, center: torch.Tensor) -> torch.Tensor:
    """``C linear C⁻¹ T``: translate, then apply ``linear`` about ``center``."""
    return torch.cat([linear, multiply(linear, (translation - center).unsqueeze(2)) + center.unsqueeze(2)], 2)


def move_points(theta: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    """(B, d, N) or (d, N) points under each matrix."""
    return multiply(theta[:, :, :-1], points) + theta[:, :, -1:]


def compose_thetas(outer: torch.Tensor, inner: torch.Tensor) -> torch.Tensor:
    """``inner``, then ``outer``."""
    return torch.cat([multiply(outer[:, :, :-1], inner[:, :, :-1]), move_points(outer, inner[:, :, -1:])], 2)


def invert_thetas(theta: torch.Tensor) -> torch.Tensor:
    linear = torch.linalg.inv_ex(theta[:, :, :-1])[0]  # Plain inv would wait for the device.
    return torch.cat([linear, -multiply(linear, theta[:, :, -1:])], 2)


def fit_thetas(sources: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The least-squares matrices from (d, N) points to (B, d, N) points, under (B, 1, N) weights that sum to 1."""
    lifted = functional.pad(sources, [0, 0, 0, 1], value=1.0)
    weighted = (weights * lifted).transpose(1, 2)
    # The ridge leaves at the identity whatever the weights do not determine.
    normal = multiply(lifted, weighted) + 1e-5 * torch.eye(len(lifted), dtype=lifted.dtype, device=lifted.device)
    change = multiply(multiply(targets - sources, weighted), torch.linalg.inv_ex(normal)[0])
    return identity_like(len(sources), sources) + change


def change_frame(theta: torch.Tensor, scale: torch.Tensor, offset: torch.Tensor) -> torch.Tensor:
    """``theta``, which acts on ``scale * u + offset``, as the same transform of the coordinates u."""
    linear, shift = theta[:, :, :-1], theta[:, :, -1]
    shift = (linear * offset).sum(2) + shift - offset
    return torch.cat([linear * scale, shift.unsqueeze(2)], 2) / scale.unsqueeze(1)


def vector_like(values: list[float], like: torch.Tensor) -> torch.Tensor:
    """``values`` as a tensor that is made on the device of ``like``, not copied there."""
    return torch.stack([like.new_full([], value) for value in values])
