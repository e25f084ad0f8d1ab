"""Singular values and vectors of Z from the Gram matrix of its short side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh, lapack

from puffer_sim.regression.arrays import EPS, Floats, row_lengths
from puffer_sim.regression.columns import Columns

# A Gram matrix squares the condition number: this ratio of singular values leaves ten digits.
_TRUSTED_RATIO = 1e-3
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

    def whitener(self) -> "Whitener":
        values = self.values[: self.rank]
        is_good = not self.rank or values[-1] >= _TRUSTED_RATIO * values[0]
        return Whitener(self.vectors[: self.rank] / values[:, None], bool(is_good))


@dataclass(frozen=True, eq=False)
class Whitener:
    """A matrix W such that W'W inverts the Gram matrix."""

    matrix: Floats
    is_well_conditioned: bool

    @cached_property
    def rotation(self) -> Floats:
        """Q in W = Q F, where F is symmetric."""
        left, _, right = np.linalg.svd(self.matrix, full_matrices=False)
        return left @ right


class Factorisation:
    """One Gram matrix of Z, and the factors of it that preconditioners share."""

    def __init__(self, columns: Columns, *, centered: bool) -> None:
        self.columns = columns
        n, p = columns.shape
        self.is_tall = n > p
        self._ones_are_null = centered and not self.is_tall
        self._gram = self._gram_after(None)
        self._live = np.flatnonzero((self._gram.diagonal() > 0) | self._ones_are_null)
        self.full_rank = len(self._live) - self._ones_are_null

    def spectrum(self, matters_above: float = 0.0) -> Spectrum:
        """The spectrum, accurate for singular values above `matters_above`."""
        values = self.rough.values
        if not len(values) or max(values[-1], matters_above) >= _TRUSTED_RATIO * values[0]:
            return self.rough
        return self._refined

    def leading_left_vectors(self, count: int) -> Floats:
        """U[:, :count]', or fewer if Z's rank is lower."""
        size = len(self._gram)
        squares, vectors = eigh(self._gram, subset_by_index=(max(size - count, 0), size - 1))
        top = Spectrum(np.sqrt(np.maximum(squares[::-1], 0.0)), vectors.T[::-1])
        if top.values[-1] <= _TRUSTED_RATIO * top.values[0]:
            top = self._refined
        count = min(count, top.rank)
        if self.is_tall:
            return self.columns.combine(top.vectors[:count] / top.values[:count, None])
        return top.vectors[:count]

    @cached_property
    def whitener(self) -> Whitener | None:
        """None if Z's rank is not clearly full.

        It is a Cholesky factor of the Gram matrix scaled to a unit diagonal, so the lengths of the
        rows (the columns, if Z is tall) do not matter, however much they differ.
        """
        if not self.full_rank or not self._gram.any():
            return None
        # Fill in the direction lost to centring; centred vectors do not feel it.
        size = len(self._gram)
        filler = np.full(size, (self._gram.trace() * self._ones_are_null) ** 0.5 / size)
        gram = (self._gram + np.outer(filler, filler))[np.ix_(self._live, self._live)]
        weights = gram.diagonal() ** -0.5
        inverse, ratio = _inverse_cholesky(gram * weights * weights[:, None])
        if ratio < _MAGNIFIED_RATIO * 3:
            return None
        matrix = np.zeros((len(gram), size))
        matrix[:, self._live] = inverse * weights
        if ratio < _TRUSTED_RATIO:
            filled = matrix @ filler
            matrix = (
                _inverse_cholesky(self._gram_after(matrix) + np.outer(filled, filled))[0] @ matrix
            )
        return Whitener(matrix, ratio >= _TRUSTED_RATIO)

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
        rough, (n, p) = self.rough, self.columns.shape
        if not rough.rank:
            return rough
        sizes = np.maximum(rough.values, _MAGNIFIED_RATIO * rough.values[0])
        squares, vectors = np.linalg.eigh(self._gram_after(rough.vectors / sizes[:, None]))
        root = sizes[:, None] * vectors * np.sqrt(np.maximum(squares, 0.0))
        rotation, values, _ = np.linalg.svd(root)
        # X's entries were rounded before centring, so large means raise the noise floor.
        means = n**0.5 * np.linalg.norm(self.columns.center * self.columns.scale)
        values[values <= EPS * max(values[0] * max(n, p, 128), 2 * means)] = 0.0
        return Spectrum(values, rotation.T @ rough.vectors)

    def _gram_after(self, matrix: Floats | None) -> Floats:
        """The Gram matrix of Z's short side, after multiplying it by `matrix`."""
        size = min(self.columns.shape) if matrix is None else len(matrix)
        gram = np.zeros((size, size))
        for block in self.columns.short_side_blocks():
            image = block if matrix is None else matrix @ block
            gram += image @ image.T
        return gram


def _inverse_cholesky(gram: Floats) -> tuple[Floats, float]:
    """L^-1, and an estimate of L's smallest singular value over its largest (0 if singular)."""
    lower, failed = lapack.dpotrf(gram, lower=True)
    if failed:
        return lower, 0.0
    inverse = lapack.dtrtri(lower, lower=True)[0]
    return inverse, 1 / (_spectral_norm(lower) * _spectral_norm(inverse))


def _spectral_norm(matrix: Floats) -> float:
    """A few power iterations from the longest row, which is close enough to judge conditioning."""
    vector = matrix[row_lengths(matrix).argmax()]
    for _ in range(3):
        image = matrix @ (vector / np.linalg.norm(vector))
        vector = image @ matrix
    return float(np.linalg.norm(image))
