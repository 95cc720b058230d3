"""Checks and conversions of the tensors that users pass in."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from monai.data import MetaTensor
from numpy.typing import ArrayLike


def plain_tensor(tensor: torch.Tensor) -> torch.Tensor:
    """Drop MONAI's metadata, which every operation would otherwise copy. Gradients still flow."""
    return tensor.as_tensor() if isinstance(tensor, MetaTensor) else tensor


def working_dtype(tensor: torch.Tensor) -> torch.dtype:
    """float32, or float64 if the tensor is that already: half-precision sums overflow."""
    return torch.float64 if tensor.dtype == torch.float64 else torch.float32


def working_precision(tensor: torch.Tensor) -> torch.Tensor:
    """A plain tensor of its ``working_dtype``."""
    return plain_tensor(tensor).to(working_dtype(tensor))


def host_array(values: torch.Tensor | ArrayLike) -> np.ndarray:
    """The values as a NumPy array, without a copy where possible."""
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    values = plain_tensor(values)
    return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)


def memory_axes(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, ...]:
    """The axes from the slowest in memory to the fastest. Those of size 1 go first, so that rows are long."""
    return tuple(sorted(range(len(shape)), key=lambda axis: (shape[axis] > 1, -abs(strides[axis]))))


def require_batch(name: str, tensor: torch.Tensor, spatial_dims: int | None = None) -> None:
    """Raise unless ``tensor`` is a batch of channel-first images, 2D or 3D, that has voxels."""
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"{name} is a {type(tensor).__name__}; expected a torch.Tensor.")
    if tensor.ndim - 2 not in ((2, 3) if spatial_dims is None else (spatial_dims,)) or tensor.numel() == 0:
        expected = {None: "(B, C, H, W) or (B, C, H, W, D)", 2: "(B, C, H, W)", 3: "(B, C, H, W, D)"}[spatial_dims]
        advice = "Add the batch and channel axes" + ("." if spatial_dims is None else ", or change spatial_dims.")
        raise ValueError(f"{name} has shape {tuple(tensor.shape)}; expected {expected}, with no empty axis. {advice}")


def require_integer(name: str, value: object, least: int, most: int | None = None) -> None:
    """Raise unless ``value`` is an integer from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, got {value!r}.")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, got {value}.")
    if most is not None and value > most:
        raise ValueError(f"{name} must be at most {most}, got {value}.")


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Raise unless ``value`` is one of ``choices``."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
