"""Z = (X - center) * scale, used without ever being stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import EPS, Floats, Indices, reciprocal, require_finite
from puffer_sim.regression.kernels import streaming

_BLOCK_ENTRIES = 1 << 18
_MOST_STREAMED = 12  # with more vectors than this, BLAS is faster
_SQUARE_RANGE = (1e-304, 1e304)


@dataclass(frozen=True, eq=False)
class Columns:
    """A view of X with shifted and scaled columns. A constant column has scale 0."""

    X: NDArray[Any]
    center: Floats
    scale: Floats
    lengths: Floats  # of Z's columns

    @classmethod
    def measure(
        cls, X: NDArray[Any], y: Floats, *, centered: bool, unit_length: bool
    ) -> tuple[Self, Floats]:
        """Z and Z'y from one pass over X, which also checks it. A centred Z needs a centred y."""
        n, p = X.shape
        # Measuring from the first row keeps a large mean from cancelling the variance.
        shift = X[0].astype(float) if centered else np.zeros(p)
        sums = np.zeros((3, p))
        if X.flags.c_contiguous:
            streaming.moments_by_row(X, shift, y, sums)
        else:
            streaming.moments_by_column(X.T, shift, y, sums)
        total, square, cross = sums
        _require_in_range(X, shift, square)
        if centered:
            mean = total / n
            shift += mean
            square = np.maximum(square - total * mean, 0.0)
        lengths = zero_if_constant(np.sqrt(square), shift, n)
        scale = reciprocal(lengths) if unit_length else np.sign(lengths)
        return cls(X, shift, scale, lengths * scale), cross * scale

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        """A small matrix as it stands."""
        X = matrix.view()
        X.flags.writeable = False
        return cls.measure(X, np.zeros(len(X)), centered=False, unit_length=False)[0]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.X), len(self.scale)

    @cached_property
    def n_varying(self) -> int:
        return int(np.count_nonzero(self.scale))

    @cached_property
    def _can_center_afterwards(self) -> bool:
        """Whether BLAS can take X as it is, and the means cost at most a digit or so."""
        means = len(self.X) ** 0.5 * np.abs(self.center * self.scale)
        return self.X.dtype == np.float64 and bool((means <= 8 * self.lengths).all())

    def rescaled(self, weights: Floats) -> Self:
        return replace(self, scale=self.scale * weights, lengths=self.lengths * weights)

    def take(self, indices: Indices) -> Floats:
        """Z[:, indices]', one column to a row."""
        center, scale = self.center[indices], self.scale[indices]
        if self.X.flags.c_contiguous:
            return streaming.gather_by_row(self.X, indices, center, scale).T
        taken = self.X.T[indices].astype(float, copy=False)
        taken -= center[:, None]
        taken *= scale[:, None]
        return taken

    def inner(self, vectors: Floats) -> Floats:
        """vectors @ Z."""
        count, (n, p) = len(vectors), self.shape
        if count > _MOST_STREAMED and self._can_center_afterwards:
            out = vectors @ self.X
            if self.center.any():
                for row, total in zip(out, vectors.sum(axis=1), strict=True):
                    row -= total * self.center
        elif count > _MOST_STREAMED:
            out = np.zeros((count, p))
            for rows, columns, block in self._centered_blocks():
                out[:, columns] += vectors[:, rows] @ block
        else:
            padded = np.zeros((count + -count % streaming.GROUP, n))
            padded[:count] = vectors
            out = np.zeros((len(padded), p))
            if self.X.flags.c_contiguous:
                streaming.products_by_row(self.X, self.center, padded, out)
            else:
                streaming.products_by_column(self.X.T, self.center, padded, out)
            out = out[:count]
        out *= self.scale
        return out

    def combine(self, coefs: Floats) -> Floats:
        """coefs @ Z'."""
        out, scaled = np.zeros((len(coefs), self.shape[0])), coefs * self.scale
        for rows, columns, block in self._centered_blocks():
            out[:, rows] += scaled[:, columns] @ block.T
        return out

    def short_side_blocks(self) -> Iterator[Floats]:
        """Groups of columns of Z, or of Z' when Z is tall. Each is valid until the next."""
        n, p = self.shape
        for _, columns, block in self._centered_blocks():
            scale = self.scale[columns]
            if (scale != 1).any():
                block = np.multiply(block, scale, out=block if block.flags.writeable else None)
            yield block.T if n > p else block

    def row_squares(self) -> Floats:
        """The squared lengths of Z's rows."""
        out = np.zeros(self.shape[0])
        for rows, columns, block in self._centered_blocks():
            scaled = block * self.scale[columns]
            out[rows] += np.einsum("ij,ij->i", scaled, scaled)
        return out

    def _centered_blocks(self) -> Iterator[tuple[slice, slice, Floats]]:
        """X - center, cut across its long side into pieces that stay in cache."""
        n, p = self.shape
        step = max(_BLOCK_ENTRIES // min(n, p), 1024)
        as_stored = self.X.dtype == np.float64 and not self.center.any()
        buffer = None
        for start in range(0, max(n, p), step):
            piece = slice(start, start + step)
            rows, columns = (piece, slice(None)) if n > p else (slice(None), piece)
            block = self.X[rows, columns]
            if not as_stored:
                reusable = buffer if buffer is not None and buffer.shape == block.shape else None
                block = buffer = np.subtract(block, self.center[columns], out=reusable)
            yield rows, columns, block


def zero_if_constant(lengths: Floats, means: Floats, n: int) -> Floats:
    """The lengths of centred columns, with 0 where one is only the rounding of its mean."""
    return lengths * (lengths > 2 * EPS * n**0.5 * np.abs(means))


def _require_in_range(X: NDArray[Any], shift: Floats, squares: Floats) -> None:
    """Any NaN, overflow or underflow in X shows in its column's sum of squares."""
    low, high = _SQUARE_RANGE
    suspects = np.flatnonzero(~((squares > low) & (squares < high)))
    step = max(_BLOCK_ENTRIES // len(X), 1)
    for start in range(0, len(suspects), step):
        group = suspects[start : start + step]
        fine = (X[:, group] == shift[group]).all(axis=0) & (squares[group] == 0)
        for j in group[~fine]:
            require_finite(X[:, j], f"column {j} of X")
            raise InputError(f"column {j} of X is outside the range 1e-150 to 1e150; rescale it")
