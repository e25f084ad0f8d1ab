"""When the Lasso can find a given support: the irrepresentable condition and its exact form."""

from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import Floats, reciprocal, row_lengths
from puffer_sim.regression.path.path import Model, Path
from puffer_sim.regression.path.penalties import Lasso
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.solvers import solve
from puffer_sim.regression.precondition.problem import Problem

# An outside column this close to lambda ties with the support, which is then not the only solution.
_TIE = 1e-9


class Conditions:
    """The Lasso restricted to the true support S, where b = OLS - lambda (A_S'A_S)^-1 signs.

    Every other column's correlation is then linear in lambda, so the lambdas at which S is the
    whole solution form an interval that no path needs to be walked for.
    """

    def __init__(self, problem: Problem, truth: Model) -> None:
        self._problem, self._support, self._signs = problem, truth.support, np.sign(truth.values)
        columns = problem.take(truth.support)
        self._evened = reciprocal(row_lengths(columns))
        self._basis, self._triangle = np.linalg.qr(columns.T * self._evened)
        diagonal = np.abs(self._triangle.diagonal())
        self.is_identifiable = len(diagonal) == len(columns) and bool((diagonal > 1e-12).all())

    @property
    def irrepresentable(self) -> float:
        """Equation (7); infinite if the true columns are dependent."""
        if not self.is_identifiable:
            return np.inf
        return float(self.irrepresentable_terms.max(initial=0.0))

    @property
    def irrepresentable_terms(self) -> Floats:
        """|a_j' A_S (A_S'A_S)^-1 signs| for each column j; 0 on S. It needs `is_identifiable`."""
        return np.abs(self._true_line[1][1])

    @property
    def sign_interval(self) -> tuple[float, float]:
        """(lambda_l, lambda_u): the signs are right between them, and nowhere if they cross."""
        return (
            self._interval(self._signs, *self._true_line) if self.is_identifiable else (np.inf, 0.0)
        )

    @property
    def recovers_signs(self) -> bool:
        low, high = self.sign_interval
        return low < high

    @property
    def recovers_support(self) -> bool:
        """Whether S is the support at some lambda, with any signs."""
        if self.recovers_signs or not self.is_identifiable:
            return self.recovers_signs
        coefs = solve(self._problem.restricted(self._support), Lasso(), Limits()).coefs
        patterns = np.sign(coefs[1:] + coefs[:-1])
        if patterns.shape[1] < len(self._signs):
            return False
        others = patterns.all(axis=1) & (patterns != self._signs).any(axis=1)
        intervals = (self._interval(signs, *self._line(signs)) for signs in patterns[others])
        return any(low < high for low, high in intervals)

    @cached_property
    def _true_line(self) -> tuple[Floats, Floats]:
        return self._line(self._signs)

    def _line(self, signs: Floats) -> tuple[Floats, Floats]:
        """The value at lambda = 0 and the slope: of the coefficients, and of the correlations."""
        response = self._problem.response
        fitted = self._basis.T @ response
        pull = np.linalg.solve(self._triangle.T, signs * self._evened)
        coefs = np.linalg.solve(self._triangle, np.stack([fitted, -pull], axis=1)).T * self._evened
        residuals = np.stack([response - self._basis @ fitted, self._basis @ pull])
        correlations = self._problem.inner(residuals)
        correlations[:, self._support] = 0.0
        return coefs, correlations

    @staticmethod
    def _interval(signs: Floats, coefs: Floats, correlations: Floats) -> tuple[float, float]:
        """Intersect the conditions, each of the form offset + lambda slope > 0."""
        offsets = np.concatenate([signs * coefs[0], correlations[0], -correlations[0]])
        slopes = np.concatenate([signs * coefs[1], correlations[1], -correlations[1]])
        slopes[len(signs) :] += 1 - _TIE
        slopes[slopes == 0] = np.finfo(float).tiny
        with np.errstate(over="ignore"):
            roots = -offsets / slopes
        low, high = roots[slopes > 0].max(initial=0.0), roots[slopes < 0].min(initial=np.inf)
        return float(low), max(float(high), 0.0)


def visits(path: Path, truth: Model, *, signed: bool) -> bool:
    """Whether a knot of the path, or the stretch between two, has the true support or signs."""
    places = np.flatnonzero(np.isin(path.columns, truth.support))
    if len(places) < len(truth.support):
        return False
    wanted = np.zeros(len(path.columns))
    wanted[places] = np.sign(truth.values)
    patterns = np.sign(path.values)
    if path.is_piecewise_linear:
        patterns = np.vstack([patterns, np.sign(patterns[1:] + patterns[:-1])])
    matches = patterns == wanted if signed else np.abs(patterns) == np.abs(wanted)
    return bool(matches.all(axis=1).any())
