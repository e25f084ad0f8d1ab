"""Compile the kernels that some methods need in one process, so that others find them on disk."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from puffer_sim.regression.api import fit_path
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.method import Auto
from puffer_sim.regression.path.solvers import Family
from puffer_sim.regression.select.methods import Method, PathMethod


def compile_kernels(methods: Iterable[Method]) -> None:
    _compile_paths()
    for method in methods:
        if isinstance(method, PathMethod | Auto):
            _compile_method(Auto if isinstance(method, Auto) else PathMethod, method.family)
        else:
            # A user's method may call either estimator.
            _compile_method(Auto, "gaussian")
            _compile_method(Auto, "binomial")


def _sample() -> Data:
    """Large enough for a working set and for screening."""
    X = np.random.default_rng(0).standard_normal((64, 4100))
    return Data(X, X[:, 0] + X[:, 1] + X[:, 2] / 8)


@cache
def _compile_paths() -> None:
    data = _sample()
    for matrix in (data.X, np.asfortranarray(data.X)):
        fit_path(matrix, data.y, penalty="enet", preconditioner="puffer", max_features=4)
    fit_path(data.X[:, :1000], data.y, max_features=4)


@cache
def _compile_method(kind: type[PathMethod | Auto], family: Family) -> None:
    data = _sample()
    data = Data(data.predictors, data.y > 0) if family == "binomial" else data
    kind(family=family).apply(data).model  # noqa: B018
