"""Array types and the checks that every public function makes on its arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from puffer_sim.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

EPS = float(np.finfo(float).eps)
# Below this many entries a copy in doubles is cheaper than compiling for another type.
_COPY_LIMIT = 1 << 22
_STREAMED_TYPES = ("float64", "float32", "int8", "uint8", "int16", "int32", "int64")


def as_matrix(X: ArrayLike) -> NDArray[Any]:
    """X as a contiguous, read-only matrix; large ones keep their type and are not copied."""
    matrix = _as_numbers(X, "X")
    if matrix.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {matrix.shape}")
    if len(matrix) < 2:
        raise InputError(f"X needs at least 2 rows (samples), but has {len(matrix)}")
    if not matrix.shape[1]:
        raise InputError("X has no columns")
    if matrix.size < _COPY_LIMIT or matrix.dtype not in _STREAMED_TYPES:
        matrix = matrix.astype(float, copy=False)
    view = (matrix if matrix.flags.forc else np.ascontiguousarray(matrix)).view()
    view.flags.writeable = False
    return view


def as_vector(values: ArrayLike, name: str, length: int, per: str = "rows") -> Floats:
    """A finite vector with one entry for each of X's rows or columns."""
    vector = _as_numbers(values, name).astype(float, order="C")
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{name} must be a vector, but its shape is {vector.shape}")
    if len(vector) != length:
        raise InputError(f"length mismatch: X has {length} {per}, {name} has {len(vector)} values")
    require_finite(vector, name)
    return vector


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


def largest(scores: Floats, count: int) -> Indices:
    """The indices of the `count` largest scores, in increasing order of index."""
    if count >= len(scores):
        return np.arange(len(scores))
    return np.sort(np.argpartition(scores, -count)[-count:])


def _as_numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is sparse; pass {name}.toarray()")
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise InputError(f"{name} has masked (missing) values")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "OUS":
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array
