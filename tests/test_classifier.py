"""The classifier through each interface: the estimator, the command line and a study."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import logistic_draw
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit
from scipy.stats import chi2
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import cross_validate
from sklearn.utils.estimator_checks import parametrize_with_checks

from puffer_sim import InputError, Method, Metric, PufferClassifier
from puffer_sim.regression.data import Data
from puffer_sim.regression.select.logistic_refits import LogisticRefits
from puffer_sim.simulation.draw import DataSettings
from puffer_sim.simulation.trial import Trial


@parametrize_with_checks([PufferClassifier(), PufferClassifier("trim", "lasso", "ebic")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def maximum_likelihood(X, y, weights=None):
    fit = LogisticRegression(alpha=1e-12, solver="newton-cholesky", tol=1e-12).fit(X, y, weights)
    return np.append(fit.intercept_, fit.coef_)


@pytest.mark.parametrize("selector", ["auto", "ebic"])
def test_the_model_is_maximum_likelihood_on_the_true_columns(selector):
    X, y, beta = logistic_draw(0, 400, 200, rho=0.0, shift=-1)
    chances = expit(X @ beta - 1)
    X, weights = X * np.arange(1, 201) + 7, 1 + np.arange(400) % 2 / 2
    model = PufferClassifier(selector=selector, keep=[9])
    model.fit(X, np.where(y, "yes", "no"), sample_weight=weights)
    assert np.flatnonzero(model.support_).tolist() == [0, 1, 2, 9]
    expected = maximum_likelihood(X[:, model.support_], y, weights)
    assert_allclose([model.intercept_, *model.coef_[model.support_]], expected, rtol=1e-6)
    assert_allclose(model.predict_proba(X)[:, 1], expit(model.decision_function(X)))
    assert np.abs(model.predict_proba(X)[:, 1] - chances).mean() < 0.05
    assert set(model.predict(X)) == {"no", "yes"}
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


def profile_rise(X, y, place, value):
    """Twice the loss of likelihood when one coefficient is fixed, by a general-purpose solver."""
    design, signs = np.column_stack([X, np.ones(len(y))]), 2.0 * y - 1

    def least(columns, offset):
        def loss(b):
            return np.logaddexp(0, -signs * (columns @ b + offset)).sum()

        return minimize(loss, np.zeros(columns.shape[1])).fun

    return 2 * (least(np.delete(design, place, 1), value * X[:, place]) - least(design, 0))


@pytest.mark.parametrize(("n", "value"), [(1500, 1), (200, 2), (100, 5)])
def test_a_refits_intervals_end_where_the_likelihood_ratio_test_rejects(n, value):
    X, y, _ = logistic_draw(1, n, 3, rho=0.5, value=value)
    intervals = LogisticRefits(Data(X, y), np.arange(3)).intervals()
    rises = [profile_rise(X, y, j, end) for j in range(3) for end in intervals[j]]
    assert_allclose(rises, chi2.ppf(0.95, 1), atol=0.03)


def test_intervals_are_the_refits_when_the_model_is_certain():
    X, y, _ = logistic_draw(1, 1500, 6, rho=0.0, value=1)
    model = PufferClassifier().fit(X, y)
    expected = LogisticRefits(Data(X, y), np.arange(3)).intervals()
    assert_allclose(model.intervals_[:3], expected, atol=0.02)
    assert np.isnan(model.intervals_[3:]).all()


def test_a_sure_effect_that_nearly_separates_the_classes_has_no_zero_in_its_interval():
    for rng in map(np.random.default_rng, range(12)):
        X = rng.standard_normal((100, 30))
        model = PufferClassifier().fit(X, rng.random(100) < expit(6 * X[:, 0] - 6 * X[:, 1]))
        assert model.inclusion_[:2].min() > 0.99
        assert model.intervals_[0, 0] > 0 > model.intervals_[1, 1]


def draw(seed, **settings):
    return DataSettings.model_validate(settings).draw(np.random.SeedSequence(seed))


def test_hidden_factors_are_not_credited_to_columns():
    settings = {"n": 400, "p": 400, "design": "factor", "signal": {"s": 3, "value": 2}}
    draws = [draw(seed, **settings, noise={"kind": "logistic", "strength": 2}) for seed in range(5)]
    errors = [
        sum(np.sum(model.fit(d.data.X, d.data.y).support_ != (d.beta != 0)) for d in draws)
        for model in (PufferClassifier(), PufferClassifier(selector="ebic"))
    ]
    assert errors[0] <= 2 and errors[1] > 10


def test_noise_on_rare_columns_with_rare_cases_gives_the_empty_model():
    def is_empty(rng):
        X, y = rng.random((200, 400)) < 0.02, rng.permutation(200) < 16
        return not PufferClassifier().fit(X, y).support_.any()

    assert sum(is_empty(np.random.default_rng(seed)) for seed in range(30)) >= 28


def test_a_column_that_separates_the_classes_is_found_and_stays_finite():
    X = np.random.default_rng(0).standard_normal((80, 300))
    X[:, 7] = X[:, 5] * 3
    model = PufferClassifier().fit(X, X[:, 5] > 0.3)
    assert np.flatnonzero(model.support_).tolist() == [5] and 3 < model.coef_[5] < 30
    assert_allclose(model.inclusion_[[5, 7]], 0.5, atol=0.01)
    assert model.intervals_[5, 1] < 100 and model.score(X, X[:, 5] > 0.3) > 0.95


def test_on_tall_data_a_background_does_not_swallow_effects_of_every_column():
    X, y, _ = logistic_draw(0, 3000, 60, rho=0.0, s=60, value=0.5)
    assert PufferClassifier().fit(X, y).support_.all()


def test_on_tall_data_a_background_is_not_taken_for_effects():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 100))
    model = PufferClassifier().fit(X, X @ rng.normal(0, 0.08, 100) + rng.logistic(size=2000) > 0)
    assert model.support_.sum() <= 1
    assert model.background_share_ == pytest.approx(0.64 / (0.64 + np.pi**2 / 3), abs=0.06)


def test_a_few_correlated_columns_that_all_show_the_class_are_not_taken_for_inflation():
    X, cultivars = load_wine(return_X_y=True)
    folds = cross_validate(
        PufferClassifier(), X, cultivars == 1, scoring="neg_log_loss", return_estimator=True
    )
    assert all(each.support_[[9, 12]].all() for each in folds["estimator"])
    assert -folds["test_score"].mean() < 0.15


def test_nearly_equal_columns_share_a_credible_set():
    X, y, _ = logistic_draw(2, 300, 100, s=1, value=3)
    X[:, 50] = X[:, 0] + 0.01 * X[:, 50]
    model = PufferClassifier().fit(X, y)
    assert [sorted(each) for each in model.credible_sets_] == [[0, 50]]
    assert 0.15 < model.inclusion_[0] < 0.85


def test_the_answer_does_not_depend_on_labels_storage_or_the_scale_of_weights():
    X, y, _ = logistic_draw(3, 200, 150)
    X = X * (np.abs(X) > 0.5)
    expected = PufferClassifier().fit(X, y)
    flipped = PufferClassifier().fit(csr_array(X), 3.5 - y, sample_weight=np.full(200, 1e3 + 0.5))
    assert expected.support_.any()
    assert_allclose(flipped.coef_, -expected.coef_, atol=1e-6)
    assert_allclose(flipped.predict_proba(X)[:, ::-1], expected.predict_proba(X), atol=0.02)


def test_weights_that_balance_the_classes_add_no_evidence():
    def size(rng):
        y = rng.permutation(300) < 20
        weights = np.where(y, 14.5, 1)
        return (
            PufferClassifier().fit(rng.normal(size=(300, 200)), y, sample_weight=weights).support_
        )

    assert sum(size(np.random.default_rng(seed)).any() for seed in range(20)) <= 2


def test_cross_validation_copes_with_a_rare_class():
    X, y, _ = logistic_draw(4, 300, 30, shift=-3)
    model = PufferClassifier(selector={"kind": "cv", "one_se": False}).fit(X, y)
    assert model.support_[:3].all()
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean())
    assert log_loss(y, model.predict_proba(X)) < 0.8 * log_loss(y, np.full(300, y.mean()))
    assert PufferClassifier(selector="cv").fit(X, np.arange(300) < 2).coef_.shape == (30,)


def test_deviance_and_auc_are_scikit_learns_on_fresh_rows():
    drawn = draw(0, n=200, p=20, signal={"s": 3}, noise={"kind": "logistic", "intercept": -1})
    fresh = drawn.population.fresh(50_000)
    assert_allclose(maximum_likelihood(fresh.X[:, :4], fresh.y), [-1, 1, 1, 1, 0], atol=0.05)
    trial, test = Trial(drawn, Method.parse({"family": "binomial"})), drawn.population.test()
    chances = expit(test.X @ trial.fit.predictor.coef + trial.fit.predictor.intercept)
    found = [Metric.parse(name).measure(trial) for name in ("deviance", "auc")]
    assert_allclose(found, [2 * log_loss(test.y, chances), roc_auc_score(test.y, chances)])
    with pytest.raises(InputError, match="needs a response that is not 0/1"):
        Metric.parse("pve").require_suited(drawn.settings.noise)


@pytest.fixture
def frame(write):
    X, y, _ = logistic_draw(0, 300, 12, rho=0.0)
    return pd.DataFrame(X).add_prefix("x").assign(y=y.astype(int))


def fit_json(command, frame, *options):
    frame.to_csv("data.csv", index=False)
    return json.loads(command("fit", "data.csv", "--response", "y", "--json", *options).stdout)


@pytest.mark.parametrize(
    "labels", [(0, 1), (1, 2), ("no", "Yes"), (False, True), ("-", "+"), (-0.5, 0.5)], ids=str
)
def test_fit_takes_any_two_values_for_classes(command, frame, labels):
    found = fit_json(command, frame.assign(y=[labels[k] for k in frame.y]))
    expected = maximum_likelihood(frame[["x0", "x1", "x2"]], frame.y)
    assert found["family"] == "binomial" and found["classes"] == list(map(str, labels))
    assert_allclose(list(found["odds_ratios"].values()), np.exp(expected[1:]), rtol=1e-6)


def test_the_family_and_the_positive_class_can_be_chosen(command, frame):
    words = frame.assign(y=np.where(frame.y, "case", "control"))
    words.loc[[3, 4], "y"] = words.y[[3, 4]].str.upper()
    logistic = fit_json(command, frame)["coefficients"]
    assert fit_json(command, words)["coefficients"]["x0"] == pytest.approx(-logistic["x0"])
    assert fit_json(command, words, "--positive", "Case")["coefficients"] == pytest.approx(logistic)
    squares = fit_json(command, frame, "--family", "gaussian")
    design = np.column_stack([frame[squares["selected"]], np.ones(300)])
    expected = np.linalg.lstsq(design, frame.y, rcond=None)[0]
    assert_allclose([*squares["coefficients"].values(), squares["intercept"]], expected)


def test_a_missing_word_leaves_its_row_out(command, frame):
    words = np.where(frame.y, "yes", "\uff4e\uff4f")  # "no", in full-width letters
    found = fit_json(command, frame.assign(y=["NA", "", *words[2:]]))
    assert found["coefficients"] == pytest.approx(fit_json(command, frame[2:])["coefficients"])


def test_a_code_for_a_missing_class_gets_no_weight(command, frame):
    found = fit_json(command, frame.assign(y=frame.y.where(frame.index > 4, -9)))
    assert found["coefficients"] == pytest.approx(fit_json(command, frame[5:])["coefficients"])
    assert found["family"] == "binomial" and "--na -9" in found["notes"][0]


def test_fit_prints_odds_ratios_and_predict_gives_probabilities(command, frame):
    frame.assign(y=np.where(frame.y, "ill", "fine"), z=frame.x5 + frame.x6).to_csv("data.csv")
    printed = command("fit", "data.csv", "--response", "y,z", "--out", "fit").stdout
    assert "odds of ill against fine" in printed and printed.count("odds ratio ") == 1
    table = pd.read_csv("fit/coefficients.csv").set_index(["response", "column"])
    assert table["odds ratio"]["y", "x0"] == pytest.approx(np.exp(table.coefficient["y", "x0"]))
    assert table["odds ratio"]["z"].isna().all()
    lines = command("predict", "fit/y", "data.csv").stdout.split()
    expected = PufferClassifier().fit(frame.drop(columns="y"), frame.y)
    assert_allclose(
        np.array(lines[1:], float), expected.predict_proba(frame.iloc[:, :-1])[:, 1], 1e-6
    )


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a", "b", "c"], [], "this one has 3: a, b, c"),
        ([0, 1, 2], ["--family", "binomial"], "has 3 values"),
        (["a", "b"], ["--positive", "c"], "is a or b"),
        ([0, 1], ["--penalty", "holp"], "--family gaussian"),
    ],
)
def test_mistakes_about_classes_name_their_cause(command, frame, values, options, message):
    frame.assign(y=np.resize(values, 300)).to_csv("data.csv", index=False)
    assert message in command("fit", "data.csv", "--response", "y", *options, code=2).stderr
