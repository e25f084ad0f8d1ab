"""The default estimator on data that break the textbook's assumptions, and its doubt."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import awkward_design, equicorrelated
from scipy import sparse, stats
from sklearn.datasets import load_diabetes
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline

from puffer_sim import PufferRegressor
from puffer_sim.regression.default import background, gibbs, tails
from puffer_sim.regression.matrix.predictors import Predictors
from puffer_sim.regression.path import stepwise

pytestmark = pytest.mark.filterwarnings("ignore:the model has the most variables")


def fitted(X, y, **options):
    return PufferRegressor(**options).fit(X, y)


def chosen(model):
    return np.flatnonzero(model.support_).tolist()


def confounded(seed, n=150, p=400):
    rng = np.random.default_rng(seed)
    hidden = rng.standard_normal((n, 4))
    X = hidden @ rng.standard_normal((4, p)) + rng.standard_normal((n, p))
    return X, hidden @ rng.normal(0, 2, 4) + rng.standard_normal(n)


def with_background(seed, n=200, p=400):
    """Half the variance of y is due to tiny effects of every column."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 40)).repeat(p // 40, axis=1) + rng.standard_normal((n, p))
    return X, X @ rng.normal(0, (2 * p) ** -0.5, p) + rng.standard_normal(n)


def tailed(columns, noise):
    def draw(seed):
        rng = np.random.default_rng(seed)
        X = rng.random((150, 300)) < 0.025 if columns == "rare" else rng.lognormal(size=(150, 300))
        noises = {"lognormal": rng.lognormal(size=150), "t": rng.standard_t(2, 150)}
        return X, noises.get(noise, rng.random(150) < 0.1)

    return draw


NULLS = {
    f"{noise} noise, {columns} columns": tailed(columns, noise)
    for noise in ("lognormal", "t", "0/1")
    for columns in ("rare", "skewed")
} | {"confounding": confounded, "background": with_background}


@pytest.mark.parametrize("name", NULLS)
def test_no_sparse_effect_gives_the_empty_model(name):
    assert np.mean([not chosen(fitted(*NULLS[name](seed))) for seed in range(30)]) >= 0.9


@pytest.mark.parametrize("draw", [confounded, with_background])
def test_effects_are_found_beside_a_background(draw):
    errors, reported = 0, 0
    for seed in range(8):
        X, y = draw(seed)
        model = fitted(X, y + X[:, [0, 50, 100]] @ [1.5, -1, 1])
        errors += len({0, 50, 100} ^ set(chosen(model)))
        reported += model.background_share_ > 0
        assert model.preconditioner_ == ("ridge" if model.background_share_ else "none")
    # A background is reported only when it is at least 90% likely, which a draw can fall short of.
    assert errors <= 1 and reported >= 6


def test_the_background_is_measured_and_predicts():
    X, y = with_background(0, n=1300)
    model, best = fitted(X[:300], y[:300]), 1 - 1 / y.var()
    assert not chosen(model) and model.background_share_ == pytest.approx(best, abs=0.12)
    oracle = Ridge(alpha=2 * X.shape[1]).fit(X[:300], y[:300])  # with the true variance ratio
    assert model.score(X[300:], y[300:]) > oracle.score(X[300:], y[300:]) - 0.02 > 0.15
    assert_allclose(model.predict(X), X @ model.predictive_coef_ + model.predictive_intercept_)


@pytest.mark.parametrize("size", [15, 1e3, 1e7])
def test_gross_errors_are_named_and_set_aside(size):
    X, y, beta = equicorrelated(0, 150, 400, s=8)
    rows, spoiled = [3, 40, 41, 149], y.copy()
    spoiled[rows] += size * np.array([1, 2, -1, 3])
    model = fitted(X, spoiled)
    assert set(rows) <= set(np.flatnonzero(model.outliers_)) and model.outliers_.sum() <= 6
    without = LinearRegression().fit(np.delete(X[:, :8], rows, 0), np.delete(y, rows))
    assert_array_equal(model.support_, beta != 0)
    assert_allclose(model.coef_[:8], without.coef_, atol=0.08)
    assert np.mean((model.predict(X) - X @ beta) ** 2) < 0.2


