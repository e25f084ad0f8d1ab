"""Columns that are the same once centred and scaled, up to sign, and rows that are the same."""

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, pieces_of
from puffer_sim.regression.matrix.matrix import Matrix

_SAME = 1e-10  # far above the rounding in a vector of length 1, and far below any real difference


def first_twins(Z: Matrix) -> Indices:
    """For each of Z's unit columns, the first one identical to it; -1 for one that vanishes."""
    probe = np.random.default_rng(0).standard_normal((1, Z.shape[0]))
    products = np.abs(Z.inner(probe)[0])
    varying = np.flatnonzero(Z.scale)
    first = np.full(len(products), -1)
    first[varying] = varying
    # Only columns with the same product with a random vector can be equal.
    labels = labels_of(products[varying], _SAME)
    is_shared = np.bincount(labels)[labels] > 1
    order = np.argsort(labels[is_shared], kind="stable")
    starts = 1 + np.flatnonzero(np.diff(labels[is_shared][order]))
    for group in np.split(varying[is_shared][order], starts):
        while len(group) > 1:
            leader, gaps = Z.take(group[:1])[0], []
            for piece in pieces_of(group, len(leader)):
                taken = Z.take(piece)
                gaps.append(np.abs(taken * np.sign(taken @ leader)[:, None] - leader).max(axis=1))
            same = np.concatenate(gaps) <= _SAME
            first[group[same]] = group[0]
            group = group[~same]
    return first


def row_labels(Z: Matrix) -> Indices:
    """A number for each row, shared by those whose X is the same. Weights play no part."""
    probe = np.random.default_rng(0).standard_normal((1, Z.shape[1])) * Z.scale
    products = Z.storage.combine(probe, Z.center, Z.has_small_means)[0]
    # Equal rows differ only by the order of a sum. A looser bound would join rows of a tall X.
    return labels_of(products, 1e-13 * np.abs(products).max())


def labels_of(values: Floats, tolerance: float) -> Indices:
    """0, 1, ... in increasing order of value, with one label for values within the tolerance."""
    order, labels = np.argsort(values), np.zeros(len(values), np.intp)
    labels[order[1:]] = np.cumsum(np.diff(values[order]) > tolerance)
    return labels
