"""Paths long enough that most of their active columns are eliminated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import awkward_design, equicorrelated, explicit_problem, kkt_error
from sklearn.linear_model import lars_path

from puffer_sim import fit_path
from puffer_sim.regression.path import tracers


@pytest.fixture
def eliminations(monkeypatch):
    """The size of each core that is eliminated."""
    sizes = []

    class Counted(tracers.Elimination):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            sizes.append(len(self.core))

    monkeypatch.setattr(tracers, "Elimination", Counted)
    return sizes


@pytest.fixture
def tiny_cores(monkeypatch):
    for tracer in (tracers.Homotopy, tracers.ElasticGrid):
        monkeypatch.setattr(tracer, "least_size", 5)
        monkeypatch.setattr(tracer, "fewest_candidates", 4)


@pytest.mark.parametrize("shape", [(380, 900), (900, 400)])
def test_a_whole_lasso_path_has_the_knots_of_lars(shape, eliminations):
    X, y, _ = equicorrelated(0, *shape)
    path, problem = fit_path(X, y), explicit_problem(X, y)
    alphas = lars_path(*problem[:2], method="lasso", max_iter=5000)[0]
    assert eliminations and path.stop_reason == "complete"
    assert_allclose(path.lambdas[: len(alphas) - 1], alphas[:-1] * len(X), rtol=1e-6)
    assert kkt_error(path, *problem) < 1e-11


@pytest.mark.parametrize("n_lambdas", [4, 100])
@pytest.mark.parametrize("l1_ratio", [0.02, 0.5, 1])
def test_a_long_elastic_net_is_optimal_and_misses_no_change(l1_ratio, n_lambdas, eliminations):
    X, y, _ = equicorrelated(1, 220, 260, rho=0.3)
    factors = np.random.default_rng(1).uniform(0.5, 2, 260)
    net = {"kind": "enet", "l1_ratio": l1_ratio, "n_lambdas": n_lambdas, "min_ratio": 1e-3}
    refined, plain = (
        fit_path(X, y, penalty={**net, "refine": refine}, penalty_factor=factors)
        for refine in (True, False)
    )
    assert eliminations
    for path in (refined, plain):
        error = kkt_error(path, *explicit_problem(X, y), "enet", l1_ratio=l1_ratio, factors=factors)
        assert error < 1e-10
    assert_allclose(plain.lambdas, plain.lambdas[0] * np.geomspace(1, 1e-3, n_lambdas))
    assert np.isin(plain.lambdas, refined.lambdas).all()
    supports = refined.values != 0
    assert (supports[1:] != supports[:-1]).sum(axis=1).max() == 1


@pytest.mark.parametrize("kind", ["factorial", "markers", "sparse", "repeated", "low_rank"])
@pytest.mark.parametrize("penalty", ["lasso", "enet"])
def test_cores_survive_ties_and_dependent_columns(penalty, kind, tiny_cores):
    for seed in range(12):
        X, y = awkward_design(kind, seed)
        for preconditioner in ("none", "puffer"):
            path = fit_path(X, y, penalty=penalty, preconditioner=preconditioner)
            assert path.stop_reason != "ill_conditioned"
            assert kkt_error(path, *explicit_problem(X, y, preconditioner), penalty) < 1e-9


@pytest.mark.parametrize("penalty", ["lasso", "enet", {"kind": "enet", "refine": False}])
def test_each_limit_ends_a_path_at_the_first_knot_to_reach_it(penalty, tiny_cores):
    X, y, _ = equicorrelated(2, 40, 60, rho=0.2)
    whole = fit_path(X, y, penalty=penalty)
    for size in range(1, whole.sizes.max()):
        path = fit_path(X, y, penalty=penalty, max_features=size)
        assert_array_equal(path.sizes, whole.sizes[: (whole.sizes >= size).argmax() + 1])
        assert path.stop_reason == "max_features"
    for lam in whole.lambdas[1:25] * 1.0001:
        path = fit_path(X, y, penalty=penalty, min_lambda=lam)
        assert path.lambdas[-1] <= lam * (1 + 1e-12) < path.lambdas[-2]


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("shape", [(150, 3000), (400, 300), (3000, 40)])
def test_stop_early_ends_where_glmnets_rules_say(shape, refine):
    X, y, _ = equicorrelated(3, *shape, s=20)
    net = {"kind": "enet", "min_ratio": 1e-5, "refine": False}
    whole = fit_path(X, y, penalty=net)
    misfits = ((y - whole.intercepts[:, None] - whole.coefs @ X.T) ** 2).mean(axis=1)
    explained = 1 - misfits / y.var()
    is_done = (explained > 0.999) | (np.diff(explained, prepend=0) < 1e-5 * explained)
    path = fit_path(X, y, penalty={**net, "refine": refine, "stop_early": True})
    assert path.lambdas[-1] == whole.lambdas[4 + is_done[4:].argmax()] > whole.lambdas[-1]


@pytest.mark.parametrize("scale", [1e-100, 1e100])
@pytest.mark.parametrize("penalty", ["lasso", "enet", {"kind": "enet", "refine": False}])
def test_cores_of_extreme_scale(penalty, scale, tiny_cores, eliminations):
    X, y, _ = equicorrelated(4, 40, 30, rho=0.2)
    options = {"penalty": penalty, "standardize": False}
    expected, found = fit_path(X, y, **options), fit_path(X * scale, y, **options)
    assert eliminations and found.stop_reason == expected.stop_reason
    assert_allclose(found.values[-1] * scale, expected.values[-1], atol=1e-9)
