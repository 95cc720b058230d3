"""Which implementation serves a tensor: numba on a CPU, Triton on CUDA where it works, and else plain torch."""

from __future__ import annotations

import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import torch


@cache
def runs_triton(device: torch.device) -> bool:
    if device.type != "cuda" or find_spec("triton") is None:
        return False
    try:  # Triton needs a C compiler and a recent GPU, and says so only at a launch.
        from monai_topo.morphology.soft_triton import erosions_survived

        erosions_survived(torch.ones(1, 1, 2, 2, device=device), 1)
    except Exception as error:
        warnings.warn(f"Triton does not run on {device}, so slower plain torch serves. {error}", stacklevel=1)
        return False
    return True


def soft_back_end(x: torch.Tensor) -> ModuleType:
    """A module with ``skeleton_forward``, ``skeleton_backward`` and ``erosions_survived``, as in ``soft_torch``."""
    name = "triton" if runs_triton(x.device) else "cpu" if x.is_cpu else "torch"
    return import_module(f"monai_topo.morphology.soft_{name}")
