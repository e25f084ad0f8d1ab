import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PENALTIES, PRECONDITIONERS, equicorrelated
from scipy.sparse import csr_array

from puffer_sim import PufferRegressor, fit_path, precondition

RAW = {"fit_intercept": False, "standardize": False}


def test_tie():
    assert_allclose(fit_path(np.eye(3), [3, 3, 1], **RAW).coef_at(0.5), [2.5, 2.5, 0.5])


@pytest.mark.parametrize("c", [1e-300, 1e-100, 1e-8, 1, 1e100, 1e300])
def test_scale(c):
    path = fit_path(np.eye(3), c * np.array([3, 2, 1]), **RAW)
    assert_allclose(path.coef_at(0.5 * c), c * np.array([2.5, 1.5, 0.5]))


def test_path_end():
    path = fit_path(np.eye(3), [3, 2, 1], **RAW)
    assert_array_equal(path.lambdas, [3, 2, 1, 0])
    assert_array_equal(path.coefs.toarray()[-1], [3, 2, 1])


def test_duplicate_and_zero_columns():
    X = np.array([[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]])
    assert_array_equal(fit_path(X, [3, 2, 1], **RAW).coef_at(1), [2, 0, 1, 0])


def test_intercept():
    path = fit_path([[1], [2], [3]], [12, 14, 16], standardize=False)
    assert (path.coef_at(1)[0], path.intercept_at(1)) == pytest.approx((1.5, 11))


@pytest.mark.parametrize("preconditioner", PRECONDITIONERS)
@pytest.mark.parametrize("penalty", [*PENALTIES, "adaptive_lasso", "holp"])
def test_constant_columns_and_responses(penalty, preconditioner):
    options = {"penalty": penalty, "preconditioner": preconditioner, "noise_scales": [1, 2, 3]}
    for X in ([[0.1, 1], [0.1, 2], [0.1, 4]], [[0.1, 1, 5, 2], [0.1, 2, 3, 1], [0.1, 4, 9, 7]]):
        coefs = fit_path(X, [1, 3, 2], **options).coefs.toarray()
        assert not coefs[:, 0].any() and np.isfinite(coefs).all()
        empty = fit_path(X, [0.1] * 3, **options)
        assert not empty.coefs.nnz and empty.intercepts[0] == pytest.approx(0.1)
    for width in (2, 5):
        assert not fit_path(np.ones((3, width)), [1, 3, 2], **options).coefs.nnz


@pytest.mark.parametrize(
    "selector", ["auto", "ols_bic", "ebic", {"kind": "cv", "estimate": "refit"}]
)
@pytest.mark.parametrize("shape", [(40, 8), (40, 100)])
def test_exact_fit(selector, shape):
    X = np.random.default_rng(0).standard_normal(shape)
    for preconditioner in ["auto"] if selector == "auto" else ["none", "puffer"]:
        model = PufferRegressor(preconditioner, selector=selector).fit(X, 2 * X[:, 0])
        assert_allclose(model.coef_, 2 * np.eye(shape[1])[0])


def test_large_means_do_not_cost_accuracy():
    X, y, _ = equicorrelated(1, 40, 4000)
    X = np.round(X * 64) / 64
    for preconditioner in ("none", "puffer"):
        options = {"preconditioner": preconditioner, "max_features": 20}
        expected = fit_path(X, y, **options).coefs.toarray()
        assert_allclose(fit_path(X + 2.0**30, y, **options).coefs.toarray(), expected, atol=1e-4)