def test_a_rare_columns_effect_is_not_mistaken_for_outliers():
    rng = np.random.default_rng(0)
    X = (rng.random((200, 400)) < 0.02).astype(float)
    X[:, :3] = np.arange(200)[:, None] // 5 == [0, 1, 2]
    model = fitted(X, X[:, :3] @ [20, -12, 9] + rng.standard_t(4, 200))
    assert chosen(model) == [0, 1, 2] and not model.outliers_[:15].any()


def test_clean_data_give_least_squares_and_students_intervals():
    X, y, _ = equicorrelated(0, 100, 300)
    model, design = (
        fitted(X, y, keep=[7]),
        np.column_stack([X[:, [0, 1, 2, 3, 4, 7]], np.ones(100)]),
    )
    coefs, rss, *_ = np.linalg.lstsq(design, y, rcond=None)
    margins = stats.t.ppf(0.975, 93) * np.sqrt(
        rss / 93 * np.linalg.inv(design.T @ design).diagonal()
    )
    assert not model.outliers_.any() and model.background_share_ == 0
    assert_allclose([*model.coef_[model.support_], model.intercept_], coefs)
    # The doubt about other columns and about a background can only widen them.
    widening = np.diff(model.intervals_[model.support_]).ravel() / (2 * margins[:-1])
    assert widening.min() == pytest.approx(1, abs=0.01) and widening.max() < 1.15
    assert np.isnan(model.intervals_[~model.support_]).all() and model.inclusion_[7] == 1


def test_probabilities_sets_intervals_and_lists_are_honest():
    stated, true, covered, held, false_shares = [], [], [], [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = 2 * rng.standard_normal((120, 30)).repeat(5, axis=1) + rng.standard_normal((120, 150))
        beta = np.zeros(150)
        beta[rng.choice(150, 6, replace=False)] = rng.choice([-1, 1], 6) * np.geomspace(0.2, 0.8, 6)
        y = X @ beta + rng.standard_t(4, 120)
        model, listed = fitted(X, y), fitted(X, y, fdr=0.1).support_
        stated, true = [*stated, *model.inclusion_], [*true, *(beta != 0)]
        covered += [beta[each].any() for each in model.credible_sets_]
        (low, high), truth = model.intervals_[model.support_].T, beta[model.support_]
        held += list((low <= truth) & (truth <= high))
        false_shares.append(np.sum(beta[listed] == 0) / max(listed.sum(), 1))
        expected = 1 - np.sort(model.inclusion_)[::-1]
        assert (
            expected[: listed.sum()].sum()
            <= 0.1 * listed.sum()
            < expected[: listed.sum() + 1].sum() - 0.1
        )
    stated, true = np.array(stated), np.array(true)
    for low, high in [(0, 0.2), (0.2, 0.8), (0.8, 1)]:
        inside = (stated >= low) & (stated <= high)
        assert inside.sum() > 50 and abs(stated[inside].mean() - true[inside].mean()) < 0.1
    assert min(np.mean(covered), np.mean(held)) > 0.9 and np.mean(false_shares) < 0.12


def test_columns_that_cannot_be_told_apart_share_a_set():
    X, y, _ = equicorrelated(0, 100, 50, rho=0, s=2)
    X[:, 10], X[:, 11] = 3 - 2 * X[:, 0], X[:, 0]
    X[:, 12] = X[:, 1] + 1e-3 * np.random.default_rng(0).standard_normal(100)
    model = fitted(X, y)
    assert sorted(map(sorted, model.credible_sets_)) == [[0, 10, 11], [1, 12]]
    assert_allclose(model.inclusion_[[0, 10, 11, 1, 12]], [1 / 3] * 3 + [0.5] * 2, atol=0.1)
    assert chosen(model) in ([0, 1], [0, 12])


def test_units_order_storage_and_seed_hardly_matter():
    X, y, _ = equicorrelated(0, 100, 200, s=8, sigma=5)
    X, rng = X * (np.abs(X) > 0.3), np.random.default_rng(0)
    y[:3] += 80
    expected, order, rows = fitted(X, y).inclusion_, rng.permutation(200), rng.permutation(100)
    assert ((expected > 0.1) & (expected < 0.9)).any()
    assert_array_equal(fitted(X, y).inclusion_, expected)
    moved = fitted(X[rows][:, order] * 10 ** rng.uniform(-60, 60, 200), 1e-40 * (y[rows] + 7))
    assert_allclose(moved.inclusion_, expected[order], atol=0.15)
    assert_allclose(fitted(sparse.csr_array(X), y).inclusion_, expected, atol=1e-6)
    assert 0 < np.abs(fitted(X, y, random_state=1).inclusion_ - expected).max() < 0.15


@pytest.mark.parametrize("p", [1, 10, 60, 200])
@pytest.mark.parametrize("sizes", ["equal", "spread"])
def test_on_tall_data_every_strong_column_is_chosen(p, sizes):
    rng = np.random.default_rng(p)
    X = rng.standard_normal((2000, p))
    beta = rng.choice([-1, 1], p) * (0.17 if sizes == "equal" else rng.uniform(0.17, 2, p))
    model = fitted(X, X @ beta + rng.standard_normal(2000))
    assert model.support_.all() and not model.hit_cap_ and model.background_share_ == 0


def test_hundreds_of_effects_are_found_though_none_stands_out_alone():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1500, 400))
    model = fitted(X, X @ rng.choice([-0.25, 0.25], 400) + rng.standard_normal(1500))
    assert model.support_.all()


