import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    PENALTIES,
    PRECONDITIONERS,
    awkward_design,
    equicorrelated,
    explicit_problem,
    kkt_error,
)

from puffer_sim import Penalty, Piece, Preconditioner, fit_path

RAW = {"fit_intercept": False, "standardize": False}


def assert_optimal(X, y, penalty, preconditioner, intercept=True, standardize=True, **limits):
    scales = np.random.default_rng(0).gamma(3, 1, len(y))
    path = fit_path(
        X, y, penalty=penalty, preconditioner=preconditioner, fit_intercept=intercept,
        standardize=standardize, noise_scales=scales, **limits,
    )  # fmt: skip
    problem = explicit_problem(X, y, preconditioner, intercept, standardize, scales)
    assert path.stop_reason != "ill_conditioned"
    assert kkt_error(path, *problem, penalty) < 1e-9
    assert path.kkt_residual < 1e-9 * path.lambdas[0]
    return path


@pytest.mark.parametrize("preconditioner", PRECONDITIONERS)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_kkt_holds_along_whole_paths(penalty, preconditioner):
    for seed, shape in enumerate([(25, 60), (60, 12), (30, 30), (20, 1500)] * 2):
        X, y, _ = equicorrelated(seed, *shape)
        assert_optimal(X + 2, y, penalty, preconditioner, seed % 3 > 0, seed < 4)


@pytest.mark.parametrize("kind", ["factorial", "markers", "sparse", "repeated", "low_rank"])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_kkt_holds_with_ties_and_dependent_columns(penalty, kind):
    for seed in range(12):
        X, y = awkward_design(kind, seed)
        for preconditioner in ("none", "puffer", "trim", "gls"):
            assert_optimal(X, y, penalty, preconditioner, seed % 2 == 0, seed % 4 < 2)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(81, 9001), (4001, 150), (500, 500)])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_working_sets_miss_no_column(penalty, shape, order):
    X, y, _ = equicorrelated(1, *shape, rho=0.8, s=15)
    X = np.asarray(X + 30 * (order == "F"), order=order)
    for preconditioner in ("none", "puffer"):
        assert_optimal(X, y, penalty, preconditioner, max_features=40)


def test_many_repeated_columns_reach_the_size_asked_for():
    rng = np.random.default_rng(2)
    X = (rng.random((120, 200)) < 0.1)[:, rng.integers(0, 200, 1100)].astype(float)
    path = assert_optimal(X, rng.standard_normal(120), "lasso", "none", max_features=40)
    assert (path.sizes[-1], path.stop_reason) == (40, "max_features")


@pytest.mark.parametrize("preconditioner", ["none", "puffer", "trim"])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_invariance_to_scale_order_and_sign(penalty, preconditioner):
    X, y, _ = equicorrelated(3, 30, 50, rho=0.3)
    rng = np.random.default_rng(4)
    order, scales = rng.permutation(50), rng.choice([-1, 1], 50) * 10 ** rng.uniform(-90, 90, 50)
    options = {"penalty": penalty, "preconditioner": preconditioner, "max_features": 12}
    before, after = fit_path(X, y, **options), fit_path(X[:, order] * scales, 1e70 * y, **options)
    assert_allclose(after.lambdas, 1e70 * before.lambdas, rtol=1e-8)
    moved = after.coefs.toarray() * scales / 1e70
    assert_allclose(moved, before.coefs.toarray()[:, order], atol=1e-7)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
@pytest.mark.parametrize("preconditioner", PRECONDITIONERS)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_raw_designs_of_extreme_scale(penalty, preconditioner, scale):
    for shape in [(20, 40), (40, 8)]:
        X, y, _ = equicorrelated(5, *shape, rho=0.2)
        options = {"penalty": penalty, "preconditioner": preconditioner, "max_features": 6, **RAW}
        options["noise_scales"] = np.linspace(1, 2, len(y))
        expected, found = fit_path(X, y, **options), fit_path(X * scale, y * scale, **options)
        assert_allclose(found.coefs.toarray(), expected.coefs.toarray(), atol=1e-7)


def test_tall_puffer_lasso_is_soft_thresholded_least_squares():
    X, y, _ = equicorrelated(6, 200_000, 8, rho=0.9)
    X *= np.logspace(-3, 3, 8)
    ols = np.linalg.lstsq(X, y, rcond=None)[0]
    path = fit_path(X, y, preconditioner="puffer", **RAW)
    for lam in np.abs(ols) * 0.9:
        assert_allclose(path.coef_at(lam), np.sign(ols) * np.maximum(abs(ols) - lam, 0), rtol=1e-6)


@pytest.mark.parametrize("intercept", [False, True])
def test_puffer_ignores_row_lengths_over_eighteen_orders(intercept):
    X, y, _ = equicorrelated(7, 30, 80)
    if intercept:
        # A first row of zeros is the origin of the contrasts, whatever the other rows' lengths.
        X[0], y[0] = 0, 0
    lengths = np.random.default_rng(0).permutation(np.logspace(-9, 9, 30))
    options = {"preconditioner": "puffer", "fit_intercept": intercept, "standardize": False}
    even, uneven = fit_path(X, y, **options), fit_path(X * lengths[:, None], y * lengths, **options)
    assert_allclose(uneven.lambdas, even.lambdas, atol=1e-9)
    assert_allclose(uneven.coefs.toarray(), even.coefs.toarray(), atol=1e-8)


