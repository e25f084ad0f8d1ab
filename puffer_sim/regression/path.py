"""A regularisation path in the units of X."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression import glmnet_engine
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.penalties import ElasticNet, Penalty
from puffer_sim.regression.problem import Problem
from puffer_sim.regression.solver import Limits

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Engine = Literal["exact", "glmnet"]


@dataclass(frozen=True, eq=False)
class Model:
    """One estimate: `values` are the nonzero coefficients, those of the columns in `support`."""

    support: Indices
    values: Floats
    lam: float | None = None  # where on a path it lies

    @classmethod
    def of(cls, coefs: Floats, columns: Indices | None = None, lam: float | None = None) -> "Model":
        nonzero = np.flatnonzero(coefs)
        return cls(nonzero if columns is None else columns[nonzero], coefs[nonzero], lam)

    def dense(self, p: int) -> Floats:
        coefs = np.zeros(p)
        coefs[self.support] = self.values
        return coefs


class Path:
    """The solutions of 1/2 |F y - F X b|^2 + pen(b; lambda) as lambda moves.

    Attributes
    ----------
    lambdas : array of shape (k,)
        The knots, in path order. For SCAD and MCP they can rise as well as fall.
    coefs : sparse array of shape (k, p)
        The coefficients at each knot, in the units of X.
    intercepts : array of shape (k,)
    columns, values : arrays of shapes (m,) and (k, m)
        The columns that are ever nonzero, and their part of `coefs` as a dense array.
    stop_reason : str
        "complete" (lambda reached 0), "max_features", "min_lambda", "max_steps", or
        "ill_conditioned" (the next knot failed the optimality check, and is left out).
    kkt_residual : float
        The largest error in the optimality conditions at any knot, in the units of lambda.
    """

    def __init__(
        self, problem: Problem, penalty: Penalty, limits: Limits, engine: Engine = "exact"
    ) -> None:
        self.problem, self.penalty, self.limits, self.engine = problem, penalty, limits, engine
        if engine == "glmnet":
            solution = glmnet_engine.solve(problem, penalty, limits)
        else:
            solution = penalty.solve(problem, limits)
        self.lambdas, self.columns = solution.lambdas, solution.names
        self.values = solution.coefs * problem.units[solution.names]
        self.stop_reason, self.kkt_residual = solution.stop_reason, solution.kkt_residual

    def __repr__(self) -> str:
        return (
            f"Path({len(self.lambdas)} knots, lambda {self.lambdas[0]:.4g} to"
            f" {self.lambdas[-1]:.4g}, {self.sizes[-1]} variables, {self.stop_reason})"
        )

    @cached_property
    def coefs(self) -> "csr_array":
        from scipy.sparse import csr_array

        knots, places = np.nonzero(self.values)
        starts = np.append(0, self.sizes.cumsum())
        shape = (len(self.lambdas), self.problem.data.p)
        return csr_array((self.values[knots, places], self.columns[places], starts), shape=shape)

    @cached_property
    def intercepts(self) -> Floats:
        return self.problem.intercepts(self.columns, self.values)

    @cached_property
    def sizes(self) -> Indices:
        """The number of nonzero coefficients at each knot."""
        return np.count_nonzero(self.values, axis=1)

    @property
    def is_piecewise_linear(self) -> bool:
        return self.engine == "exact" and self.penalty.is_piecewise_linear

    def model(self, knot: int) -> Model:
        return Model.of(self.values[knot], self.columns, float(self.lambdas[knot]))

    def first_of_each_size(self, most: int) -> Indices:
        """The first knot with 0, 1, ..., `most` variables; sizes that never occur are skipped."""
        sizes, knots = np.unique(self.sizes, return_index=True)
        return knots[sizes <= most]

    def coef_at(self, lam: float) -> Floats:
        """The exact coefficients at any lambda, continuing the path if it stopped above it.

        SCAD and MCP can pass a lambda several times; this is the first.
        """
        return self.model_at(lam).dense(self.problem.data.p)

    def intercept_at(self, lam: float) -> float:
        """The intercept that goes with `coef_at(lam)`."""
        model = self.model_at(lam)
        return float(self.problem.intercepts(model.support, model.values))

    def model_at(self, lam: float) -> Model:
        if not lam >= 0:
            raise InputError(f"lambda must be at least 0, not {lam}")
        if lam >= self.lambdas[0]:
            return self.model(0)
        if not self.is_piecewise_linear:
            return self._solve_at(lam)
        reached = np.flatnonzero(self.lambdas <= lam)
        if not len(reached):
            return self._continued_to(lam).model_at(lam)
        knot = reached[0]
        share = (lam - self.lambdas[knot]) / (self.lambdas[knot - 1] - self.lambdas[knot])
        values = share * self.values[knot - 1] + (1 - share) * self.values[knot]
        return Model.of(values, self.columns, lam)

    def _solve_at(self, lam: float) -> Model:
        if self.engine == "exact" and isinstance(self.penalty, ElasticNet):
            solution = self.penalty.solve_at(self.problem, lam)
        else:
            solution = glmnet_engine.solve(self.problem, self.penalty, Limits(), at=lam)
        values = solution.coefs[-1] * self.problem.units[solution.names]
        return Model.of(values, solution.names, lam)

    def _continued_to(self, lam: float) -> "Path":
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
