"""Profile-likelihood intervals for a logistic fit.

An end is where the loss has risen by z^2 / 2, once the other coefficients have done their best.
Wald's interval takes the loss to be a parabola. Near separation it is instead steep toward 0 and
flat beyond the peak, so that Wald's can include 0 for the surest effect.
"""

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, pieces_of
from puffer_sim.regression.path.likelihood import Likelihood

NORMAL_95 = 1.959963984540054
_RISE = NORMAL_95**2 / 2
_TOLERANCE = 2e-3  # in the loss, which puts an end within about a thousandth of its distance
_MOST_ROUNDS = 200  # three or four are usual, and a few dozen near separation


class Profile:
    """The loss plus sum ridges b^2 / 2, about its minimum `coefs`."""

    def __init__(
        self, likelihood: Likelihood, columns: Floats, ridges: Floats, start: Floats | None = None
    ) -> None:
        self._likelihood, self._columns, self._ridges = likelihood, columns, ridges
        self.coefs = likelihood.fit(columns, ridges, start)
        fitted = self.coefs @ columns
        self._least = self._loss(self.coefs, fitted)
        weighted = columns * likelihood.residuals_and_variances(fitted)[1]
        values, vectors = np.linalg.eigh(weighted @ columns.T + np.diag(ridges))
        self._covariance = vectors / np.maximum(values, 1e-300) @ vectors.T
        self.errors = np.sqrt(self._covariance.diagonal())

    def intervals(self, places: Indices) -> Floats:
        """A row of two ends for the coefficient at each place."""
        both, sides = np.repeat(places, 2), np.tile([-1.0, 1.0], len(places))
        ends = np.empty(len(both))
        for group in pieces_of(np.arange(len(both)), self._columns.shape[1]):
            ends[group] = self._ends(both[group], sides[group])
        return ends.reshape(-1, 2)

    def _ends(self, places: Indices, sides: Floats) -> Floats:
        """From Wald's ends: in turn, relax the other coefficients, and move toward the level."""
        # Each row moves its own coefficient by 1, and the others as the parabola says.
        axes = self._covariance[places] / self.errors[places, None] ** 2
        steps = axes * (sides * NORMAL_95 * self.errors[places])[:, None]
        going = np.arange(len(places))
        for _ in range(_MOST_ROUNDS):
            steps[going], misses = self._improved(steps[going], places[going], axes[going])
            if not len(going := going[misses > _TOLERANCE]):
                break
        return self.coefs[places] + steps[np.arange(len(places)), places]

    def _improved(self, steps: Floats, places: Indices, axes: Floats) -> tuple[Floats, Floats]:
        """Better steps from the minimum, and how far off each was, in terms of the loss."""
        coefs = self.coefs + steps
        fitted = coefs @ self._columns
        rises = np.maximum(self._loss(coefs, fitted) - self._least, 1e-12)
        residuals, variances = self._likelihood.residuals_and_variances(fitted)
        gradients = coefs * self._ridges - residuals @ self._columns.T
        moves = -gradients @ self._covariance
        moves -= axes * moves[np.arange(len(places)), places, None]
        curvatures = np.einsum("ij,ij->i", variances, (moves @ self._columns) ** 2)
        falls = -np.einsum("ij,ij->i", gradients, moves)
        # Newton's step, but no further than would use up the whole rise.
        limits = np.maximum(curvatures + moves**2 @ self._ridges, falls**2 / rises)
        lengths = falls / (limits + 1e-300)
        # The root of the rise is nearly linear along a ray from the minimum.
        slopes = np.maximum(np.einsum("ij,ij->i", gradients, steps), rises)
        scales = np.clip(1 + 2 * (np.sqrt(rises * _RISE) - rises) / slopes, 0.5, 2.0)
        moved = (steps + lengths[:, None] * moves) * scales[:, None]
        return moved, np.abs(rises - _RISE) + 4 * lengths * falls

    def _loss(self, coefs: Floats, fitted: Floats) -> Floats:
        return self._likelihood.loss(fitted) + coefs**2 @ self._ridges / 2