def test_smooth_centred_spectra_lose_one_rank_and_no_more():
    rng, grid = np.random.default_rng(8), np.linspace(0, 1, 300)
    peaks = np.exp(-(((grid - rng.random((12, 1))) / 0.1) ** 2))
    X = 1 + rng.random((40, 12)) @ peaks + 1e-5 * rng.standard_normal((40, 300))
    path = assert_optimal(X, rng.standard_normal(40), "lasso", "puffer")
    assert (path.sizes[-1], path.stop_reason) == (39, "complete")


@pytest.mark.parametrize("penalty", ["lasso", "enet"])
def test_coef_at_is_exact_beyond_the_end_of_a_short_path(penalty):
    X, y, _ = equicorrelated(9, 30, 60)
    short, lam = fit_path(X, y, penalty=penalty, max_features=2), 0.0123
    A, t, lengths, _ = explicit_problem(X, y)
    b = short.coef_at(lam) * lengths
    gradient = A.T @ (t - A @ b) - (penalty == "enet") * lam * b / np.linalg.norm(t)
    assert_allclose(gradient[b != 0], lam * np.sign(b[b != 0]), atol=1e-11)
    assert np.abs(gradient).max() < lam + 1e-11
    assert short.intercept_at(lam) == pytest.approx((y - X @ short.coef_at(lam)).mean())


def test_the_elastic_net_grid_changes_one_variable_at_a_time():
    X, y, _ = equicorrelated(10, 40, 200, rho=0.7)
    supports = fit_path(X, y, penalty="enet").values != 0
    assert (supports[1:] != supports[:-1]).sum(axis=1).max() == 1


def test_gls_intercept_is_the_weighted_one():
    X, y, _ = equicorrelated(11, 40, 5)
    scales = np.logspace(-1, 1, 40)
    path = fit_path(X, y + 7, preconditioner="gls", noise_scales=scales)
    design = np.column_stack([np.ones(40), X]) / scales[:, None]
    expected = np.linalg.lstsq(design, (y + 7) / scales, rcond=None)[0]
    assert_allclose([path.intercepts[-1], *path.coef_at(0)], expected, atol=1e-10)


def test_each_limit_is_reported():
    X, y, _ = equicorrelated(12, 60, 300, rho=0.9, s=20)
    assert fit_path(X, y).stop_reason == "complete"
    assert fit_path(X, y, min_lambda=1.0).stop_reason == "min_lambda"
    wandering = fit_path(X, y, penalty="mcp")
    assert (wandering.stop_reason, len(wandering.lambdas)) == ("max_steps", 501)
    with pytest.raises(ValueError, match="max_steps"):
        wandering.coef_at(1e-6)


def test_a_path_ends_before_a_knot_that_fails_its_check():
    x = np.linspace(0, 1, 60)
    X, y = np.vander(x, 25), np.sin(9 * x) + np.random.default_rng(0).normal(0, 0.1, 60)
    noisy = np.hstack([X[:, 18:], X[:, 18:] + 1e-8 * np.random.default_rng(1).random((60, 7))])
    with pytest.warns(UserWarning, match="nearly dependent"):
        path = fit_path(noisy, y, penalty="mcp", max_steps=100_000)
    assert path.stop_reason == "ill_conditioned"
    assert kkt_error(path, *explicit_problem(noisy, y), "mcp") < 1e-8


def test_scaled_puffer_selects_in_the_order_of_p_values():
    X, y, _ = equicorrelated(13, 60, 9, rho=0.6)
    X[:, 3] += 2 * X[:, 4]
    inverse = np.linalg.inv((X - X.mean(0)).T @ (X - X.mean(0)))
    t_values = inverse @ (X - X.mean(0)).T @ y / np.sqrt(inverse.diagonal())
    entered = (fit_path(X, y, preconditioner="scaled_puffer").coefs.toarray() != 0).argmax(axis=0)
    assert_array_equal(entered.argsort(), (-np.abs(t_values)).argsort())


def test_holp_ranks_by_the_minimum_norm_solution():
    X, y, _ = equicorrelated(14, 30, 100)
    path = fit_path(X, y, penalty="holp", preconditioner="puffer", max_features=10, **RAW)
    ranked = (-np.abs(np.linalg.pinv(X) @ y)).argsort()
    for size in range(11):
        assert set(path.model(size).support) == set(ranked[:size])


def test_adaptive_lasso_is_the_lasso_on_columns_weighted_by_least_squares():
    X, y, _ = equicorrelated(15, 80, 10)
    weights = np.abs(np.linalg.lstsq(X, y, rcond=None)[0])
    weights /= weights.max()
    expected = fit_path(X * weights, y, **RAW).coef_at(5.0) * weights
    assert_allclose(fit_path(X, y, penalty="adaptive_lasso", **RAW).coef_at(5.0), expected)


def test_a_penalty_with_a_jump_in_its_derivative_is_refused():
    class Capped(Penalty):
        def pieces(self):
            return [Piece(1, 1, 0), Piece(np.inf, 0, 0)]

    with pytest.raises(ValueError, match="continuous"):
        fit_path(np.eye(3), [1, 2, 3], penalty=Capped())


def test_a_users_matrix_is_applied_as_given():
    class Differences(Preconditioner):
        def matrix(self, Z):
            return np.diff(np.eye(len(Z)), axis=0)

    X, y, _ = equicorrelated(16, 30, 50)
    expected = fit_path(np.diff(X, axis=0), np.diff(y), penalty="mcp", **RAW)
    found = fit_path(X, y, penalty="mcp", preconditioner=Differences(), **RAW)
    assert_allclose(found.coefs.toarray(), expected.coefs.toarray(), atol=1e-8)
