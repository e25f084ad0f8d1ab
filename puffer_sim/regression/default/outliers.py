"""Outlying rows: the noise as a normal part, and a small share of shifts with a heavy tail.

The rest of the estimator sees a response from which the shifts have been taken.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from puffer_sim.regression.arrays import Floats, Mask, reciprocal
from puffer_sim.regression.default.background import Background
from puffer_sim.regression.default.tails import robust_sd

_EVIDENCE = 4.0  # the log likelihood ratio that shifts must earn; normal noise rarely gives it
_SHIFT_SCALE = 2.5  # in standard deviations of the normal part: the likeliest size of an outlier
_LARGEST_SHARE = 0.25  # with more, it would be unclear which rows are the ordinary ones
_CLIP = 3.0  # standard deviations, at which a search still sees each shift
_GROSS = 5.0  # times the root-mean-square of all smaller residuals: an error, and not a long tail
_MOST_ROUNDS, _SETTLED = 25, 0.01  # of reweighting, and the change of weight at which it ends
_LEAST_SIGMA = 1e-9  # of the largest value, so that the rounding in an exact fit is not modelled
_MIXTURE_STEPS = 8  # from the median, further steps change little


@dataclass(frozen=True, eq=False)
class Cleaned:
    """A response and its shifts, in the units and the space of the standardised y."""

    shifts: Floats
    outliers: Mask
    # Pseudo-observations: least squares on them has the robust fit's estimates and errors.
    response: Floats
    # The same with the shifts clipped instead of removed, so that a column can still claim them.
    clipped: Floats
    errors: Floats  # the shifts that stand apart from the rest of the noise

    @classmethod
    def as_given(cls, y: Floats) -> "Cleaned":
        return cls(np.zeros(len(y)), np.zeros(len(y), bool), y, y, np.zeros(len(y)))


class _Mixture(NamedTuple):
    sigma: float
    share: float

    def parts(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Each residual's density as an ordinary row and as an outlier, times their shares."""
        squares = (residuals / self.sigma) ** 2
        ordinary = np.exp(-np.minimum(squares / 2, 700)) / (2 * np.pi) ** 0.5
        shifted = squares / (_SHIFT_SCALE**2 + squares) ** 2 * 2 * _SHIFT_SCALE / np.pi
        return (1 - self.share) * ordinary / self.sigma, self.share * shifted / self.sigma

    def log_likelihood(self, residuals: Floats) -> float:
        return float(np.log(np.add(*self.parts(residuals))).sum())

    def ordinary(self, residuals: Floats) -> Floats:
        """The probability that each row is not an outlier."""
        ordinary, shifted = self.parts(residuals)
        return ordinary / (ordinary + shifted)

    def weights(self, residuals: Floats) -> Floats:
        """1 for an ordinary row, and for an outlier the weight that a Cauchy tail gives it."""
        ordinary = self.ordinary(residuals)
        return ordinary + (1 - ordinary) * 2 / (_SHIFT_SCALE**2 + (residuals / self.sigma) ** 2)


