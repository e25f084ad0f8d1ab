"""Z's leading singular values and left vectors, from a few products with it and no Gram matrix."""

from typing import NamedTuple

import numpy as np

from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.matrix.duplicates import row_labels
from puffer_sim.regression.matrix.matrix import Matrix

_SPARE_DIRECTIONS = 8  # the last few that a range finder returns are its worst
_STARTING_COLUMNS = 512  # enough to point toward every large direction, and cheap beside a pass
# The values come from their squares, so those below this share of the largest are rounding.
_VISIBLE = 1e-6


class Sketch(NamedTuple):
    values: Floats  # largest first
    vectors: Floats  # orthonormal rows
    rest: float  # the root-mean-square of the other nonzero singular values


def sketch(Z: Matrix, rank: int, seed: int) -> Sketch:
    """A randomised range finder with one power step. It leaves at least one value for the rest.

    It starts from random sums of Z's columns, so that the order of the rows makes no difference,
    and nor does giving repeated rows as weights.
    """
    (n, p), rng = Z.shape, np.random.default_rng(seed)
    varying = np.flatnonzero(Z.scale)
    if not len(varying):
        return Sketch(np.empty(0), np.empty((0, n)), 0.0)
    width = min(rank + _SPARE_DIRECTIONS, n, p)
    chosen = rng.choice(varying, min(len(varying), max(_STARTING_COLUMNS, width)), replace=False)
    mixes = rng.standard_normal((rank + _SPARE_DIRECTIONS, len(chosen)))[:width]
    # The squares of Z Z' could overflow, so the work is done on a Z whose longest column is 1.
    size = Z.lengths.max()
    unit = Z.rescaled(np.full(p, 1 / size))
    start = np.ascontiguousarray(np.linalg.qr(unit.subset(chosen).combine(mixes).T)[0].T)
    images, gram = np.zeros(start.shape), np.zeros((width, width))
    for _, strip in unit.strips():
        products = strip.inner(start)
        images += strip.combine(products)
        gram += products @ products.T
    # This turns the images into Z times orthonormal vectors, with no third pass over Z.
    squares, rotation = np.linalg.eigh(gram)
    is_visible = squares > _VISIBLE**2 * squares[-1]
    images = (rotation[:, is_visible] / np.sqrt(squares[is_visible])).T @ images
    left, values, _ = np.linalg.svd(images.T, full_matrices=False)
    squares, vectors, count = values**2, np.ascontiguousarray(left.T), len(values)
    kept = min(rank, count - 1)
    rest = squares[kept:].sum()
    unseen = unit.lengths @ unit.lengths - squares.sum()
    if count == width and unseen > _VISIBLE**2 * squares[0]:
        rest, count = rest + unseen, max(_largest_rank(Z), count)
    return Sketch(size * values[:kept], vectors[:kept], size * (rest / (count - kept)) ** 0.5)


def _largest_rank(Z: Matrix) -> int:
    distinct_rows = len(np.unique(row_labels(Z)[Z.space.roots > 0]))
    return min(distinct_rows - len(Z.space.removed), Z.n_varying)
