"""Columns that are the same once centred and scaled, up to sign."""

import numpy as np
from numpy.typing import ArrayLike

from puffer_sim.regression.arrays import Indices, as_matrix
from puffer_sim.regression.columns import Columns

_SAME = 1e-10


def representatives(X: ArrayLike) -> Indices:
    """For each column, the first one identical to it; -1 for a constant column."""
    matrix = as_matrix(X)
    probe = np.random.default_rng(0).standard_normal(len(matrix))
    columns, products = Columns.measure(
        matrix, probe - probe.mean(), centered=True, unit_length=True
    )
    first = np.where(columns.scale > 0, np.arange(len(products)), -1)
    # Only columns with the same product with a random vector can be equal.
    order = np.argsort(np.abs(products), kind="stable")
    order = order[first[order] >= 0]
    for group in np.split(order, 1 + np.flatnonzero(np.diff(np.abs(products[order])) > _SAME)):
        group = np.sort(group)
        while len(group) > 1:
            taken = columns.take(group)
            taken *= np.sign(taken @ taken[0])[:, None]
            same = np.abs(taken - taken[0]).max(axis=1) <= _SAME
            first[group[same]] = group[0]
            group = group[~same]
    return first


def distinct_columns(X: ArrayLike) -> Indices:
    first = representatives(X)
    return np.flatnonzero(first == np.arange(len(first)))
