"""Singular values and vectors of Z from the Gram matrix of its short side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from puffer_sim.regression.arrays import EPS, Floats, reciprocal
from puffer_sim.regression.columns import Columns

# A Gram matrix squares the condition number: this ratio of singular values leaves ten digits.
TRUSTED_RATIO = 1e-3
# What the second pass scales up to 1. It then sees down to sqrt(EPS) times this.
_MAGNIFIED_RATIO = 1e-7


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Singular values, largest first, and the singular vectors of the short side as rows."""

    values: Floats
    vectors: Floats

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.values))

    def matrix(self, values: Floats) -> Floats:
        """The symmetric matrix with these vectors and the given eigenvalues."""
        return (self.vectors.T * values) @ self.vectors


class Factorisation:
    """The one factorisation of Z that all preconditioners share.

    With `equilibrate`, it is that of Z with each row (column, if Z is tall) times `weights`, which
    brings them all to unit length.
    """

    def __init__(self, columns: Columns, *, centered: bool, equilibrate: bool = False) -> None:
        self.columns = columns
        n, p = columns.shape
        self.is_tall = n > p
        self._ones_are_null = centered and not self.is_tall
        gram = np.zeros((min(n, p),) * 2)
        for block in columns.short_side_blocks():
            gram += block @ block.T
        self.weights = np.ones(len(gram))
        if equilibrate:
            self.weights = reciprocal(np.sqrt(gram.diagonal()))
            gram *= self.weights
            gram *= self.weights[:, None]
        self._gram = gram
        self._live = np.flatnonzero((gram.diagonal() > 0) | self._ones_are_null)
        self.full_rank = len(self._live) - self._ones_are_null

    def spectrum(self, matters_above: float = 0.0) -> Spectrum:
        """The spectrum, accurate for singular values above `matters_above`."""
        return self.rough if self.is_trusted(matters_above) else self._refined

    def is_trusted(self, matters_above: float = 0.0) -> bool:
        values = self.rough.values
        return not len(values) or max(values[-1], matters_above) >= TRUSTED_RATIO * values[0]

    def leading_left_vectors(self, count: int) -> Floats:
        """U[:, :count]', or fewer if Z's rank is lower."""
        size = len(self._gram)
        squares, vectors = eigh(self._gram, subset_by_index=(max(size - count, 0), size - 1))
        top = Spectrum(np.sqrt(np.maximum(squares[::-1], 0.0)), vectors.T[::-1])
        if top.values[-1] <= TRUSTED_RATIO * top.values[0]:
            top = self._refined
        count = min(count, top.rank)
        if self.is_tall:
            return self.columns.combine(top.vectors[:count] / top.values[:count, None])
        return top.vectors[:count]

    def least_squares(self, vectors: Floats) -> Floats:
        """For a tall Z, the shortest b that minimises |v - Z b|, for each row v."""
        spectrum = self.spectrum()
        root = spectrum.vectors * self.weights * reciprocal(spectrum.values)[:, None]
        coefs = self.columns.inner(vectors) @ root.T @ root
        # The normal equations lose twice the digits that they need to; correction wins them back.
        for _ in range(0 if self.is_trusted() else 3):
            coefs += self.columns.inner(vectors - self.columns.combine(coefs)) @ root.T @ root
        return coefs

    @cached_property
    def rough(self) -> Spectrum:
        """From the Gram matrix alone, so values below 1e-8 of the largest are noise."""
        gram = self._gram[np.ix_(self._live, self._live)]
        if self._ones_are_null:
            # Give the direction lost to centring a negative eigenvalue, to drop it for certain.
            gram -= gram.diagonal().mean() / len(gram)
        squares, live_vectors = np.linalg.eigh(gram)
        vectors = np.zeros((self.full_rank, len(self._gram)))
        vectors[:, self._live] = live_vectors.T[::-1][: self.full_rank]
        return Spectrum(np.sqrt(np.maximum(squares[::-1][: self.full_rank], 0.0)), vectors)

    @cached_property
    def _refined(self) -> Spectrum:
        """As accurate as an SVD: whiten Z roughly, then factor what is left. Null values are 0."""
        rough = self.rough
        if not rough.rank:
            return rough
        sizes = np.maximum(rough.values, _MAGNIFIED_RATIO * rough.values[0])
        whiten = rough.vectors * self.weights / sizes[:, None]
        gram = np.zeros((len(sizes),) * 2)
        for block in self.columns.short_side_blocks():
            whitened = whiten @ block
            gram += whitened @ whitened.T
        squares, vectors = np.linalg.eigh(gram)
        root = sizes[:, None] * vectors * np.sqrt(np.maximum(squares, 0.0))
        rotation, values, _ = np.linalg.svd(root)
        values[values <= self._null_level(values[0])] = 0.0
        return Spectrum(values, rotation.T @ rough.vectors)

    def _null_level(self, top: float) -> float:
        """Rounding in the factorisation, or in X itself, whose means centring does not shrink."""
        columns = self.columns
        n, p = columns.shape
        means = columns.center * columns.scale
        if self.is_tall:
            stored = n**0.5 * np.linalg.norm(means * self.weights)
        else:
            stored = np.linalg.norm(means) * np.linalg.norm(self.weights)
        return EPS * max(top * max(n, p, 128), 2 * float(stored))
