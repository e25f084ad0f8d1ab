"""What a column's score proves when a few rows make up most of it, and the noise is not normal.

If the rows' residuals v could have fallen in any order, the score z'v has the cumulant function
sum_i K(t z_i), where K is that of the residuals. Chernoff's bound then gives its tail with no
permutations drawn. For a column that is spread over many rows, the normal tail is already right.
"""

import numpy as np

from puffer_sim.regression.arrays import Floats, Mask, pieces_of, row_lengths

_SPIKY = 4.5  # kurtosis; a normal column has 3, and an indicator of one row in six about this
_MANY_ROWS = 200  # a column spread over this many has a normal score whatever its kurtosis
_CLIP = 3.0  # standard deviations
_STEEPEST = 32.0  # the largest tilt; by then all the weight is on the most extreme residuals
_GRID = np.linspace(-1, 1, 81) ** 3  # for the entries of a unit column; finest near 0
_TILTS = 2.0 ** np.arange(-7, 0.1, 0.5)  # over the largest tilt that is tried


def are_spiky(columns: Floats) -> Mask:
    fourth_powers = np.einsum("ij,ij,ij,ij->i", columns, columns, columns, columns)
    rows = row_lengths(columns) ** 4 / np.maximum(fourth_powers, 1e-300)
    return rows < min(columns.shape[1] / _SPIKY, _MANY_ROWS)


def evidence(columns: Floats, residuals: Floats) -> Floats:
    """-log of the chance of so large a score, for unit columns that are not in the model.

    Gross errors elsewhere would drown a real effect, so it also tries the residuals clipped.
    """
    centered, tilts = residuals - np.median(residuals), _STEEPEST * _TILTS
    limit, found = _CLIP * robust_sd(centered), np.zeros(len(columns))
    for each in (centered, np.clip(centered, -limit, limit)):
        standard = _standardized(each)
        scores = columns @ standard
        cumulants = _cumulants(columns * np.sign(scores)[:, None], standard, tilts)
        found = np.maximum(found, (np.abs(scores)[:, None] * tilts - cumulants).max(axis=1))
    return found


def robust_sd(residuals: Floats) -> float:
    """From the median size, scaled to be right for normal noise."""
    return 1.4826 * float(np.median(np.abs(residuals)))


def hurdles(columns: Floats, residuals: Floats, level: float, degrees: float) -> Floats:
    """How much further each unit column must raise the log likelihood than normal noise would ask,
    before the chance of its score is below exp(-level)."""
    extra, standard = np.zeros(len(columns)), _standardized(residuals)
    normal = (2 * level) ** 0.5
    tilts = normal * _TILTS

    def gain(scores: Floats | float) -> Floats:
        return -degrees / 2 * np.log1p(-np.minimum(np.square(scores) / degrees, 0.99))

    for group in pieces_of(np.flatnonzero(are_spiky(columns)), columns.shape[1]):
        both_signs = _cumulants(columns[group], standard, np.append(tilts, -tilts))
        needed = ((level + both_signs.reshape(-1, 2, len(tilts))) / tilts).min(axis=2).max(axis=1)
        extra[group] = np.maximum(gain(needed) - gain(normal), 0.0)
    return extra


def _standardized(residuals: Floats) -> Floats:
    centered = residuals - residuals.mean()
    return centered / (centered.std() or 1.0)


def _cumulants(columns: Floats, residuals: Floats, tilts: Floats) -> Floats:
    """sum_i K(t z_i) for each column and tilt t.

    K is convex, so interpolating it on a grid errs only on the side of doubt.
    """
    below = np.clip((np.cbrt(columns) + 1) * (len(_GRID) - 1) / 2, 0, len(_GRID) - 2).astype(
        np.intp
    )
    upward = ((columns - _GRID[below]) / np.diff(_GRID)[below]).ravel()
    places = (below + len(_GRID) * np.arange(len(columns))[:, None]).ravel()
    size = len(columns) * len(_GRID)
    counts = np.bincount(places, 1 - upward, size) + np.bincount(places + 1, upward, size)
    points = np.abs(tilts).max() * _GRID
    exponents = points[:, None] * residuals
    peaks = exponents.max(axis=1)
    K = peaks + np.log(np.exp(exponents - peaks[:, None]).mean(axis=1))
    return counts.reshape(len(columns), -1) @ np.interp(_GRID[:, None] * tilts, points, K)
