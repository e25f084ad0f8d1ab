"""X as a NumPy array or memory map of any real type, in either order."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.matrix import streaming
from puffer_sim.regression.matrix.storage import WHOLE, Storage
from puffer_sim.regression.matrix.threads import product, shared, summed

# Below this many entries a copy in doubles is cheaper than compiling for another type.
_COPY_LIMIT = 1 << 20
_MOST_STREAMED = 16  # with more vectors than this, BLAS is faster
_Pass = Callable[[NDArray[Any], Floats, Floats, Floats], None]


class DenseStorage(Storage):
    """A large contiguous array keeps its type and is not copied."""

    def __init__(self, array: NDArray[Any]) -> None:
        array = array.view(np.uint8) if array.dtype == bool else array
        if array.size < _COPY_LIMIT or array.itemsize > 8:
            dtype = np.dtype(float)
        else:
            # Numba reads neither half precision nor the other byte order.
            dtype = np.result_type(array.dtype, np.float32 if array.dtype.kind == "f" else bool)
        array = array.astype(dtype, copy=False)
        self.array = (array if array.flags.forc else np.ascontiguousarray(array)).view()
        self.array.flags.writeable = False

    @property
    def nbytes(self) -> int:
        return self.array.nbytes

    def rows(self, indices: Indices) -> Self:
        return type(self)(self.array[indices])

    def columns(self, indices: Indices | slice) -> Self:
        return type(self)(self.array[:, indices])

    def row(self, index: int) -> Floats:
        return self.array[index].astype(float)

    def moments(self, center: Floats, roots: Floats, vector: Floats) -> Floats:
        passes = streaming.moments_by_row, streaming.moments_by_column
        return self._stream(*passes, center, np.array([roots, vector]), 3)

    def _stream(
        self, by_row: _Pass, by_column: _Pass, center: Floats, vectors: Floats, height: int
    ) -> Floats:
        """`height` sums down each column. Each thread takes a contiguous share of X."""
        X, (n, p) = self.array, self.shape

        def on_rows(rows: slice) -> Floats:
            out = np.zeros((height, p))
            by_row(X[rows], center, np.ascontiguousarray(vectors[:, rows]), out)
            return out

        def on_columns(columns: slice) -> Floats:
            out = np.empty((height, len(center[columns])))
            by_column(X.T[columns], center[columns], vectors, out)
            return out

        if X.flags.c_contiguous:
            return summed(on_rows, n, X.size)
        return np.hstack(shared(on_columns, p, X.size))

    def take(self, indices: Indices, center: Floats, scale: Floats) -> Floats:
        if self.array.flags.c_contiguous:
            out, (n, p) = np.empty((len(self.array), len(indices))), self.shape

            def gather(rows: slice) -> None:
                streaming.gather_by_row(self.array[rows], indices, center, scale, out[rows])

            # Memory supplies eight entries at a time, whether or not they are wanted.
            shared(gather, n, n * min(p, 8 * len(indices)))
            return out.T
        taken = self.array.T[indices].astype(float, copy=False)
        taken -= center[:, None]
        taken *= scale[:, None]
        return taken

    def inner(self, vectors: Floats, center: Floats, has_small_means: bool) -> Floats:
        count, (n, p) = len(vectors), self.shape
        if count <= _MOST_STREAMED:
            padded = np.zeros((count + -count % streaming.GROUP, n))
            padded[:count] = vectors
            passes = streaming.products_by_row, streaming.products_by_column
            return self._stream(*passes, center, padded, len(padded))[:count]
        if has_small_means and self.array.dtype == np.float64:
            out = product(vectors, self.array)
            if center.any():
                for row, total in zip(out, vectors.sum(axis=1), strict=True):
                    row -= total * center
            return out
        out = np.zeros((count, p))
        for rows, columns, block in self.blocks(center):
            out[:, columns] += vectors[:, rows] @ block
        return out

    def combine(self, coefs: Floats, center: Floats, has_small_means: bool) -> Floats:
        if has_small_means and self.array.dtype == np.float64:
            out = product(coefs, self.array.T)
            out -= (coefs @ center)[:, None]
            return out
        out = np.zeros((len(coefs), self.shape[0]))
        for rows, columns, block in self.blocks(center):
            out[:, rows] += coefs[:, columns] @ block.T
        return out

    def blocks(self, center: Floats, span: slice = WHOLE) -> Iterator[tuple[slice, slice, Floats]]:
        as_stored = self.array.dtype == np.float64 and not center.any()
        buffer = None
        for rows, columns in self._cuts(span):
            block = self.array[rows, columns]
            if not as_stored:
                reusable = buffer if buffer is not None and buffer.shape == block.shape else None
                block = buffer = np.subtract(block, center[columns], out=reusable)
            yield rows, columns, block
