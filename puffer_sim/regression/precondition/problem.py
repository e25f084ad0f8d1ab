"""The regression that the solver sees: A = F Z and t = F y. Neither F nor A is formed."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import (
    ROUNDING,
    Floats,
    Indices,
    pieces_of,
    reciprocal,
    row_lengths,
)
from puffer_sim.regression.data import Standardized
from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.matrix.spectrum import Spectrum, Whitener
from puffer_sim.regression.matrix.threads import product


class Problem:
    """F is the identity here; subclasses supply others. Vectors are the rows of 2-D arrays."""

    # Whether Z'(F'F z) is as accurate as (FZ)'(Fz), so that Gram rows can skip forming FZ.
    has_safe_cross_products = True
    shrinks_all = False  # whether F has a gain of its own on every direction, or leaves some at 1

    def __init__(self, data: Standardized, y: Floats | None = None) -> None:
        self.data = data
        self.Z = data.Z
        self.units = data.Z.scale  # a coefficient of A times this is one of X
        self._y = data.y if y is None else y

    def precondition(self, vectors: Floats) -> Floats:
        """F v, up to a rotation, for vectors that are weighted and centred as Z's columns are."""
        return vectors

    def unrotate(self, vectors: Floats) -> Floats:
        """Undo the rotation that `precondition` and `take` are allowed."""
        return vectors

    def pull_back(self, vectors: Floats) -> Floats:
        """F' r for r in the range of F, so that A' r is `Z.inner` of the result."""
        return vectors

    def take(self, indices: Indices) -> Floats:
        """A[:, indices]'."""
        return self.precondition(self.Z.take(indices))

    def inner(self, vectors: Floats) -> Floats:
        """vectors @ A."""
        return self.Z.inner(self.pull_back(vectors))

    def gross_lengths(self, indices: Indices, lengths: Floats) -> Floats:
        """How long these columns of A would be had no projection shortened them.

        Their rounding errors are in proportion to that, and not to their own `lengths`.
        """
        if not self.Z.space.n_covariates:
            return lengths
        return lengths * self.Z.gross_lengths[indices] * reciprocal(self.Z.lengths[indices])

    @cached_property
    def response(self) -> Floats:
        return self.precondition(self._y[None])[0]

    @cached_property
    def response_scale(self) -> float:
        """|F y|, which sets the elastic net's mix."""
        return float(np.hypot.reduce(self.response)) or 1.0

    @cached_property
    def correlations(self) -> Floats:
        """A' t."""
        pulled = self.pull_back(self.response[None])
        if self.Z is self.data.Z and np.array_equal(pulled[0], self.data.y):
            return self.data.correlations
        return self.Z.inner(pulled)[0]

    @cached_property
    def column_scale(self) -> float:
        """c, the root-mean-square length of A's columns, constant ones aside."""
        return float(np.linalg.norm(self.lengths / max(self.data.Z.n_varying, 1) ** 0.5)) or 1.0

    @cached_property
    def lengths(self) -> Floats:
        """Those of A's columns."""
        return self.Z.lengths

    def explicit(self) -> tuple[Floats, Floats]:
        """F Z and F y themselves, with no rotation."""
        Fy = self.unrotate(self.response[None])[0]
        FZ = np.empty((len(Fy), self.data.p), order="F")
        # A rotation is applied to a whole group of columns, so the groups must not be narrow.
        for group in pieces_of(np.arange(self.data.p), min(self.data.n, 512)):
            FZ[:, group] = self.unrotate(self.take(group)).T
        return FZ, Fy

    def _measured_lengths(self) -> Floats:
        groups = pieces_of(np.arange(self.data.p), self.data.n)
        return np.concatenate([row_lengths(self.take(group)) for group in groups])

    def factors_of(self, indices: Indices) -> Floats:
        """The penalty factors by which these columns have been divided."""
        return np.ones(len(indices))

    @property
    def unpenalized(self) -> Indices:
        """The columns that are in the model at every lambda."""
        return self.data.covariates

    def in_units_of_x(self, indices: Indices, coefs: Floats) -> tuple[Indices, Floats]:
        """Rows of coefficients on A's columns `indices` as X's, with the unpenalised ones added."""
        return self.data.with_covariates(indices, coefs * self.units[indices])

    def fits(self, indices: Indices, coefs: Floats) -> tuple[Indices, Floats, Floats]:
        """The same, and the intercept for each row."""
        columns, values = self.in_units_of_x(indices, coefs)
        return columns, values, self.data.intercepts(columns, values)

    def shrinkage(self) -> tuple[Floats, Floats]:
        """Orthonormal directions, and F's gain on each, if F is a function of Z's spectrum."""
        if not self.shrinks_all:
            return np.empty((0, self.data.n)), np.empty(0)
        factorisation = self.data.Z.factorisation
        spectrum = factorisation.spectrum()
        directions = factorisation.left_vectors(spectrum, spectrum.rank)
        return directions, row_lengths(self.precondition(directions))

    def restricted(self, indices: Indices, weights: Floats | float = 1.0) -> Problem:
        """The regression of t on A[:, indices] * weights."""
        return self.posed_as(self.take(indices).T * weights, self.response)

    def posed_as(self, A: Floats, response: Floats) -> Problem:
        """A regression that is written out in full, and stands for this one or a part of it."""
        problem = Problem(self.data)
        problem.Z, problem.response = Matrix.of(np.ascontiguousarray(A)), response
        return problem


