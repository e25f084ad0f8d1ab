"""A regularisation path in the units of X."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
lazy from scipy.sparse import csr_array

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.matrix.threads import borrowed_from_blas
from puffer_sim.regression.path.binomial import BinomialProblem
from puffer_sim.regression.path.penalties import ForwardStepwise, Penalty
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.solvers import Engine, Family, solve, solve_at
from puffer_sim.regression.precondition.problem import Problem


@dataclass(frozen=True, eq=False)
class Model:
    """One estimate: `values` are the nonzero coefficients, those of the columns in `support`."""

    support: Indices
    values: Floats
    lam: float | None = None  # where on a path it lies

    @classmethod
    def of(cls, coefs: Floats, columns: Indices | None = None, lam: float | None = None) -> Model:
        nonzero = np.flatnonzero(coefs)
        return cls(nonzero if columns is None else columns[nonzero], coefs[nonzero], lam)

    def dense(self, p: int) -> Floats:
        coefs = np.zeros(p)
        coefs[self.support] = self.values
        return coefs


class Path:
    """The solutions of 1/2 |F y - F X b|^2 + pen(b; lambda) as lambda moves.

    For the family "binomial", the negative log likelihood takes the place of the squares.

    Attributes
    ----------
    lambdas : array of shape (k,)
        The knots, in path order. For SCAD and MCP they can rise as well as fall.
    coefs : sparse array of shape (k, p)
        The coefficients at each knot, in the units of X. Unpenalised columns are among them.
    intercepts : array of shape (k,)
    columns, values : arrays of shapes (m,) and (k, m)
        The columns that are ever nonzero, and their part of `coefs` as a dense array.
    stop_reason : str
        "complete" (lambda reached 0), "max_features", "min_lambda", "max_steps",
        "ill_conditioned" (the next knot failed the optimality check, and is left out), or
        "separable" (a binomial fit parts the classes, and grows without end as lambda falls).
    kkt_residual : float
        The largest error in the optimality conditions at any knot, in the units of lambda.
    """

    @borrowed_from_blas()
    def __init__(
        self, problem: Problem, penalty: Penalty, limits: Limits, engine: Engine = "exact"
    ) -> None:
        self._problem: Problem | None = problem
        self.penalty, self.limits, self.engine = penalty, limits, engine
        self.unpenalized, self._p = problem.unpenalized, problem.data.p
        solution = solve(problem, penalty, limits, engine)
        self.lambdas = solution.lambdas
        self.columns, self.values, self.intercepts = problem.fits(solution.indices, solution.coefs)
        self.family: Family = "binomial" if isinstance(problem, BinomialProblem) else "gaussian"
        self.stop_reason, self.kkt_residual = solution.stop_reason, solution.kkt_residual

    def __repr__(self) -> str:
        return (
            f"Path({len(self.lambdas)} knots, lambda {self.lambdas[0]:.4g} to"
            f" {self.lambdas[-1]:.4g}, {self.sizes[-1]} variables, {self.stop_reason})"
        )

    @property
    def problem(self) -> Problem:
        if self._problem is None:
            raise InputError(
                "this lambda needs the data, which a pickled estimator does not keep; fit it again"
            )
        return self._problem

    def without_data(self) -> Self:
        """A copy that keeps the knots and lets go of X and y, so that it cannot be continued."""
        path = copy(self)
        path._problem = None
        return path

    @cached_property
    def coefs(self) -> csr_array:
        knots, places = np.nonzero(self.values)
        starts = np.append(0, self.sizes.cumsum())
        shape = (len(self.lambdas), self._p)
        return csr_array((self.values[knots, places], self.columns[places], starts), shape=shape)

    @cached_property
    def sizes(self) -> Indices:
        """The number of nonzero coefficients at each knot."""
        return np.count_nonzero(self.values, axis=1)

    @cached_property
    def penalized_sizes(self) -> Indices:
        """The same without the unpenalised columns."""
        places = self.columns.searchsorted(self.unpenalized)
        return self.sizes - np.count_nonzero(self.values[:, places], axis=1)

    @property
    def early_stop(self) -> str | None:
        """The `stop_reason`, if the path ended short of what was asked."""
        return self.stop_reason if self.stop_reason in ("max_steps", "ill_conditioned") else None

    @property
    def is_piecewise_linear(self) -> bool:
        is_exact = self.engine == "exact" and self.family == "gaussian"
        return is_exact and self.penalty.is_piecewise_linear

    def model(self, knot: int) -> Model:
        return Model.of(self.values[knot], self.columns, float(self.lambdas[knot]))

    def first_of_each_size(self, most: int) -> Indices:
        """The first knot with 0, 1, ..., `most` penalised variables; absent sizes are skipped."""
        sizes, knots = np.unique(self.penalized_sizes, return_index=True)
        return knots[sizes <= most]

    def coef_at(self, lam: float) -> Floats:
        """The exact coefficients at any lambda, continuing the path if it stopped above it.

        SCAD and MCP can pass a lambda several times; this is the first.
        """
        return self.model_at(lam).dense(self._p)

    def intercept_at(self, lam: float) -> float:
        """The intercept that goes with `coef_at(lam)`."""
        return self._fit_at(lam)[1]

    def model_at(self, lam: float) -> Model:
        return self._fit_at(lam)[0]

    def _fit_at(self, lam: float) -> tuple[Model, float]:
        if not lam >= 0:
            raise InputError(f"lambda must be at least 0, not {lam}")
        reached = np.flatnonzero(self.lambdas <= lam)
        is_stepwise = isinstance(self.penalty, ForwardStepwise)
        if len(reached) and (is_stepwise or reached[0] == 0 or self.lambdas[reached[0]] == lam):
            return self.model(reached[0]), float(self.intercepts[reached[0]])
        if not (self.is_piecewise_linear or is_stepwise):
            solution = solve_at(self.problem, self.penalty, lam, self.engine)
            columns, values, intercepts = self.problem.fits(solution.indices, solution.coefs[-1:])
            return Model.of(values[0], columns, lam), float(intercepts[0])
        if not len(reached):
            return self._continued_to(lam)._fit_at(lam)
        values, intercept = self.between_knots(np.array([lam]))
        return Model.of(values[0], self.columns, lam), float(intercept[0])

    def between_knots(self, lambdas: Floats) -> tuple[Floats, Floats]:
        """`values` and `intercepts` on the straight lines that join the knots, at first visits.

        A lambda that the path does not reach gets the knot that comes nearest.
        """
        lowest = np.minimum.accumulate(self.lambdas)
        lambdas = np.clip(lambdas, lowest[-1], lowest[0])
        below = (-lowest).searchsorted(-lambdas)
        above = np.maximum(below - 1, 0)
        gaps = self.lambdas[above] - self.lambdas[below]
        shares = (lambdas - self.lambdas[below]) / np.where(gaps, gaps, 1.0)
        values = shares[:, None] * self.values[above] + (1 - shares[:, None]) * self.values[below]
        return values, shares * self.intercepts[above] + (1 - shares) * self.intercepts[below]

    def _continued_to(self, lam: float) -> Path:
        steps = self.limits.max_steps
        steps = None if self.stop_reason == "max_steps" else steps
        limits = replace(self.limits, max_features=None, min_lambda=lam, max_steps=steps)
        path = Path(self.problem, self.penalty, limits)
        if path.lambdas.min() > lam:
            raise InputError(
                f"the path stops ({path.stop_reason}) before lambda falls to {lam:g};"
                f" the lowest that it reaches is {path.lambdas.min():g}"
            )
        return path
