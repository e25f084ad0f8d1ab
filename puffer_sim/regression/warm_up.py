"""Compile every kernel in one process, so that others find them on disk."""

from functools import cache

import numpy as np

from puffer_sim.regression.api import fit_path
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.method import Auto
from puffer_sim.regression.select.methods import PathMethod


@cache
def compile_kernels() -> None:
    X = np.random.default_rng(0).standard_normal((16, 1200))
    y = X[:, 0] + X[:, 1] + X[:, 2] / 8
    for matrix in (X, np.asfortranarray(X)):
        fit_path(matrix, y, penalty="enet", preconditioner="puffer", max_features=2)
    fit_path(X, y > 0, family="binomial", max_features=2)
    Auto().apply(Data(X, y)).model  # noqa: B018
    PathMethod.parse({"selector": "ebic"}).apply(Data(X, y)).model  # noqa: B018