class ShrunkProblem(Problem):
    """F multiplies some orthonormal directions by their gains, and leaves the rest alone."""

    has_safe_cross_products = False

    def __init__(
        self, data: Standardized, directions: Floats, gains: Floats, y: Floats | None = None
    ) -> None:
        super().__init__(data, y)
        self._directions, self._gains = directions, gains

    def precondition(self, vectors: Floats) -> Floats:
        return _drop_annihilated(self.pull_back(vectors), row_lengths(vectors))

    def pull_back(self, vectors: Floats) -> Floats:
        taken = product(vectors, self._directions.T) * (1 - self._gains)
        return vectors - product(taken, self._directions)

    def shrinkage(self) -> tuple[Floats, Floats]:
        return self._directions, self._gains

    def gross_lengths(self, indices: Indices, lengths: Floats) -> Floats:
        return self.Z.gross_lengths[indices]

    @cached_property
    def lengths(self) -> Floats:
        lengths = np.empty(self.data.p)
        for columns, strip in self.Z.strips():
            loadings = strip.inner(self._directions)
            rest = strip.lengths_without(self._directions, loadings)
            lengths[columns] = np.hypot(rest, row_lengths(loadings.T * self._gains))
        return lengths


class DenseProblem(Problem):
    """F is any matrix with n columns.

    Give `column_scale` if it is known, to save a product, and F's smallest nonzero singular value
    as `least_gain` if F has a null space.
    """

    has_safe_cross_products = False
    shrinks_all = True

    def __init__(
        self, data: Standardized, F: Floats, column_scale: float = 0.0, least_gain: float = 0.0
    ) -> None:
        super().__init__(data)
        self._F, self._least_gain = F, least_gain
        if column_scale:
            self.column_scale = column_scale

    def precondition(self, vectors: Floats) -> Floats:
        images = product(vectors, self._F.T)
        if self._least_gain:
            return _drop_annihilated(images, self._least_gain * row_lengths(vectors))
        return images

    def pull_back(self, vectors: Floats) -> Floats:
        return product(vectors, self._F)

    @cached_property
    def lengths(self) -> Floats:
        return self._measured_lengths()


class WhitenedProblem(DenseProblem):
    """Puffer up to a rotation: any F that makes the rows of Z orthonormal."""

    def __init__(self, data: Standardized, whitener: Whitener) -> None:
        scale = (data.Z.factorisation.full_rank / data.Z.n_varying) ** 0.5
        super().__init__(data, whitener.matrix, scale)
        self._whitener = whitener

    def unrotate(self, vectors: Floats) -> Floats:
        return vectors @ self._whitener.rotation


class WhitenedContrastsProblem(WhitenedProblem):
    """The same with an intercept, where Z is measured from row `origin` and not from the mean."""

    def __init__(
        self, data: Standardized, contrasts: Matrix, whitener: Whitener, origin: int
    ) -> None:
        roots = data.Z.space.roots
        self._origin, self._constant = origin, roots / roots[origin]
        F = whitener.matrix.copy()
        F[:, origin] = -F @ self._constant
        super().__init__(data, replace(whitener, matrix=F))
        self.Z = contrasts
        self._y = data.raw_y * roots if data.y.any() else data.y

    def precondition(self, vectors: Floats) -> Floats:
        # F would do this itself, but only after multiplying by its largest entries.
        return super().precondition(vectors - vectors[:, [self._origin]] * self._constant)


class CompressedProblem(Problem):
    """A tall problem in p dimensions: for a p x p matrix A, the response is A times OLS."""

    shrinks_all = True

    def __init__(self, data: Standardized, A: Floats, whitener: Whitener) -> None:
        super().__init__(data)
        self.Z, self._A, self._whitener = Matrix.of(A), A, whitener

    def precondition(self, vectors: Floats) -> Floats:
        Z, root = self.data.Z, self._whitener.matrix
        coefs = Z.inner(vectors) @ root.T @ root
        # The normal equations lose twice the digits that they need to; correction wins them back.
        for _ in range(0 if self._whitener.is_well_conditioned else 3):
            coefs += Z.inner(vectors - Z.combine(coefs)) @ root.T @ root
        return coefs @ self._A.T

    def unrotate(self, vectors: Floats) -> Floats:
        spectrum = self.data.Z.factorisation.spectrum()
        return self.data.Z.combine(vectors @ spectrum.matrix(reciprocal(spectrum.values)))

    def take(self, indices: Indices) -> Floats:
        return self.Z.take(indices)


def spectral_problem(data: Standardized, spectrum: Spectrum, gains: Floats) -> Problem:
    """F = U diag(gains) U', computed on Z's short side."""
    values = gains * spectrum.values
    least_gain = float(gains[gains > 0].min()) if gains.any() else 0.0
    if data.Z.factorisation.is_tall:
        A = _drop_annihilated(spectrum.matrix(values), least_gain * data.Z.lengths)
        return CompressedProblem(data, A.T, spectrum.whitener())
    scale = float(np.linalg.norm(values)) / max(data.Z.n_varying, 1) ** 0.5
    return DenseProblem(data, spectrum.matrix(gains), scale, 0.0 if gains.all() else least_gain)


def _drop_annihilated(images: Floats, least_lengths: Floats) -> Floats:
    """Zero the vectors that F sends to zero, or their rounding errors would enter the model."""
    images[row_lengths(images) <= ROUNDING * least_lengths] = 0.0
    return images
