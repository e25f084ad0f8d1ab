"""Cross-validation, validation, the relaxed Lasso and forward stepwise, against direct versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import equicorrelated, explicit_problem
from scipy.sparse import csc_array
from sklearn.linear_model import LassoLars

from puffer_sim import InputError, Method, PufferRegressor, fit_path
from puffer_sim.regression.data import Data

RATIOS = np.geomspace(1, 1e-4, 199)


def folds_of(n, count=5):
    fold_of = np.random.default_rng(0).permutation(n) % count
    return [(fold_of != k, fold_of == k) for k in range(count)]


def lasso(X, y, alphas, fit_intercept=True):
    """scikit-learn's estimates, with the intercept first."""
    whole = LassoLars(alphas[-1], fit_intercept=fit_intercept, max_iter=5000).fit(X, y)
    coefs = np.array([np.interp(-alphas, -whole.alphas_, each) for each in whole.coef_path_]).T
    coefs[np.abs(coefs) < 1e-12] = 0
    return np.column_stack([(y.mean() - coefs @ X.mean(axis=0)) * fit_intercept, coefs])


def least_squares(X, y, support):
    coefs, columns = np.zeros(X.shape[1] + 1), np.append(0, 1 + np.array(support, int))
    coefs[columns] = np.linalg.lstsq(with_ones(X)[:, columns], y, rcond=None)[0]
    return coefs


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def squared_errors(coefs, X, y):
    return np.mean((coefs @ with_ones(X).T - y) ** 2, axis=1)


def suppressed(seed):
    """The true pair cancel at first, so the error rises for a long way before it falls."""
    X, noise, _ = equicorrelated(seed, 600, 300, 0.0, 0)
    X[:, 1] = X[:, 0] + 0.05 * X[:, 1]
    return X, 40 * (X[:, 0] - X[:, 1]) + noise


@pytest.mark.parametrize("one_se", [False, True])
@pytest.mark.parametrize(
    "data", [equicorrelated(0, 60, 100)[:2], equicorrelated(1, 400, 150)[:2], suppressed(2)]
)
def test_cv_tunes_lambda_as_glmnet_does(data, one_se):
    (X, y), n = data, len(data[1])
    alphas = np.abs(X.T @ (y - y.mean())).max() / n * RATIOS
    errors = np.array(
        [squared_errors(lasso(X[a], y[a], alphas), X[b], y[b]) for a, b in folds_of(n)]
    )
    means = errors.mean(axis=0)
    limit = means.min() + one_se * errors[:, means.argmin()].std(ddof=1) / 5**0.5
    expected = lasso(X, y, alphas)[(means <= limit).argmax()]
    model = PufferRegressor(selector={"kind": "cv", "one_se": one_se}, standardize=False).fit(X, y)
    assert_allclose([model.intercept_, *model.coef_], expected, atol=1e-7)
    assert_allclose(model.predict(X), with_ones(X) @ expected, atol=1e-6)


def test_cv_has_no_cap_on_the_size():
    X, y, _ = equicorrelated(0, 100, 70, 0.0, 60)
    model = PufferRegressor(selector="cv").fit(X, y)
    assert model.support_[:60].all() and not model.hit_cap_
    capped = PufferRegressor(selector="cv", max_features=5).fit(
        *equicorrelated(0, 300, 70, 0, 6)[:2]
    )
    assert capped.hit_cap_ and capped.support_.sum() == 5


@pytest.mark.parametrize("estimate", ["penalized", "relaxed", "refit"])
def test_preconditioning_once_folds_the_transformed_rows(estimate):
    X, y, _ = equicorrelated(3, 50, 120)
    FX, Fy, lengths, _ = explicit_problem(X, y, "trim")
    selector = {"kind": "cv", "estimate": estimate}
    raw = {"fit_intercept": False, "standardize": False, "selector": selector}
    expected = Method.parse(raw).apply(Data(FX, Fy)).model.dense(120) / lengths
    once = {"preconditioner": "trim", "selector": {**selector, "precondition": "once"}}
    assert expected.any()
    assert_allclose(Method.parse(once).apply(Data(X, y)).model.dense(120), expected, atol=1e-8)


def validated(method, seed=0):
    X, y, _ = equicorrelated(seed, 120, 30, sigma=4)
    data = Data(X[:60], y[:60], validation=lambda n: Data(X[60 : 60 + n], y[60 : 60 + n]))
    coef, intercept = Method.parse(method).apply(data).predictor
    return (X[:60], y[:60]), (X[60:], y[60:]), np.append(intercept, coef)


