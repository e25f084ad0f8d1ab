"""How each penalty's path is found."""

from dataclasses import replace
from typing import Literal

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import ROUNDING, Floats, largest, row_lengths
from puffer_sim.regression.path import forward, glmnet_engine
from puffer_sim.regression.path.binomial import BinomialProblem, LogisticGrid
from puffer_sim.regression.path.penalties import (
    AdaptiveLasso,
    ElasticNet,
    ForwardStepwise,
    Lasso,
    Penalty,
    Screening,
)
from puffer_sim.regression.path.solution import Limits, Solution
from puffer_sim.regression.path.tracers import ElasticGrid, Homotopy
from puffer_sim.regression.path.tracing import trace
from puffer_sim.regression.precondition.preconditioners import Preconditioner
from puffer_sim.regression.precondition.problem import Problem

Engine = Literal["exact", "glmnet"]
Family = Literal["gaussian", "binomial"]

NONCONVEX_MAX_STEPS = 500  # as in R's plus
# glmnet's rules for ending a path, which it applies from the fifth lambda on.
_GLMNET_BEST_FIT, _GLMNET_LEAST_GAIN, _GLMNET_FEWEST_LAMBDAS = 0.999, 1e-5, 5


def require_solvable(
    penalty: Penalty, preconditioner: Preconditioner, engine: Engine, family: Family
) -> None:
    if family == "binomial":
        if isinstance(penalty, AdaptiveLasso | Screening | ForwardStepwise):
            raise InputError(
                f"the family binomial fits lasso, enet, scad and mcp, not {penalty.kind}"
            )
        if not preconditioner.only_shrinks:
            raise InputError(f"the preconditioner {preconditioner.kind} has no binomial form")
        if engine != "exact":
            raise InputError(f"the {engine} engine fits only the family gaussian")
    if engine == "glmnet":
        glmnet_engine.require(penalty)


def solve(problem: Problem, penalty: Penalty, limits: Limits, engine: Engine = "exact") -> Solution:
    if limits.max_features == 0:
        return solve(problem, penalty, Limits(max_features=1), engine).until(0, "max_features")
    if isinstance(problem, BinomialProblem):
        return _logistic(problem, penalty, limits)
    if isinstance(penalty, AdaptiveLasso):
        return _adaptive_lasso(problem, penalty, limits)
    if isinstance(penalty, Screening):
        return _screening(problem, limits)
    if isinstance(penalty, ForwardStepwise):
        return forward.solve(problem, limits)
    if engine == "exact" and not isinstance(penalty, ElasticNet):
        return _homotopy(problem, penalty, limits)
    net = as_elastic_net(penalty)
    grid = _grid(problem, net, limits.min_lambda)
    finish = _GlmnetStop(grid) if net.stop_early else None
    if engine == "exact":
        return trace(problem, ElasticGrid(_ridge(problem, net), grid, net.refine), limits, finish)
    solution = glmnet_engine.solve(problem, net, grid, limits)
    if finish:
        residuals = problem.response - solution.coefs[1:] @ problem.take(solution.indices)
        explained = 1 - row_lengths(residuals / problem.response_scale) ** 2
        if taken := finish(solution.lambdas[1:], explained):
            return solution.until(taken, "min_lambda")
    return solution


def solve_at(problem: Problem, penalty: Penalty, lam: float, engine: Engine) -> Solution:
    """A short path, for a penalty that is solved on a grid, which ends at exactly `lam`."""
    net = as_elastic_net(penalty)
    if engine == "glmnet":
        grid = _grid(problem, net, lam)
        return glmnet_engine.solve(problem, net, grid if lam else np.append(grid, 0.0), Limits())
    # The steps are there only to keep the working set small, so they can be long.
    grid = np.abs(problem.correlations).max() * 0.7 ** np.arange(1, 40)
    grid, ridge = np.append(grid[grid > lam], lam), _ridge(problem, net)
    if not isinstance(problem, BinomialProblem):
        return trace(problem, ElasticGrid(ridge, grid, refine=False), Limits())
    pieces = _pieces(problem, penalty)
    is_concave = len(pieces) > 1
    if is_concave:
        # Which of its minima is reached depends on the steps, so they are the path's own.
        grid = _grid(problem, net, 0.0)
        grid = np.append(grid[grid > lam], lam)
    tracer = LogisticGrid(pieces, ridge, grid, refine=False, saturates=is_concave or not lam)
    solution = trace(problem, tracer, Limits())
    if solution.lambdas[-1] > lam:
        raise InputError(
            f"the path stops ({solution.stop_reason}) before lambda falls to {lam:g};"
            f" the lowest that it reaches is {solution.lambdas[-1]:g}"
        )
    return solution


