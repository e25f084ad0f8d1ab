from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import equicorrelated, explicit_problem
from scipy import stats

from puffer_sim import (
    Design,
    InputError,
    Method,
    Metric,
    Model,
    Preconditioner,
    fit_path,
    irrepresentable,
)
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.conditions import Conditions, visits
from puffer_sim.regression.precondition.preconditioners import Puffer
from puffer_sim.simulation.draw import DataSettings, Draw
from puffer_sim.simulation.trial import Trial
from puffer_sim.study.config.loading import load_study

RAW = {"fit_intercept": False, "standardize": False}
LAGS = np.abs(np.subtract.outer(np.arange(4), np.arange(4)))


def draw(seed=0, **settings):
    settings = {"n": 40, "p": 60, "signal": {"s": 4, "value": 2}, **settings}
    return DataSettings.model_validate(settings).draw(np.random.SeedSequence(seed))


def measure(name, drawn, **method):
    return Metric.parse(name).measure(Trial(drawn, Method.parse(method)))


@pytest.mark.parametrize(
    ("design", "covariance"),
    [
        ("independent", np.eye(4)),
        ({"kind": "equicorrelated", "rho": 0.6}, 0.6 + 0.4 * np.eye(4)),
        ({"kind": "heavy_tailed", "rho": 0.6, "df": 9}, 0.6 + 0.4 * np.eye(4)),
        ({"kind": "autoregressive", "rho": -0.7}, (-0.7) ** LAGS),
        ({"kind": "gaussian", "covariance": (0.5**LAGS).tolist()}, 0.5**LAGS),
        ({"kind": "block", "rho": 0.5, "size": 2}, np.kron(np.eye(2), [[1, 0.5], [0.5, 1]])),
        ({"kind": "gamma_rows", "sd": 0.5}, 1.25 * np.eye(4)),
    ],
)
def test_designs_have_their_covariance(design, covariance):
    X = Design.parse(design).sample(np.random.default_rng(0), 200_000, 4)
    assert_allclose(X.T @ X / len(X), covariance, atol=0.03)


def test_rotated_designs_have_their_spectrum():
    rng = np.random.default_rng(0)
    haar = Design.parse({"kind": "haar", "condition": 100}).sample(rng, 3, 16).X
    assert_allclose(np.linalg.svd(haar)[1], [4, 0.4, 0.04])
    rotated = Design.parse({"kind": "rotated_gaussian", "condition": 4}).sample(rng, 100_000, 3).X
    assert_allclose(np.linalg.eigvalsh(np.cov(rotated.T)), np.array([3, 6, 12]) / 7, rtol=0.03)


def test_noise_has_its_level():
    uneven = draw(n=100_000, p=5, noise={"kind": "heteroskedastic", "sd": 0.5})
    scales = uneven.data.noise_scales
    assert_allclose(
        [scales.mean(), scales.std(), (uneven.errors / scales).std()], [1, 0.5, 1], 0.02
    )
    relative = draw(n=100_000, p=5, noise={"snr": 4})
    assert relative.mean.var() / relative.errors.var() == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize("kind", ["none", "puffer", "bounded", "correlation_sifting"])
@pytest.mark.parametrize("p", [12, 60])
def test_design_metrics_follow_their_formulas(kind, p):
    drawn = draw(p=p, design={"kind": "equicorrelated", "rho": 0.5})
    X = drawn.data.X
    A, noise, *_ = explicit_problem(X, drawn.errors, kind, False, False)
    ic = np.abs(A[:, 4:].T @ A[:, :4] @ np.linalg.solve(A[:, :4].T @ A[:, :4], np.ones(4))).max()
    pairs = np.corrcoef(A.T)[np.triu_indices(p, 1)]
    snr = np.log10(np.linalg.norm(A @ drawn.beta) / np.linalg.norm(noise))
    found = [
        measure(m, drawn, preconditioner=kind, **RAW) for m in ("ic", "corr_mean", "corr_sd", "snr")
    ]
    assert_allclose(found, [ic, pairs.mean(), pairs.std(), snr], atol=1e-10)
    assert irrepresentable(X, drawn.beta, preconditioner=kind) == pytest.approx(ic, abs=1e-10)


@pytest.mark.parametrize("preconditioner", ["none", "puffer"])
def test_the_recovery_shortcut_agrees_with_walking_the_path(preconditioner):
    outcomes = set()
    for seed in range(400):
        X, y, beta = equicorrelated(seed, 14, [4, 5, 20][seed % 3], 0.6, 3, [0.5, 6][seed % 2])
        path, truth = fit_path(X, y, preconditioner=preconditioner), Model.of(beta)
        shortcut = Conditions(path.problem, truth)
        walked = visits(path, truth, signed=False), visits(path, truth, signed=True)
        assert (shortcut.recovers_support, shortcut.recovers_signs) == walked
        if walked[1]:
            low, high = shortcut.sign_interval
            assert all(np.isclose(path.lambdas, end, atol=1e-6).any() for end in (low, high))
        outcomes.add(walked)
    assert outcomes == {(False, False), (True, False), (True, True)}


