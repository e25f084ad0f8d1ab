import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import equicorrelated
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from puffer_sim import PufferRegressor, fit_path
from puffer_sim.applied import estimate


def rss(X, y, columns):
    design = np.column_stack([np.ones(len(y)), X[:, list(columns)]])
    return np.sum((y - design @ np.linalg.lstsq(design, y, rcond=None)[0]) ** 2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("parts", [{}, {"preconditioner": "puffer", "selector": "ols_bic"}])
def test_scikit_learn_accepts_it(parts):
    results = check_estimator(PufferRegressor(**parts), on_fail=None)
    assert not [each["check_name"] for each in results if each["status"] == "failed"]


@pytest.mark.parametrize(("n", "p", "s"), [(120, 125, 10), (120, 3000, 10), (1000, 1200, 60)])
def test_the_default_finds_strong_signals_and_refits_them(n, p, s):
    X, y, beta = equicorrelated(0, n, p, rho=0.8, s=s)
    model = PufferRegressor().fit(X, y + 5)
    assert_array_equal(model.support_, beta != 0)
    residuals = y + 5 - X @ model.coef_ - model.intercept_
    assert residuals @ residuals == pytest.approx(rss(X, y, range(s)))
    assert np.mean((model.predict(X) - X @ beta - 5) ** 2) < 2 * (s + 1) / n
    assert not model.hit_cap_ and model.path_ is None


def test_no_subset_of_the_same_size_fits_better():
    for seed in range(10):
        X, y, _ = equicorrelated(seed, 40, 12, rho=0.9, s=4, sigma=0.5)
        chosen = np.flatnonzero(PufferRegressor().fit(X, y).coef_)
        best = min(combinations(range(12), len(chosen)), key=lambda each: rss(X, y, each))
        assert tuple(chosen) == best and len(best) == 4


@pytest.mark.parametrize(("n", "p", "rho"), [(20, 100, 0), (60, 300, 0.9), (200, 20, 0.3)])
def test_pure_noise_gives_the_empty_model(n, p, rho):
    draws = (equicorrelated(seed, n, p, rho, s=0)[:2] for seed in range(200))
    assert np.mean([not PufferRegressor().fit(X, y).support_.any() for X, y in draws]) >= 0.95


def test_many_weak_effects_are_found_where_extended_bic_finds_few():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 100))
    y, truth = 0.15 * X[:, :20].sum(axis=1) + rng.standard_normal(500), np.arange(100) < 20
    errors = [
        (PufferRegressor(selector=s).fit(X, y).support_ != truth).sum() for s in ("auto", "ebic")
    ]
    assert errors[0] < errors[1] / 2


def test_the_cap_is_reported():
    X, y, _ = equicorrelated(2, 100, 50, rho=0, s=5)
    model = PufferRegressor(max_features=4).fit(X, y)
    assert model.hit_cap_ and model.support_.sum() == 4


def test_the_papers_estimator_exposes_its_path():
    X, y, _ = equicorrelated(3, 60, 100)
    raw = {"fit_intercept": False, "standardize": False}
    model = PufferRegressor("puffer", "lasso", "ols_bic", **raw).fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    expected = fit_path(X, y, preconditioner="puffer", max_features=40, **raw)
    assert_array_equal(model.path_.lambdas, expected.lambdas)
    assert (expected.coefs.toarray() == model.penalized_coef_).all(axis=1).any()
    assert_array_equal(model.support_, model.penalized_coef_ != 0)


@pytest.mark.parametrize("preconditioner", ["auto", "puffer"])
def test_kept_covariates_are_adjusted_for(preconditioner):
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(rng.standard_normal((80, 120))).add_prefix("x")
    frame["age"], frame["copy_of_x9"] = frame["x0"] + rng.normal(0, 0.3, 80), frame["x9"]
    y = 3 * frame["age"] + 2 * frame["x5"] + rng.normal(0, 0.3, 80)
    model = PufferRegressor(preconditioner, keep=["age", "x9"]).fit(frame, y)
    assert set(model.feature_names_in_[model.support_]) == {"age", "x9", "x5"}
    with pytest.raises(ValueError, match="did you mean 'age'"):
        PufferRegressor(keep="agee").fit(frame, y)


def test_it_works_in_a_grid_search_over_a_pipeline():
    X, y, _ = equicorrelated(5, 90, 30)
    grid = {"pufferregressor__preconditioner": ["auto", "trim", {"kind": "ridge", "tau": 2}]}
    search = GridSearchCV(make_pipeline(StandardScaler(), PufferRegressor()), grid, cv=3).fit(X, y)
    assert search.cv_results_["mean_test_score"].min() > 0.9