@pytest.mark.parametrize("columns", ["normal", "rare"])
def test_exact_fits_and_two_valued_responses(columns):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((300, 500)) if columns == "normal" else rng.random((300, 500)) < 0.04
    assert_allclose(fitted(X, X[:, :3] @ [1.0, 2, -3]).coef_[:4], [1, 2, -3, 0], atol=1e-9)
    model = fitted(X, X[:, :3].sum(axis=1) + rng.normal(0, 0.2, 300) > 0.5)
    assert chosen(model) == [0, 1, 2] and not model.outliers_.any()


@pytest.mark.parametrize("kind", ["factorial", "markers", "sparse", "repeated", "low_rank"])
def test_awkward_designs_give_a_coherent_answer(kind):
    for seed in range(25):
        X, y = awkward_design(kind, seed)
        options = {"fit_intercept": seed % 2 == 0, "keep": [0] * (seed % 5 == 0)}
        model = fitted(X, y, fdr=0.3 if seed % 4 == 1 else None, **options)
        (low, high), coefs = model.intervals_[model.support_].T, model.coef_[model.support_]
        assert ((low <= coefs) & (coefs <= high)).all() and np.isfinite(model.predict(X)).all()
        assert ((model.inclusion_ >= 0) & (model.inclusion_ <= 1)).all()
        assert np.linalg.matrix_rank(X[:, model.support_]) == len(coefs) if len(coefs) else True


def test_large_data_are_sketched_and_still_allow_for_a_background(monkeypatch):
    monkeypatch.setattr(background, "_LONGEST_SIDE", 100)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 1500))
    y = X @ rng.normal(0, 1500**-0.5, 1500) + rng.standard_normal(3000)
    model = fitted(X[:1500], y[:1500] + 0.5 * X[:1500, 0])
    assert chosen(model) == [0] and model.background_share_ == pytest.approx(0.45, abs=0.15)
    assert model.score(X[1500:], y[1500:] + 0.5 * X[1500:, 0]) > 0.17


def test_weights_are_used_and_outliers_keep_their_rows():
    rng = np.random.default_rng(0)
    X, scales = rng.standard_normal((150, 200)), np.where(np.arange(150) % 2, 0.3, 30)
    y, weights = X[:, :4].sum(axis=1) + scales * rng.standard_normal(150), np.arange(150) >= 10
    y[[1, 21]] += 20
    model = PufferRegressor().fit(X, y, sample_weight=weights, noise_scales=scales)
    assert chosen(model) == [0, 1, 2, 3] and model.outliers_[21] and not model.outliers_[1]
    assert_allclose(model.coef_[:4], 1, atol=0.12)


