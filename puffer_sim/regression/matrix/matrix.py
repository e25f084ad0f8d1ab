"""Z, the weighted, centred and scaled X with its covariates projected out. It is never stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import (
    EPS,
    Floats,
    Indices,
    pieces_of,
    reciprocal,
    require_finite,
    row_lengths,
)
from puffer_sim.regression.matrix.dense import DenseStorage
from puffer_sim.regression.matrix.row_space import EXPLAINED, RowSpace
from puffer_sim.regression.matrix.spectrum import Factorisation
from puffer_sim.regression.matrix.storage import WHOLE, Storage
from puffer_sim.regression.matrix.threads import returned_to_blas, summed

_SQUARE_RANGE = (1e-304, 1e304)  # just inside what doubles can hold
_SMALL_MEAN = 8  # in standard deviations: subtracting it late costs about one digit
# A projection that leaves less than this share of a length has cancelled too many digits for
# Pythagoras, or for a Gram matrix that is projected afterwards.
_CANCELLED = 1e-2
_LARGEST_SHARED_GRAM = 1024  # each thread has its own, and BLAS's threads do well on a larger one
_STRIP_COLUMNS = 1 << 13  # a few dozen products with this many columns stay in cache


@dataclass(frozen=True, eq=False)
class Matrix:
    """Column j of Z is `space.embed(X[:, j]) * scale[j]`. A column that vanishes has scale 0.

    Vectors are the rows of 2-D arrays.
    """

    storage: Storage
    space: RowSpace
    center: Floats
    scale: Floats
    lengths: Floats  # of Z's columns
    gross_lengths: Floats  # the same before the covariates went, which set the rounding errors

    @classmethod
    def measure(
        cls, storage: Storage, space: RowSpace, unit_length: bool, vector: Floats | None = None
    ) -> tuple[Self, Floats]:
        """Z, from one pass that also checks X and finds Z'vector, for a vector from `space`."""
        n, p = storage.shape
        # Measuring from one of the rows keeps a large mean from cancelling the variance.
        center = storage.row(space.heaviest) if space.centered else np.zeros(p)
        vector = np.zeros(n) if vector is None else vector
        total, square, products = storage.moments(center, space.roots, vector)
        _require_in_range(storage, center, space.roots, square)
        if space.centered:
            offset = total / space.spread**2
            center += offset
            square = np.maximum(square - total * offset, 0.0)
        lengths = np.sqrt(square)
        lengths[space.is_constant(lengths, center)] = 0.0
        gross_lengths = lengths
        if space.n_covariates:
            gross = cls(storage, space, center, np.sign(lengths), lengths, lengths)
            lengths = gross.lengths_without(space.removed[:0], gross._loadings)
        scale = reciprocal(lengths) if unit_length else np.sign(lengths)
        Z = cls(storage, space, center, scale, lengths * scale, gross_lengths * scale)
        return Z, products * scale

    @classmethod
    def of(cls, array: Floats) -> Self:
        """A small matrix as it stands."""
        return cls.measure(DenseStorage(array), RowSpace(len(array), None, False), False)[0]

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.n, len(self.scale)

    @cached_property
    def n_varying(self) -> int:
        return int(np.count_nonzero(self.scale))

    @property
    def noise_floor(self) -> float:
        """The singular value that rounding alone can give Z. X was rounded before centring."""
        means = self.space.light_spread * np.linalg.norm(self.center * self.scale)
        return 2 * EPS * float(means + np.linalg.norm(self.gross_lengths))

    @cached_property
    def factorisation(self) -> Factorisation:
        # It gets a copy of this view, since a reference cycle would keep X alive.
        return Factorisation(replace(self))

    def rescaled(self, factors: Floats) -> Self:
        """Z with each column multiplied by its factor."""
        return replace(
            self,
            scale=self.scale * factors,
            lengths=self.lengths * factors,
            gross_lengths=self.gross_lengths * factors,
        )

    def measured_from(self, row: int) -> Self:
        """Z with one row of X subtracted in place of the mean. It must have no covariates."""
        center = self.storage.row(row)
        lengths = np.hypot(self.lengths, self.space.spread * (center - self.center) * self.scale)
        return type(self)(
            self.storage, self.space.uncentered(), center, self.scale, lengths, lengths
        )

    def subset(self, indices: Indices | slice) -> Self:
        """Z[:, indices], on a copy of those columns of X."""
        kept = (self.center, self.scale, self.lengths, self.gross_lengths)
        return type(self)(self.storage.columns(indices), self.space, *(v[indices] for v in kept))

    def strips(self) -> Iterator[tuple[slice, Self]]:
        """Z in groups of columns, so narrow that many products with one take less room than X."""
        p = self.shape[1]
        if not self.storage.is_sparse or p <= _STRIP_COLUMNS:
            yield slice(0, p), self
            return
        for start in range(0, p, _STRIP_COLUMNS):
            strip = slice(start, start + _STRIP_COLUMNS)
            yield strip, self.subset(strip)

    def take(self, indices: Indices) -> Floats:
        """Z[:, indices]'."""
        return self._weighted(self.storage.take(indices, self.center[indices], self.scale[indices]))

    def inner(self, vectors: Floats) -> Floats:
        """vectors @ Z."""
        if not self.space.only_centers:
            vectors = self.space.project(vectors) * self.space.roots
        out = self.storage.inner(vectors, self.center, self.has_small_means)
        out *= self.scale
        return out

    def combine(self, coefs: Floats) -> Floats:
        """coefs @ Z'."""
        scaled = coefs * self.scale
        return self._weighted(self.storage.combine(scaled, self.center, self.has_small_means))

    def lengths_without(self, directions: Floats, loadings: Floats) -> Floats:
        """The columns' lengths off some orthonormal directions, given their loadings on those."""
        squares = self.lengths**2 - np.einsum("ij,ij->j", loadings, loadings)
        lengths = np.sqrt(np.maximum(squares, 0.0))
        for group in pieces_of(np.flatnonzero(lengths < _CANCELLED * self.lengths), self.space.n):
            columns = self.take(group)
            lengths[group] = row_lengths(columns - (columns @ directions.T) @ directions)
        return lengths * (lengths > EXPLAINED * self.lengths)

    def row_squares(self) -> Floats:
        """The squared lengths of Z's rows."""
        quick = (
            None if self.space.n_covariates else self.storage.row_squares(self.center, self.scale)
        )
        if quick is not None:
            return quick * self.space.roots**2
        out = np.zeros(self.space.n)
        for rows, block in self._blocks():
            out[rows] += np.einsum("ij,ij->i", block, block)
        return out

    def gram(self, after: Floats | None = None) -> Floats:
        """The Gram matrix of Z's short side, once that is multiplied by the matrix `after`."""
        n, p = self.shape
        if after is None and (self.lengths >= _CANCELLED * self.gross_lengths).all():
            gram = self.storage.gram(self.center, self.space.roots, self.scale)
            if gram is not None and self.space.only_centers:
                return gram
            if gram is not None and n > p:
                return gram - self._loadings.T @ self._loadings
            if gram is not None:
                return self.space.project(self.space.project(gram).T)
        size = min(n, p) if after is None else len(after)

        def gram_of(span: slice) -> Floats:
            gram = np.zeros((size, size))
            for _, block in self._blocks(span):
                short = block.T if n > p else block
                image = short if after is None else after @ short
                gram += image @ image.T
            return gram

        if size > _LARGEST_SHARED_GRAM:
            with returned_to_blas():
                return gram_of(WHOLE)
        return summed(gram_of, max(n, p), n * p)

    def _weighted(self, centered: Floats) -> Floats:
        if self.space.only_centers:
            return centered
        centered *= self.space.roots
        return self.space.project(centered)

    def _blocks(self, span: slice = WHOLE) -> Iterator[tuple[slice, Floats]]:
        """Z in pieces, cut across its long side, with their rows. Each lasts until the next."""
        space = self.space
        for rows, columns, block in self.storage.blocks(self.center, span):
            if (self.scale[columns] != 1).any() or not space.only_centers:
                out = block if block.flags.writeable else None
                block = np.multiply(block, self.scale[columns], out=out)
            if not space.only_centers:
                block *= space.roots[rows, None]
                block -= space.removed[:, rows].T @ self._loadings[:, columns]
            yield rows, block

    @cached_property
    def _loadings(self) -> Floats:
        """What the projection takes from each column, along each row of `space.removed`."""
        return (
            self.storage.inner(self.space.removed * self.space.roots, self.center, False)
            * self.scale
        )

    @cached_property
    def has_small_means(self) -> bool:
        means = self.space.spread * np.abs(self.center * self.scale)
        return bool((means <= _SMALL_MEAN * self.lengths).all())


def _require_in_range(storage: Storage, center: Floats, roots: Floats, squares: Floats) -> None:
    """Any NaN, overflow or underflow in X shows in its column's sum of squares."""
    low, high = _SQUARE_RANGE
    suspects = np.flatnonzero(~((squares > low) & (squares < high)))
    if not len(suspects):
        return
    # Magnified, a column whose squares underflowed shows, and a constant one stays 0.
    magnified = np.sign(roots) * 1e150
    n, p = storage.shape
    for group in pieces_of(suspects, 1 + storage.nbytes // (8 * p)):
        again = storage.columns(group).moments(center[group], magnified, np.zeros(n))[1]
        for j in group[~np.isfinite(again)]:
            require_finite(storage.entries(np.array([j]))[0], f"column {j} of X")
        for j in group[again != 0]:
            raise InputError(f"column {j} of X is outside the range 1e-150 to 1e150; rescale it")