@pytest.mark.parametrize(("selector", "extra"), [("ols_bic", 0), ("ebic", 2 * np.log(60))])
def test_bic_selectors_match_direct_refits(selector, extra):
    for seed in range(10):
        X, y, _ = equicorrelated(seed, 50, 60, sigma=4)
        options = {"preconditioner": "puffer", **(RAW if selector == "ols_bic" else {})}
        coefs = fit_path(X, y, **options).coefs.toarray()
        sizes = range(selector == "ols_bic", 13)
        firsts = [next(b for b in coefs if np.count_nonzero(b) == size) for size in sizes]

        def criterion(b, X=X, y=y):
            design = np.column_stack([np.ones(50), X[:, b != 0]])
            residual = y - design @ np.linalg.lstsq(design, y, rcond=None)[0]
            return 50 * np.log(residual @ residual) + np.count_nonzero(b) * (np.log(50) + extra)

        method = Method.parse({**options, "selector": {"kind": selector, "max_features": 12}})
        chosen = method.apply(Data(X, y))
        assert_allclose(chosen.model.dense(60), min(firsts, key=criterion))


def test_cross_validation_preconditions_each_fold_without_its_held_out_rows():
    seen = []

    class Watched(Puffer):
        def apply(self, data):
            seen.append(data.n)
            return super().apply(data)

    X, y, beta = equicorrelated(0, 100, 200)
    selector = {"kind": "cv", "estimate": "refit"}
    model = (
        Method.parse({"preconditioner": Watched(), "selector": selector}).apply(Data(X, y)).model
    )
    assert seen == [100] + [80] * 5
    assert set(model.support) == set(np.flatnonzero(beta))


def test_selection_metrics_count_the_right_things():
    class Guess(Method):
        def fit(self, X, y):
            return np.r_[2.0, 2.0, 0, 0, 1.0, np.zeros(55)]

    drawn = draw()
    trial = Trial(drawn, Guess())
    names = ["false_negatives", "false_positives", "l2_error", "support_recovery"]
    assert [Metric.parse(name).measure(trial) for name in names] == [2, 1, 3, 0]


def test_metrics_score_any_methods_doubt():
    class Unsure(Method):
        def fit(self, X, y):
            coef, inclusion, intervals = np.zeros(60), np.zeros(60), np.zeros((60, 2))
            coef[[0, 1, 9]], inclusion[[0, 1, 9]] = 1, [1, 0.8, 0.6]
            intervals[[0, 1, 9]] = [[1, 3], [0.5, 1.5], [0, 2]]
            sets = [np.array([1, 8]), np.array([9])]
            return SimpleNamespace(
                coef_=coef, inclusion_=inclusion, intervals_=intervals, credible_sets_=sets
            )

    drawn = draw()
    names = ["brier_score", "expected_false_positives", "interval_coverage", "set_coverage"]
    trial = Trial(drawn, Unsure())
    assert_allclose([Metric.parse(n).measure(trial) for n in names], [2.4, 0.6, 2 / 3, 0.5])
    crowded = {"selector": {"kind": "fixed_size", "size": 9}}
    assert [measure(name, drawn, **crowded) for name in ("brier_score", "set_coverage")] == [
        5,
        4 / 9,
    ]
    assert measure("brier_score", drawn, kind="auto") < 0.1


def test_a_method_with_no_intervals_gets_students():
    drawn = draw(p=4)
    fit = Method.parse({"selector": {"kind": "fixed_size", "size": 4}}).apply(drawn.data)
    design = np.column_stack([drawn.data.X, np.ones(40)])
    coefs, rss, *_ = np.linalg.lstsq(design, drawn.data.y, rcond=None)
    errors = np.sqrt(rss / 35 * np.linalg.inv(design.T @ design).diagonal())
    assert_allclose(
        fit.doubt.intervals, np.transpose(stats.t.interval(0.95, 35, coefs, errors))[:4]
    )


def test_outliers_shift_their_share_of_rows():
    errors = draw(n=200, noise={"kind": "outliers", "share": 0.1, "sigma": 2}).errors
    assert (
        np.count_nonzero(np.abs(np.abs(errors) - 40) < 10)
        == 20
        == 200 - np.sum(np.abs(errors) < 10)
    )


@pytest.mark.parametrize(("n", "p"), [(400, 5), (30, 60)])
def test_noise_inflation_counts_only_the_noise_in_the_columns_span(n, p):
    drawn = draw(n=n, p=p)
    left, values, _ = np.linalg.svd(drawn.data.X, full_matrices=False)
    signal, noise = left.T @ drawn.mean, left.T @ drawn.errors
    growth = [np.linalg.norm(each / values) / np.linalg.norm(each) for each in (noise, signal)]
    found = measure("noise_inflation", drawn, preconditioner="puffer", **RAW)
    assert found == pytest.approx(growth[0] / growth[1]) and found > 0.9
    assert measure("noise_inflation", drawn) == pytest.approx(1)


