"""The loops that Numba compiles, once, and caches on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# What counts as rounding error, relative to the terms that were summed: 128 machine epsilons.
ROUNDING = 2.0**-45

# Why a path kernel returned.
BUFFER_FULL, COMPLETE, MAX_FEATURES, MIN_LAMBDA, STUCK = range(5)


def kernel(function: Function) -> Function:
    """Compile a function. Sums may be reordered to use vector units; NaN still propagates."""
    options: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
    return cast(Function, njit(cache=True, nogil=True, no_cfunc_wrapper=True, **options)(function))
