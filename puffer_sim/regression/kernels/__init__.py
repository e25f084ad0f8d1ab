"""The loops that Numba compiles, once, and caches on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# What counts as rounding error, relative to the terms that were summed: 128 machine epsilons.
ROUNDING = 2.0**-45

# Why a path kernel returned.
BUFFER_FULL, COMPLETE, MAX_FEATURES, MIN_LAMBDA, STUCK = range(5)

# Numba compiles a callee afresh for each literal passed to it; these are plain integers to it.
ZERO, NOWHERE = cast(int, np.intp(0)), cast(int, np.intp(-1))

_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
}


def kernel(function: Function) -> Function:
    """Compile a function. Sums may be reordered to use vector units; NaN still propagates."""
    return cast(Function, njit(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))


def kernel_as_written(function: Function) -> Function:
    """Compile a function whose products could overflow in any other order."""
    return cast(Function, njit(fastmath=False, **_OPTIONS)(function))
