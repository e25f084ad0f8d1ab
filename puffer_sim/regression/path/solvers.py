"""How each penalty's path is found."""

from dataclasses import replace
from typing import Literal

import numpy as np

from puffer_sim.regression.arrays import ROUNDING, Floats, largest, row_lengths
from puffer_sim.regression.path import forward, glmnet_engine
from puffer_sim.regression.path.penalties import (
    AdaptiveLasso,
    ElasticNet,
    ForwardStepwise,
    Lasso,
    Penalty,
    Screening,
)
from puffer_sim.regression.path.solution import Limits, Solution
from puffer_sim.regression.path.tracing import ElasticGrid, Homotopy, trace
from puffer_sim.regression.precondition.problem import Problem

Engine = Literal["exact", "glmnet"]

NONCONVEX_MAX_STEPS = 500  # as in R's plus
# glmnet's rules for ending a path, which it applies from the fifth lambda on.
_GLMNET_BEST_FIT, _GLMNET_LEAST_GAIN, _GLMNET_FEWEST_LAMBDAS = 0.999, 1e-5, 5


def solve(problem: Problem, penalty: Penalty, limits: Limits, engine: Engine = "exact") -> Solution:
    if limits.max_features == 0:
        return solve(problem, penalty, Limits(max_features=1), engine).until(0, "max_features")
    if isinstance(penalty, AdaptiveLasso):
        return _adaptive_lasso(problem, penalty, limits)
    if isinstance(penalty, Screening):
        return _screening(problem, limits)
    if isinstance(penalty, ForwardStepwise):
        return forward.solve(problem, limits)
    if engine == "exact" and not isinstance(penalty, ElasticNet):
        return _homotopy(problem, penalty, limits)
    net = _as_elastic_net(penalty)
    grid = _grid(problem, net, limits.min_lambda)
    if engine == "glmnet":
        solution = glmnet_engine.solve(problem, net, grid, limits)
    else:
        solution = trace(problem, ElasticGrid(_ridge(problem, net), grid, net.refine), limits)
    return _until_glmnet_stops(problem, solution, grid) if net.stop_early else solution


def solve_at(problem: Problem, penalty: Penalty, lam: float, engine: Engine) -> Solution:
    """A short path of the Lasso or the elastic net that ends at exactly `lam`."""
    net = _as_elastic_net(penalty)
    if engine == "glmnet":
        grid = _grid(problem, net, lam)
        return glmnet_engine.solve(problem, net, grid if lam else np.append(grid, 0.0), Limits())
    # The steps are there only to keep the working set small, so they can be long.
    grid = np.abs(problem.correlations).max() * 0.7 ** np.arange(1, 40)
    tracer = ElasticGrid(_ridge(problem, net), np.append(grid[grid > lam], lam), refine=False)
    return trace(problem, tracer, Limits())


def _homotopy(problem: Problem, penalty: Penalty, limits: Limits) -> Solution:
    pieces = penalty.table()
    curvatures = pieces[:, 2].tolist()
    if max(curvatures) > 0 and limits.max_steps is None:
        limits = replace(limits, max_steps=NONCONVEX_MAX_STEPS)
    if any(curvatures):
        pieces *= (problem.column_scale**-2, 1, problem.column_scale**2)
    return trace(problem, Homotopy(pieces), limits)


def _as_elastic_net(penalty: Penalty) -> ElasticNet:
    return penalty if isinstance(penalty, ElasticNet) else ElasticNet(l1_ratio=1)


def _ridge(problem: Problem, net: ElasticNet) -> float:
    return net.ridge(problem.column_scale, problem.response_scale)


def _grid(problem: Problem, net: ElasticNet, min_lambda: float) -> Floats:
    is_wide = problem.data.n_repeated < problem.data.p
    grid: Floats = np.abs(problem.correlations).max() * net.grid_ratios(is_wide)
    return np.append(grid[grid > min_lambda], min_lambda) if min_lambda else grid


def _until_glmnet_stops(problem: Problem, solution: Solution, grid: Floats) -> Solution:
    on_grid = np.flatnonzero(np.isin(solution.lambdas, [*grid, solution.lambdas[0]]))
    residuals = problem.response - solution.coefs[on_grid] @ problem.take(solution.indices)
    explained = 1 - row_lengths(residuals / problem.response_scale) ** 2
    gains = np.diff(explained, prepend=0.0)
    is_done = (explained > _GLMNET_BEST_FIT) | (gains < _GLMNET_LEAST_GAIN * explained)
    is_done[: _GLMNET_FEWEST_LAMBDAS - 1] = False
    return solution.until(on_grid[is_done.argmax()], "min_lambda") if is_done.any() else solution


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
