"""Logistic paths against the equations of docs/conventions.md, solved with none of our code."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import PENALTIES, awkward_design, explicit_problem, logistic_draw
from scipy.sparse import csc_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from puffer_sim import InputError, fit_path


def binomial(X, y, **options):
    return fit_path(X, y, family="binomial", **options)


def kkt_error(X, residuals, b, lam, penalty, weights, factors=1.0, c=1.0):
    """The worst violation, in the units of lambda, for an intercept and standardised columns."""
    centered = X - np.average(X, axis=0, weights=weights)
    lengths = np.sqrt(weights @ centered**2)
    lengths[lengths < 1e-9] = np.inf
    pulls = (weights * residuals) @ centered / lengths
    size, lam = np.abs(b) * np.where(b, lengths, 0), lam * factors
    slope = {
        "lasso": lam + 0 * size,
        "enet": lam * (1 + c * size / weights.sum() ** 0.5),
        "mcp": np.maximum(lam - c**2 * size / 3.7, 0),
        "scad": np.minimum(lam, np.maximum(3.7 * lam - c**2 * size, 0) / 2.7),
    }[penalty]
    errors = np.where(b, np.abs(pulls - np.sign(b) * slope), np.abs(pulls) - lam)
    return max(errors.max(), abs(weights @ residuals) / weights.sum() ** 0.5)


def worst_knot(path, X, y, penalty, weights, factors=1.0):
    return max(
        kkt_error(X, y - expit(a + X @ b), b, lam, penalty, weights, factors)
        for lam, a, b in zip(path.lambdas, path.intercepts, path.coefs.toarray(), strict=True)
    )


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("seed", range(12))
def test_every_knot_meets_the_optimality_conditions(seed, penalty):
    rng = np.random.default_rng(seed)
    n, p = [(200, 10), (60, 80), (50, 2500), (700, 330)][seed % 4]
    X, y, _ = logistic_draw(seed, n, p, rho=rng.uniform(0, 0.9), shift=rng.normal())
    X = X * rng.lognormal(0, 3, p) + rng.normal(0, 3, p)
    weights = rng.integers(0, 4, n) * 0.7 if seed % 3 else np.ones(n)
    factors = np.r_[0, rng.uniform(0.3, 3, p - 1)] if seed % 2 else np.ones(p)
    options = {"sample_weight": weights, "penalty_factor": factors, "max_features": 60}
    path = binomial(X, y, penalty=penalty, **options)
    assert path.stop_reason in ("min_lambda", "separable", "max_features")
    assert path.penalized_sizes[0] == 0 < path.penalized_sizes[-1]
    assert worst_knot(path, X, y, penalty, weights, factors) < 1e-7 * path.lambdas[0]
    lam = (path.lambdas[-1] + path.lambdas[-2]) / 2
    b = path.coef_at(lam)
    residuals = y - expit(path.intercept_at(lam) + X @ b)
    assert kkt_error(X, residuals, b, lam, penalty, weights, factors) < 1e-7 * path.lambdas[0]


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("kind", ["factorial", "markers", "sparse", "repeated", "low rank"])
def test_ties_and_dependent_columns(kind, penalty):
    for seed in range(8):
        X, y = awkward_design(kind, seed)
        y = (y > np.mean(y)) * 1.0
        path = binomial(X, y, penalty=penalty)
        assert path.stop_reason in ("min_lambda", "separable")
        assert worst_knot(path, X, y, penalty, np.ones(len(y))) < 1e-7 * path.lambdas[0]


def background(kind, X, y, log_odds):
    """The u that minimises the loss plus v u' G (I - G)^-1 u / 2, for G = F'F over its norm."""
    Z = explicit_problem(X, y)[0]
    left, values, _ = np.linalg.svd(Z, full_matrices=False)
    left, values = left[:, values > 1e-9], values[values > 1e-9]
    images = explicit_problem(X, y, kind)[0] @ np.linalg.pinv(Z, 1e-9) @ left
    gains = np.linalg.norm(images, axis=0)
    c = np.linalg.norm(gains * values) / gains.max() / X.shape[1] ** 0.5
    squares = (gains / gains.max()) ** 2
    left, squares = left[:, squares < 1 - 1e-8], squares[squares < 1 - 1e-8]
    ridges, coefs = y.var() * squares / (1 - squares), np.zeros(len(squares))
    for _ in range(60):
        chances = expit(log_odds + left @ coefs)
        hessian = left.T * (chances * (1 - chances)) @ left + np.diag(ridges)
        coefs += np.linalg.solve(hessian, (y - chances) @ left - ridges * coefs) / 2
    return left @ coefs, c, left / ridges.clip(1e-300) @ left.T


@pytest.mark.parametrize("penalty", ["lasso", "enet", "mcp"])
@pytest.mark.parametrize("shape", [(150, 20), (60, 400)])
@pytest.mark.parametrize("kind", ["puffer", "trim", "ridge", "hard", "correlation_sifting"])
def test_a_preconditioner_is_a_penalised_background(kind, shape, penalty):
    X, y, _ = logistic_draw(1, *shape)
    path = binomial(X, y, preconditioner=kind, penalty=penalty, max_features=6)
    for knot in (0, len(path.lambdas) // 2, -1):
        b, lam = path.coefs.toarray()[knot], path.lambdas[knot]
        log_odds = path.intercepts[knot] + X @ b
        u, c, _ = background(kind, X, y, log_odds)
        error = kkt_error(X, y - expit(log_odds + u), b, lam, penalty, np.ones(len(y)), c=c)
        assert error < 1e-6 * path.lambdas[0]


def test_a_solution_solves_its_own_reweighted_and_preconditioned_lasso():
    X, y, _ = logistic_draw(2, 60, 150)
    path = binomial(X, y, preconditioner="trim", max_features=8)
    b, lam = path.coefs.toarray()[-1], path.lambdas[-1]
    log_odds = path.intercepts[-1] + X @ b
    u, _, covariance = background("trim", X, y, log_odds)
    chances = expit(log_odds + u)
    roots = np.sqrt(chances * (1 - chances))
    F = np.linalg.inv(np.linalg.cholesky(np.eye(60) + roots[:, None] * covariance * roots))
    Z, _, lengths, _ = explicit_problem(X, y)
    A = F @ (roots[:, None] * np.column_stack([Z, np.ones(60)]))
    t = F @ (roots * (log_odds + u) + (y - chances) / roots)
    raw = {"fit_intercept": False, "standardize": False, "penalty_factor": np.r_[np.ones(150), 0]}
    assert_allclose(fit_path(A, t, **raw).coef_at(lam)[:-1] / lengths, b, atol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_lambda_0_is_maximum_likelihood(fit_intercept):
    X, y, _ = logistic_draw(3, 300, 8, shift=1)
    expected = LogisticRegression(alpha=1e-12, solver="newton-cholesky", tol=1e-12)
    expected.set_params(fit_intercept=fit_intercept).fit(X, y)
    path = binomial(X, y, fit_intercept=fit_intercept)
    found = [path.intercept_at(0), *path.coef_at(0)]
    assert_allclose(found, [*expected.intercept_, *expected.coef_[0]], atol=1e-6)


def test_sparse_x_other_labels_and_repeated_rows_give_the_same_path():
    X, y, _ = logistic_draw(4, 80, 900)
    X, counts = X * (np.abs(X) > 1), np.arange(80) % 3
    expected = binomial(X.repeat(counts, axis=0), y.repeat(counts)).coefs.toarray()
    found = binomial(csc_array(X), 2 * y + 5, sample_weight=counts).coefs.toarray()
    assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("gap", [0.0, 5.0])
def test_separable_data_end_the_path_with_that_reason(penalty, gap):
    X = np.random.default_rng(0).standard_normal((100, 5))
    y = X[:, 0] > 0
    X[:, 0] += gap * y
    path = binomial(X, y, penalty=penalty)
    assert path.stop_reason == "separable" and np.abs(path.values).max(initial=0) < 1e4
    with pytest.raises(InputError, match="separable"):
        path.coef_at(0)
    if penalty == "lasso":
        lam = path.lambdas[-1] / 10
        residuals = y - expit(path.intercept_at(lam) + X @ path.coef_at(lam))
        assert kkt_error(X, residuals, path.coef_at(lam), lam, penalty, np.ones(100)) < 1e-3 * lam


def test_a_limit_on_the_size_visits_each_size():
    X, y, _ = logistic_draw(5, 100, 400, rho=0.0)
    assert set(binomial(X, y, max_features=30).sizes) == set(range(31))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, 2, 0, 1, 2], {}, "needs two values, but it has 3"),
        ([0, 1, 1, 1, 1, 1], {"sample_weight": [0, 1, 1, 1, 1, 1]}, "only one class"),
        ([0, 0, 0, 1, 1, 1], {"penalty_factor": [0, 1]}, "unpenalised columns separate"),
        ([0, 1, 0, 1, 0, 1], {"penalty": "holp"}, "not holp"),
        ([0, 1, 0, 1, 0, 1], {"preconditioner": "latent_model"}, "no binomial form"),
        ([0, 1, 0, 1, 0, 1], {"engine": "glmnet"}, "only the family gaussian"),
        ([0, 1, 0, 1, 0, 1], {"family": "binomal"}, "did you mean 'binomial'"),
    ],
)
def test_mistakes_name_their_cause(y, options, message):
    X = np.column_stack([np.arange(6), np.arange(6) % 4])
    with pytest.raises(InputError, match=message):
        fit_path(X, y, **{"family": "binomial", **options})
