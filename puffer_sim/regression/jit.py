"""Decorators for the loops that Numba compiles, once, and caches on disk."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import njit

# Why a path kernel returned.
BUFFER_FULL, COMPLETE, MAX_FEATURES, MIN_LAMBDA, STUCK, SEPARATED = range(6)

# Numba compiles a callee afresh for each literal passed to it; these are plain integers to it.
ZERO, NOWHERE = cast(int, np.intp(0)), cast(int, np.intp(-1))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function. Sums may be reordered to use vector units; NaN still propagates."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def kernel_as_written[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function whose products could overflow in any other order."""
    return _compiled(function, fastmath=False)


def _compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    # Numba names a cache entry after the function, and watches only that function's own file.
    function.__qualname__ += f"_{_digest_of_kernels()}"
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:
        # No folder for the cache is writable, so each process compiles for itself.
        return cast(Function, njit(**options)(function))


@cache
def _digest_of_kernels() -> str:
    """Changes with any file whose code or constants can be compiled into a kernel."""
    here = Path(__file__)
    sources = [path.read_bytes() for path in sorted(here.parent.rglob("*.py"))]
    compiled = [source for source in sources if b"@kernel" in source]
    constants = here.with_name("arrays.py").read_bytes()
    return hashlib.sha256(b"".join([*compiled, constants])).hexdigest()[:8]
