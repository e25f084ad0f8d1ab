"""The scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from puffer_sim.applied.estimate import Estimate, choose_method, estimate
from puffer_sim.errors import InputError, unknown
from puffer_sim.regression.arrays import Floats, Mask, require_unmasked
from puffer_sim.regression.data import Data
from puffer_sim.regression.matrix.predictors import Predictors, as_storage

_SPARSE = ("csc", "csr")


class PufferRegressor(RegressorMixin, SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Sparse linear regression that says how sure it is of each variable.

    The default is this package's model, not the paper's recipe: a few effects, a dense background
    that sets how much to precondition, and outlying rows. Set any of `preconditioner`, `penalty`
    and `selector`, and it follows one path instead; those left at "auto" then mean "none", "lasso"
    and "ebic".

    Parameters
    ----------
    preconditioner, penalty, selector : str, mapping or component, default="auto"
        As in a config, such as "puffer" or {"kind": "mcp", "gamma": 3}.
    fdr : float, optional
        Choose the longest list whose expected share of false variables is at most this. Otherwise
        the model has each column that is more likely in than out, and one from each credible set.
    keep : list of int or str, optional
        Columns that are always in the model, unpenalised.
    max_features : int, optional
        The most variables to select, `keep` aside.
    fit_intercept : bool, default=True
    standardize : bool, default=True
        The default model always standardises.
    random_state : int, RandomState or None, default=0
        For the sampler. Another seed usually moves a probability by less than 0.05, and by
        0.1 or more if effects are weak or columns nearly identical.

    Attributes
    ----------
    support_ : boolean array of shape (p,)
    coef_, intercept_ : array of shape (p,), and float
        The refit on the support, under the fitted noise. With no background and no outlier, and for
        one path, it is least squares. With the selector "cv" it is the estimate that was tuned.
    predictive_coef_, predictive_intercept_ : array of shape (p,), and float
        What `predict` uses: the average over models, with the background. For one path, the refit.
    inclusion_ : array of shape (p,)
        The probability that each column has an effect of its own.
    credible_sets_ : list of index arrays
        Correlated columns, likeliest first, of which at least one is 95% likely to have an effect.
    intervals_ : array of shape (p, 2)
        95% intervals that allow for the doubt about the model; NaN off the support.
    outliers_ : boolean array of shape (n,)
    background_share_ : float
        The background's share of the variance of y, outliers aside; 0 unless it is clearly there.
        For one path, this and the four attributes before it are None.
    preconditioner_ : str
        For the default model, "ridge" if there is a background and otherwise "none".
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
        fdr: float | None = None,
        keep: Sequence[int | str] | None = None,
        max_features: int | None = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.preconditioner = preconditioner
        self.penalty = penalty
        self.selector = selector
        self.fdr = fdr
        self.keep = keep
        self.max_features = max_features
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.random_state = random_state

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
        seed = parameters.pop("random_state")
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(1 << 31)
        method = choose_method(**parameters, seed=int(seed))
        require_unmasked(X, "X")
        require_unmasked(y, "y")
        X, y = validate_data(
            self, X, y, accept_sparse=_SPARSE, y_numeric=True, ensure_min_samples=2
        )
        predictors = Predictors.of(X, sample_weight, self._kept_columns())
        result = estimate(Data(predictors, y, noise_scales), method)
        self._adopt(result)
        if result.early_stop:
            warnings.warn(result.early_stop, stacklevel=2)
        if result.posterior and result.hit_cap and self.max_features is None:
            message = f"the model has the most variables that {result.data.n} rows allow"
            warnings.warn(f"{message}; the true one may be larger", stacklevel=2)
        return self

    def _adopt(self, result: Estimate) -> None:
        found, fit = result.posterior, result.path_fit
        self.coef_, self.intercept_, self.support_ = result.coef, result.intercept, result.coef != 0
        self.preconditioner_, self.hit_cap_ = result.preconditioner, result.hit_cap
        self.predictive_coef_, self.predictive_intercept_ = result.predictive
        self.inclusion_ = found and found.doubt.inclusion
        self.credible_sets_ = found and found.doubt.credible_sets
        self.intervals_ = found and found.doubt.intervals
        self.outliers_ = found and found.outliers
        self.background_share_ = found and found.background_share
        self.path_ = fit and fit.path
        self.penalized_coef_ = fit and fit.penalized_model.dense(len(self.coef_))

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        require_unmasked(X, "X")
        X = validate_data(self, X, accept_sparse=_SPARSE, reset=False)
        return as_storage(X).times(self.predictive_coef_) + self.predictive_intercept_

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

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
