"""Array types and the checks that every public function makes on its arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from puffer_sim.errors import InputError

Floats = NDArray[np.float64]
Reals = NDArray[np.floating[Any]]  # in single or double precision
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

EPS = float(np.finfo(float).eps)
# What counts as rounding error, relative to the terms that were summed: 128 machine epsilons.
ROUNDING = 2.0**-45
# Work on X proceeds in pieces of this many entries, which stay in the processor's cache.
BLOCK_ENTRIES = 1 << 18


def as_vector(values: ArrayLike, name: str, length: int, per: str = "rows") -> Floats:
    """A finite vector with one entry for each of X's rows or columns."""
    vector = as_numbers(values, name).astype(float, order="C")
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{name} must be a vector, but its shape is {vector.shape}")
    if len(vector) != length:
        raise InputError(f"length mismatch: X has {length} {per}, {name} has {len(vector)} values")
    require_finite(vector, name)
    return vector


def as_nonnegative(values: ArrayLike, name: str, length: int, per: str = "rows") -> Floats:
    vector = as_vector(values, name, length, per)
    if vector.min() < 0:
        raise InputError(f"{name} cannot be negative, but is at index {vector.argmin()}")
    return vector


def require_unmasked(values: object, name: str) -> None:
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise InputError(f"{name} has masked (missing) values")


def require_finite(vector: Floats, name: str) -> None:
    finite = np.isfinite(vector)
    if not finite.all():
        index = int(finite.argmin())
        found = "NaN" if np.isnan(vector[index]) else "infinity"
        raise InputError(f"{name} contains {found} at index {index}")


def row_lengths(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def reciprocal(values: Floats) -> Floats:
    """1 / values, and 0 where a value is 0."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values != 0)


def largest(scores: Reals, count: int) -> Indices:
    """The indices of the `count` largest scores, in increasing order of index."""
    if count >= len(scores):
        return np.arange(len(scores))
    return np.sort(np.argpartition(scores, -count)[-count:])


def pieces_of(indices: Indices, length: int) -> list[Indices]:
    """`indices` in groups whose vectors, each of this length, make up about one block."""
    step = max(BLOCK_ENTRIES // length, 1)
    return [indices[start : start + step] for start in range(0, len(indices), step)]


def as_numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is sparse; pass {name}.toarray()")
    require_unmasked(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "OUS":
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array