def _logistic(problem: BinomialProblem, penalty: Penalty, limits: Limits) -> Solution:
    net = as_elastic_net(penalty)
    if problem.is_separated_at_once:
        raise InputError("the unpenalised columns separate the classes, so no fit is finite")
    # A limit on the size asks for each size on the way to it.
    refine = net.refine if net is penalty else limits.max_features is not None
    grid = _grid(problem, net, limits.min_lambda)
    tracer = LogisticGrid(_pieces(problem, penalty), _ridge(problem, net), grid, refine=refine)
    solution = trace(problem, tracer, limits)
    is_at_end = solution.stop_reason == "min_lambda" and not limits.min_lambda
    if is_at_end and problem.separates(solution.indices, solution.coefs[-1]):
        return replace(solution, stop_reason="separable")
    return solution


def _homotopy(problem: Problem, penalty: Penalty, limits: Limits) -> Solution:
    pieces = _pieces(problem, penalty)
    if pieces[:, 2].max() > 0 and limits.max_steps is None:
        limits = replace(limits, max_steps=NONCONVEX_MAX_STEPS)
    return trace(problem, Homotopy(pieces), limits)


def _pieces(problem: Problem, penalty: Penalty) -> Floats:
    pieces = penalty.table()
    if pieces[:, 2].any():
        pieces *= (problem.column_scale**-2, 1, problem.column_scale**2)
    return pieces


def as_elastic_net(penalty: Penalty) -> ElasticNet:
    return penalty if isinstance(penalty, ElasticNet) else ElasticNet(l1_ratio=1)


def _ridge(problem: Problem, net: ElasticNet) -> float:
    return net.ridge(problem.column_scale, problem.response_scale)


def _grid(problem: Problem, net: ElasticNet, min_lambda: float) -> Floats:
    ratios = net.grid_ratios(problem.data.n_repeated, problem.data.p)
    grid: Floats = np.abs(problem.correlations).max() * ratios
    return np.append(grid[grid > min_lambda], min_lambda) if min_lambda else grid


class _GlmnetStop:
    """glmnet's rules for ending a path, applied to the knots on the grid as they come."""

    def __init__(self, grid: Floats) -> None:
        self._grid, self._explained = grid, [0.0]

    def __call__(self, lambdas: Floats, explained: Floats) -> int:
        for knot in np.flatnonzero(np.isin(lambdas, self._grid)):
            fit, gain = explained[knot], explained[knot] - self._explained[-1]
            self._explained.append(fit)
            is_done = fit > _GLMNET_BEST_FIT or gain < _GLMNET_LEAST_GAIN * fit
            if is_done and len(self._explained) >= _GLMNET_FEWEST_LAMBDAS:
                return int(knot) + 1
        return 0


def _adaptive_lasso(problem: Problem, penalty: AdaptiveLasso, limits: Limits) -> Solution:
    n, p = problem.data.n_repeated, problem.data.p
    size = None if 2 * p <= n else int(n / np.log(max(n, 2)))
    first = solve(problem, Lasso(), Limits(max_features=size))
    if not first.coefs[-1].any():
        return first
    sizes = np.abs(first.coefs[-1]) / problem.factors_of(first.indices)
    weights = (sizes / sizes.max()) ** penalty.power
    second = solve(problem.restricted(first.indices, weights), Lasso(), limits)
    coefs = second.coefs * weights[second.indices]
    return replace(second, indices=first.indices[second.indices], coefs=coefs)


def _screening(problem: Problem, limits: Limits) -> Solution:
    sizes = np.abs(problem.correlations)
    most = limits.max_features or problem.data.n_repeated
    steps = limits.max_steps or most
    sizes[sizes <= ROUNDING * sizes.max()] = 0.0
    levels = np.append(np.unique(sizes[largest(sizes, min(most, steps))])[::-1], 0.0)
    rounding = ROUNDING * levels[0]
    # Equal columns enter together, though rounding may have told them apart.
    levels = levels[np.append(True, np.diff(levels) < -rounding)]
    if levels[-1] == 0 and len(levels) > 1:
        levels[-1] = sizes[sizes < levels[-2] - rounding].max(initial=0.0)
    indices = np.flatnonzero(sizes > levels[-1] + rounding)
    excess = sizes[indices] - levels[:, None]
    excess[excess <= rounding] = 0.0
    slopes = (problem.factors_of(indices) / problem.column_scale) ** 2
    coefs = excess * np.sign(problem.correlations[indices]) * slopes
    reason = "max_steps" if steps < most else "max_features"
    solution = Solution(levels, indices, coefs, reason if levels[-1] else "complete", 0.0)
    is_low = levels[:-1] <= limits.min_lambda
    return solution.until(int(is_low.argmax()), "min_lambda") if is_low.any() else solution
