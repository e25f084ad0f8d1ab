"""The coefficients that predict best: the average over models, with the background's own effects.

The prior that selects well has no room for middling effects, which real data often have. So the
result is stacked with a plain ridge fit, by their leave-one-out errors.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from puffer_sim.regression.arrays import Floats, reciprocal
from puffer_sim.regression.default.background import Background
from puffer_sim.regression.default.sampler import Draws
from puffer_sim.regression.default.setting import Setting

# Three standard errors of genomic control's estimate, times the root of the number of columns.
_CLEAR_INFLATION = 7.0
_LARGEST_SHARE = 0.9  # a moment estimate can pass 1, which would leave no noise at all


class Prediction(NamedTuple):
    coefs: Floats  # of Z's columns
    background_share: float
    is_beyond_sketch: bool  # whether a background shows outside the directions that were sketched


class _DenseFit(NamedTuple):
    pulls: Floats  # its effects are Z' times these
    sum_of_squares: float  # the posterior mean of |Z u|^2
    left_out: Floats  # each row's residual, had the row been left out


def predict(setting: Setting, draws: Draws, y: Floats) -> Prediction:
    background, pool, Z = setting.background, draws.pool, setting.Z
    sparse = draws.tally.coefs / len(draws.models)
    residuals = y - sparse @ pool.columns
    beside = _dense_fit(background, draws.level_chances, residuals)
    is_beyond_sketch = bool(draws.inflation - 1 > _CLEAR_INFLATION / Z.n_varying**0.5)
    if is_beyond_sketch:
        beside = _with_rest(beside, background, residuals, draws.inflation)
    scores = background.log_likelihood(pool.indices[:0], y, setting.least_rss(y))
    alone = _dense_fit(background, softmax(scores), y)

    errors = beside.left_out / max(1 - freedom_of(draws, setting) / background.dimension, 0.5)
    gap = beside.left_out - alone.left_out
    optimism = errors @ errors - beside.left_out @ beside.left_out
    share = np.clip((beside.left_out @ gap + optimism / 2) / (gap @ gap or 1.0), 0.0, 1.0)

    coefs = background.unit * Z.inner((share * alone.pulls + (1 - share) * beside.pulls)[None])[0]
    coefs[pool.indices] += (1 - share) * sparse
    return Prediction(
        coefs, min(beside.sum_of_squares / float(y @ y or 1.0), 1.0), is_beyond_sketch
    )


def freedom_of(draws: Draws, setting: Setting) -> float:
    """The sparse part's degrees of freedom. A doubtful column costs more, being one of many."""
    chances = draws.inclusion
    return float(chances.sum() + 2 * np.log(setting.n_candidates) * (chances @ (1 - chances)))


def _dense_fit(background: Background, chances: Floats, y: Floats) -> _DenseFit:
    """Averaged over the levels. Along each vector, the background takes 1 - 1 / (1 + theta K)."""
    coordinates, floors = background.vectors @ y, background.floors / background.scales
    taken = 1 - floors[:, None] - background.extras / background.scales[:, None]
    squares, level = coordinates**2, int(chances.argmax())
    variances = ((1 - taken) @ squares + floors * (y @ y - squares.sum())) / background.dimension
    return _DenseFit(
        (chances @ taken / background.values * coordinates) @ background.vectors,
        float(chances @ (taken**2 @ squares + variances * taken.sum(axis=1))),
        background.weigh(level, y) * reciprocal(background.row_precisions(level)),
    )


def _with_rest(fit: _DenseFit, background: Background, y: Floats, inflation: float) -> _DenseFit:
    """With the background outside the sketched directions, from the inflation of the scores.

    That is 1 + share V / a^2, where a and V are the mean and variance of K's other eigenvalues. One
    random probe gives those. The best effects are then a multiple of the scores.
    """
    Z, vectors = background.Z, background.vectors
    probe = Z.space.project(np.random.default_rng(0).standard_normal((1, Z.shape[0])))
    probe -= probe @ vectors.T @ vectors
    image = background.unit * Z.combine(Z.inner(probe))
    image -= image @ vectors.T @ vectors
    mean, mean_square = (np.vdot(each, image) / np.vdot(probe, probe) for each in (probe, image))
    share = min((inflation - 1) * mean**2 / max(mean_square - mean**2, 1e-12), _LARGEST_SHARE)
    outside = y - vectors @ y @ vectors
    return fit._replace(
        pulls=fit.pulls + share / (mean * inflation) * outside,
        sum_of_squares=fit.sum_of_squares + float(share * outside @ outside),
    )
