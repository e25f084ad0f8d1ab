"""Paths that run to their end, beside lars_path and beside the grid solvers."""

from functools import partial

import numpy as np
from older_peers import adelie_path
from older_session import in_older_python
from penalties import error_of
from r_session import glmnet_path, in_r
from sklearn.linear_model import lars_path
from stopwatch import fastest
from timing import RAW, SEEDS, Measured, as_for_glmnet, simulated, table
from tolerances import against_tolerances, tolerance_table

from puffer_sim import fit_path

RHO, MIX = 0.1, 0.5
SIDES = (500, 1000, 2000)
LARGEST_FOR_LARS = 1000  # it takes minutes beyond this
SHAPES = [
    (1000, 1000, 0.0),
    (1000, 1000, 0.1),
    (1000, 1000, 0.5),
    (5000, 1000, 0.1),
    (500, 5000, 0.1),
]


def whole(side, seed):
    """The Lasso's knots and seconds, lars_path's ratio to that, and the refined elastic net's."""
    X, y = as_for_glmnet(*simulated(side, side, RHO, seed))
    seconds, path = fastest(lambda: fit_path(X, y, **RAW), 0, patience=1)
    assert (
        path.stop_reason == "complete"
        and error_of(X, y, path.lambdas / side, path.coefs, "lasso") < 1e-8
    )
    net, lars = fastest(lambda: fit_path(X, y, penalty="enet", **RAW), 0, patience=1)[0], np.nan
    if side <= LARGEST_FOR_LARS:
        jobs = (
            partial(lars_path, X, y, Gram=g, method="lasso", max_iter=10**5) for g in (None, True)
        )
        lars = min(fastest(job, 0, patience=0)[0] for job in jobs)
    return len(path.lambdas), seconds, lars / seconds, net / seconds


def lasso_section():
    found = np.median([[whole(side, seed) for seed in SEEDS] for side in SIDES], axis=1)
    growths = np.append(np.nan, found[1:, 1] / found[:-1, 1])
    rows = [
        [f"{side:,} x {side:,}", f"{knots:,.0f}", f"{seconds:.2f}"]
        + ["" if np.isnan(each) else f"{each:.1f}" for each in (growth, lars, net)]
        for side, (knots, seconds, lars, net), growth in zip(SIDES, found, growths, strict=True)
    ]
    header = ["n x p", "Knots", "Lasso, s", "Over the row above", "lars_path over ours"]
    return Measured(
        table([*header, "Elastic net over Lasso"], rows),
        f"{found[1, 1]:.1f} s at 1,000 x 1,000, where that is {found[1, 2]:.1f} times the speed of"
        f" `lars_path`, and {found[2, 1]:.1f} s at 2,000 x 2,000",
    )


def by_glmnet(X, y, lambdas, tighter):
    seconds, fits = glmnet_path("gaussian", X, y, MIX, lambdas, tighter)
    return seconds, fits[:, 1:]


def by_adelie(X, y, lambdas, tighter):
    options = {"intercept": False, "max_iters": 10**8, "tol": 1e-7 * tighter}
    options |= {"alpha": MIX, "lmda_path": lambdas}
    seconds, fits = in_older_python(adelie_path, "gaussian", X, y, options, budget=0, patience=1)
    return seconds, fits[:, 1:]


def race(n, p, rho, seed):
    X, y = as_for_glmnet(*simulated(n, p, rho, seed))
    lambdas = np.array(in_r("own_lambdas", X, y, MIX)[1])
    grid = {"n_lambdas": len(lambdas), "min_ratio": lambdas[-1] / lambdas[0], "refine": False}
    ours, path = fastest(lambda: fit_path(X, y, penalty={"kind": "enet", **grid}, **RAW), 0.3)
    np.testing.assert_allclose(path.lambdas / n, MIX * lambdas, rtol=1e-9)
    peers = {"glmnet": by_glmnet, "adelie": by_adelie}
    return against_tolerances(
        (ours, path.coefs),
        {name: partial(peer, X, y, lambdas) for name, peer in peers.items()},
        partial(error_of, X, y, MIX * lambdas, penalty="enet"),
    )


def elastic_net_section():
    return tolerance_table(
        {"{:,} x {:,}, rho {}".format(*each): partial(race, *each) for each in SHAPES}
    )
