"""What a draw knows of its population, against many fresh rows and closed forms."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from puffer_sim import (
    Design,
    InputError,
    Method,
    Metric,
    Noise,
    Response,
    Signal,
    fit_path,
    precondition,
)
from puffer_sim.simulation.draw import DataSettings
from puffer_sim.simulation.trial import Trial

DESIGNS = [
    "independent",
    {"kind": "equicorrelated", "rho": 0.6},
    {"kind": "gamma_rows", "sd": 0.5},
    {"kind": "gaussian", "covariance": (0.4 + np.diag(np.arange(1, 12))).tolist()},
    {"kind": "autoregressive", "rho": -0.7},
    {"kind": "block", "rho": 0.7, "size": 4},
    {"kind": "factor", "factors": 2},
    {"kind": "heavy_tailed", "rho": 0.5, "df": 9},
    {"kind": "haar", "condition": 10},
    {"kind": "rotated_gaussian", "condition": 30},
    {"kind": "bundled", "name": "wine"},
]


def draw(seed=0, **settings):
    settings = {"n": 200, "p": 11, "signal": {"s": 4, "value": 2}, **settings}
    return DataSettings.model_validate(settings).draw(np.random.SeedSequence(seed))


def score(name, drawn, coef, intercept=0.0):
    answer = SimpleNamespace(coef_=coef, intercept_=intercept)
    method = Method.parse({"kind": "function", "function": lambda X, y: answer})
    return Metric.parse(name).measure(Trial(drawn, method))


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_the_variance_is_that_of_the_draws_own_rows_and_of_fresh_ones(design):
    is_real = "name" in design
    drawn = draw(design=design, n=178 if is_real else 50_000)
    fresh = drawn.population.fresh(50_000).X
    for b in (np.linspace(-1, 2, 11), np.eye(11)[1] + np.eye(11)[4] - 2 * np.eye(11)[5]):
        found = [(X @ b).var() for X in (drawn.data.X, fresh)]
        assert_allclose(found, drawn.population.variance(b), rtol=0.04)


def test_a_wide_rotated_design_has_its_spectrum_and_explains_its_own_rows():
    drawn = draw(n=6, p=30, design={"kind": "rotated_gaussian", "condition": 1e3})
    variance, units = drawn.population.variance, np.eye(30)
    sigma = np.array([[(variance(a + b) - variance(a - b)) / 4 for a in units] for b in units])
    spectrum = np.geomspace(1e-3, 1, 30)
    assert_allclose(np.linalg.eigvalsh(sigma), spectrum / spectrum.mean(), atol=1e-10)
    distances = np.einsum("ij,ji->i", drawn.data.X, np.linalg.solve(sigma, drawn.data.X.T))
    assert stats.chi2(180).ppf(0.001) < distances.sum() < stats.chi2(180).ppf(0.999)
    assert_allclose(np.cov(drawn.population.fresh(30_000).X.T), sigma, atol=0.06)


def test_a_rotated_designs_variances_spread_as_under_a_uniform_rotation():
    design = {"kind": "rotated_gaussian", "condition": 1e3}
    populations = [draw(seed, n=6, p=30, design=design).population for seed in range(100)]
    variances = [each.variance(unit) for each in populations for unit in np.eye(30)]
    spectrum = np.geomspace(1e-3, 1, 30)
    assert np.var(variances) == pytest.approx(2 * np.var(spectrum / spectrum.mean()) / 32, rel=0.12)


@pytest.mark.parametrize(
    "noise",
    [
        {"population_snr": 2},
        {"kind": "t", "df": 8, "snr": 3},
        {"kind": "skewed", "sigma": 2},
        {"kind": "background", "strength": 3},
        {"kind": "confounded", "strength": 3},
    ],
    ids=str,
)
def test_test_errors_are_those_of_fresh_rows(noise):
    drawn, b = draw(design="factor", noise=noise), np.r_[1.5, 2.5, 2, 1, 0.3, np.zeros(6)]
    fresh = drawn.population.fresh(100_000)
    error, least = (np.mean((fresh.y - f) ** 2) for f in (fresh.X @ b + 1, fresh.X @ drawn.beta))
    assert score("relative_test_error", drawn, b, 1) == pytest.approx(error / least, rel=0.03)
    assert 1 - score("pve", drawn, b, 1) == pytest.approx(error / fresh.y.var(), rel=0.03)
    assert drawn.errors.var() == pytest.approx(least, rel=0.4)


def test_population_snr_sets_sigma_from_the_covariance():
    drawn = draw(design={"kind": "equicorrelated", "rho": 0.5}, noise={"population_snr": 10})
    assert drawn.population.sigma == pytest.approx(2)
    assert score("relative_test_error", drawn, np.zeros(11)) == pytest.approx(11)
    assert score("pve", drawn, drawn.beta) == pytest.approx(10 / 11)
    with pytest.raises(ValueError, match="give snr or population_snr, not both"):
        draw(noise={"snr": 1, "population_snr": 1})


def test_the_new_noises_have_their_shapes():
    def errors(**noise):
        return draw(n=200_000, p=4, noise={"sigma": 3, **noise}).errors / 3

    assert stats.kstest(errors(kind="t", df=5) / 0.6**0.5, stats.t(5).cdf).pvalue > 0.001
    assert stats.kstest(errors(kind="t", df=1), stats.cauchy.cdf).pvalue > 0.001
    assert stats.kstest(errors(kind="skewed") + 1, stats.expon.cdf).pvalue > 0.001
    assert stats.skew(errors(kind="skewed", skewness=-1)) == pytest.approx(-1, abs=0.05)
    wide = draw(p=4000, noise={"kind": "background", "strength": 3, "sigma": 0})
    assert wide.population.test_error(wide.beta) == pytest.approx(9, rel=0.1)


@pytest.mark.parametrize(
    ("signal", "beta"),
    [
        ({"s": 3, "positions": "spaced"}, [1, 0, 0, 1, 0, 0, 1]),
        ({"kind": "linear", "s": 4, "value": 8}, [8, 6, 4, 2, 0, 0, 0]),
        ({"kind": "linear", "s": 3, "value": -5, "last": -4}, [-5, -4.5, -4, 0, 0, 0, 0]),
        ({"kind": "geometric", "s": 5, "value": 8, "flat": 2}, [8, 8, 4, 2, 1, 0, 0]),
    ],
)
def test_signals_have_their_shapes(signal, beta):
    assert_allclose(Signal.parse(signal).sample(np.random.default_rng(0), 7), beta)


def test_random_sizes_follow_their_distribution():
    beta = Signal.parse({"kind": "random", "s": 5000, "value": 4}).sample(
        np.random.default_rng(0), 6000
    )
    assert stats.kstest(beta[:5000], stats.uniform(2, 4).cdf).pvalue > 0.001


class Shifted(Design):
    """It has no `variance`, a mean that is not zero, and uses the global generator."""

    def sample(self, rng, n, p):
        return np.random.uniform(0, 12**0.5, (n, p))  # noqa: NPY002


class Squares(Noise):
    def sample(self, rng, mean, factors):
        return Response(mean**2)


def test_a_users_design_is_measured_on_fresh_rows_without_moving_their_generator():
    drawn = draw(design=Shifted(), noise={"population_snr": 16})
    assert drawn.population.sigma == pytest.approx(1, rel=0.05)
    assert score("pve", drawn, np.zeros(11), 8 * 3**0.5) == pytest.approx(0, abs=0.01)
    before, first = np.random.get_state()[1], drawn.population.fresh(7)  # noqa: NPY002
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    np.random.random(1000)  # noqa: NPY002
    assert np.array_equal(drawn.population.fresh(7).X, first.X)


def test_a_noise_can_return_the_response():
    drawn = draw(noise=Squares())
    fresh = drawn.population.fresh(300)
    assert_allclose(drawn.data.y, drawn.mean**2)
    assert_allclose(fresh.y, (fresh.X @ drawn.beta) ** 2)
    assert score("pve", drawn, np.zeros(11), 16) == pytest.approx(0, abs=0.01)


def test_each_kind_of_fresh_rows_is_its_own():
    drawn = draw()
    population = drawn.population
    samples = [drawn.data, population.validation(200), population.test()]
    samples += [population.fresh(200), population.fresh(200, stream=1)]
    assert len({each.X[0, 0] for each in samples}) == 5
    assert np.array_equal(draw().population.validation(200).y, samples[1].y)


def test_metrics_of_the_chosen_set():
    drawn, guess = draw(), np.r_[2.0, 2, 1, 0, 0, 1, -1, np.zeros(4)]
    names = ["tpr", "fdr", "f_score", "model_size", "l1_error"]
    assert_allclose([score(name, drawn, guess) for name in names], [3 / 4, 2 / 5, 2 / 3, 5, 5])
    assert [score(name, draw(signal={"s": 0}), 0 * guess) for name in names] == [1, 0, 1, 0, 0]
    with pytest.raises(InputError, match="needs some noise"):
        score("relative_test_error", draw(noise={"sigma": 0}), guess)


def test_seconds_times_a_fit_that_shares_nothing():
    seen = []

    class Watched(Method):
        def apply(self, data):
            seen.append(data.predictors)
            return Method.parse({"preconditioner": "puffer"}).apply(data)

    drawn = draw()
    Metric.parse("seconds").measure(Trial(drawn, Watched()))
    assert seen[0] is drawn.data.predictors is not seen[1]
    assert seen[1].matrix().factorisation is not seen[0].matrix().factorisation


def test_after_puffer_the_fused_lasso_soft_thresholds_the_differences():
    signal = {"s": 4, "signs": "alternating", "positions": "random"}
    drawn = draw(n=30, p=29, design="steps", signal=signal)
    assert_allclose(np.diff(drawn.mean), drawn.beta)
    assert drawn.truth.values.tolist() == [1, -1, 1, -1]
    path = fit_path(drawn.data.X, drawn.data.y, preconditioner="puffer", standardize=False)
    jumps = np.diff(drawn.data.y)
    assert_allclose(path.coef_at(1), np.sign(jumps) * np.maximum(np.abs(jumps) - 1, 0), atol=1e-10)


def test_legendre_columns_are_orthonormal_and_their_preconditioner_bounds_them():
    uniform = draw(n=200_000, p=6, design={"kind": "legendre", "points": "uniform"}).data.X
    assert_allclose(uniform.T @ uniform / len(uniform), np.eye(6), atol=0.02)
    data, raw = (
        draw(n=200_000, design="legendre").data,
        {"fit_intercept": False, "standardize": False},
    )
    bounded = precondition(data.X, data.y, "rauhut_ward", **raw)[0] * (np.pi / 2) ** 0.5
    assert_allclose(bounded.T @ bounded / len(bounded), np.eye(11), atol=0.02)
    assert np.abs(bounded).max() < 2**0.5 < 4 < np.abs(data.X).max()
    with pytest.raises(InputError, match="design `legendre`"):
        precondition(draw().data.X, draw().data.y, "rauhut_ward")