def clean(background: Background, level: int, columns: Floats, y: Floats) -> Cleaned:
    """Fit the shifts by reweighting, beside the effects of `columns` and the background."""
    space, weighed = background.Z.space, background.weigh(level, columns)
    solver = np.linalg.solve(weighed @ columns.T, weighed)

    def weighed_residual(vector: Floats) -> Floats:
        projected = space.project(vector[None])
        return background.weigh(level, projected)[0] - (solver @ vector) @ weighed

    precisions = background.row_precisions(level) - np.einsum("ij,ij->j", solver, weighed)
    # A row that the columns fit whatever its value says nothing about the noise.
    is_free = precisions > 1e-6 * precisions.max()
    roots, shifts = np.sqrt(precisions * is_free), np.zeros(len(y))
    pulls, weights = weighed_residual(y), np.ones(len(y))
    least_sigma = _LEAST_SIGMA * np.abs(y).max()
    for step in range(_MOST_ROUNDS):
        # Each row's residual had it been left out, scaled so that all have one variance.
        residuals = (weighed_residual(y - shifts) if step else pulls) * reciprocal(
            roots
        ) + shifts * roots
        mixture = _fit_mixture(residuals[is_free], least_sigma)
        if not step and _evidence(mixture, residuals[is_free]) < _EVIDENCE:
            return Cleaned.as_given(y)
        earlier, weights = weights, mixture.weights(residuals)
        if (
            np.abs(weights - earlier).max() < _SETTLED
            and np.abs(np.log(weights / earlier)).max() < 1
        ):
            break
        shifts = _shifts(weighed_residual, pulls, roots, weights, shifts)

    outliers = mixture.ordinary(residuals) < 0.5
    if not outliers.any():
        return Cleaned.as_given(y)
    fitted = (solver @ (y - shifts)) @ columns
    step_size = 0.1 * mixture.sigma
    above, below = (
        each * mixture.weights(each) for each in (residuals + step_size, residuals - step_size)
    )
    slope = np.clip((above - below)[is_free].mean() / (2 * step_size), 0.3, 1.0)
    left = y - shifts - fitted
    limits = mixture.sigma * reciprocal(roots)
    kept = np.clip(shifts, -_CLIP * limits, _CLIP * limits)
    response, clipped = space.project(fitted + np.stack([left / slope, left + kept]))
    return Cleaned(shifts, outliers, response, clipped, shifts * _are_gross(residuals))


def _are_gross(residuals: Floats) -> Mask:
    """Whether each residual lies beyond a gap in the outer half."""
    sizes = np.sort(np.abs(residuals))
    spreads = np.sqrt(np.cumsum(sizes**2) / np.arange(1, len(sizes) + 1))
    half = len(sizes) // 2
    beyond = sizes[half + 1 :][sizes[half + 1 :] > _GROSS * spreads[half:-1]]
    return np.abs(residuals) >= beyond.min(initial=np.inf)


def _fit_mixture(residuals: Floats, least_sigma: float) -> _Mixture:
    """By EM. Tied residuals could pull sigma to 0, so it stays above half the median's estimate."""
    start = max(robust_sd(residuals), least_sigma)
    mixture = _Mixture(start, 0.05)
    for _ in range(_MIXTURE_STEPS):
        ordinary = mixture.ordinary(residuals)
        sigma = float(np.sqrt(ordinary @ residuals**2 / ordinary.sum()))
        share = np.clip(1 - ordinary.mean(), 0.5 / len(residuals), _LARGEST_SHARE)
        mixture = _Mixture(max(sigma, start / 2), float(share))
    return mixture


def _evidence(mixture: _Mixture, residuals: Floats) -> float:
    """The log likelihood ratio of the mixture over one normal distribution."""
    variance = max(float(np.mean(residuals**2)), mixture.sigma**2)
    normal = (
        -len(residuals) * np.log(2 * np.pi * variance) / 2 - residuals @ residuals / variance / 2
    )
    return mixture.log_likelihood(residuals) - float(normal)


def _shifts(
    weighed_residual: Callable[[Floats], Floats],
    pulls: Floats,
    roots: Floats,
    weights: Floats,
    start: Floats,
) -> Floats:
    """Minimise (y - o)'Q(y - o) + sum Q_ii o_i^2 w_i / (1 - w_i), where `pulls` is Q y.

    For one row alone, that shifts it by the share 1 - w of its left-out residual.
    """
    scale = np.sqrt(1 - weights) * reciprocal(roots)
    system = LinearOperator(
        (len(pulls),) * 2, lambda v: scale * weighed_residual(scale * v) + weights * v, dtype=float
    )
    tolerance = 1e-3 * np.median(np.abs(pulls - weighed_residual(start)) * reciprocal(roots))
    solved, _ = cg(
        system, scale * pulls, start * reciprocal(scale), rtol=1e-12, atol=tolerance, maxiter=50
    )
    return scale * solved
