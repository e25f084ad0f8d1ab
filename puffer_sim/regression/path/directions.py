"""A bound on every correlation, from Z's products with a few directions.

If a residual r and a column z have the parts r' and z' off those directions, then their product is
that of their coordinates to within |r'| |z'|, by Cauchy-Schwarz.
"""

import numpy as np
from scipy.linalg import lapack

from puffer_sim.regression.arrays import Floats, Reals, reciprocal, row_lengths
from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.matrix.streaming import GROUP
from puffer_sim.regression.path import optimality

_SINGLE_EPS = float(np.finfo(np.float32).eps)
_SAMPLED_ENTRIES = 1 << 15  # of the residuals, from which the directions are chosen
_STRIP_ENTRIES = 1 << 16  # of estimates, so that they stay in cache
# Past this many directions, or this share of n, the old ones cost more than they save.
_MOST_KEPT, _MOST_KEPT_SHARE = 40, 0.2


class Directions:
    """Orthonormal directions near a path's residuals. Each check adds only those that it lacks."""

    def __init__(self, Z: Matrix) -> None:
        self._Z = Z
        # Z is measured in this unit, to keep it within the range of single precision.
        self._unit = Z.lengths.max() or 1.0
        self._lengths = Z.lengths / self._unit
        n, p = Z.shape
        self._directions, self._spanned = np.empty((0, n)), np.zeros(p)
        self._products = np.empty((0, p), np.float32)  # a row for each direction, and room to grow

    def forget_if_many(self) -> None:
        if len(self._directions) > min(_MOST_KEPT, _MOST_KEPT_SHARE * self._Z.shape[0]):
            self._directions, self._spanned[:] = self._directions[:0], 0.0

    def cover(self, residuals: Floats, slack: float) -> bool:
        """Add directions until about slack / sqrt(n) is left of each residual, if more is."""
        known, n = self._directions, residuals.shape[1]
        # Neighbouring knots are alike, so on long columns it pays to look at only some of them.
        sample = residuals[:: -1 - min(residuals.size // _SAMPLED_ENTRIES, 3)]
        shapes = self._off_known(sample * reciprocal(row_lengths(sample))[:, None])
        # Pivoted Cholesky orders the residuals, each the one least spanned by those before it.
        factor, order, rank, _ = lapack.dpstrf(shapes @ shapes.T, tol=1e-12)
        needed = int(np.count_nonzero(factor.diagonal()[:rank] > slack / n**0.5))
        count = min(needed + -needed % GROUP, rank, n - len(known))
        if count:
            # A direction that was short has magnified its rounding along the known ones.
            added = self._off_known(np.linalg.qr(shapes[order[:count] - 1].T)[0].T)
            products = self._Z.inner(added / self._unit)
            self._spanned += np.einsum("ij,ij->j", products, products)
            old, new = len(known), len(known) + count
            if new > len(self._products):
                room = np.empty((2 * new, products.shape[1]), np.float32)
                room[:old], self._products = self._products[:old], room
            self._products[old:new] = products
            self._directions = np.vstack([known, added])
        return bool(count)

    def _off_known(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self._directions.T) @ self._directions

    def excess(self, residuals: Floats, lambdas: Floats, noises: Floats, weights: Floats) -> Floats:
        """For each column, a bound on the largest weight (|correlation| - lambda), less its noise.

        It is found in single precision, which is twice as fast, and allows for that rounding.
        """
        coordinates, sizes = residuals @ self._directions.T, row_lengths(residuals)
        errors = _remainder(sizes, row_lengths(coordinates) ** 2)
        rounding = _SINGLE_EPS * (len(self._directions) + 8) * sizes
        scales = weights * self._unit
        bounds = np.array(
            [lambdas * weights, errors * scales, (noises - rounding) * scales], np.float32
        )
        factors = (coordinates * scales[:, None]).astype(np.float32)
        spans = _remainder(self._lengths, self._spanned).astype(np.float32)
        lengths = self._lengths.astype(np.float32)
        excess, step = np.empty(len(lengths)), max(_STRIP_ENTRIES // len(residuals), 256)
        for start in range(0, len(lengths), step):
            strip = slice(start, start + step)
            estimates = factors @ self._products[: len(self._directions), strip]
            excess[strip] = optimality.excess(estimates, bounds, spans[strip], lengths[strip])
        return excess


def _remainder(lengths: Reals, spanned_squares: Floats) -> Reals:
    """The length left by a projection, by Pythagoras, with a margin for the cancellation."""
    return np.sqrt(np.maximum((1 + 1e-9) * lengths**2 - spanned_squares, 0.0))
