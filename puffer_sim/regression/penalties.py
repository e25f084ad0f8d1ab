"""The penalties in 1/2 |y - X b|^2 + sum_j pen(|b_j|; lambda).

c is the root-mean-square length of the columns that the solver sees: 1 after standardising.
"""

from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, largest, row_lengths
from puffer_sim.regression.component import Component
from puffer_sim.regression.kernels import ROUNDING
from puffer_sim.regression.problem import Problem
from puffer_sim.regression.solver import ElasticGrid, Homotopy, Limits, Solution, trace

NONCONVEX_MAX_STEPS = 500  # as in R's plus


class Piece(NamedTuple):
    """pen'(b) = lambda u - v b while b <= lambda end, for columns of length 1."""

    end: float
    u: float
    v: float


class Penalty(Component):
    """Define `pieces`, and the homotopy gives the exact path."""

    family = "penalty"
    default_kind = "lasso"
    is_piecewise_linear: ClassVar[bool] = True

    def pieces(self) -> list[Piece]:
        return [Piece(np.inf, 1, 0)]

    def solve(self, problem: Problem, limits: Limits) -> Solution:
        table = np.array(self.pieces(), float)
        ends, u, v = table.T
        jumps = u[1:] - u[:-1] - ends[:-1] * (v[1:] - v[:-1])
        if u[0] != 1 or ends[-1] != np.inf or (np.abs(jumps) > 1e-12).any():
            raise InputError(
                f"{type(self).__name__}: the derivative must start at lambda (u = 1), be"
                " continuous, and end with a piece that runs to infinity"
            )
        if v.any():
            table *= (problem.column_scale**-2, 1, problem.column_scale**2)
        if (v > 0).any() and limits.max_steps is None:
            limits = replace(limits, max_steps=NONCONVEX_MAX_STEPS)
        return trace(problem, Homotopy(table), limits)


class Lasso(Penalty):
    """pen(b) = lambda b, equation (3)."""

    kind = "lasso"


class Mcp(Penalty):
    """Zhang's minimax concave penalty: pen'(b) = max(lambda - c^2 b / gamma, 0)."""

    kind = "mcp"
    gamma: float = Field(3.7, gt=1)

    def pieces(self) -> list[Piece]:
        return [Piece(self.gamma, 1, 1 / self.gamma), Piece(np.inf, 0, 0)]


class Scad(Penalty):
    """Fan and Li's SCAD: pen'(b) = min(lambda, max(gamma lambda - c^2 b, 0) / (gamma - 1))."""

    kind = "scad"
    gamma: float = Field(3.7, gt=2)

    def pieces(self) -> list[Piece]:
        falling = Piece(self.gamma, self.gamma / (self.gamma - 1), 1 / (self.gamma - 1))
        return [Piece(1, 1, 0), falling, Piece(np.inf, 0, 0)]


class ElasticNet(Penalty):
    """glmnet's elastic net: pen(b) = lambda b + lambda c (1 - a) / (2 a |y|) b^2, a = l1_ratio.

    The grid is glmnet's: n_lambdas values down to min_ratio of the largest (0.01, or 0.0001 when
    n >= p). `refine` bisects it until the support changes by one variable at a time.
    `stop_early` ends it where glmnet does: once R^2 passes 0.999, or gains under 1e-5 of itself.
    """

    kind = "enet"
    is_piecewise_linear = False
    l1_ratio: float = Field(0.5, gt=0, le=1)
    n_lambdas: int = Field(100, ge=2, le=100_000)
    min_ratio: float | None = Field(None, gt=0, lt=1)
    refine: bool = True
    stop_early: bool = False

    def ridge(self, problem: Problem) -> float:
        length = np.hypot.reduce(problem.response) or 1.0
        return float(problem.column_scale * (1 - self.l1_ratio) / (self.l1_ratio * length))

    def grid(self, problem: Problem, min_lambda: float) -> Floats:
        top = np.abs(problem.correlations).max()
        ratio = self.min_ratio or (1e-2 if problem.data.n < problem.data.p else 1e-4)
        grid: Floats = top * ratio ** np.linspace(0, 1, self.n_lambdas)
        return np.append(grid[grid > min_lambda], min_lambda) if min_lambda else grid

    def solve(self, problem: Problem, limits: Limits) -> Solution:
        tracer = ElasticGrid(
            self.ridge(problem), self.grid(problem, limits.min_lambda), self.refine
        )
        solution = trace(problem, tracer, limits)
        return _until_glmnet_stops(problem, solution, tracer.grid) if self.stop_early else solution

    def solve_at(self, problem: Problem, lam: float) -> Solution:
        """A short path that ends at `lam`."""
        grid = np.abs(problem.correlations).max() * 0.7 ** np.arange(1, 40)
        tracer = ElasticGrid(self.ridge(problem), np.append(grid[grid > lam], lam), refine=False)
        return trace(problem, tracer, Limits())


