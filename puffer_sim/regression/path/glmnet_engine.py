"""The Lasso and the elastic net from the real glmnet, in this package's units."""

import warnings
from typing import Any

import numpy as np

from puffer_sim.errors import InputError, PathError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.path import optimality
from puffer_sim.regression.path.penalties import ElasticNet, Lasso, Penalty
from puffer_sim.regression.path.solution import Limits, Solution
from puffer_sim.regression.precondition.problem import Problem

# glmnet bounds the squared change of a coefficient, so this gives about seven digits.
_THRESHOLD = 1e-14
_KKT_LIMIT = 1e-4  # of the largest lambda


def require(penalty: Penalty) -> Any:
    """glmnet's estimator class, or an error that says what is missing."""
    if type(penalty) not in (Lasso, ElasticNet):
        raise InputError(f"the glmnet engine fits lasso and enet, not {penalty.kind}")
    try:
        from glmnet import ElasticNet as Glmnet
    except ImportError:
        raise InputError(
            "the glmnet engine needs the package python-glmnet: install puffer-sim with the extra"
            " [glmnet]. It is GPL, and building it needs a Fortran compiler."
        ) from None
    return Glmnet


def solve(problem: Problem, net: ElasticNet, grid: Floats, limits: Limits) -> Solution:
    """The path on the given lambdas."""
    problem.data.Z.storage.require_dense("the glmnet engine")
    grid, indices = grid[: limits.max_steps or None], np.flatnonzero(problem.units)
    if not problem.correlations.any():
        return Solution.empty()
    A, factors = problem.take(indices).T, problem.factors_of(indices)
    ridge = net.ridge(problem.column_scale, problem.response_scale)
    coefs = _fit(require(net), A, factors, problem, ridge, grid, limits.max_features)
    coefs[0] = 0.0
    full = np.flatnonzero(np.count_nonzero(coefs, axis=1) >= (limits.max_features or np.inf))
    coefs = coefs[: full[0] + 1] if len(full) else coefs
    lambdas = grid[: len(coefs)]
    correlations = (problem.response - coefs @ A.T) @ A
    errors = optimality.violations(correlations, coefs, lambdas, net.table(), ridge, factors)
    if errors.max() > _KKT_LIMIT * grid[0] or (len(coefs) < len(grid) and not len(full)):
        raise PathError(f"glmnet did not converge (KKT residual {errors.max():.2g})")
    used = coefs.any(axis=0)
    reason = "max_steps" if len(lambdas) == limits.max_steps else "min_lambda"
    reason = "max_features" if len(full) else reason
    return Solution(lambdas, indices[used], coefs[:, used], reason, float(errors.max()))


def _fit(
    glmnet: Any,
    A: Floats,
    factors: Floats,
    problem: Problem,
    ridge: float,
    grid: Floats,
    most: int | None,
) -> Floats:
    length, scale = np.hypot.reduce(problem.response), problem.column_scale
    l1_ratio = 1 / (1 + ridge * length / scale)
    # glmnet scales y by its standard deviation and drops constant columns, even without an
    # intercept. Rows of zeros keep the columns in, and a reflection gives y a mean of zero.
    rows = len(A) + 2
    y, design = np.zeros(rows), np.zeros((rows, A.shape[1]), order="F")
    y[0], y[-2] = 0.5**0.5 * (-1 if problem.response[0] > 0 else 1) * np.array([1, -1])
    mirror = np.append(problem.response / length, [0, 0]) - y
    design[:-2] = A * (factors * rows**0.5 / scale)
    design -= np.outer(mirror, 2 / (mirror @ mirror) * mirror @ design)
    model = glmnet(
        alpha=l1_ratio,
        # It divides the penalty factors by their mean.
        lambda_path=grid * factors.mean() / (l1_ratio * scale * length),
        standardize=False,
        fit_intercept=False,
        n_splits=0,
        tol=_THRESHOLD,
        max_iter=10**7,
        max_features=most,
    )
    with warnings.catch_warnings():
        # It warns when it stops early, which the caller detects.
        warnings.simplefilter("ignore", RuntimeWarning)
        model.fit(design, y * rows**0.5, relative_penalties=factors.copy())
    return np.ascontiguousarray(model.coef_path_.T * (factors * length / scale))
