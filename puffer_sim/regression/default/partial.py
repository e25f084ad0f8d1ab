"""What every column would add to a least-squares fit."""

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, row_lengths
from puffer_sim.regression.data import Standardized
from puffer_sim.regression.select.stepwise import DEPENDENT


class PartialFit:
    """The fit of y, scaled to length 1, on `support`, which must be independent unit columns."""

    def __init__(self, data: Standardized, support: Indices) -> None:
        self.support = support
        y = data.y / np.hypot.reduce(data.y)
        basis, triangle = np.linalg.qr(data.Z.take(support).T)
        self.basis = basis.T
        self.residual = y - (self.basis @ y) @ self.basis
        self.rss = float(self.residual @ self.residual)
        products = data.Z.inner(np.vstack([self.residual, self.basis]))
        self._correlations, self._loadings = products[0], products[1:]
        self._leftovers = np.maximum(1 - row_lengths(self._loadings.T) ** 2, 100 * DEPENDENT)
        self._leftovers[support] = np.inf
        # Each row of the inverse gives the direction that only one member spans.
        self._own_directions = np.linalg.inv(triangle)
        self._own_directions /= row_lengths(self._own_directions)[:, None]
        self._own_parts = self._own_directions @ (self.basis @ y)

    @property
    def gains(self) -> Floats:
        """The fall in RSS if each column were added."""
        return self._correlations**2 / self._leftovers

    @property
    def losses(self) -> Floats:
        """The rise in RSS if each member were dropped."""
        return self._own_parts**2

    def best_replacements(self) -> Indices:
        """For each member, the column that would best take its place."""
        freed = self._own_directions @ self._loadings
        pulls = self._correlations + freed * self._own_parts[:, None]
        return (pulls**2 / (self._leftovers + freed**2)).argmax(axis=1)
