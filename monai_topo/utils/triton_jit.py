"""How the Triton kernels are compiled and launched. Importing it needs Triton."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import triton

# The voxels of one program.
BLOCK = 256


def triton_kernel(function: Callable[..., None]) -> Any:
    """``triton.jit``, but blind to the values of sizes and the alignment of pointers: a new shape compiles nothing."""
    varying = [name for name, kind in function.__annotations__.items() if kind != "tl.constexpr" and name != "return"]
    return triton.jit(function, do_not_specialize=varying, do_not_specialize_on_alignment=varying)


def launch_kernel(kernel: Any, images: int, voxels: int, first: torch.Tensor, *arguments: object) -> None:
    """Run ``kernel`` on the device of ``first``, with as many programs for each image as cover its voxels."""
    with torch.cuda.device_of(first):
        kernel[(images * -(-voxels // BLOCK),)](first, *arguments, BLOCK=BLOCK)
