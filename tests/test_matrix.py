"""Weights, penalty factors, covariates and every way of storing X."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import PENALTIES, PRECONDITIONERS, equicorrelated, explicit_problem, kkt_error
from scipy import sparse
from threadpoolctl import threadpool_limits

from puffer_sim import PufferRegressor, fit_path, precondition
from puffer_sim.regression.data import Data
from puffer_sim.regression.matrix import threads
from puffer_sim.regression.matrix.genotypes import GenotypeStorage
from puffer_sim.regression.matrix.predictors import Predictors

RAW = {"fit_intercept": False, "standardize": False}
EVERY_PENALTY = [*PENALTIES, "adaptive_lasso", "holp"]
EVERY_PRECONDITIONER = [*PRECONDITIONERS, "sketched", {"kind": "sketched", "rank": 3}]


def sparse_problem(seed, n, p, density):
    """With an empty column, and a full one whose mean dwarfs its spread."""
    rng = np.random.default_rng(seed)
    X = rng.gamma(2, 1, (n, p)) * (rng.random((n, p)) < density)
    X[:, 3], X[:, 4] = 0, 1e3 + rng.standard_normal(n)
    return X, X[:, :3] @ [3, -3, 2] + rng.standard_normal(n)


def assert_same_path(found, expected):
    assert_allclose(found.lambdas, expected.lambdas, atol=1e-7 * expected.lambdas[0])
    assert_allclose(found.coefs.toarray(), expected.coefs.toarray(), rtol=1e-6, atol=1e-6)
    assert_allclose(found.intercepts, expected.intercepts, rtol=1e-6, atol=1e-5)


def peak_bytes(job):
    job()  # compiles
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("preconditioner", EVERY_PRECONDITIONER, ids=str)
@pytest.mark.parametrize("penalty", EVERY_PENALTY)
def test_sparse_equals_dense(penalty, preconditioner):
    for seed, shape in enumerate([(60, 150, 0.07), (200, 20, 0.04), (30, 50, 0.5)] * 2):
        (X, y), rng = sparse_problem(seed, *shape), np.random.default_rng(seed)
        options = {"penalty": penalty, "preconditioner": preconditioner, "max_features": 8}
        options |= {"fit_intercept": seed != 1, "noise_scales": rng.gamma(3, 1, len(y))}
        if seed > 2:
            options["sample_weight"] = rng.gamma(3, 1, len(y))
            options["penalty_factor"] = np.r_[0, rng.uniform(0.5, 2, X.shape[1] - 1)]
        stored = [sparse.csr_matrix, sparse.csc_array, sparse.coo_array][seed % 3](X)
        assert_same_path(fit_path(stored, y, **options), fit_path(X, y, **options))


@pytest.mark.parametrize("preconditioner", [*EVERY_PRECONDITIONER, "scaled_puffer"], ids=str)
@pytest.mark.parametrize("penalty", EVERY_PENALTY)
def test_whole_weights_equal_repeated_rows(penalty, preconditioner):
    shapes = [(60, 12), (25, 90), (30, 40), (90, 120)]
    for seed, shape in enumerate(shapes[:1] if preconditioner == "scaled_puffer" else shapes * 2):
        (X, y, _), rng = equicorrelated(seed, *shape), np.random.default_rng(seed)
        counts, scales = rng.integers(0, 4, len(y)), rng.gamma(3, 1, len(y))
        rows = np.repeat(np.arange(len(y)), counts)
        options = {"penalty": penalty, "preconditioner": preconditioner, "max_features": 8}
        options |= {"fit_intercept": seed % 3 > 0, "standardize": seed < 5}
        weighted = fit_path(X + 1, y, sample_weight=counts, noise_scales=scales, **options)
        repeated = fit_path(X[rows] + 1, y[rows], noise_scales=scales[rows], **options)
        assert_same_path(weighted, repeated)


@pytest.mark.parametrize("preconditioner", PRECONDITIONERS)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_kkt_holds_with_penalty_factors(penalty, preconditioner):
    for seed, shape in enumerate([(25, 60), (60, 12), (30, 1500), (3000, 100)]):
        (X, y, _), rng = equicorrelated(seed, *shape), np.random.default_rng(seed)
        if len(y) > 100 and preconditioner not in ("none", "puffer"):
            continue
        factors, scales = 10 ** rng.uniform(-1, 1, shape[1]), rng.gamma(3, 1, len(y))
        factors[: seed % 3] = 0
        path = fit_path(
            X, y, penalty=penalty, preconditioner=preconditioner, penalty_factor=factors,
            noise_scales=scales, max_features=15,
        )  # fmt: skip
        problem = explicit_problem(X, y, preconditioner, noise_scales=scales)
        assert kkt_error(path, *problem, penalty, factors=factors) < 1e-9
        assert path.sizes[0] == seed % 3 < path.sizes[-1] <= 15


def test_screening_with_penalty_factors_is_soft_thresholding():
    (X, y, _), factors = equicorrelated(0, 30, 50), np.linspace(0.5, 2, 50)
    A, t, lengths, _ = explicit_problem(X, y)
    path = fit_path(X, y, penalty="holp", penalty_factor=factors)
    expected = np.sign(A.T @ t) * np.maximum(np.abs(A.T @ t) - path.lambdas[9] * factors, 0)
    assert_allclose(path.coef_at(path.lambdas[9]) * lengths, expected, atol=1e-10)


def test_with_no_column_penalised_the_path_is_least_squares():
    X, y, _ = equicorrelated(1, 30, 4, s=2)
    path = fit_path(X, y, penalty_factor=np.zeros(4))
    expected = np.linalg.lstsq(np.column_stack([np.ones(30), X]), y, rcond=None)[0]
    assert_allclose([path.intercept_at(5), *path.coef_at(5)], expected)


def test_a_wide_sparse_matrix_is_checked_in_every_strip():
    X, y = sparse_problem(0, 80, 20_000, 0.1)
    path = fit_path(sparse.csc_array(X[:, ::-1]), y, max_features=50)
    assert kkt_error(path, *explicit_problem(X[:, ::-1], y)) < 1e-9


@pytest.mark.parametrize("preconditioner", ["none", "gls", "row_normalization", "sketched"])
def test_sparse_data_stay_sparse(preconditioner):
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 50_000), density=0.002, format="csc", random_state=rng)
    y = X[:, :5].sum(axis=1) + 0.1 * rng.standard_normal(2000)
    options = {"preconditioner": preconditioner, "penalty": "mcp", "noise_scales": 1 + y**2}
    assert peak_bytes(lambda: fit_path(X, y, max_features=20, **options)) < 8 * 2000 * 50_000 / 20


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["int8", "float32", "bool", ">i2", "float16"])
def test_narrow_types_are_read_as_they_are_stored(dtype, order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.integers(0, 3, (101, 11_001)), dtype, order)
    y, weights = X[:, 0] - 2.0 * X[:, -1] + rng.standard_normal(101), rng.gamma(3, 1, 101)
    assert Predictors.of(X).storage.array.itemsize <= max(X.itemsize, 4 * (dtype == "float16"))
    for options in ({"sample_weight": weights}, {"preconditioner": "puffer"}):
        found = fit_path(X, y, max_features=30, **options)
        assert_same_path(found, fit_path(X.astype(float), y, max_features=30, **options))


@pytest.mark.parametrize("preconditioner", ["auto", "none", "puffer"])
def test_kept_columns_do_not_copy_a_narrow_x(preconditioner):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (400, 40_000), np.int8)
    y = X[:, :5].sum(axis=1) + rng.standard_normal(400)
    model = PufferRegressor(preconditioner, keep=[0, 7])
    assert peak_bytes(lambda: model.fit(X, y).predict(X)) < 3 * X.nbytes
    assert set(np.flatnonzero(model.coef_)) == {0, 1, 2, 3, 4, 7}


@pytest.mark.parametrize("stored", [np.array, sparse.csc_array])
@pytest.mark.parametrize("shape", [(60, 150, 0.07), (200, 20, 0.04)])
@pytest.mark.parametrize("preconditioner", ["none", "puffer", "trim", "correlation_sifting"])
def test_covariates_are_projected_out_before_anything_else(preconditioner, shape, stored):
    (X, y), weights = sparse_problem(0, *shape), np.random.default_rng(1).gamma(3, 1, shape[0])
    X[:, 7] = X[:, 0] - 2 * X[:, 6]
    roots = weights[:, None] ** 0.5
    basis = np.linalg.qr(np.column_stack([np.ones(len(y)), X[:, [0, 6]]]) * roots)[0]
    left = np.column_stack([X - X[0], y]) * roots
    left -= basis @ (basis.T @ left)
    left[:, [0, 6, 7]] = 0
    expected = fit_path(
        left[:, :-1],
        left[:, -1],
        preconditioner=preconditioner,
        fit_intercept=False,
        max_features=6,
    )
    model = PufferRegressor(preconditioner, selector={"kind": "fixed_size", "size": 6}, keep=[0, 6])
    path = model.fit(stored(X), y, sample_weight=weights).path_
    assert_allclose(path.lambdas, expected.lambdas)
    # The intercepts and the kept columns' coefficients complete each knot's fit.
    residuals = y - path.coefs @ X.T - path.intercepts[:, None]
    assert_allclose(residuals * roots.T @ basis, 0, atol=1e-9)
    assert path.intercepts.all()


def test_responses_on_one_x_share_its_factorisation():
    X, y, _ = equicorrelated(0, 20, 30)
    predictors = Predictors.of(X)
    first, second = (Data(predictors, each).standardized() for each in (y, y**2))
    assert first.Z.factorisation is second.Z.factorisation
    A, t, *_ = explicit_problem(X, y**2)
    assert_allclose(second.correlations, A.T @ t)


@pytest.mark.parametrize("shape", [(25, 60), (60, 12)])
@pytest.mark.parametrize("kind", PRECONDITIONERS)
def test_precondition_returns_f_times_the_standardised_data(kind, shape):
    (X, y, _), scales = equicorrelated(2, *shape), np.linspace(1, 3, shape[0])
    for scaling in (True, False):
        found = precondition(
            X, y, kind, fit_intercept=scaling, standardize=scaling, noise_scales=scales
        )
        A, t, *_ = explicit_problem(X, y, kind, scaling, scaling, scales)
        assert_allclose(np.column_stack(found), np.column_stack([A, t]), atol=1e-9)


@pytest.mark.parametrize("shape", [(100, 400), (400, 100)])
def test_sketched_shrinks_the_leading_values_to_the_rest(shape):
    rng = np.random.default_rng(0)
    X = 9 * rng.standard_normal((shape[0], 3)) @ rng.standard_normal((3, shape[1]))
    X += rng.standard_normal(shape)
    y, values = rng.standard_normal(shape[0]), np.linalg.svd(X, compute_uv=False)
    values[:3] = np.sqrt(np.mean(values[3:] ** 2))
    FX, Fy = precondition(X, y, {"kind": "sketched", "rank": 3}, **RAW)
    assert_allclose(np.linalg.svd(FX, compute_uv=False), np.sort(values)[::-1], rtol=1e-2)
    path = fit_path(X, y, penalty="mcp", preconditioner={"kind": "sketched", "rank": 3}, **RAW)
    assert kkt_error(path, FX, Fy, 1, np.ones(shape[1]), "mcp") < 1e-9


def test_sketched_depends_on_its_seed_alone():
    X, y, _ = equicorrelated(0, 100, 600)
    first, again, other = (
        precondition(X, y, {"kind": "sketched", "seed": s})[1] for s in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any()


def as_genotypes(calls):
    return GenotypeStorage(calls.astype(np.int8), np.empty((len(calls), 0)))


@pytest.mark.parametrize("stored", [np.array, np.asfortranarray, sparse.csc_array, as_genotypes])
@pytest.mark.parametrize("shape", [(131, 2101), (4001, 131)])
def test_threads_change_no_result_and_are_given_back(shape, stored, monkeypatch):
    rng, pools, real_pool = np.random.default_rng(0), [], threads.ThreadPoolExecutor
    X = rng.binomial(2, 0.3, shape).astype(float)
    y = X[:, :5].sum(axis=1) + rng.standard_normal(len(X))
    monkeypatch.setattr(threads, "_LEAST_ENTRIES", 1000)
    monkeypatch.setattr(threads, "ThreadPoolExecutor", lambda k: pools.append(k) or real_pool(k))
    for preconditioner in ("none", "puffer", "sketched"):
        paths = []
        for count in (1, 2):
            pools.clear()
            with threadpool_limits(count, "blas"):
                paths.append(fit_path(stored(X), y, preconditioner=preconditioner, max_features=20))
                assert {each.num_threads for each in threads._blas_libraries()} == {count}
            assert max(pools) == count
        assert_allclose(paths[1].lambdas, paths[0].lambdas, rtol=1e-9)
        assert_allclose(paths[1].values, paths[0].values, atol=1e-9)