@pytest.mark.parametrize("seed", range(3))
def test_the_relaxed_lasso_is_the_best_mix_on_the_fresh_rows(seed):
    selector = {"kind": "validation", "estimate": "relaxed"}
    (X, y), fresh, found = validated({"standardize": False, "selector": selector}, seed)
    penalized = lasso(X, y, np.abs(X.T @ (y - y.mean())).max() / 60 * RATIOS)
    refits = np.array([least_squares(X, y, np.flatnonzero(b[1:])) for b in penalized])
    mixes = np.vstack([share * penalized + (1 - share) * refits for share in np.linspace(0, 1, 10)])
    assert_allclose(found, mixes[squared_errors(mixes, *fresh).argmin()], atol=1e-8)


def greedy(X, y, steps):
    def rss(support):
        return squared_errors(least_squares(X, y, support)[None], X, y)[0]

    support, fits = [], [least_squares(X, y, [])]
    for _ in range(steps):
        support.append(min(set(range(X.shape[1])) - {*support}, key=lambda j: rss([*support, j])))
        fits.append(least_squares(X, y, support))
    return np.array(fits)


def test_forward_stepwise_is_tuned_by_its_steps():
    training, fresh, found = validated({"penalty": "forward_stepwise", "selector": "validation"})
    fits = greedy(*training, 30)
    assert_allclose(found, fits[squared_errors(fits, *fresh).argmin()], atol=1e-8)


@pytest.mark.parametrize("storage", [np.asarray, csc_array])
@pytest.mark.parametrize("p", [12, 80])
def test_forward_stepwise_takes_the_best_column_at_each_step(p, storage):
    X, y, _ = equicorrelated(4, 30, p)
    path = fit_path(storage(X), y, penalty="forward_stepwise", max_features=10)
    expected = greedy(X, y, 11)
    assert_allclose(
        np.column_stack([path.intercepts, path.coefs.toarray()]), expected[:-1], 0, 1e-9
    )
    gains = -np.diff(30 * squared_errors(expected, X, y))
    assert_allclose(path.lambdas**2, gains)
    assert_allclose(path.coef_at(0.999 * gains[:3].min() ** 0.5), expected[3, 1:], atol=1e-9)


def test_forward_stepwise_works_on_the_preconditioned_problem():
    X, y, _ = equicorrelated(5, 30, 50)
    A, t, lengths, _ = explicit_problem(X, y, "puffer")
    options = {"penalty": "forward_stepwise", "max_features": 8}
    expected = fit_path(A, t, fit_intercept=False, standardize=False, **options).coefs / lengths
    found = fit_path(X, y, preconditioner="puffer", **options).coefs
    assert_allclose(found.toarray(), expected.toarray(), atol=1e-9)


def test_forward_stepwise_ends_when_nothing_is_left_to_gain():
    X, y, _ = equicorrelated(6, 20, 6)
    repeated = np.column_stack([X, -X, X[:, 0] + X[:, 1], np.ones(20)])
    path = fit_path(repeated, y, penalty="forward_stepwise")
    assert (path.stop_reason, path.sizes[-1]) == ("complete", 6)
    assert not np.isin(path.columns, range(6, 12)).any()
    exact = fit_path(X, X[:, 2] - X[:, 4], penalty="forward_stepwise")
    assert (exact.stop_reason, exact.columns.tolist()) == ("complete", [2, 4])
    assert fit_path(X, np.ones(20), penalty="forward_stepwise").stop_reason == "complete"


@pytest.mark.parametrize("estimate", ["penalized", "relaxed", "refit"])
@pytest.mark.parametrize(
    "penalty", ["mcp", "scad", "enet", "adaptive_lasso", "holp", "forward_stepwise"]
)
def test_every_penalty_can_be_tuned(penalty, estimate):
    X, y, beta = equicorrelated(7, 150, 20, 0.2)
    model = PufferRegressor("puffer", penalty, {"kind": "cv", "estimate": estimate}, keep=[19])
    model.fit(X, y)
    assert model.support_[19] and np.abs(model.coef_ - beta).max() < 0.8
    assert_allclose(model.penalized_coef_ != 0, model.support_)


def test_validation_outside_a_study_names_the_remedy():
    with pytest.raises(InputError, match="use cv"):
        PufferRegressor(selector="validation").fit(*equicorrelated(0, 30, 5)[:2])
