"""Singular values and vectors of Z from the Gram matrix of its short side."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import eigh, lapack

from puffer_sim.regression.arrays import EPS, Floats, row_lengths
from puffer_sim.regression.matrix.row_space import RowSpace
from puffer_sim.regression.matrix.threads import returned_to_blas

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

    def whitener(self) -> Whitener:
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


class Factorable(Protocol):
    """What is needed of Z."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def space(self) -> RowSpace: ...

    @property
    def noise_floor(self) -> float: ...

    def gram(self, after: Floats | None = None) -> Floats: ...

    def combine(self, coefs: Floats) -> Floats: ...


class Factorisation:
    """One Gram matrix of Z, and the factors of it that preconditioners share."""

    def __init__(self, Z: Factorable) -> None:
        self._Z = Z
        n, p = Z.shape
        self.is_tall = n > p
        self.gram = Z.gram()
        # The directions lost to centring and covariates, if they lie on the short side.
        self._lost = np.empty((0, p)) if self.is_tall else Z.space.removed
        has_weight = True if self.is_tall else Z.space.roots > 0
        is_live = (self.gram.diagonal() > 0) | self._lost.any(axis=0)
        self._live = np.flatnonzero(is_live & has_weight)
        self.full_rank = len(self._live) - len(self._lost)

    def spectrum(self, matters_above: float = 0.0) -> Spectrum:
        """The spectrum, with null values at 0, and accurate for those above `matters_above`."""
        values = self.rough.values
        if not len(values) or values[-1] >= _TRUSTED_RATIO * values[0]:
            return self.rough
        # Small values need not be accurate, provided that none of them stands for a null one.
        if matters_above >= _TRUSTED_RATIO * values[0] and self._cholesky:
            return Spectrum(np.maximum(values, EPS * values[0]), self.rough.vectors)
        return self._refined

    def leading_left_vectors(self, count: int) -> Floats:
        """U[:, :count]', or fewer if Z's rank is lower."""
        size = len(self.gram)
        squares, vectors = eigh(self.gram, subset_by_index=(max(size - count, 0), size - 1))
        top = Spectrum(np.sqrt(np.maximum(squares[::-1], 0.0)), vectors.T[::-1])
        # LAPACK can return too few when the values tie.
        if len(squares) < min(count, size) or top.values[-1] <= _TRUSTED_RATIO * top.values[0]:
            top = self.spectrum()
        return self.left_vectors(top, min(count, top.rank))

    def left_vectors(self, spectrum: Spectrum, count: int) -> Floats:
        """The left singular vectors that go with the first `count` values of a spectrum."""
        if self.is_tall:
            return self._Z.combine(spectrum.vectors[:count] / spectrum.values[:count, None])
        return spectrum.vectors[:count]

    @cached_property
    def whitener(self) -> Whitener | None:
        """None if Z's rank is not clearly full."""
        if not self._cholesky:
            return None
        matrix, ratio = self._cholesky
        if ratio < _TRUSTED_RATIO:
            filled = matrix @ self._filler.T
            matrix = _inverse_cholesky(self._Z.gram(matrix) + filled @ filled.T)[0] @ matrix
        return Whitener(matrix, ratio >= _TRUSTED_RATIO)

    @cached_property
    def _cholesky(self) -> tuple[Floats, float] | None:
        """A first whitener and its conditioning, or None if Z's rank is not clearly full.

        It factors the Gram matrix scaled to a unit diagonal, so the lengths of the rows (the
        columns, if Z is tall) do not matter, however much they differ.
        """
        if self.full_rank < 1 or not self.gram.any():
            return None
        gram = self._live_gram(1.0)
        weights = gram.diagonal() ** -0.5
        inverse, ratio = _inverse_cholesky(gram * weights * weights[:, None])
        if ratio < _MAGNIFIED_RATIO * 3:
            return None
        return self._on_all_rows(inverse * weights), ratio

    @cached_property
    def rough(self) -> Spectrum:
        """From the Gram matrix alone, so values below 1e-8 of the largest are noise."""
        # The lost directions get negative eigenvalues, to drop them for certain.
        with returned_to_blas():
            squares, live_vectors = np.linalg.eigh(self._live_gram(-1.0))
        vectors = self._on_all_rows(live_vectors.T[::-1][: self.full_rank])
        return Spectrum(np.sqrt(np.maximum(squares[::-1][: self.full_rank], 0.0)), vectors)

    @cached_property
    def _refined(self) -> Spectrum:
        """As accurate as an SVD: whiten Z roughly, then factor what is left. Null values are 0."""
        rough = self.rough
        if not rough.rank:
            return rough
        sizes = np.maximum(rough.values, _MAGNIFIED_RATIO * rough.values[0])
        squares, vectors = np.linalg.eigh(self._Z.gram(rough.vectors / sizes[:, None]))
        root = sizes[:, None] * vectors * np.sqrt(np.maximum(squares, 0.0))
        rotation, values, _ = np.linalg.svd(root)
        # The first bound is NumPy's own for a rank, with a floor for small matrices.
        values[values <= max(EPS * values[0] * max(*self._Z.shape, 128), self._Z.noise_floor)] = 0.0
        return Spectrum(values, rotation.T @ rough.vectors)

    @cached_property
    def _filler(self) -> Floats:
        """The lost directions at the size of a typical row. Vectors from Z do not feel them."""
        return self._lost * self.gram.diagonal().mean() ** 0.5

    def _live_gram(self, sign: float) -> Floats:
        """The Gram matrix without its empty rows, and with the filler added or taken."""
        gram = self.gram + (sign * self._filler.T) @ self._filler if len(self._lost) else self.gram
        return gram if len(self._live) == len(gram) else gram[np.ix_(self._live, self._live)]

    def _on_all_rows(self, live_vectors: Floats) -> Floats:
        """Vectors from `_live_gram`, with zeros for the rows that it left out."""
        if len(self._live) == len(self.gram):
            return np.ascontiguousarray(live_vectors)
        vectors = np.zeros((len(live_vectors), len(self.gram)))
        vectors[:, self._live] = live_vectors
        return vectors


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
        image = matrix @ (vector / (vector @ vector) ** 0.5)
        vector = image @ matrix
    return float(image @ image) ** 0.5
