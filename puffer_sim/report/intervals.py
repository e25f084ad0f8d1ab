"""Confidence intervals for a mean, or for a paired difference. Rows of an array are cells."""

import numpy as np
from scipy.special import ndtri, stdtrit

from puffer_sim.regression.arrays import Floats

_STRAY_COUNT = 2.0  # one column in place of another is two errors


def interval(
    values: Floats, rival: Floats | None, alpha: float, *, may_be_proportion: bool = True
) -> tuple[float, float]:
    """Wilson's for a proportion, Newcombe's for paired proportions, else Student's."""
    if not (may_be_proportion and _is_binary(values) and (rival is None or _is_binary(rival))):
        return student(values if rival is None else values - rival, alpha)
    return wilson(values, alpha) if rival is None else newcombe(values, rival, alpha)


def wilson(successes: Floats, alpha: float) -> tuple[float, float]:
    share, spread = float(successes.mean()), float(ndtri(alpha / 2)) ** 2 / successes.size
    half = (spread * (share * (1 - share) + spread / 4)) ** 0.5
    return (share + spread / 2 - half) / (1 + spread), (share + spread / 2 + half) / (1 + spread)


def newcombe(first: Floats, second: Floats, alpha: float) -> tuple[float, float]:
    """Two Wilson intervals combined with the samples' correlation, corrected for continuity."""
    a, b = float(first.mean()), float(second.mean())
    (a_low, a_high), (b_low, b_high) = wilson(first, alpha), wilson(second, alpha)
    covariance, scale = float((first * second).mean()) - a * b, float(first.std() * second.std())
    covariance = max(covariance - 0.5 / first.size, 0.0) if covariance > 0 else covariance
    correlation = covariance / scale if scale else 0.0

    def combined(x: float, y: float) -> float:
        return max(x * x - 2 * correlation * x * y + y * y, 0.0) ** 0.5

    return a - b - combined(a - a_low, b_high - b), a - b + combined(a_high - a, b - b_low)


def student(values: Floats, alpha: float) -> tuple[float, float]:
    """For the average of the cells' means, with Welch's degrees of freedom.

    Draws that all agree do not prove that every draw would. So the variance is at least what one
    stray draw would have given: by 2 for a count, or else by the value's own size.
    """
    cells, replicates = values.shape
    if replicates < 2 or not np.isfinite(values).all():
        is_settled = replicates > 1 and (values == values.flat[0]).all()
        return (float(values.flat[0]),) * 2 if is_settled else (-np.inf, np.inf)
    mean, variances = float(values.mean()), values.var(axis=1, ddof=1) / replicates / cells**2
    is_constant = (values == values[:, :1]).all()
    stray = _STRAY_COUNT if (values == values.round()).all() else is_constant * abs(mean)
    error = max(variances.sum() ** 0.5, stray / values.size)
    shares = np.full(cells, 1 / cells) if is_constant else variances / (variances.sum() or 1.0)
    half = float(stdtrit((replicates - 1) / (shares @ shares or 1.0), 1 - alpha / 2) * error)
    return mean - half, mean + half


def _is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())
