"""Forward stepwise regression as a path, with a knot for each step."""

import numpy as np

from puffer_sim.regression.arrays import Floats, reciprocal
from puffer_sim.regression.path import stepwise
from puffer_sim.regression.path.solution import KKT_LIMIT, Limits, Solution
from puffer_sim.regression.precondition.problem import Problem

# The sums are updated, not recomputed, so a gain below this share of |t| is their rounding.
_LEAST_GAIN = 1e-7
# Gains within this share of each other tie, and the first such column wins.
_TIE = 1e-10


def solve(problem: Problem, limits: Limits) -> Solution:
    """A knot's lambda is the root of the fall in RSS that the next step would bring."""
    unit, factors = problem.response_scale, problem.factors_of(np.arange(problem.data.p))
    squares = problem.lengths**2
    most = min(limits.max_features or problem.data.p, *problem.Z.shape)
    room = min(most, limits.max_steps or most)
    fit = stepwise.empty_fit(squares, problem.correlations / unit, 1.0, room)
    lambdas, steps, columns = [], list[Floats](), list[Floats]()
    while True:
        is_new = fit.leftovers > stepwise.DEPENDENT * squares
        gains = np.abs(fit.correlations) * np.sqrt(reciprocal(fit.leftovers * is_new)) / factors
        best = int((gains >= (1 - _TIE) * gains.max()).argmax())
        lambdas.append(gains[best] * unit * (gains[best] * factors[best] > _LEAST_GAIN))
        steps.append(fit.coefs.copy())
        if lambdas[-1] <= limits.min_lambda or len(columns) == room:
            break
        columns.append(problem.take(np.array([best]))[0])
        stepwise.add(fit, best, problem.inner(columns[-1][None])[0])
    size, order = len(columns), fit.support.argsort()
    coefs = np.array(steps)[:, :size] * unit
    vectors = np.reshape(columns, (size, len(problem.response)))
    # Least squares leaves no member correlated with the residual.
    errors = np.abs((problem.response - coefs @ vectors) @ vectors.T) * (coefs != 0)
    errors = (errors * reciprocal(problem.lengths[fit.support])).max(axis=1, initial=0.0)
    is_wrong = errors > KKT_LIMIT * unit
    last = int(is_wrong.argmax()) - 1 if is_wrong.any() else size
    reason = (
        "ill_conditioned" if is_wrong.any()
        else "complete" if not lambdas[-1]
        else "min_lambda" if lambdas[-1] <= limits.min_lambda
        else "max_features" if size == most
        else "max_steps"
    )  # fmt: skip
    residual = float(errors[: last + 1].max())
    solution = Solution(np.array(lambdas), fit.support[order], coefs[:, order], reason, residual)
    return solution.until(last, reason)
