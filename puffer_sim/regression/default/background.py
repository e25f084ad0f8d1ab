"""The dense background, and the preconditioner that integrating it out amounts to.

With u ~ N(0, tau^2 I), the part Z u + e has the covariance sigma^2 (I + theta K). K is Z Z', scaled
to have eigenvalues that average 1, so theta is the background's variance over the noise's.
Whitening by that covariance is the `ridge` preconditioner: theta = 0 is none, and a large theta is
Puffer.

Hidden factors can load on the leading directions more heavily than any theta allows. So a share of
the background may follow K^2 instead, scaled in the same way.
"""

from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, pieces_of
from puffer_sim.regression.data import Standardized
from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.matrix.sketch import sketch
from puffer_sim.regression.matrix.threads import product
from puffer_sim.regression.precondition.problem import Problem, ShrunkProblem

# One shared factor can matter from 1 / n on, and spectra can need 10,000 and more.
_THETAS = 2.0 ** np.arange(-7, 15)
# Each level's theta, and the share of it that follows K^2. A coarser grid serves for those.
_LEVELS = np.array(
    [(0.0, 0.0)]
    + [(theta, 0.0) for theta in _THETAS]
    + [(theta, share) for share in (0.85, 1.0) for theta in _THETAS[3::2]]
)
_CHANCE_OF_NONE = 0.7  # the prior probability that theta is 0
_USUAL_THETA = 8  # the prior falls away above this, where the background drowns the noise
# The background may use this share of the columns' degrees of freedom, not counting the first few
# columns. Past that, its effects could be seen one by one, and belong to the sparse part.
_MOST_FREEDOM, _FEW_COLUMNS = 0.95, 25
_LEADING = 40  # the directions that a sketch finds, and that a survey of all columns allows for
# Past these sizes the whole spectrum takes seconds, during which Ctrl-C would go unheard.
_LONGEST_SIDE, _MOST_TALL_WORK = 2000, 5e10
_SPARE_BYTES = 1 << 26  # vectors this small are kept even if X is smaller


