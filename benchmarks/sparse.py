"""The Lasso path on a large sparse X, beside the solvers that take one."""

import celer
import glmnet
import numpy as np
import skglm
from scipy import sparse
from stopwatch import fastest
from timing import ms, peak_bytes, table

from puffer_sim import fit_path

N, P, DENSITY = 5000, 200_000, 0.002


def by_glmnet(X, y, alphas):
    model = glmnet.ElasticNet(1, lambda_path=alphas, n_splits=0, standardize=False)
    return model.fit(X, y).coef_path_[:, -1]


def by_celer(X, y, alphas):
    offsets = {"X_offset": np.asarray(X.mean(axis=0)).ravel(), "X_scale": np.ones(P)}
    return celer.celer_path(X, y - y.mean(), "lasso", alphas=alphas, **offsets)[1][:, -1]


def by_skglm(X, y, alphas):
    return skglm.Lasso().path(X, y, alphas)[1][:P, -1]


PEERS = {"glmnet": by_glmnet, "celer": by_celer, "skglm": by_skglm}


def section():
    rng = np.random.default_rng(7)
    X = sparse.random(N, P, DENSITY, "csc", random_state=rng, data_rvs=rng.standard_normal)
    lengths = sparse.linalg.norm(X, axis=0)
    X = X @ sparse.diags(N**0.5 / np.where(lengths > 0, lengths, 1))
    X = sparse.csc_matrix(X).sorted_indices()
    y = 0.3 * X[:, :20] @ np.ones(20) + rng.standard_normal(N)

    def ours(preconditioner):
        return fit_path(X, y, preconditioner=preconditioner, max_features=40, standardize=False)

    seconds, path = fastest(lambda: ours("none"))
    rows = []
    for kind in ("none", "sketched"):
        time = seconds if kind == "none" else fastest(lambda k=kind: ours(k))[0]
        memory = f"{peak_bytes(lambda k=kind: ours(k)) / 1e6:.0f} MB"
        rows.append([f"puffer-sim, `{kind}`", ms(time), f"{time / seconds:.1f}", memory])
    alphas = np.geomspace(path.lambdas[0], path.lambdas[-1], 100) / N
    expected = path.coef_at(path.lambdas[-1])
    for name, peer in PEERS.items():
        time, coefs = fastest(lambda f=peer: f(X, y, alphas))
        assert np.abs(coefs - expected).max() < 0.01 * expected.max(), f"{name} found another fit"
        rows.append([name, ms(time), f"**{time / seconds:.1f}**", ""])
    return table(["Solver", "ms", "Over ours", "Memory"], rows)
