"""The public functions on arrays."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from puffer_sim.errors import InputError, unknown
from puffer_sim.regression.arrays import as_matrix, as_vector
from puffer_sim.regression.conditions import Conditions
from puffer_sim.regression.data import Data
from puffer_sim.regression.path import Engine, Model, Path
from puffer_sim.regression.penalties import Penalty
from puffer_sim.regression.preconditioners import Preconditioner
from puffer_sim.regression.solver import Limits

Named = str | Mapping[str, Any] | None


def fit_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    penalty: Named | Penalty = "lasso",
    preconditioner: Named | Preconditioner = None,
    max_features: int | None = None,
    min_lambda: float = 0.0,
    max_steps: int | None = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    noise_scales: ArrayLike | None = None,
    engine: Engine = "exact",
) -> Path:
    """Minimise 1/2 |F y - F X b|^2 + pen(b; lambda) for every lambda.

    Parameters
    ----------
    X : array of shape (n, p)
        Never changed, and not copied if it is large and contiguous.
    y : array of shape (n,)
    penalty, preconditioner : str or mapping
        A kind, such as "mcp", or a mapping, such as {"kind": "mcp", "gamma": 3}.
    max_features, min_lambda, max_steps
        Stop at the first knot that reaches one of these. SCAD and MCP stop after 500 steps unless
        `max_steps` says otherwise.
    fit_intercept, standardize : bool
        Centre, then scale columns to unit length, before preconditioning.
    noise_scales : array of shape (n,), optional
        The noise's standard deviation in each row, for the preconditioner "gls".
    engine : "exact" or "glmnet"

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
    if engine not in get_args(Engine):
        raise InputError(unknown("engine", engine, get_args(Engine)))
    chosen, F = Penalty.parse(penalty), Preconditioner.parse(preconditioner)
    data = Data(X, y, noise_scales).standardized(bool(fit_intercept), bool(standardize))
    limits = Limits(max_features and int(max_features), min_lambda, max_steps and int(max_steps))
    path = Path(F.apply(data), chosen, limits, engine)
    if path.stop_reason == "ill_conditioned":
        message = (
            f"the path ends at lambda = {path.lambdas[-1]:.4g}: its columns are nearly dependent"
        )
        warnings.warn(message, stacklevel=2)
    return path


def irrepresentable(
    X: ArrayLike,
    beta: ArrayLike,
    preconditioner: Named | Preconditioner = None,
    *,
    noise_scales: ArrayLike | None = None,
) -> float:
    """Equation (7) for A = F X: max |A_Sc' A_S (A_S' A_S)^-1 sign(beta_S)|.

    Below 1, the Lasso can find the signs of beta; above 1, it cannot. X is used as given, with no
    centring or scaling. The value is infinite if the columns of the support are dependent.
    """
    matrix = as_matrix(X)
    truth = Model.of(as_vector(beta, "beta", matrix.shape[1], per="columns"))
    data = Data(matrix, np.zeros(len(matrix)), noise_scales).standardized(False, False)
    return Conditions(Preconditioner.parse(preconditioner).apply(data), truth).irrepresentable
