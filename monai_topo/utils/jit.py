"""The one way in which this package compiles a function. Importing it loads numba, so kernels load on first use."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, forceinline=True, error_model="numpy", **options)(function)
    # Where neither the package nor the home folder is writable, each process compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile to serial code that frees the GIL and keeps IEEE rules.

    numba notices edits to a kernel's own file only, so a kernel calls none from another file.
    """
    return _compiled(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise. NaN keeps its meaning."""
    return _compiled(function, fastmath={"reassoc", "contract"})
