import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import equicorrelated

from puffer_sim import PathError, fit_path
from puffer_sim.regression.path import glmnet_engine


@pytest.mark.parametrize("preconditioner", ["none", "puffer"])
@pytest.mark.parametrize("penalty", ["lasso", {"kind": "enet", "l1_ratio": 0.3}])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_engines_agree(penalty, preconditioner, standardize):
    pytest.importorskip("glmnet")
    X, y, _ = equicorrelated(0, 40, 90, rho=0.3)
    X[:, 7] = 1.0
    options = {"penalty": penalty, "preconditioner": preconditioner, "max_features": 20}
    options |= {"standardize": standardize, "fit_intercept": standardize}
    theirs, ours = fit_path(X, y + 3, engine="glmnet", **options), fit_path(X, y + 3, **options)
    assert theirs.stop_reason == "max_features"
    expected = [ours.coef_at(lam) for lam in theirs.lambdas]
    assert_allclose(theirs.coefs.toarray(), expected, atol=1e-4)
    between = theirs.lambdas[10:12].mean()
    assert_allclose(theirs.coef_at(between), ours.coef_at(between), atol=1e-4)


def test_the_elastic_net_stops_early_where_glmnet_does():
    glmnet = pytest.importorskip("glmnet")
    for seed, sigma in enumerate([0.1, 3.0]):
        X, y, _ = equicorrelated(seed, 100, 12, sigma=sigma)
        theirs = glmnet.ElasticNet(alpha=0.5, n_splits=0, tol=1e-14).fit(X, y)
        ours = fit_path(X, y, penalty={"kind": "enet", "refine": False, "stop_early": True})
        assert len(theirs.lambda_path_) < 100
        assert_allclose(ours.lambdas, theirs.lambda_path_ * 0.5 * np.sqrt(100))


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "glmnet", None)
    with pytest.raises(ValueError, match=r"\[glmnet\]"):
        fit_path(np.eye(3), [1, 2, 4], engine="glmnet")
    with pytest.raises(ValueError, match="lasso and enet"):
        fit_path(np.eye(3), [1, 2, 4], engine="glmnet", penalty="mcp")


def test_the_engines_agree_on_weights_and_penalty_factors():
    pytest.importorskip("glmnet")
    (X, y, _), rng = equicorrelated(1, 40, 30), np.random.default_rng(1)
    options = {"sample_weight": rng.gamma(2, 1, 40), "penalty_factor": rng.choice([0, 1, 3], 30)}
    theirs = fit_path(X, y, penalty="enet", engine="glmnet", **options)
    ours = fit_path(X, y, penalty="enet", **options)
    expected = [ours.coef_at(lam) for lam in theirs.lambdas]
    assert_allclose(theirs.coefs.toarray(), expected, atol=1e-3)


def test_both_engines_stop_early_at_the_same_lambda():
    pytest.importorskip("glmnet")
    X, y, _ = equicorrelated(0, 100, 12, sigma=0.1)
    penalty = {"kind": "enet", "refine": False, "stop_early": True}
    theirs = fit_path(X, y, penalty=penalty, engine="glmnet")
    assert len(theirs.lambdas) < 100
    assert_allclose(theirs.lambdas, fit_path(X, y, penalty=penalty).lambdas)


def test_an_answer_that_is_not_optimal_is_refused(monkeypatch):
    pytest.importorskip("glmnet")
    solve = glmnet_engine._fit
    monkeypatch.setattr(glmnet_engine, "_fit", lambda *arguments: 0.9 * solve(*arguments))
    with pytest.raises(PathError, match="did not converge"):
        fit_path(*equicorrelated(0, 40, 20)[:2], engine="glmnet")
