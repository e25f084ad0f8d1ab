"""The rows of a logistic regression, and its fit with no sparsity."""

from functools import cached_property

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, reciprocal, row_lengths
from puffer_sim.regression.path import logistic

_NO_PENALTY = np.array([[np.inf, 1.0, 0.0]])
_TOLERANCE = 1e-11  # of a gradient, over the largest that it could be


def classes_of(y: Floats, has_weight: Floats) -> Floats:
    """y as 0 and 1, where 1 is the larger of its two values."""
    values = np.unique(y[has_weight > 0])
    if len(values) != 2:
        found = "only one class has any weight" if len(values) == 1 else f"it has {len(values):,}"
        raise InputError(f"a binomial response needs two values, but {found}")
    return (y == values[1]).astype(float)


class Likelihood:
    """Vectors are multiplied by `roots`, the roots of the rows' weights, as Z's columns are."""

    def __init__(self, y: Floats, roots: Floats) -> None:
        self.y, self.roots, self.inverse_roots = classes_of(y, roots), roots, reciprocal(roots)
        self.signs = 2 * self.y - 1

    @cached_property
    def prevalence(self) -> float:
        return float(np.average(self.y, weights=self.roots**2))

    def _margins(self, fitted: Floats) -> Floats:
        return fitted * (self.signs * self.inverse_roots)

    def _misses(self, fitted: Floats) -> Floats:
        """The probability of the class that was not observed."""
        # A margin past this has no probability left, and would overflow.
        return 1 / (1 + np.exp(np.minimum(self._margins(fitted), 700.0)))

    def residuals(self, fitted: Floats) -> Floats:
        return self._misses(fitted) * (self.signs * self.roots)

    def residuals_and_variances(self, fitted: Floats) -> tuple[Floats, Floats]:
        """The variances p (1 - p) are the weights of the reweighted problem."""
        misses = self._misses(fitted)
        return misses * (self.signs * self.roots), misses * (1 - misses)

    def loss(self, fitted: Floats) -> Floats:
        """The negative log likelihood."""
        return log_losses(self._margins(fitted)) @ self.roots**2

    def separates(self, fitted: Floats) -> bool:
        return bool((self._margins(fitted)[self.roots > 0] > 0).all())

    def objective(self, columns: Floats, ridges: Floats, tolerance: float) -> logistic.Objective:
        return logistic.Objective(
            np.ascontiguousarray(columns), self.signs, self.roots, self.inverse_roots,
            np.ascontiguousarray(ridges), _NO_PENALTY, 0.0, np.ones(len(columns)), tolerance,
        )  # fmt: skip

    def fit(
        self,
        columns: Floats,
        ridges: Floats,
        start: Floats | None = None,
        tolerance: float = _TOLERANCE,
    ) -> Floats:
        """The minimum of the loss plus sum ridges b^2 / 2, for columns of about one length.

        Where that lies at infinity, it is a point at which the gradient has all but vanished.
        """
        coefs = np.zeros((2, len(columns)))
        if not len(columns):
            return coefs[0]
        coefs[:] = 0.0 if start is None else start
        largest = np.linalg.norm(self.roots) * row_lengths(columns).max()
        objective = self.objective(columns, ridges, float(tolerance * largest))
        count, _ = logistic.descend(objective, np.zeros(1), False, 1, 0.0, np.zeros(2), coefs)
        if count < 2:
            raise InputError("the logistic fit does not converge: its columns are nearly dependent")
        return coefs[1]


def log_losses(margins: Floats) -> Floats:
    """-log of the probability of the observed class, from its log odds."""
    return np.maximum(-margins, 0.0) + np.log1p(np.exp(-np.abs(margins)))
