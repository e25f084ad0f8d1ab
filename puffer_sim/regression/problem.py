"""The regression that the solver sees: A = F Z and t = F y. Neither F nor A is formed."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, reciprocal, row_lengths
from puffer_sim.regression.columns import Columns
from puffer_sim.regression.data import Standardized
from puffer_sim.regression.kernels import ROUNDING
from puffer_sim.regression.spectrum import Spectrum, Whitener


class Problem:
    """F is the identity here; subclasses supply others. Vectors are the rows of 2-D arrays."""

    # Whether Z'(F'F z) is as accurate as (FZ)'(Fz), so that Gram rows can skip forming FZ.
    has_safe_cross_products = True

    def __init__(self, data: Standardized, y: Floats | None = None) -> None:
        self.data = data
        self.columns = data.columns
        self.units = data.columns.scale  # a coefficient of A times this is one of X
        self._y = data.y if y is None else y

    def precondition(self, vectors: Floats) -> Floats:
        """F v, up to a rotation, for vectors with an entry for each row of X."""
        return vectors

    def unrotate(self, vectors: Floats) -> Floats:
        """Undo the rotation that `precondition` and `take` are allowed."""
        return vectors

    def pull_back(self, vectors: Floats) -> Floats:
        """F' r for r in the range of F, so that A' r is `columns.inner` of the result."""
        return vectors

    def take(self, indices: Indices) -> Floats:
        """A[:, indices]'."""
        return self.precondition(self.columns.take(indices))

    def inner(self, vectors: Floats) -> Floats:
        """vectors @ A."""
        return self.columns.inner(self.pull_back(vectors))

    @cached_property
    def response(self) -> Floats:
        return self.precondition(self._y[None])[0]

    @cached_property
    def correlations(self) -> Floats:
        """A' t."""
        pulled = self.pull_back(self.response[None])
        if self.columns is self.data.columns and np.array_equal(pulled[0], self.data.y):
            return self.data.correlations
        return self.columns.inner(pulled)[0]

    @cached_property
    def column_scale(self) -> float:
        """c, the root-mean-square length of A's columns, constant ones aside."""
        varying = np.flatnonzero(self.units)
        lengths = self.columns.lengths[varying]
        if type(self) is not Problem:
            groups = np.array_split(varying, 1 + len(varying) * self.data.n // (1 << 18))
            lengths = np.concatenate([row_lengths(self.take(group)) for group in groups])
        return float(np.linalg.norm(lengths / max(len(varying), 1) ** 0.5)) or 1.0

    def intercepts(self, indices: Indices, coefs: Floats) -> Floats:
        """The intercept for each row of coefficients, in X's units, on the given columns."""
        return self.data.y_center - coefs @ self.data.columns.center[indices]

    def restricted(self, indices: Indices, weights: Floats | float = 1.0) -> "Problem":
        """The regression of t on A[:, indices] * weights."""
        A = np.ascontiguousarray(self.take(indices).T * weights)
        problem = Problem(self.data)
        problem.columns, problem.response = Columns.of(A), self.response
        return problem


class ProjectedProblem(Problem):
    """F = I - Q'Q, for orthonormal rows Q."""

    def __init__(self, data: Standardized, removed: Floats) -> None:
        super().__init__(data)
        self._removed = removed

    def precondition(self, vectors: Floats) -> Floats:
        kept = vectors - (vectors @ self._removed.T) @ self._removed
        return _drop_annihilated(kept, row_lengths(vectors))


class WeightedProblem(Problem):
    """F = diag(weights). The intercept's column is F 1, so centring has weights F_ii^2."""

    def __init__(self, data: Standardized, weights: Floats) -> None:
        super().__init__(data)
        self._weights = weights
        self._shares = np.zeros(data.n)
        if data.fit_intercept and weights.any():
            self._shares = (weights / weights.max()) ** 2
            self._shares /= self._shares.sum()

    def precondition(self, vectors: Floats) -> Floats:
        # Measure from the heaviest row: its weight would magnify any rounding left in it.
        if self.data.fit_intercept:
            vectors = vectors - vectors[:, [self._shares.argmax()]]
        return (vectors - (vectors @ self._shares)[:, None]) * self._weights

    def pull_back(self, vectors: Floats) -> Floats:
        weighted = vectors * self._weights
        if self.data.fit_intercept:
            weighted[:, self._shares.argmax()] -= weighted.sum(axis=1)
        return weighted

    def intercepts(self, indices: Indices, coefs: Floats) -> Floats:
        raw_columns = self.data.columns.X[:, indices]
        return self._shares @ self.data.raw_y - coefs @ (self._shares @ raw_columns)


class DenseProblem(Problem):
    """F is any matrix with n columns.

    Give `column_scale` if it is known, to save a product, and F's smallest nonzero singular value
    as `least_gain` if F has a null space.
    """

    has_safe_cross_products = False

    def __init__(
        self, data: Standardized, F: Floats, column_scale: float = 0.0, least_gain: float = 0.0
    ) -> None:
        super().__init__(data)
        self._F, self._least_gain = F, least_gain
        if column_scale:
            self.column_scale = column_scale

    def precondition(self, vectors: Floats) -> Floats:
        if self._least_gain:
            return _drop_annihilated(vectors @ self._F.T, self._least_gain * row_lengths(vectors))
        return vectors @ self._F.T

    def pull_back(self, vectors: Floats) -> Floats:
        return vectors @ self._F


class WhitenedProblem(DenseProblem):
    """Puffer up to a rotation: any F that makes the rows of Z orthonormal."""

    def __init__(self, data: Standardized, whitener: Whitener) -> None:
        scale = (data.factorisation.full_rank / data.columns.n_varying) ** 0.5
        super().__init__(data, whitener.matrix, scale)
        self._whitener = whitener

    def unrotate(self, vectors: Floats) -> Floats:
        return vectors @ self._whitener.rotation


class WhitenedContrastsProblem(WhitenedProblem):
    """The same with an intercept, where `columns` is measured from row `origin`, not the mean."""

    def __init__(
        self, data: Standardized, contrasts: Whitener, columns: Columns, origin: int
    ) -> None:
        F = contrasts.matrix.copy()
        F[:, origin] = -F.sum(axis=1)
        super().__init__(data, replace(contrasts, matrix=F))
        moved = data.n**0.5 * (columns.center - data.columns.center) * columns.scale
        self.columns = replace(columns, lengths=np.hypot(data.columns.lengths, moved))
        self._origin = origin
        self._y = data.raw_y if data.y.any() else data.y

    def precondition(self, vectors: Floats) -> Floats:
        # F would do this itself, but only after multiplying by its largest entries.
        return super().precondition(vectors - vectors[:, [self._origin]])


class CompressedProblem(Problem):
    """A tall problem in p dimensions: for a p x p matrix A, the response is A times OLS."""

    def __init__(self, data: Standardized, A: Floats, whitener: Whitener) -> None:
        super().__init__(data)
        self.columns, self._whitener = Columns.of(A), whitener

    def precondition(self, vectors: Floats) -> Floats:
        Z, root = self.data.columns, self._whitener.matrix
        coefs = Z.inner(vectors) @ root.T @ root
        # The normal equations lose twice the digits that they need to; correction wins them back.
        for _ in range(0 if self._whitener.is_well_conditioned else 3):
            coefs += Z.inner(vectors - Z.combine(coefs)) @ root.T @ root
        return coefs @ self.columns.X.T

    def unrotate(self, vectors: Floats) -> Floats:
        spectrum = self.data.factorisation.spectrum()
        return self.data.columns.combine(vectors @ spectrum.matrix(reciprocal(spectrum.values)))

    def take(self, indices: Indices) -> Floats:
        return self.columns.take(indices)


def spectral_problem(data: Standardized, spectrum: Spectrum, gains: Floats) -> Problem:
    """F = U diag(gains) U', computed on Z's short side."""
    values = gains * spectrum.values
    least_gain = float(gains[gains > 0].min()) if gains.any() else 0.0
    if data.factorisation.is_tall:
        A = _drop_annihilated(spectrum.matrix(values), least_gain * data.columns.lengths)
        return CompressedProblem(data, A.T, spectrum.whitener())
    scale = float(np.linalg.norm(values)) / max(data.columns.n_varying, 1) ** 0.5
    return DenseProblem(data, spectrum.matrix(gains), scale, 0.0 if gains.all() else least_gain)


def _drop_annihilated(images: Floats, least_lengths: Floats) -> Floats:
    """Zero the vectors that F sends to zero, or their rounding errors would enter the model."""
    images[row_lengths(images) <= ROUNDING * least_lengths] = 0.0
    return images
