"""X as allele counts in a byte each, with missing calls, after any dense columns."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.jit import kernel
from puffer_sim.regression.matrix import streaming
from puffer_sim.regression.matrix.storage import WHOLE, Storage
from puffer_sim.regression.matrix.threads import shared, summed

_STRIP_ENTRIES = 1 << 17  # decoded at once: 1 MiB of doubles, which stays in cache


class GenotypeStorage(Storage):
    """A negative count is a missing call, and is read as that column's entry of `fills`.

    By default that is the mean of its other calls.
    """

    def __init__(self, calls: NDArray[np.int8], dense: Floats, fills: Floats | None = None) -> None:
        self._calls, self._dense = np.asfortranarray(calls), dense
        self.fills, counts = np.zeros((2, calls.shape[1]))
        _mean_calls(self._calls.T, self.fills, counts)
        self.fills = self.fills if fills is None else fills
        self.n_missing = int(calls.size - counts.sum())

    @property
    def array(self) -> None:
        raise InputError("genotypes are not held as one array of numbers")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._calls), self._dense.shape[1] + self._calls.shape[1]

    @property
    def nbytes(self) -> int:
        return self._calls.nbytes + self._dense.nbytes

    def rows(self, indices: Indices) -> Self:
        return type(self)(self._calls.T[:, indices].T, self._dense[indices], self.fills)

    def columns(self, indices: Indices | slice) -> Self:
        chosen = np.arange(self.shape[1])[indices]
        # The dense columns come first, so those up to the last that is dense are decoded.
        split = 1 + int(np.flatnonzero(chosen < self._dense.shape[1]).max(initial=-1))
        variants = chosen[split:] - self._dense.shape[1]
        return type(self)(
            self._calls[:, variants], self.entries(chosen[:split]).T, self.fills[variants]
        )

    def row(self, index: int) -> Floats:
        calls = self._calls[index]
        return np.append(self._dense[index], np.where(calls < 0, self.fills, calls))

    def take(self, indices: Indices, center: Floats, scale: Floats) -> Floats:
        taken = np.empty((len(indices), self.shape[0]))
        self._decode(indices, center, taken)
        taken *= scale[:, None]
        return taken

    def moments(self, center: Floats, roots: Floats, vector: Floats) -> Floats:
        out, vectors = np.zeros((3, len(center))), np.array([roots, vector])

        def measure(span: slice) -> None:
            for columns, strip in self._strips(span, center):
                own = np.zeros((3, len(strip)))
                streaming.moments_by_column(strip, np.zeros(len(strip)), vectors, own)
                out[:, columns] = own

        shared(measure, len(center), self._calls.size)
        return out

    def inner(self, vectors: Floats, center: Floats, has_small_means: bool) -> Floats:
        out = np.empty((len(vectors), len(center)))

        def multiply(span: slice) -> None:
            for columns, strip in self._strips(span, center, len(vectors)):
                out[:, columns] = vectors @ strip.T

        shared(multiply, len(center), self._calls.size)
        return out

    def combine(self, coefs: Floats, center: Floats, has_small_means: bool) -> Floats:
        def add_up(span: slice) -> Floats:
            out = np.zeros((len(coefs), self.shape[0]))
            for columns, strip in self._strips(span, center, len(coefs)):
                out += coefs[:, columns] @ strip
            return out

        return summed(add_up, len(center), self._calls.size)

    def blocks(self, center: Floats, span: slice = WHOLE) -> Iterator[tuple[slice, slice, Floats]]:
        for rows, columns in self._cuts(span):
            own = self if rows == slice(None) else self.rows(np.arange(self.shape[0])[rows])
            indices = np.arange(self.shape[1])[columns]
            yield rows, columns, own.take(indices, center[columns], np.ones(len(indices))).T

    def _strips(
        self, span: slice, center: Floats, n_vectors: int = 1
    ) -> Iterator[tuple[slice, Floats]]:
        """(X - center)' in pieces. BLAS repacks the vectors for each, so more need wider ones."""
        n, p = self.shape
        buffer = np.empty((min(max(_STRIP_ENTRIES // n, 8 * n_vectors), p or 1), n))
        for start in range(span.start, span.stop, len(buffer)):
            indices = np.arange(start, min(start + len(buffer), span.stop))
            self._decode(indices, center[indices], buffer[: len(indices)])
            yield slice(start, start + len(indices)), buffer[: len(indices)]

    def _decode(self, indices: Indices, center: Floats, out: Floats) -> None:
        variants = indices - self._dense.shape[1]
        _decode_calls(self._calls.T, variants, self.fills, np.ascontiguousarray(center), out)
        if (is_dense := variants < 0).any():
            out[is_dense] = self._dense.T[indices[is_dense]] - center[is_dense, None]


@kernel
def _mean_calls(calls: NDArray[np.int8], means: Floats, counts: Floats) -> None:
    for j in range(len(calls)):
        column, total, count = calls[j], 0, 0
        for i in range(len(column)):
            total, count = total + max(column[i], 0), count + (column[i] >= 0)
        means[j], counts[j] = total / max(count, 1), count


@kernel
def _decode_calls(
    calls: NDArray[np.int8], variants: Indices, fills: Floats, center: Floats, out: Floats
) -> None:
    """A row of `out` for each variant; one with a negative index is left alone."""
    for m, j in enumerate(variants):
        if j >= 0:
            column, row, fill, mean = calls[j], out[m], fills[j], center[m]
            for i in range(len(column)):
                row[i] = (np.float64(column[i]) if column[i] >= 0 else fill) - mean
