"""Row weights, centring and covariates: what is done alike to y and to each column of X."""

from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import EPS, Floats, Mask, reciprocal, row_lengths

# A vector that keeps less than this share of its length was explained in full, up to rounding.
EXPLAINED = 1e-10


class RowSpace:
    """The map from a vector v, with an entry for each row, to P W^(1/2) (v - mean of v).

    W holds the weights, the mean is weighted, and P projects out the covariates. Least squares
    after this map is weighted least squares with an intercept and the covariates.
    """

    def __init__(
        self, n: int, roots: Floats | None, centered: bool, covariates: Floats | None = None
    ) -> None:
        """`roots` are the square roots of the weights. `covariates` has a row for each."""
        self.n, self.centered, self.is_weighted = n, centered, roots is not None
        self.roots = np.ones(n) if roots is None else roots
        self.heaviest = 0 if roots is None else int(roots.argmax())
        # The length of the constant column, and its length away from the heaviest row.
        self.spread = self.light_spread = n**0.5
        if roots is not None:
            self.spread = float(np.hypot.reduce(roots))
            self.light_spread = float(np.hypot.reduce(np.delete(roots, self.heaviest)))
        # Orthonormal rows that span what the map removes.
        self.removed = self.roots[None][: int(centered)] / self.spread
        self._covariates, self.n_covariates = covariates, 0
        if covariates is not None:
            self._remove(covariates)

    def _remove(self, covariates: Floats) -> None:
        embedded = self.embed(covariates)
        scale = reciprocal(row_lengths(embedded))
        left, values, basis = np.linalg.svd(embedded * scale[:, None], full_matrices=False)
        self.n_covariates = rank = int(np.count_nonzero(values > EXPLAINED))
        self._solver = (left[:, :rank] / values[:rank] * scale[:, None]) @ basis[:rank]
        self.removed = np.vstack([self.removed, basis[:rank]])

    @cached_property
    def n_rows(self) -> int:
        """How many rows have any weight."""
        return int(np.count_nonzero(self.roots))

    @property
    def only_centers(self) -> bool:
        return not (self.is_weighted or self.n_covariates)

    def reweighted(self, factors: Floats) -> RowSpace:
        """The space with each row's weight multiplied by its factor squared."""
        return RowSpace(self.n, self.roots * factors, self.centered, self._covariates)

    def recentered(self) -> RowSpace:
        return RowSpace(self.n, self.roots, True, self._covariates)

    def uncentered(self) -> RowSpace:
        """The space with the weights alone."""
        return RowSpace(self.n, self.roots if self.is_weighted else None, False)

    def means(self, vectors: Floats) -> Floats:
        """The weighted mean of each vector, or 0 without centring."""
        if not self.centered:
            return np.zeros(len(vectors))
        # Measuring from the heaviest row makes a constant vector's mean exact.
        origins = vectors[:, self.heaviest]
        return origins + (vectors - origins[:, None]) @ self.removed[0] ** 2

    def embed(self, vectors: Floats) -> Floats:
        """The map itself. What is constant or explained to within rounding becomes exactly 0."""
        weighted = self._centered_and_weighted(vectors)
        embedded = self.project(weighted)
        if self.n_covariates:
            embedded[np.abs(embedded).max(axis=1) <= EXPLAINED * np.abs(weighted).max(axis=1)] = 0.0
        return embedded

    def project(self, vectors: Floats) -> Floats:
        """P v. It also takes out what the rounding of a mean has left of the constant column."""
        if not len(self.removed):
            return vectors
        return vectors - (vectors @ self.removed.T) @ self.removed

    def covariate_coefs(self, vectors: Floats) -> Floats:
        """The least-squares coefficients of each vector on the covariates."""
        if self._covariates is None:
            return np.zeros((len(vectors), 0))
        return self._centered_and_weighted(vectors) @ self._solver.T

    @property
    def covariate_errors(self) -> Floats:
        """The standard errors of those coefficients, for noise of variance 1."""
        return row_lengths(self._solver)

    def is_constant(self, lengths: Floats, means: Floats) -> Mask:
        """Whether centred, weighted vectors this long are only the rounding of their means."""
        return lengths <= 2 * EPS * self.light_spread * np.abs(means)

    def _centered_and_weighted(self, vectors: Floats) -> Floats:
        if not self.centered:
            return vectors * self.roots
        means = self.means(vectors)
        weighted = (vectors - means[:, None]) * self.roots
        # The largest entry stands for the length, since a response may be too large to square.
        weighted[self.is_constant(np.abs(weighted).max(axis=1) * self.n**0.5, means)] = 0.0
        return weighted