def uneven_noise(seed):
    rng = np.random.default_rng(seed)
    X, scales = rng.standard_normal((120, 200)), np.where(np.arange(120) % 3, 0.5, 50)
    return X, 3 * X[:, :4].sum(axis=1) + scales * rng.standard_normal(120), scales


@pytest.mark.parametrize("selector", ["ebic", {"kind": "cv", "estimate": "refit"}])
def test_weights_reach_selection_and_the_refit(selector):
    X, y, scales = uneven_noise(0)
    models = [
        PufferRegressor(selector=selector).fit(X, y, sample_weight=scales**-2),
        PufferRegressor(selector=selector).fit(X, y, sample_weight=np.round(1e4 / scales**2)),
        PufferRegressor(selector=selector).fit(X, y, noise_scales=scales),
        PufferRegressor("gls", selector=selector).fit(X, y, noise_scales=scales),
    ]
    for model in models:
        assert model.support_[:4].all() and model.support_.sum() <= 6
        design = np.column_stack([np.ones(120), X[:, model.support_]]) / scales[:, None]
        expected = np.linalg.lstsq(design, y / scales, rcond=None)[0]
        assert_allclose([model.intercept_, *model.coef_[model.support_]], expected)


@pytest.mark.parametrize("preconditioner", ["auto", "none"])
def test_whole_weights_count_rows_in_a_table_of_discrete_values(preconditioner):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (3000, 4))
    y = rng.random(3000) < 0.4 + 0.15 * X[:, 1]
    table, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    counted = PufferRegressor(preconditioner).fit(table[:, :4], table[:, 4], sample_weight=counts)
    assert list(counted.support_) == [False, True, False, False]
    assert_allclose(counted.coef_, PufferRegressor(preconditioner).fit(X, y).coef_)


@pytest.mark.parametrize("preconditioner", ["auto", "none"])
def test_copies_of_rows_are_no_evidence(preconditioner):
    X, y, beta = equicorrelated(0, 60, 100)
    model = PufferRegressor(preconditioner).fit(np.tile(X, (5, 1)), np.tile(y, 5))
    assert_allclose(model.coef_, PufferRegressor(preconditioner).fit(X, y).coef_)
    assert model.support_[beta != 0].all()


def test_a_wandering_path_is_followed_to_its_end_or_reported(monkeypatch):
    X, y, beta = equicorrelated(1, 250, 256, rho=0.85, s=20)
    y += X @ (np.abs(beta) - beta)
    assert fit_path(X, y, penalty="mcp", max_features=45).stop_reason == "max_steps"
    assert_array_equal(PufferRegressor(penalty="mcp").fit(X, y).support_, beta != 0)
    monkeypatch.setattr(estimate, "_PATIENT_STEPS", 50)
    with pytest.warns(UserWarning, match="stopped after 50 steps"):
        PufferRegressor(penalty="mcp").fit(X, y)


@pytest.mark.parametrize("parts", [{}, {"preconditioner": "puffer"}, {"penalty": "enet"}])
def test_a_pickle_holds_no_data(parts):
    X, y, _ = equicorrelated(0, 200, 500)
    model = PufferRegressor(keep=[9], **parts).fit(X, y)
    pickled = pickle.dumps(model)
    assert not any(value.tobytes() in pickled for value in [*y, *X[0], *X[:, 0], *X[:, 9]])
    assert len(pickled) < X.nbytes / 5
    restored = pickle.loads(pickled)
    assert_array_equal(restored.predict(X), model.predict(X))
    if parts:
        assert_array_equal(restored.path_.intercepts, model.path_.intercepts)
        assert model.path_.coef_at(1e-3).any()
        with pytest.raises(ValueError, match="pickled"):
            restored.path_.coef_at(1e-3)


def test_masked_values_are_refused():
    X, y, _ = equicorrelated(0, 30, 8)
    for arrays in [(np.ma.masked_greater(X, 2), y), (X, np.ma.masked_greater(y, 2))]:
        with pytest.raises(ValueError, match="masked"):
            PufferRegressor().fit(*arrays)
    with pytest.raises(ValueError, match="masked"):
        PufferRegressor().fit(X, y).predict(np.ma.masked_greater(X, 2))


@pytest.mark.parametrize(
    "selector",
    [
        {"kind": "fixed_size", "size": 9},
        {"kind": "fixed_lambda", "value": 0.01},
        {"kind": "fixed_norm", "norm": 100},
    ],
)
def test_max_features_caps_a_fixed_selector(selector):
    X, y, _ = equicorrelated(0, 50, 30)
    model = PufferRegressor(selector=selector, max_features=3, keep=[20]).fit(X, y)
    assert model.support_.sum() == 4 and model.hit_cap_
    assert PufferRegressor(selector=selector).fit(X, y).support_.sum() >= 9