def test_it_selects_in_a_pipeline():
    X, y, _ = equicorrelated(0, 80, 20, s=3)
    pipeline = make_pipeline(PufferRegressor(), LinearRegression()).fit(X, y)
    assert_array_equal(pipeline[0].transform(X), X[:, :3])
    noise = np.random.default_rng(1).standard_normal(80)
    wrapped = SelectFromModel(PufferRegressor(), threshold=0.5, importance_getter="support_")
    assert wrapped.fit(X, y).get_support().sum() == 3
    assert (
        not wrapped.fit(X, noise).get_support().any() and not fitted(X, noise).get_support().any()
    )
    with pytest.raises(ValueError, match="fdr needs the default"):
        fitted(X, y, fdr=0.1, penalty="mcp")


@pytest.mark.parametrize("shape", [(30, 80), (90, 40)])
def test_each_level_has_the_normal_likelihood(shape):
    X, y, _ = equicorrelated(0, *shape)
    Z, n = Predictors.of(X).matrix(centered=False), len(y)
    model, columns = background.Background(Z), Z.take(np.arange(shape[1]))
    K, S, expected = columns.T @ columns * n / shape[1], columns[:2], []
    for theta, share in zip(model.thetas, model.factor_shares, strict=True):
        mixed = (1 - share) * K + share * K @ K * n / np.trace(K @ K)
        M = np.linalg.inv(np.eye(n) + theta * mixed)
        rss = y @ M @ y - S @ M @ y @ np.linalg.solve(S @ M @ S.T, S @ M @ y)
        logs = np.linalg.slogdet(M)[1] - np.linalg.slogdet(S @ M @ S.T)[1] - (n - 2) * np.log(rss)
        expected.append(logs / 2)
    found = model.log_likelihood(np.arange(2), y, 0.0)
    assert_allclose(found - found[0], np.array(expected) - expected[0], atol=1e-5)


def test_the_priors_on_an_effect_are_densities():
    x, step = np.linspace(-2000, 2000, 400_001, retstep=True)
    for density in (gibbs._any_size, gibbs._alike):
        assert density.py_func(x**2).sum() * step == pytest.approx(1, abs=1e-3)


def test_the_tail_bound_holds_under_permutation():
    rng = np.random.default_rng(0)
    column, residuals = (np.arange(100) < 4) - 0.04, rng.lognormal(size=100)
    shuffled = rng.permuted(np.tile(column / np.linalg.norm(column), (20_000, 1)), axis=1)
    evidence = tails.evidence(shuffled, residuals)
    for level in (2, 4):
        assert np.exp(-level) / 30 < np.mean(evidence > level) < 2 * np.exp(-level)


def test_stepwise_moves_equal_refits():
    X, y, _ = equicorrelated(1, 30, 8)
    gram = X.T @ X
    fit = stepwise.empty_fit(gram.diagonal(), X.T @ y, y @ y, 5)
    stepwise.add_each(fit, np.array([6, 1, 4, 2]), gram[[6, 1, 4, 2]], stepwise.DEPENDENT)
    stepwise.drop(fit, 0)
    coefs, rss, *_ = np.linalg.lstsq(X[:, fit.support], y, rcond=None)
    assert_allclose([*fit.coefs[:3], fit.rss[0]], [*coefs, *rss])
    correlations, leftovers = np.empty((2, 8))
    left = stepwise.without(fit, 1, correlations, leftovers)
    swapped = np.linalg.lstsq(X[:, [2, 4, 7]], y, rcond=None)[1][0]
    assert left - correlations[7] ** 2 / leftovers[7] == pytest.approx(swapped)


def test_a_credible_set_is_led_by_its_likeliest_column():
    # The serum measurements are nearly collinear, so their sets are found from unlikely leaders.
    X, y = load_diabetes(return_X_y=True)
    for seed in range(4):
        model = fitted(X, y, random_state=seed)
        for members in model.credible_sets_:
            assert (np.diff(model.inclusion_[members]) <= 0).all()
            assert model.support_[members[0]]
        leaders = [members[0] for members in model.credible_sets_]
        assert set(np.flatnonzero(model.support_ & (model.inclusion_ <= 0.5))) <= set(leaders)
