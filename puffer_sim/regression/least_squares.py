"""Least-squares refits on the original data."""

import numpy as np

from puffer_sim.regression.arrays import EPS, Floats, Indices, reciprocal, row_lengths
from puffer_sim.regression.columns import zero_if_constant
from puffer_sim.regression.data import Data
from puffer_sim.regression.kernels import subsets
from puffer_sim.regression.path import Model


class Refits:
    """Refits on any subsets of the columns `names`."""

    def __init__(self, data: Data, names: Indices, fit_intercept: bool = True) -> None:
        self.names, self._y_center = names, data.y.mean() * fit_intercept
        self._columns = data.X.T[names].astype(float, copy=False)
        self._centers = self._columns.mean(axis=1) * fit_intercept
        self._columns -= self._centers[:, None]
        lengths = row_lengths(self._columns)
        self._scales = reciprocal(zero_if_constant(lengths, self._centers, data.n))
        self._columns *= self._scales[:, None]
        y = data.centered_y if fit_intercept else data.y
        self._unit = np.hypot.reduce(y) or 1.0
        self._y = y / self._unit
        # Exact fits all get this RSS, so that the smallest of them wins.
        self._floor = max(1e-20, data.n * (4 * EPS * self._y_center / self._unit) ** 2)

    def fit(self, masks: subsets.Mask) -> tuple[Floats, Floats]:
        """For each row of `masks`, the coefficients, and the RSS over that of the empty model."""
        gram, targets = self._columns @ self._columns.T, self._columns @ self._y
        coefs = subsets.fit_each(gram, targets, np.ascontiguousarray(masks))
        # From the residuals themselves, the RSS is second order in any error in the coefficients.
        rss = row_lengths(self._y - coefs @ self._columns) ** 2
        return coefs * self._scales * self._unit, np.maximum(rss, self._floor)

    def intercepts(self, coefs: Floats) -> Floats:
        return self._y_center - coefs @ self._centers

    def fit_all(self) -> tuple[Model, float]:
        """The model with all the columns, less any that add nothing, and its intercept."""
        kept = self.fit(np.ones((1, len(self.names)), bool))[0][0] != 0
        coefs = np.zeros(len(kept))
        coefs[kept] = np.linalg.lstsq(self._columns[kept].T, self._y, rcond=None)[0]
        coefs *= self._scales * self._unit
        return Model.of(coefs, self.names), float(self.intercepts(coefs))