def _until_glmnet_stops(problem: Problem, solution: Solution, grid: Floats) -> Solution:
    on_grid = np.flatnonzero(
        np.isin(solution.lambdas, grid) | (solution.lambdas == solution.lambdas[0])
    )
    residuals = problem.response - solution.coefs[on_grid] @ problem.take(solution.names)
    explained = 1 - row_lengths(residuals / (np.hypot.reduce(problem.response) or 1.0)) ** 2
    is_done = (explained > 0.999) | (np.diff(explained, prepend=0.0) < 1e-5 * explained)
    is_done[:4] = False  # glmnet always fits five lambdas
    if not is_done.any():
        return solution
    kept = slice(on_grid[is_done.argmax()] + 1)
    return replace(
        solution,
        lambdas=solution.lambdas[kept],
        coefs=solution.coefs[kept],
        stop_reason="min_lambda",
    )


class AdaptiveLasso(Penalty):
    """Zou's adaptive Lasso: pen(b_j) = lambda b_j (m / |first_j|)^power, m the largest |first_j|.

    The first estimate is least squares if p <= n / 2, else the Lasso with n / log(n) variables.
    """

    kind = "adaptive_lasso"
    power: float = Field(1.0, gt=0, le=4)

    def solve(self, problem: Problem, limits: Limits) -> Solution:
        n, p = problem.data.n, problem.data.p
        size = None if 2 * p <= n else int(n / np.log(n))
        first = Lasso().solve(problem, Limits(max_features=size))
        if not first.coefs[-1].any():
            return first
        weights = np.zeros(p)
        weights[first.names] = (
            np.abs(first.coefs[-1]) / np.abs(first.coefs[-1]).max()
        ) ** self.power
        second = Lasso().solve(problem.restricted(first.names, weights[first.names]), limits)
        names = first.names[second.names]
        return replace(second, names=names, coefs=second.coefs * weights[names])


class Screening(Penalty):
    """Rank columns by |(F X)' F y|, as if they were orthogonal: b = soft(X'y, lambda) / c^2.

    After `puffer` this is HOLP; with no preconditioner, sure independence screening. Without a
    limit the path ends at n variables.
    """

    kind = "holp"

    def solve(self, problem: Problem, limits: Limits) -> Solution:
        sizes = np.abs(problem.correlations)
        most = min(limits.max_features or problem.data.n, limits.max_steps or len(sizes))
        sizes[sizes <= ROUNDING * sizes.max()] = 0.0
        levels = np.append(np.unique(sizes[largest(sizes, most)])[::-1], 0.0)
        # Equal columns enter together, though rounding may have told them apart.
        levels = levels[np.append(True, np.diff(levels) < -ROUNDING * levels[0])]
        if levels[-1] == 0 and len(levels) > 1:
            levels[-1] = sizes[sizes < levels[-2] - ROUNDING * levels[0]].max(initial=0.0)
        names = np.flatnonzero(sizes > levels[-1] + ROUNDING * levels[0])
        excess = sizes[names] - levels[:, None]
        excess[excess <= ROUNDING * levels[0]] = 0.0
        coefs = excess * np.sign(problem.correlations[names]) / problem.column_scale**2
        return Solution(levels, names, coefs, "max_features" if levels[-1] else "complete", 0.0)