class Background:
    """K as orthonormal `vectors` with their `values`, and one value for all other directions.

    A level is an index into `thetas`. Each level's precision matrix M is (I + theta K)^-1 scaled to
    a determinant of 1, so that residual sums of squares compare across levels.
    """

    def __init__(self, Z: Matrix, *, is_allowed: bool = True) -> None:
        self.Z, (n, p) = Z, Z.shape
        self.dimension = Z.space.n_rows - len(Z.space.removed)
        self.unit = self.dimension / max(Z.n_varying, 1)  # K over Z Z'
        is_cheap = (
            n <= _LONGEST_SIDE if n <= p else p <= _LONGEST_SIDE and n * p * p <= _MOST_TALL_WORK
        )
        self.is_exact = is_cheap and 8 * n * min(n, p) <= max(Z.storage.nbytes, _SPARE_BYTES)
        self._loadings: Floats | None = None  # Z's columns' coordinates, if they come free
        if not is_allowed:
            self.is_exact, values, self.vectors = True, np.empty(0), np.empty((0, n))
        elif self.is_exact:
            rough = Z.factorisation.rough
            # Smaller values are lost in the Gram matrix's rounding, and are too small to matter.
            values = rough.values[rough.values > 1e-5 * rough.values.max(initial=0.0)]
            self.vectors = Z.factorisation.left_vectors(rough, len(values))
            if n > p:
                self._loadings = rough.vectors[: len(values)].T * values
        else:
            values, self.vectors, _ = sketch(Z, _LEADING, 0)
        self.values = values**2 * self.unit
        self._others = self.dimension - len(values)
        self.rest = 0.0 if self.is_exact else (self.dimension - self.values.sum()) / self._others

        spectrum = np.append(self.values, self.rest)
        counts = np.append(np.ones(len(values)), self._others)
        squared = spectrum**2 * self.dimension / (spectrum**2 @ counts or 1.0)
        thetas, shares = _LEVELS.T[:, :, None]
        variances = thetas * ((1 - shares) * spectrum + shares * squared)
        # For each level, the background's variance along each vector, over the noise's.
        self.variances, precisions = variances[:, :-1], 1 / (1 + variances)
        self.thetas, self.factor_shares = _LEVELS.T
        freedom = is_allowed * _MOST_FREEDOM * (Z.n_varying - _FEW_COLUMNS)
        is_dense = (1 - precisions[1:]) @ counts < freedom
        # The part of a typical column's score, in variance, that the noise accounts for.
        self.noise_shares = (
            precisions**2 @ (spectrum * counts) / (precisions @ (spectrum * counts) + 1e-300)
        )
        self.noise_shares[0] = 1.0
        self.scales = np.exp(-np.log(precisions) @ counts / self.dimension)
        precisions *= self.scales[:, None]
        # M is `floors` times the identity, plus `extras` along the vectors.
        self.floors = precisions[:, -1]
        self.extras = precisions[:, :-1] - precisions[:, -1:]
        chances = is_dense / (1 + self.thetas[1:] / _USUAL_THETA)
        with np.errstate(divide="ignore"):
            self.log_prior = np.log(
                [_CHANCE_OF_NONE, *(1 - _CHANCE_OF_NONE) * chances / (chances.sum() or 1.0)]
            )

    def level_below(self, theta: float) -> int:
        """The level of plain ridge with the largest theta, up to this, that the prior allows."""
        is_low = (self.thetas <= theta) & (self.log_prior > -np.inf)
        return int(np.count_nonzero(is_low & (self.factor_shares == 0))) - 1

    def coordinates(self, indices: Indices, columns: Floats) -> Floats:
        """The products of `vectors` with Z's `columns`, which have these indices."""
        if self._loadings is None:
            return product(columns, self.vectors.T)
        return self._loadings[indices]

    def gram(self, indices: Indices, columns: Floats) -> Floats:
        """Their products with each other."""
        if self._loadings is None:
            return columns @ columns.T
        return self.Z.factorisation.gram[np.ix_(indices, indices)]

    def weigh(self, level: int, vectors: Floats, power: float = 1.0) -> Floats:
        """M^power v, for vectors that are weighted and centred as Z's columns are."""
        if not level:
            return vectors
        floor = self.floors[level] ** power
        extras = (self.floors[level] + self.extras[level]) ** power - floor
        return floor * vectors + product(product(vectors, self.vectors.T) * extras, self.vectors)

    def problem(self, data: Standardized, level: int, y: Floats) -> Problem:
        """The regression of y on Z after the level's preconditioner, which leaves the rest at 1."""
        floor = self.floors[level]
        gains = np.sqrt(1 + self.extras[level] / floor)
        if self._loadings is not None:
            # What lies off the vectors cannot be fitted, so coordinates can stand for the rows.
            matrix, response = (self._loadings * gains).T, gains * product(y, self.vectors.T)
            problem = Problem(data).posed_as(matrix, response)
        else:
            problem = ShrunkProblem(data, self.vectors, gains, y) if level else Problem(data, y)
        if level:
            problem.column_scale = (self.typical_square(level) / floor) ** 0.5
        return problem

    def row_precisions(self, level: int) -> Floats:
        """The diagonal of M."""
        own = 1 - np.einsum("ij,ij->j", self.Z.space.removed, self.Z.space.removed)
        extra = (
            np.einsum("i,ij,ij->j", self.extras[level], self.vectors, self.vectors) if level else 0
        )
        return self.floors[level] * own + extra

    def typical_square(self, level: int) -> float:
        """z'M z for an average column."""
        return float(self.floors[level] + self.extras[level] @ self.values / self.dimension)

    def column_squares(self, level: int) -> Floats:
        """About z'M z for every column. Past the leading directions, each is taken as average."""
        if not level:
            return self.Z.lengths**2
        extras, later = self.extras[level], self.values[_LEADING:]
        average = extras[_LEADING:] @ later / later.sum() if len(later) else 0.0
        leading = (extras[:_LEADING] - average) @ self._leading_squares
        return np.maximum((self.floors[level] + average) * self.Z.lengths**2 + leading, 0.0)

    @cached_property
    def _leading_squares(self) -> Floats:
        products = self.Z.inner(self.vectors[:_LEADING])
        return np.square(products, out=products)

    def log_likelihood(self, support: Indices, y: Floats, least_rss: float) -> Floats:
        """Of each level, with sigma and the effects of independent columns integrated out."""
        columns = self.Z.take(support)
        coordinates = np.vstack([self.coordinates(support, columns), product(y, self.vectors.T)])
        targets = columns @ y
        gram = np.block([[columns @ columns.T, targets[:, None]], [targets, y @ y]])
        gram += np.diag(np.append(1e-13 * gram.diagonal()[:-1], least_rss))
        scores = np.empty(len(self.thetas))
        for levels in pieces_of(np.arange(len(scores)), coordinates.size + gram.size):
            weighed = (coordinates * self.extras[levels, None]) @ coordinates.T
            weighed += self.floors[levels, None, None] * gram
            logs = np.log(np.linalg.cholesky(weighed).diagonal(axis1=1, axis2=2))
            scores[levels] = (
                -logs[:, :-1].sum(axis=1) - (self.dimension - len(columns)) * logs[:, -1]
            )
        return scores
