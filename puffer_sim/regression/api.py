"""The public functions on arrays."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from puffer_sim.errors import InputError, unknown
from puffer_sim.regression.arrays import Floats, as_nonnegative, as_vector
from puffer_sim.regression.data import Data
from puffer_sim.regression.matrix.predictors import Predictors
from puffer_sim.regression.path.binomial import BinomialProblem
from puffer_sim.regression.path.conditions import Conditions
from puffer_sim.regression.path.path import Model, Path
from puffer_sim.regression.path.penalties import Penalty
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.solvers import Engine, Family, require_solvable
from puffer_sim.regression.precondition.penalty_factors import FactoredProblem
from puffer_sim.regression.precondition.preconditioners import Preconditioner
from puffer_sim.regression.precondition.problem import Problem

Named = str | Mapping[str, Any] | None


def fit_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    penalty: Named | Penalty = "lasso",
    preconditioner: Named | Preconditioner = None,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    max_features: int | None = None,
    min_lambda: float = 0.0,
    max_steps: int | None = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    noise_scales: ArrayLike | None = None,
    engine: Engine = "exact",
    family: Family = "gaussian",
) -> Path:
    """Minimise 1/2 |F y - F X b|^2 + pen(b; lambda) for every lambda.

    Parameters
    ----------
    X : array or SciPy sparse matrix of shape (n, p)
        Never changed or made dense, and not copied if it is a large contiguous array.
    y : array of shape (n,)
    penalty, preconditioner : str or mapping
        A kind, such as "mcp", or a mapping, such as {"kind": "mcp", "gamma": 3}.
    sample_weight : array of shape (n,), optional
        Multiplies each row's squared error, so whole numbers stand for repeated rows.
    penalty_factor : array of shape (p,), optional
        Multiplies lambda for each column; 0 leaves a column unpenalised.
    max_features, min_lambda, max_steps
        Stop at the first knot that reaches one of these. SCAD and MCP stop after 500 steps unless
        `max_steps` says otherwise.
    fit_intercept, standardize : bool
        Centre, then scale columns to unit length, before preconditioning.
    noise_scales : array of shape (n,), optional
        The noise's standard deviation in each row, for the preconditioner "gls".
    engine : "exact" or "glmnet"
    family : "gaussian" or "binomial"
        With "binomial", y has two values, and the coefficients are log odds of the larger. The
        path is on glmnet's grid of 100 lambdas, and `coef_at` solves at any other.

    Raises
    ------
    ValueError
        If an argument is wrong; the message names the cause.
    PathError
        If the glmnet engine does not converge.
    """
    for name, limit in (("max_features", max_features), ("max_steps", max_steps)):
        if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
            raise InputError(f"{name} must be a whole number of at least 1, not {limit!r}")
    if not min_lambda >= 0:
        raise InputError(f"min_lambda must be at least 0, not {min_lambda}")
    for name, value, known in (("engine", engine, Engine), ("family", family, Family)):
        if value not in get_args(known):
            raise InputError(unknown(name, value, get_args(known)))
    chosen, F = Penalty.parse(penalty), Preconditioner.parse(preconditioner)
    require_solvable(chosen, F, engine, family)
    data = Data(Predictors.of(X, sample_weight), y, noise_scales)
    factors = None
    if penalty_factor is not None:
        factors = as_nonnegative(penalty_factor, "penalty_factor", data.p, per="columns")
    problem = _problem(data, F, fit_intercept, standardize)
    if family == "binomial":
        problem = BinomialProblem(problem, factors)
    elif factors is not None:
        problem = FactoredProblem(problem, factors)
    most = max_features and max(int(max_features) - len(problem.unpenalized), 0)
    path = Path(problem, chosen, Limits(most, min_lambda, max_steps and int(max_steps)), engine)
    if path.stop_reason == "ill_conditioned":
        message = (
            f"the path ends at lambda = {path.lambdas[-1]:.4g}: its columns are nearly dependent"
        )
        warnings.warn(message, stacklevel=2)
    return path


def precondition(
    X: ArrayLike,
    y: ArrayLike,
    preconditioner: Named | Preconditioner = "puffer",
    *,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    noise_scales: ArrayLike | None = None,
) -> tuple[Floats, Floats]:
    """F X and F y, where X and y have first been weighted, centred and scaled as in `fit_path`.

    Any solver can take them, with no intercept and no further scaling. With `standardize`, its
    coefficients are those of columns of length 1. F X is a dense array even if X is sparse.
    """
    data = Data(Predictors.of(X, sample_weight), y, noise_scales)
    return _problem(data, preconditioner, fit_intercept, standardize).explicit()


def irrepresentable(
    X: ArrayLike,
    beta: ArrayLike,
    preconditioner: Named | Preconditioner = None,
    *,
    noise_scales: ArrayLike | None = None,
) -> float:
    """Equation (7) for A = F X: max |A_Sc' A_S (A_S' A_S)^-1 sign(beta_S)|.

    Below 1, the Lasso finds the signs of beta once the noise is small enough. Above 1 it fails
    without noise, and with symmetric noise at least half of the time. X is used as given, with no
    centring or scaling. The value is infinite if the columns of the support are dependent.
    """
    predictors = Predictors.of(X)
    truth = Model.of(as_vector(beta, "beta", predictors.p, per="columns"))
    data = Data(predictors, np.zeros(predictors.n), noise_scales)
    return Conditions(_problem(data, preconditioner, False, False), truth).irrepresentable


def _problem(data: Data, preconditioner: object, fit_intercept: bool, standardize: bool) -> Problem:
    F = Preconditioner.parse(preconditioner)
    return F.apply(data.standardized(bool(fit_intercept), bool(standardize)))