def test_every_layout_gives_one_answer_and_is_left_unchanged(tmp_path):
    X = np.random.default_rng(2).integers(0, 3, (25, 40))
    y = X[:, 0] - 2.0 * X[:, 5] + np.sin(np.arange(25))
    np.save(tmp_path / "X.npy", X.astype(float))
    layouts = [
        X, X.astype(np.float32), np.asfortranarray(X, float), X.repeat(2, axis=1)[:, ::2] * 1.0,
        X.astype(float).repeat(2, axis=0)[::2], X.astype(">f8"), X.tolist(), pd.DataFrame(X),
        np.load(tmp_path / "X.npy", mmap_mode="r"),
    ]  # fmt: skip
    expected = fit_path(X.astype(float), y, preconditioner="puffer").coefs.toarray()
    for layout in layouts:
        found = fit_path(layout, pd.Series(y), preconditioner="puffer")
        assert_allclose(found.coefs.toarray(), expected, atol=1e-10)
        assert_array_equal(layout, X)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_large_memory_map_is_not_copied(tmp_path, dtype):
    X, y, _ = equicorrelated(3, 300, 40_000)
    np.save(tmp_path / "X.npy", X.astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    expected = fit_path(mapped.astype(float), y, preconditioner="puffer", max_features=20)
    fit_path(mapped, y, preconditioner="puffer", max_features=20)  # compiles for this type
    tracemalloc.start()
    path = fit_path(mapped, y, preconditioner="puffer", max_features=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2
    assert_allclose(path.lambdas, expected.lambdas, rtol=1e-9)


@pytest.mark.parametrize(
    ("X", "y", "options", "cause"),
    [
        ([[1, np.nan], [2, 3]], [1, 2], {}, "column 1 of X contains NaN"),
        ([[1, 2], [np.inf, 3]], [1, 2], RAW, "column 0 of X contains infinity"),
        ([[1, np.inf], [2, np.inf]], [1, 2], {}, "infinity"),
        ([[1], [2]], [1, np.nan], {}, "y contains NaN"),
        ([[1], [2]], [1, 2, 3], {}, "length mismatch"),
        ([[1, 2]], [1], {}, "at least 2 rows"),
        ([["a"], ["b"]], [1, 2], {}, "must hold numbers"),
        ([[1e-200], [2e-200]], [1, 2], {}, "outside the range"),
        ([[1], [2]], [1, 2], {"penalty": "laso"}, "did you mean 'lasso'"),
        ([[1], [2]], [1, 2], {"penalty": {"kind": "mcp", "gamma": 1}}, "gamma"),
        ([[1], [2]], [1, 2], {"preconditioner": "gls"}, "noise_scales"),
        ([[1], [2]], [1, 2], {"max_features": 0}, "max_features"),
        ([[1], [2]], [1, 2], {"sample_weight": [1, -1]}, "sample_weight cannot be negative"),
        ([[1], [2]], [1, 2], {"sample_weight": [0, 0]}, "zero in every row"),
        ([[1], [2]], [1, 2], {"penalty_factor": [1, 1]}, "1 columns, penalty_factor has 2"),
        (csr_array([[1, 0], [2, np.nan]]), [1, 2], {}, "column 1 of X contains NaN"),
        (csr_array([[1j], [2]]), [1, 2], {}, "real numbers"),
    ],
)
def test_bad_arrays_name_the_cause(X, y, options, cause):
    with pytest.raises(ValueError, match=cause):
        fit_path(X, y, **options)


def test_sifting_when_the_leading_singular_values_tie():
    X = np.eye(19)[np.arange(95) % 19]
    FX, _ = precondition(X, np.sin(np.arange(95)), "correlation_sifting")
    assert_allclose(np.linalg.svd(FX, compute_uv=False)[:18] ** 2, [19 / 18] * 17 + [0], atol=1e-12)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("penalty", ["lasso", "mcp", "scad"])
def test_rounding_does_not_enter_after_sifting(penalty, intercept):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        year = rng.integers(1990, 2021, 60).astype(float)
        X, y = np.column_stack([year, year**2]), 0.1 * year + rng.standard_normal(60)
        options = {"preconditioner": "correlation_sifting", "standardize": False}
        path = fit_path(X, y, penalty=penalty, fit_intercept=intercept, **options)
        # One direction is left, so one column is all that can enter.
        assert list(path.columns) == [0] and path.stop_reason == "complete"


@pytest.mark.parametrize("tau", [None, 0.1])
@pytest.mark.parametrize("kind", ["bounded", "ridge"])
def test_null_directions_get_no_gain(kind, tau):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((30, 6)) @ rng.standard_normal((6, 50)), rng.standard_normal(30)
    options = {"penalty": "enet", "preconditioner": {"kind": kind, "tau": tau}, **RAW}
    inside = X @ np.linalg.lstsq(X, y, rcond=None)[0]
    expected = fit_path(X, inside, **options)
    lam = expected.lambdas[0] / 10
    assert_allclose(fit_path(X, y, **options).coef_at(lam), expected.coef_at(lam), atol=1e-9)


def test_screening_honours_each_limit():
    X, y, _ = equicorrelated(0, 30, 100)
    lam = fit_path(X, y, penalty="holp").lambdas[5:7].mean()
    path = fit_path(X, y, penalty="holp", min_lambda=lam)
    assert (len(path.lambdas), path.stop_reason) == (7, "min_lambda")
    assert fit_path(X, y, penalty="holp", max_steps=3).stop_reason == "max_steps"
