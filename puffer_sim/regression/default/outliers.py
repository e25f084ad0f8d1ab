"""Outlying rows: the noise as a normal part, and a small share of shifts with a heavy tail.

The rest of the estimator sees a response from which the shifts have been taken.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from puffer_sim.regression.arrays import Floats, Indices, Mask, reciprocal
from puffer_sim.regression.default.background import Background
from puffer_sim.regression.default.tails import robust_sd
from puffer_sim.regression.jit import kernel
from puffer_sim.regression.matrix.matrix import Matrix

_EVIDENCE = 4.0  # the log likelihood ratio that shifts must earn; normal noise rarely gives it
_SHIFT_SCALE = 2.5  # in standard deviations of the normal part: the likeliest size of an outlier
_LARGEST_SHARE = 0.25  # with more, it would be unclear which rows are the ordinary ones
_CLIP = 3.0  # standard deviations, at which a search still sees each shift
_BIWEIGHT = 3.5  # standard deviations, at which a suspect row has no weight left
_GROSS = 5.0  # times the root-mean-square of all smaller residuals: an error, and not a long tail
_MOST_ROUNDS, _SETTLED = 25, 0.01  # of reweighting, and the change of weight at which it ends
_LEAST_SIGMA = 1e-9  # of the largest value, so that the rounding in an exact fit is not modelled
_UNDERFLOW = 1200.0  # a squared residual past which the normal density is 0 in floating point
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
    def as_given(cls, y: Floats) -> Cleaned:
        return cls(np.zeros(len(y)), np.zeros(len(y), bool), y, y, np.zeros(len(y)))


class _Mixture(NamedTuple):
    sigma: float
    share: float

    def ordinary(self, residuals: Floats) -> Floats:
        """The probability that each row is not an outlier."""
        ordinary, shifted = _parts(residuals, *self)
        return ordinary / (ordinary + shifted)

    def weights(self, residuals: Floats) -> Floats:
        """1 for an ordinary row, and for an outlier the weight that a Cauchy tail gives it."""
        ordinary = self.ordinary(residuals)
        return ordinary + (1 - ordinary) * 2 / (_SHIFT_SCALE**2 + (residuals / self.sigma) ** 2)


@kernel
def _parts(residuals: Floats, sigma: float, share: float) -> Floats:
    """Two rows: each residual's density as an ordinary row and as an outlier, times the shares."""
    parts = np.zeros((2, len(residuals)))
    for i, residual in enumerate(residuals):
        square = (residual / sigma) ** 2
        if square < _UNDERFLOW:
            parts[0, i] = (1 - share) / sigma * np.exp(-square / 2) / np.sqrt(2 * np.pi)
        shifted = square / (_SHIFT_SCALE**2 + square) ** 2 * 2 * _SHIFT_SCALE / np.pi
        parts[1, i] = share / sigma * shifted
    return parts


def clean(
    background: Background, level: int, columns: Floats, y: Floats, shifts: Floats
) -> Cleaned:
    """Improve the `shifts` by reweighting, beside the effects of `columns` and the background."""
    space, weighed = background.Z.space, background.weigh(level, columns)
    solver = np.linalg.solve(weighed @ columns.T, weighed)

    def weighed_residual(vector: Floats) -> Floats:
        projected = space.project(vector[None])
        return background.weigh(level, projected)[0] - (solver @ vector) @ weighed

    precisions = background.row_precisions(level) - np.einsum("ij,ij->j", solver, weighed)
    # A row that the columns fit whatever its value says nothing about the noise.
    is_free = precisions > 1e-6 * precisions.max()
    roots = np.sqrt(precisions * is_free)
    pulls, weights = weighed_residual(y), np.ones(len(y))
    least_sigma = _LEAST_SIGMA * np.abs(y).max()
    for step in range(_MOST_ROUNDS):
        # Each row's residual had it been left out, scaled so that all have one variance.
        residuals = weighed_residual(y - shifts) * reciprocal(roots) + shifts * roots
        mixture = _fit_mixture(residuals[is_free], least_sigma)
        if not step and _evidence(mixture, residuals[is_free]) < _EVIDENCE:
            return Cleaned.as_given(y)
        earlier, weights = weights, mixture.weights(residuals)
        # A gross error's weight is near 0, where only its ratio shows whether it has settled.
        change, log_ratio = np.abs(weights - earlier).max(), np.abs(np.log(weights / earlier)).max()
        if change < _SETTLED and log_ratio < 1:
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


def without_extremes(Z: Matrix, support: Indices, y: Floats) -> Floats | None:
    """y with its residuals passed through Tukey's biweight, if their tails are at all heavy."""
    basis = np.linalg.qr(Z.take(support).T)[0].T
    fitted = basis @ y @ basis
    residuals = (y - fitted)[Z.space.roots > 0]
    limit, n = _BIWEIGHT * robust_sd(residuals), len(residuals)
    # A normal sample's kurtosis is 3, with a standard error of sqrt(24 / n).
    if not limit or n * np.sum(residuals**4) < (3 + (24 / n) ** 0.5) * np.sum(residuals**2) ** 2:
        return None
    weights = np.maximum(1 - ((y - fitted) / limit) ** 2, 0.0) ** 2
    return Z.space.project((fitted + (y - fitted) * weights / weights.mean())[None])[0]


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
    return _Mixture(*_em_steps(residuals, start))


@kernel
def _em_steps(residuals: Floats, start: float) -> tuple[float, float]:
    sigma, share, n = start, 0.05, len(residuals)
    for _ in range(_MIXTURE_STEPS):
        parts, count, squares = _parts(residuals, sigma, share), 0.0, 0.0
        for i in range(n):
            ordinary = parts[0, i] / (parts[0, i] + parts[1, i])
            count, squares = count + ordinary, squares + ordinary * residuals[i] ** 2
        sigma = max(np.sqrt(squares / count), start / 2)
        share = min(max(1 - count / n, 0.5 / n), _LARGEST_SHARE)
    return sigma, share


def _evidence(mixture: _Mixture, residuals: Floats) -> float:
    """The log likelihood ratio of the mixture over one normal distribution."""
    variance = max(float(np.mean(residuals**2)), mixture.sigma**2)
    normal = (
        -len(residuals) * np.log(2 * np.pi * variance) / 2 - residuals @ residuals / variance / 2
    )
    return float(np.log(_parts(residuals, *mixture).sum(axis=0)).sum() - normal)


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
