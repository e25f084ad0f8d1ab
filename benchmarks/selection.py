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

DRAWS = 20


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
    from puffer_sim import PufferRegressor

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
