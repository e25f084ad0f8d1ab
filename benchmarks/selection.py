"""False positives plus false negatives of the default estimator and its peers, and their times."""

import warnings
from time import perf_counter

import numpy as np
from abess import LinearRegression
from glmnet import ElasticNet
from selection_designs import HELD_OUT, TUNING
from skglm import MCPRegression
from sklearn.linear_model import lars_path
from sklearn.preprocessing import scale
from timing import table

from puffer_sim import PufferRegressor

DRAWS = 20
NOISE_DRAWS = 100


def cap(X):
    return min(int(len(X) / np.log(len(X))), X.shape[1])


def best_by_ebic(X, y, supports):
    n, p = X.shape

    def ebic(support):
        columns = np.column_stack([np.ones(n), X[:, list(support)]])
        residual = y - columns @ np.linalg.lstsq(columns, y, rcond=None)[0]
        return n * np.log(residual @ residual) + len(support) * (np.log(n) + 2 * np.log(p))

    return min({tuple(support) for support in supports if len(support) <= cap(X)}, key=ebic)


def ours(X, y):
    return np.flatnonzero(PufferRegressor().fit(X, y).coef_)


def abess_ebic(X, y):
    model = LinearRegression(support_size=range(cap(X) + 1), ic_type="ebic")
    return np.flatnonzero(model.fit(X, y).coef_)


def mcp_ebic(X, y):
    Z, supports = np.asfortranarray(scale(X)), [()]
    model = MCPRegression(gamma=3, warm_start=True)
    for alpha in np.abs(Z.T @ y).max() / len(y) * np.geomspace(1, 1e-3, 100):
        supports.append(np.flatnonzero(model.set_params(alpha=alpha).fit(Z, y).coef_))
        if len(supports[-1]) > cap(X):
            break
    return best_by_ebic(X, y, supports)


def lasso_ebic(X, y):
    coefs = lars_path(scale(X), y - y.mean(), method="lasso", max_iter=3 * cap(X))[2]
    return best_by_ebic(X, y, map(np.flatnonzero, coefs.T))


def glmnet_cv(X, y):
    """With python-glmnet's default of three folds, which is its fastest; the one-SE rule."""
    return np.flatnonzero(ElasticNet(random_state=0).fit(X, y).coef_)


METHODS = {
    "puffer-sim": ours,
    "abess": abess_ebic,
    "MCP": mcp_ebic,
    "Lasso": lasso_ebic,
    "glmnet CV": glmnet_cv,
}


def measure(method, case, seeds):
    """Mean errors and median seconds."""
    errors, seconds = [], []
    for seed in seeds:
        X, y, truth = case.draw(seed)
        start = perf_counter()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            chosen = method(X, y)
        seconds.append(perf_counter() - start)
        errors.append(len(set(chosen) ^ set(truth)))
    return float(np.mean(errors)), float(np.median(seconds))


def section():
    rows, strong = [], []
    for name, case in {**TUNING, **HELD_OUT}.items():
        # Seeds below 100 were seen during development.
        found = [measure(method, case, range(100, 100 + DRAWS)) for method in METHODS.values()]
        errors, seconds = np.array(found).T
        strong += [errors] if case.is_strong else []
        label = f"{name}{'*' * (name in HELD_OUT)}"
        speed = f"{seconds[0] * 1e3:.0f} ms, {seconds[-1] / seconds[0]:.1f}x"
        rows.append([label, f"{case.n} x {case.p}", *(f"{e:.2f}" for e in errors), speed])
    rows.append(
        ["**total, weak ones aside**", "", *(f"**{e:.1f}**" for e in np.sum(strong, 0)), ""]
    )
    noise = [case._replace(s=0) for case in (TUNING | HELD_OUT).values() if case.n * case.p <= 3e5]
    empty = [
        np.mean([not len(ours(*case.draw(seed)[:2])) for seed in range(first, first + NOISE_DRAWS)])
        for first, case in zip(range(0, 10**6, NOISE_DRAWS), noise, strict=False)
    ]
    return (
        table(["Design (* held out)", "n x p", *METHODS, "Our time; against glmnet CV"], rows)
        + f"\n\nOn pure noise it returned the empty model in {np.mean(empty):.1%} of"
        f" {NOISE_DRAWS * len(noise):,} draws over {len(noise)} of these designs"
        f" ({min(empty):.0%} on the worst)."
    )
