"""The logistic Lasso path beside the grid solvers, on our lambdas.

All get columns that are already standardised. Each peer runs at its default tolerance, and then at
tighter ones until its answer is accurate.
"""

from functools import partial
from time import perf_counter

import numpy as np
import skglm
from older_peers import adelie_path
from older_session import in_older_python
from r_session import glmnet_path
from scipy.special import expit
from skglm.datafits import Logistic
from skglm.penalties import L1
from skglm.solvers import ProxNewton
from stopwatch import fastest
from timing import as_for_glmnet, kkt_residual, simulated
from tolerances import against_tolerances, tolerance_table

from puffer_sim import fit_path

RHO = 0.1  # more correlation slows the peers down, and us hardly at all
PATIENCE = 3  # seconds for skglm, which can take minutes where the classes nearly separate
SHAPES = [
    (100, 20), (100, 300), (1000, 1000), (5000, 200), (50_000, 100),
    (200, 10_000), (1000, 10_000), (250, 50_000),
]  # fmt: skip

# Each takes alphas = lambdas / n, and returns its seconds and a row of intercept and coefficients
# for each. `tighter` multiplies its default tolerance.


def by_glmnet(X, y, alphas, tighter):
    return glmnet_path("binomial", X, y, 1.0, alphas, tighter)


def by_adelie(X, y, alphas, tighter):
    options = {"tol": 1e-7 * tighter, "irls_tol": 1e-7 * tighter}
    options |= {"max_iters": 10**8, "lmda_path": alphas}
    return in_older_python(adelie_path, "binomial", X, y, options, budget=0.3)


def by_skglm(X, y, alphas, tighter):
    def path():
        penalty, solver = L1(alphas[0]), ProxNewton(tol=1e-4 * tighter**0.5, warm_start=True)
        model, fits = skglm.GeneralizedLinearEstimator(Logistic(), penalty, solver), []
        deadline = perf_counter() + PATIENCE
        for penalty.alpha in alphas:
            if perf_counter() > deadline:
                break
            model.fit(X, y)
            fits.append(np.append(model.intercept_, model.coef_))
        return np.array(fits)

    seconds, fits = fastest(path, 0.3)
    return seconds if len(fits) == len(alphas) else np.inf, fits


PEERS = {"glmnet": by_glmnet, "adelie": by_adelie, "skglm": by_skglm}


def error_of(X, y, alphas, fits):
    """Infinite if the solver gave up before the last lambda."""
    if len(fits) < len(alphas):
        return np.inf
    gradient = (y - expit(fits[:, :1] + fits[:, 1:] @ X.T)) @ X / len(y)
    return kkt_residual(gradient, fits[:, 1:], alphas, alphas[:, None])


def race(n, p, rho, seed):
    X, odds = simulated(n, p, rho, seed, s=10)
    X = as_for_glmnet(X, odds)[0]
    y = (2.5 * odds / odds.std() + np.random.default_rng([seed, 1]).logistic(size=n) > 0) * 1.0
    ours, path = fastest(lambda: fit_path(X, y, family="binomial", standardize=False), 0.5)
    alphas = path.lambdas / n
    return against_tolerances(
        (ours, np.column_stack([path.intercepts, path.coefs.toarray()])),
        {name: partial(peer, X, y, alphas) for name, peer in PEERS.items()},
        partial(error_of, X, y, alphas),
    )


def section():
    return tolerance_table(
        {"{:,} x {:,}".format(*each): partial(race, *each, RHO) for each in SHAPES}
    )