def test_prediction_error_scores_the_refit():
    drawn, method = draw(), {"selector": {"kind": "fixed_size", "size": 3}}
    support = Method.parse(method).apply(drawn.data).model.support
    design = np.column_stack([np.ones(40), drawn.data.X[:, support]])
    errors = design @ np.linalg.lstsq(design, drawn.data.y, rcond=None)[0] - drawn.mean
    expected = np.mean(errors**2) / drawn.mean.var()
    assert measure("prediction_error", drawn, **method) == pytest.approx(expected)


def test_the_fixed_selectors_and_lambda_ratio_on_orthonormal_columns():
    """There the Lasso is soft thresholding, so every answer has a closed form."""
    X, scores = np.eye(6)[:, :4], np.array([5.0, -3, 2, 0.5])
    data = Data(X, X @ scores)

    def selected(**selector):
        return Method.parse({"selector": selector, **RAW}).apply(data).model.dense(4)

    assert_allclose(selected(kind="fixed_lambda", value=2.5), [2.5, -0.5, 0, 0])
    lam = 2 * np.sqrt(np.log(6) / 6)
    in_units = selected(kind="fixed_lambda", value=2, unit="theorem1")
    assert_allclose(in_units, [5 - lam, lam - 3, 2 - lam, 0])
    assert_allclose(selected(kind="fixed_size", size=2), [3, -1, 0, 0])
    assert_allclose(selected(kind="fixed_norm", norm=5.5), [3.5, -1.5, 0.5, 0])
    assert_allclose(selected(kind="fixed_norm", norm=99), scores)
    beta = np.array([1.0, -1, 0, 0])
    drawn = Draw(data, beta, Model.of(beta), X @ beta, data.y - X @ beta, None, None)
    assert measure("lambda_ratio", drawn, **RAW) == pytest.approx(3 / 2)


@pytest.mark.parametrize(
    ("metric", "method", "expected"),
    [
        ("l2_error", {}, None),
        ("l2_error", {"max_steps": 2}, "max_steps"),
        ("l2_error", {"selector": {"kind": "ebic", "max_features": 3}}, "size_cap"),
        ("l2_error", {"selector": {"kind": "fixed_size", "size": 3}}, None),
        ("l2_error", {"kind": "auto", "max_features": 3}, "size_cap"),
        ("ic", {"max_steps": 2}, None),
        ("sign_recovery", {"penalty": "mcp", "max_steps": 2}, "max_steps"),
        ("sign_recovery", {"penalty": "mcp", "max_steps": 40}, None),
    ],
)
def test_a_value_says_if_its_fit_stopped_early(metric, method, expected):
    drawn = draw(n=80)
    assert Metric.parse(metric).early_stop(Trial(drawn, Method.parse(method))) == (expected)


def test_only_a_path_has_a_preconditioned_problem():
    with pytest.raises(InputError, match="follows a path"):
        measure("ic", draw(), kind="auto")


def test_the_one_standard_error_rule_picks_smaller_models():
    def sizes(one_se):
        method = Method.parse({"selector": {"kind": "cv", "one_se": one_se}})
        draws = (Data(*equicorrelated(seed, 60, 40, sigma=4)[:2]) for seed in range(8))
        return np.array([len(method.apply(data).model.support) for data in draws])

    assert (sizes(True) <= sizes(False)).all() and (sizes(True) < sizes(False)).any()


def test_selected_signs_needs_more_than_the_support():
    class Opposite(Method):
        def fit(self, X, y):
            return -drawn.beta

    drawn = draw()
    trial = Trial(drawn, Opposite())
    assert [Metric.parse(m).measure(trial) for m in ("support_recovery", "selected_signs")] == [
        1,
        0,
    ]


def test_theorem_1s_bound_follows_its_formula():
    drawn, selector = draw(p=4), {"kind": "fixed_lambda", "value": 0.6}
    smallest = np.linalg.svd(drawn.data.X, compute_uv=False)[-1]
    found = measure("theorem1_bound", drawn, preconditioner="puffer", selector=selector, **RAW)
    assert 0 < found == pytest.approx(1 - 8 * np.exp(-((0.6 * smallest) ** 2) / 2))


BUILT_IN = {kind for kind, part in Preconditioner.kinds.items() if part.is_built_in()}


@pytest.mark.parametrize("kind", sorted(BUILT_IN - {"rauhut_ward"}))  # it takes no real design
def test_draws_that_share_an_x_have_the_correlations_of_their_own_problem(kind):
    fields = Preconditioner.kinds[kind].model_fields
    needed = {name: 1 for name, field in fields.items() if field.is_required()}
    data = {
        "design": {"kind": "bundled", "name": "wine"},
        "signal": {"s": 2, "positions": "random"},
        "noise": {"kind": "heteroskedastic", "sd": 1},
    }
    methods = {"m": {"preconditioner": {"kind": kind, **needed}, "standardize": [True, False]}}
    (cell,) = load_study({"data": data, "methods": methods, "metrics": "corr_mean"}).cells
    for replicate in range(2):
        draw = cell.draw(replicate)
        alone = Data(draw.data.X, draw.data.y, draw.data.noise_scales)
        for each in cell.measurements:
            found = Trial(draw, each.method).correlations
            assert_allclose(found, Trial(draw, each.method, alone).correlations, atol=1e-12)
            found[:] = 0
