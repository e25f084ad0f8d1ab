"""X as a SciPy sparse matrix. Centring never fills it in."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, diags_array

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.jit import kernel
from puffer_sim.regression.matrix.storage import WHOLE, Storage

# A sparse product costs about 100 times as much for each term, and its terms grow as density^2.
_DENSEST_SPARSE_GRAM = 0.1


class SparseStorage(Storage):
    """Products subtract the centre afterwards, which loses digits if it dwarfs a column's spread.

    Only a column with no zeros can be like that, so those are kept relative to their first entry.
    """

    is_sparse = True

    def __init__(self, matrix: Any) -> None:
        self.array = csc_array(matrix, dtype=float)
        if not self.array.has_canonical_format:
            self.array = self.array.copy()
            self.array.sum_duplicates()
        starts, counts = self.array.indptr, np.diff(self.array.indptr)
        is_full = counts == self.shape[0]
        self._origin, self._moved = np.zeros(self.shape[1]), self.array
        if is_full.any():
            first = self.array.data[starts[:-1][is_full]]
            self._origin[is_full] = np.where(np.isfinite(first), first, 0.0)
            values = self.array.data - np.repeat(self._origin, counts)
            self._moved = csc_array((values, self.array.indices, starts), shape=self.shape)

    @property
    def nbytes(self) -> int:
        return self.array.data.nbytes + self.array.indices.nbytes

    def rows(self, indices: Indices) -> Self:
        return type(self)(self.array[indices])

    def columns(self, indices: Indices | slice) -> Self:
        return type(self)(self.array[:, indices])

    def row(self, index: int) -> Floats:
        return self.array.T @ np.eye(1, self.shape[0], index)[0]

    def moments(self, center: Floats, roots: Floats, vector: Floats) -> Floats:
        out, X = np.zeros((3, len(center))), self.array
        _moments(X.data, X.indices, X.indptr, center, roots, vector, out)
        return out

    def take(self, indices: Indices, center: Floats, scale: Floats) -> Floats:
        taken = self.array[:, indices].T.toarray()
        taken -= center[:, None]
        taken *= scale[:, None]
        return taken

    def inner(self, vectors: Floats, center: Floats, has_small_means: bool) -> Floats:
        out = np.multiply.outer(vectors.sum(axis=1), self._origin - center)
        out += (self._moved.T @ vectors.T).T
        return out

    def combine(self, coefs: Floats, center: Floats, has_small_means: bool) -> Floats:
        return (self._moved @ coefs.T).T - (coefs @ (center - self._origin))[:, None]

    def blocks(self, center: Floats, span: slice = WHOLE) -> Iterator[tuple[slice, slice, Floats]]:
        for rows, columns in self._cuts(span):
            yield rows, columns, self._by_long_side[rows, columns].toarray() - center[columns]

    def gram(self, center: Floats, roots: Floats, scale: Floats) -> Floats | None:
        n, p = self.shape
        if self.array.nnz > _DENSEST_SPARSE_GRAM * n * p:
            return None
        # With B = S - a b', B B' = S S' - a c' - c a', where c = S b - a b'b / 2.
        S = diags_array(roots) @ self._moved @ diags_array(scale)
        a, b = roots, (center - self._origin) * scale
        S, a, b = (S.T, b, a) if n > p else (S, a, b)
        c = S @ b - a * (b @ b) / 2
        gram = (S @ S.T).toarray()
        gram -= np.stack([a, c], axis=1) @ np.stack([c, a])
        return gram

    def row_squares(self, center: Floats, scale: Floats) -> Floats | None:
        S, b = self._moved @ diags_array(scale), (center - self._origin) * scale
        squares = S.power(2).sum(axis=1) - 2 * (S @ b) + b @ b
        # A row near the centre is lost to cancellation.
        return squares if squares.min() >= 1e-4 * (b @ b) else None

    @cached_property
    def _by_long_side(self) -> Any:
        return self.array.tocsr() if self.shape[0] > self.shape[1] else self.array


@kernel
def _moments(
    values: Floats,
    rows: NDArray[Any],
    starts: NDArray[Any],
    center: Floats,
    roots: Floats,
    vector: Floats,
    out: Floats,
) -> None:
    """As `Storage.moments`. A column's zeros all lie at -center, so they enter as one term."""
    all_weight = all_pull = 0.0
    all_rows = 0
    for i in range(len(roots)):
        all_weight += roots[i] * roots[i]
        all_pull += roots[i] * vector[i]
        all_rows += roots[i] > 0
    for j in range(len(center)):
        total = square = cross = 0.0
        zeros_weight, zeros_pull, zeros = all_weight, all_pull, all_rows
        for k in range(starts[j], starts[j + 1]):
            root, entry = roots[rows[k]], vector[rows[k]]
            a = (values[k] - center[j]) * root
            total, square, cross = total + a * root, square + a * a, cross + a * entry
            zeros_weight, zeros_pull = zeros_weight - root * root, zeros_pull - root * entry
            zeros -= root > 0
        # With no zeros, what the subtractions have left is rounding.
        if zeros:
            total -= zeros_weight * center[j]
            square += zeros_weight * center[j] * center[j]
            cross -= zeros_pull * center[j]
        out[0, j], out[1, j], out[2, j] = total, square, cross
