"""The scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from puffer_sim.applied.estimate import choose_method, estimate
from puffer_sim.errors import InputError, unknown
from puffer_sim.regression.arrays import Floats, require_unmasked
from puffer_sim.regression.data import Data
from puffer_sim.regression.matrix.predictors import Predictors, as_storage
from puffer_sim.regression.select.fit import PathFit

_SPARSE = ("csc", "csr")


class PufferRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Sparse linear regression that selects its variables with the help of preconditioning.

    The default is this package's search, not the paper's recipe. Set any of `preconditioner`,
    `penalty` and `selector`, and it follows one path instead; those left at "auto" then mean
    "none", "lasso" and "ebic".

    Parameters
    ----------
    preconditioner, penalty, selector : str, mapping or component, default="auto"
        As in a config, such as "puffer" or {"kind": "mcp", "gamma": 3}.
    keep : list of int or str, optional
        Columns that are always in the model, unpenalised.
    max_features : int, optional
        The most variables to select, `keep` aside.
    fit_intercept : bool, default=True
    standardize : bool, default=True
        The default search always standardises.

    Attributes
    ----------
    coef_ : array of shape (p,)
        The least-squares refit in the data's units; nonzero exactly on the support.
    intercept_ : float
    support_ : boolean array of shape (p,)
    preconditioner_ : str
        For the default search, the one whose path held most of the chosen variables.
    hit_cap_ : bool
        Whether the model has the largest size allowed.
    path_ : Path or None
        The path, if one was asked for. It refers to X, so that `coef_at` can continue it; a
        pickled estimator keeps only its knots.
    penalized_coef_ : array of shape (p,) or None
        The path's own coefficients at the chosen point.
    """

    def __init__(
        self,
        preconditioner: Any = "auto",
        penalty: Any = "auto",
        selector: Any = "auto",
        *,
        keep: Sequence[int | str] | None = None,
        max_features: int | None = None,
        fit_intercept: bool = True,
        standardize: bool = True,
    ) -> None:
        self.preconditioner = preconditioner
        self.penalty = penalty
        self.selector = selector
        self.keep = keep
        self.max_features = max_features
        self.fit_intercept = fit_intercept
        self.standardize = standardize

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        noise_scales: ArrayLike | None = None,
    ) -> Self:
        """Select and refit. Row i has the weight `sample_weight[i] / noise_scales[i] ** 2`."""
        parameters = self.get_params(deep=False)
        del parameters["keep"]
        method = choose_method(**parameters)
        require_unmasked(X, "X")
        require_unmasked(y, "y")
        X, y = validate_data(
            self, X, y, accept_sparse=_SPARSE, y_numeric=True, ensure_min_samples=2
        )
        predictors = Predictors.of(X, sample_weight, self._kept_columns())
        result = estimate(Data(predictors, y, noise_scales), method)
        if result.early_stop:
            warnings.warn(result.early_stop, stacklevel=2)
        self.coef_, self.intercept_, self.support_ = result.coef, result.intercept, result.coef != 0
        self.preconditioner_, self.hit_cap_ = result.preconditioner, result.hit_cap
        self.path_ = self.penalized_coef_ = None
        if isinstance(result.fit, PathFit):
            self.path_ = result.fit.path
            self.penalized_coef_ = result.fit.model.dense(len(result.coef))
        elif result.hit_cap and self.max_features is None:
            message = f"the model has the most variables that {len(result.fit.data.y)} rows allow"
            warnings.warn(f"{message}; the true one may be larger", stacklevel=2)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        require_unmasked(X, "X")
        X = validate_data(self, X, accept_sparse=_SPARSE, reset=False)
        return as_storage(X).times(self.coef_) + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds none of the training data."""
        state = dict(super().__getstate__())
        if state.get("path_") is not None:
            state["path_"] = state["path_"].without_data()
        return state

    def _kept_columns(self) -> list[int]:
        names, count = list(getattr(self, "feature_names_in_", [])), self.n_features_in_
        columns = []
        for column in np.atleast_1d(np.array([] if self.keep is None else self.keep, object)):
            if isinstance(column, str):
                if column not in names:
                    raise InputError(f"keep: {unknown('column', column, names)}")
                columns.append(names.index(column))
            elif (
                isinstance(column, Integral)
                and not isinstance(column, bool)
                and -count <= column < count
            ):
                columns.append(int(column) % count)
            else:
                raise InputError(f"keep: {column!r} is not a name or an index below {count}")
        return columns
