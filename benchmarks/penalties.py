"""Every penalty beside the grid solvers, over the same range of lambda.

All get columns that are already standardised, and the peers run at their default tolerances. One
function computes both sides' KKT residuals, which show that they solved one problem, and how well.
"""

from functools import partial
from itertools import product

import celer
import glmnet
import numpy as np
import pycasso
import skglm
from older_peers import adelie_path
from older_session import in_older_python
from skglm.datafits import Quadratic
from skglm.penalties import SCAD, MCPenalty
from skglm.solvers import AndersonCD
from sklearn.linear_model import enet_path
from stopwatch import fastest
from timing import (
    RAW,
    SEEDS,
    Measured,
    as_for_glmnet,
    commonest,
    kkt_residual,
    ms,
    simulated,
    span,
    table,
)

from puffer_sim import fit_path

GAMMA = 3.7
SHAPES = [(100, 300), (1000, 1000), (250, 32768), (20_000, 300)]
TRIALS = (10, 30, 60)  # a peer that is behind on so few of the 100 lambdas is not given the rest

# Each takes columns and a response of mean square 1, alphas = lambdas / n, a setting, and a budget
# for repeats. It returns its seconds and its coefficients.


def timed_here(peer):
    return lambda *problem, budget: fastest(partial(peer, *problem), budget)


@timed_here
def by_glmnet(X, y, alphas, mix):
    options = {"n_splits": 0, "standardize": False, "fit_intercept": False}
    return glmnet.ElasticNet(mix, lambda_path=alphas / mix, **options).fit(X, y).coef_path_.T


def by_adelie(X, y, alphas, mix, budget):
    options = {"intercept": False, "alpha": mix, "lmda_path": alphas / mix}
    seconds, fits = in_older_python(adelie_path, "gaussian", X, y, options, budget=budget)
    return seconds, fits[:, 1:]


@timed_here
def by_celer(X, y, alphas, mix):
    return celer.celer_path(X, y, "lasso", alphas=alphas / mix, l1_ratio=mix)[1].T


@timed_here
def by_sklearn(X, y, alphas, mix):
    return enet_path(X, y, l1_ratio=mix, alphas=alphas / mix)[1].T


@timed_here
def by_pycasso(X, y, alphas, penalty):
    solver = pycasso.Solver(
        X, y, alphas, penalty=penalty, gamma=GAMMA, useintercept=False, standardize=False
    )
    solver.train()
    return solver.coef()["beta"]


@timed_here
def by_skglm(X, y, alphas, penalty):
    chosen = {"mcp": MCPenalty, "scad": SCAD}[penalty](alphas[0], GAMMA)
    solver = AndersonCD(ws_strategy="fixpoint", fit_intercept=False)
    model, coefs = skglm.GeneralizedLinearEstimator(Quadratic(), chosen, solver), []
    solver.warm_start = True
    for chosen.alpha in alphas:
        coefs.append(model.fit(X, y).coef_.copy())
    return np.array(coefs)


CONVEX = {"glmnet": by_glmnet, "adelie": by_adelie, "celer": by_celer, "scikit-learn": by_sklearn}
CONCAVE = {"pycasso": by_pycasso, "skglm": by_skglm}


def error_of(X, y, alphas, coefs, penalty):
    """The elastic net's is for a mix of 0.5."""
    coefs = coefs.toarray() if hasattr(coefs, "toarray") else np.asarray(coefs)
    alpha, size = alphas[: len(coefs), None], np.abs(coefs)
    if penalty in ("lasso", "enet"):
        slopes = alpha * (1 + (penalty == "enet") * size)
    elif penalty == "mcp":
        slopes = np.maximum(alpha - size / GAMMA, 0)
    else:
        slopes = np.clip((GAMMA * alpha - size) / (GAMMA - 1), 0, alpha)
    return kkt_residual((y - coefs @ X.T) @ X / len(y), coefs, alpha[:, 0], slopes)


def fastest_peer(X, y, alphas, penalty):
    """Its seconds, its name and its coefficients."""
    peers, setting = CONCAVE, penalty
    if penalty in ("lasso", "enet"):
        peers, setting = CONVEX, 1.0 if penalty == "lasso" else 0.5
    best = np.inf, None, None
    for name, peer in peers.items():
        trials = (partial(peer, X, y, alphas[:count], setting) for count in TRIALS)
        if best[1] is None or all(trial(budget=0)[0] < best[0] for trial in trials):
            seconds, coefs = peer(X, y, alphas, setting, budget=0.2)
            best = min(best, (seconds, name, coefs), key=lambda each: each[0])
    return best


def race(X, y, penalty):
    """The peer's name; our seconds, the ratio, both residuals, and whether our path wandered."""
    path = fit_path(X, y, penalty=penalty, max_features=40, **RAW)
    wanders, ratio = path.stop_reason == "max_steps", path.lambdas.min() / path.lambdas[0]
    grid = {"kind": "enet", "min_ratio": ratio, "refine": False}
    options = {"penalty": grid} if penalty == "enet" else {"penalty": penalty, "max_features": 40}
    ours, path = fastest(lambda: fit_path(X, y, **options, **RAW), 0.2)
    alphas = path.lambdas[0] / len(y) * np.geomspace(1, ratio, 100)
    theirs, name, coefs = fastest_peer(X, y, alphas, penalty)
    our_error = error_of(X, y, path.lambdas / len(y), path.coefs, penalty)
    their_error = error_of(X, y, alphas, coefs, penalty)
    assert their_error < 0.05, f"{name} solved another problem"
    return name, [ours, theirs / ours, our_error, their_error, wanders]


def section():
    rows, ratios = [], []
    for (n, p), rho in product(SHAPES, (0.1, 0.85)):
        draws = [as_for_glmnet(*simulated(n, p, rho, seed)) for seed in SEEDS]
        for penalty in ("lasso", "enet", "scad", "mcp"):
            names, found = zip(*(race(*each, penalty) for each in draws), strict=True)
            ours, ratio, our_error, their_error, wanders = np.median(found, axis=0)
            ratios.append(ratio)
            rows.append([
                f"{n:,} x {p:,}", rho, penalty, ms(ours) + "\\*" * int(wanders), commonest(names),
                f"**{ratio:.1f}x**", f"{our_error:.0e}, {their_error:.0e}",
            ])  # fmt: skip
    header = ["n x p", "rho", "Penalty", "Ours, ms", "Fastest peer", "Ratio", "KKT: ours, theirs"]
    return Measured(
        table(header, rows),
        f"a median of {np.median(ratios):.1f} times the speed of the fastest grid solver,"
        f" and from {span(ratios)}",
    )
