"""The logistic Lasso path beside the grid solvers, on our lambdas.

All get columns that are already standardised. Each peer runs at its default tolerance, and then at
tighter ones until its answer is accurate.
"""

from time import perf_counter

import adelie
import numpy as np
import skglm
from lasso import standardized
from scipy.special import expit
from selection_peers import in_r
from skglm.datafits import Logistic
from skglm.penalties import L1
from skglm.solvers import ProxNewton
from timing import fastest, kkt_residual, ms, simulated, table

from puffer_sim import fit_path

ACCURATE = 1e-6  # a KKT residual, over the largest lambda; ours are held to 5e-9
DRAWS = 3
RHO = 0.1  # more correlation slows the peers down, and us hardly at all
PATIENCE = 5  # seconds for skglm, which can take minutes where the classes nearly separate
SHAPES = [
    (100, 20), (100, 300), (1000, 1000), (5000, 200), (50_000, 100),
    (200, 10_000), (1000, 10_000), (250, 50_000),
]  # fmt: skip

# Each takes alphas = lambdas / n, and returns its seconds and a row of intercept and coefficients
# for each. `tighter` multiplies its default tolerance.


def by_glmnet(X, y, alphas, tighter):
    seconds, numbers = in_r("logistic_path", X, y, 1e-7 * tighter, *alphas)
    places, values = np.reshape(numbers, (2, -1))
    fits = np.zeros((len(alphas), X.shape[1] + 1))
    fits.flat[places.astype(int) - 1] = values
    return seconds, fits


def by_adelie(X, y, alphas, tighter):
    options = {"early_exit": False, "progress_bar": False, "max_iters": 10**8}
    options |= {"tol": 1e-7 * tighter, "irls_tol": 1e-7 * tighter, "lmda_path": alphas}
    seconds, fit = fastest(lambda: adelie.grpnet(X, adelie.glm.binomial(y), **options), 0.3)
    return seconds, np.column_stack([fit.intercepts, fit.betas.toarray()])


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
    X = np.asfortranarray(standardized(X, odds)[0] * n**0.5)
    y = (2.5 * odds / odds.std() + np.random.default_rng([seed, 1]).logistic(size=n) > 0) * 1.0
    ours, path = fastest(lambda: fit_path(X, y, family="binomial", standardize=False), 0.5)
    alphas = path.lambdas / n
    our_error = error_of(X, y, alphas, np.column_stack([path.intercepts, path.coefs.toarray()]))
    rough = {name: peer(X, y, alphas, 1.0) for name, peer in PEERS.items()}
    ranked = sorted(rough, key=lambda name: rough[name][0])
    best, winner = np.inf, None
    for name in ranked:
        (seconds, fits), tighter = rough[name], 1.0
        # A peer that is already behind can only fall further.
        while seconds < best and tighter > 1e-12:
            if (error := error_of(X, y, alphas, fits)) < ACCURATE:
                best, winner = seconds, name
                break
            # The error goes with the root of the tolerance, so this aims just inside the limit.
            tighter *= (0.8 * ACCURATE / error) ** 2
            seconds, fits = PEERS[name](X, y, alphas, tighter)
    quickest, fits = rough[ranked[0]]
    return winner, [ours, best / ours, quickest / ours, our_error, error_of(X, y, alphas, fits)]


def section():
    rows = []
    for shape in SHAPES:
        winners, found = zip(*(race(*shape, RHO, 101 + k) for k in range(DRAWS)), strict=True)
        ours, accurate, rough, our_error, their_error = np.median(found, axis=0)
        rows.append([
            "{:,} x {:,}".format(*shape), ms(ours), max(winners, key=winners.count),
            f"**{accurate:.1f}x**", f"{rough:.1f}x", f"{our_error:.0e}, {their_error:.0e}",
        ])  # fmt: skip
        print(rows[-1], flush=True)
    header = ["n x p", "Ours, ms", "Fastest accurate peer", "Ratio", "Ratio at defaults"]
    return table([*header, "KKT: ours, their defaults"], rows)
