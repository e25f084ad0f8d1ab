"""The Lasso and the elastic net from the real glmnet, in this package's units."""

import warnings
from typing import Any

import numpy as np

from puffer_sim.errors import InputError, PathError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.kernels import optimality
from puffer_sim.regression.penalties import ElasticNet, Lasso, Penalty
from puffer_sim.regression.problem import Problem
from puffer_sim.regression.solver import LASSO_PIECES, Limits, Solution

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
            " [glmnet]. It is GPL and has no wheel for Windows."
        ) from None
    return Glmnet


def solve(problem: Problem, penalty: Penalty, limits: Limits, at: float | None = None) -> Solution:
    """The path on glmnet's grid, or down to the one lambda `at`."""
    net = penalty if isinstance(penalty, ElasticNet) else ElasticNet(l1_ratio=1)
    grid = net.grid(problem, limits.min_lambda if at is None else at)[: limits.max_steps or None]
    grid = np.append(grid, 0.0) if at == 0 else grid
    names = np.flatnonzero(problem.units)
    if not problem.correlations.any():
        return Solution.empty()
    A = problem.take(names).T
    coefs = _fit(require(penalty), A, problem, net.l1_ratio, grid, limits.max_features)
    coefs[0] = 0.0
    full = np.flatnonzero(np.count_nonzero(coefs, axis=1) >= (limits.max_features or np.inf))
    coefs = coefs[: full[0] + 1] if len(full) else coefs
    lambdas = grid[: len(coefs)]
    correlations = (problem.response - coefs @ A.T) @ A
    errors = optimality.violations(correlations, coefs, lambdas, LASSO_PIECES, net.ridge(problem))
    if errors.max() > _KKT_LIMIT * grid[0] or (len(coefs) < len(grid) and not len(full)):
        raise PathError(f"glmnet did not converge (KKT residual {errors.max():.2g})")
    used = coefs.any(axis=0)
    reason = "max_steps" if len(lambdas) == limits.max_steps else "min_lambda"
    reason = "max_features" if len(full) else reason
    return Solution(lambdas, names[used], coefs[:, used], reason, float(errors.max()))


def _fit(
    glmnet: Any, A: Floats, problem: Problem, l1_ratio: float, grid: Floats, most: int | None
) -> Floats:
    length, scale = np.hypot.reduce(problem.response), problem.column_scale
    # glmnet scales y by its standard deviation and drops constant columns, even without an
    # intercept. Rows of zeros keep the columns in, and a reflection gives y a mean of zero.
    rows = len(A) + 2
    y, design = np.zeros(rows), np.zeros((rows, A.shape[1]), order="F")
    y[0], y[-2] = 0.5**0.5 * (-1 if problem.response[0] > 0 else 1) * np.array([1, -1])
    mirror = np.append(problem.response / length, [0, 0]) - y
    design[:-2] = A * (rows**0.5 / scale)
    design -= np.outer(mirror, 2 / (mirror @ mirror) * mirror @ design)
    model = glmnet(
        alpha=l1_ratio,
        lambda_path=grid / (l1_ratio * scale * length),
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
        model.fit(design, y * rows**0.5)
    return np.ascontiguousarray(model.coef_path_.T * (length / scale))
