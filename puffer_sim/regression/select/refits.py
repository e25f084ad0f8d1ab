"""Weighted least-squares refits on the original data."""

import numpy as np
lazy from scipy.special import stdtrit

from puffer_sim.regression.arrays import EPS, Floats, Indices, Mask, row_lengths
from puffer_sim.regression.data import Data
from puffer_sim.regression.path import stepwise
from puffer_sim.regression.path.path import Model

_EXACT_FIT = 1e-20  # the share of the sum of squares that rounding can leave after an exact fit


class Refits:
    """Refits on any subsets of `columns`. Covariates count only if they are among them."""

    def __init__(self, data: Data, columns: Indices, fit_intercept: bool = True) -> None:
        self.columns = columns
        self._data = Data(data.predictors.columns(columns), data.y).standardized(fit_intercept)
        Z, y = self._data.Z, self._data.y
        self._all = np.arange(len(columns))
        self._vectors, self._unit = Z.take(self._all), np.hypot.reduce(y) or 1.0
        self._y = y / self._unit
        # Exact fits all get this RSS, so that the smallest of them wins. A large mean raises it.
        mean_length = Z.space.light_spread * Z.space.means(data.y[None])[0]
        self._floor = max(_EXACT_FIT, (4 * EPS * mean_length / self._unit) ** 2)

    def fit(self, masks: Mask) -> tuple[Floats, Floats]:
        """For each row of `masks`, the coefficients, and the RSS over that of the empty model."""
        gram, targets = self._vectors @ self._vectors.T, self._vectors @ self._y
        coefs, fit = (
            np.zeros(masks.shape),
            stepwise.empty_fit(gram.diagonal(), targets, 1.0, len(gram)),
        )
        stepwise.fit_each(fit, gram, np.ascontiguousarray(masks), coefs)
        # From the residuals themselves, the RSS is second order in any error in the coefficients.
        rss = row_lengths(self._y - coefs @ self._vectors) ** 2
        return coefs * self._data.Z.scale * self._unit, np.maximum(rss, self._floor)

    def deviances(self, misfits: Floats, n: int) -> Floats:
        """-2 log likelihood up to a constant, from the second result of `fit`."""
        return n * np.log(misfits)

    def independent(self) -> Mask:
        """The columns that add anything to those before them."""
        return Refits.fit(self, np.ones((1, len(self.columns)), bool))[0][0] != 0

    def fit_all(self) -> tuple[Model, float]:
        """The model with all the columns, less any that add nothing, and its intercept."""
        kept = self.independent()
        coefs = np.zeros(len(kept))
        coefs[kept] = np.linalg.lstsq(self._vectors[kept].T, self._y, rcond=None)[0]
        coefs *= self._data.Z.scale * self._unit
        return Model.of(coefs, self.columns), float(self._data.intercepts(self._all, coefs))

    def intervals(self) -> Floats:
        """Student's 95% interval for each column; the whole line if the fit cannot give one."""
        space, solver = self._data.Z.space, np.linalg.pinv(self._vectors)
        degrees = space.n_rows - len(space.removed) - len(self.columns)
        if degrees < 1:
            return np.tile([-np.inf, np.inf], (len(self.columns), 1))
        coefs = self._y @ solver
        sigma = np.linalg.norm(self._y - coefs @ self._vectors) / degrees**0.5
        margins = stdtrit(degrees, 0.975) * sigma * np.linalg.norm(solver, axis=0)
        return (np.stack([coefs - margins, coefs + margins]) * self._data.Z.scale * self._unit).T
