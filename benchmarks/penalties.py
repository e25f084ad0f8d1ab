"""Every penalty beside the grid solvers, over the same range of lambda.

All get columns that are already standardised, and run at their default tolerances. The KKT residual
of a peer's answer, in our formula, shows that it solved the same problem, and how well.
"""

import adelie
import celer
import glmnet
import numpy as np
import pycasso
import skglm
from lasso import standardized
from skglm.datafits import Quadratic
from skglm.penalties import SCAD, MCPenalty
from skglm.solvers import AndersonCD
from sklearn.linear_model import enet_path
from timing import RAW, fastest, ms, simulated, table

from puffer_sim import fit_path

GAMMA = 3.7

# Each takes columns and a response of mean square 1, and alphas = lambdas / n.


def by_glmnet(X, y, alphas, mix):
    options = {"n_splits": 0, "standardize": False, "fit_intercept": False}
    return glmnet.ElasticNet(mix, lambda_path=alphas / mix, **options).fit(X, y).coef_path_.T


def by_adelie(X, y, alphas, mix):
    options = {"intercept": False, "early_exit": False, "progress_bar": False}
    return adelie.grpnet(
        X, adelie.glm.gaussian(y), alpha=mix, lmda_path=alphas / mix, **options
    ).betas


def by_celer(X, y, alphas, mix):
    return celer.celer_path(X, y, "lasso", alphas=alphas / mix, l1_ratio=mix)[1].T


def by_sklearn(X, y, alphas, mix):
    return enet_path(X, y, l1_ratio=mix, alphas=alphas / mix)[1].T


def by_pycasso(X, y, alphas, penalty):
    solver = pycasso.Solver(
        X, y, alphas, penalty=penalty, gamma=GAMMA, useintercept=False, standardize=False
    )
    solver.train()
    return solver.coef()["beta"]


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


def kkt_residual(X, y, alphas, coefs, penalty):
    coefs = coefs.toarray() if hasattr(coefs, "toarray") else np.asarray(coefs)
    alpha, size = alphas[: len(coefs), None], np.abs(coefs)
    if penalty in ("lasso", "enet"):
        slope = alpha * (1 + (penalty == "enet") * size)
    elif penalty == "mcp":
        slope = np.maximum(alpha - size / GAMMA, 0)
    else:
        slope = np.clip((GAMMA * alpha - size) / (GAMMA - 1), 0, alpha)
    gradient = (y - coefs @ X.T) @ X / len(y)
    errors = np.where(size, np.abs(gradient - np.sign(coefs) * slope), np.abs(gradient) - alpha)
    return errors.max() / alphas[0]


def race(X, y, penalty):
    path = fit_path(X, y, penalty=penalty, max_features=40, **RAW)
    wanders, ratio = path.stop_reason == "max_steps", path.lambdas.min() / path.lambdas[0]
    grid = {"kind": "enet", "min_ratio": ratio, "refine": False}
    options = {"penalty": grid} if penalty == "enet" else {"penalty": penalty, "max_features": 40}
    ours, path = fastest(lambda: fit_path(X, y, **options, **RAW))
    alphas = path.lambdas[0] / len(y) * np.geomspace(1, ratio, 500 if wanders else 100)
    peers, setting = CONCAVE, penalty
    if penalty in ("lasso", "enet"):
        peers, setting = CONVEX, 1.0 if penalty == "lasso" else 0.5
    found = {name: fastest(lambda f=f: f(X, y, alphas, setting)) for name, f in peers.items()}
    best = min(found, key=lambda name: found[name][0])
    theirs, coefs = found[best]
    residual = kkt_residual(X, y, alphas, coefs, penalty)
    assert residual < 0.05, f"{best} solved another problem"
    return [
        f"{ms(ours)}{'*' * wanders}",
        f"{best}, {ms(theirs)}",
        f"**{theirs / ours:.1f}x**",
        f"{path.kkt_residual / path.lambdas[0]:.0e}, {residual:.0e}",
    ]


def section():
    rows = []
    for n, p in [(100, 300), (1000, 1000), (250, 32768), (20_000, 300)]:
        for rho in (0.1, 0.85):
            X, y = standardized(*simulated(n, p, rho))
            X, y = np.asfortranarray(X * n**0.5), y / y.std()
            for penalty in ("lasso", "enet", "scad", "mcp"):
                rows.append([f"{n:,} x {p:,}", rho, penalty, *race(X, y, penalty)])
    header = [
        "n x p",
        "rho",
        "Penalty",
        "Ours, ms",
        "Fastest peer, ms",
        "Ratio",
        "KKT: ours, theirs",
    ]
    return table(header, rows)
