"""The log odds that predict best: the average over models, blended with a ridge regression."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.default.binary.peak import Logit
from puffer_sim.regression.default.prediction import freedom_of
from puffer_sim.regression.default.sampler import Draws
from puffer_sim.regression.select.logistic_refits import best_intercepts

_ITERATIONS = 12  # of conjugate gradients, which leave the log odds right to about 0.01
_SHARES = np.linspace(0, 1, 11)[:, None]  # of the ridge regression
_STRONGEST_THETA = 300  # beyond it, any direction that counts at all is as good as free


class _DenseFit(NamedTuple):
    """Averaged over the levels."""

    coordinates: Floats  # along the background's vectors
    fitted: Floats
    left_out: Floats  # each row's fitted value, had the row been left out


def predict(logit: Logit, draws: Draws) -> tuple[Floats, Floats]:
    """A coefficient for each column of Z, and the fitted values with the intercept's part."""
    background, likelihood, pool = logit.setting.background, logit.likelihood, draws.pool
    sparse = draws.tally.coefs / len(draws.models)
    beside = _dense_fit(logit, sparse @ pool.columns, background.log_prior)
    alone = _dense_fit(logit, np.zeros(len(likelihood.y)), np.zeros(len(background.log_prior)))
    # The sparse part has seen the rows that are left out, which is worth a unit of loss a degree.
    losses = likelihood.loss(_SHARES * alone.left_out + (1 - _SHARES) * beside.left_out)
    losses += (1 - _SHARES[:, 0]) * freedom_of(draws, logit.setting)
    share = softmax(-losses) @ _SHARES[:, 0]
    coordinates = share * alone.coordinates + (1 - share) * beside.coordinates
    pulls = coordinates / background.values @ background.vectors
    coefs = background.unit * logit.Z.inner(pulls[None])[0]
    coefs[pool.indices] += (1 - share) * sparse
    return coefs, share * alone.fitted + (1 - share) * beside.fitted


def _dense_fit(logit: Logit, offset: Floats, log_prior: Floats) -> _DenseFit:
    """A ridge logistic regression at every level at once.

    The background's vectors are orthonormal, so the Hessian's diagonal serves for the whole: to
    precondition the search, in the evidence for each level, and in each row's leverage.
    """
    background, likelihood, free = logit.setting.background, logit.likelihood, logit.Z.space.removed
    levels = np.flatnonzero((log_prior > -np.inf) & (background.thetas < _STRONGEST_THETA))
    vectors = np.vstack([free, background.vectors])
    squares, variances = vectors**2, np.maximum(logit.variances[levels], 1e-12)
    ridges = np.hstack([np.zeros((len(levels), len(free))), 1 / variances])
    coefs = np.zeros(ridges.shape)
    if logit.Z.space.centered:
        intercept = best_intercepts(likelihood, offset[None] * likelihood.inverse_roots)[0]
        coefs[:, 0] = intercept * np.linalg.norm(likelihood.roots)
    fitted = offset + coefs @ vectors
    direction, last_scaled = np.zeros((2, *ridges.shape))
    last_size = np.full((len(levels), 1), np.inf)
    for iteration in range(_ITERATIONS + 1):
        residuals, weights = likelihood.residuals_and_variances(fitted)
        curvatures = weights @ squares.T + ridges + 1e-12
        if iteration == _ITERATIONS:
            break
        gradient = residuals @ vectors.T - ridges * coefs
        scaled = gradient / curvatures
        carried = np.maximum(_dots(gradient, scaled - last_scaled) / last_size, 0.0)
        direction = scaled + carried * direction
        last_scaled, last_size = scaled, _dots(gradient, scaled) + 1e-300
        shifts = direction @ vectors
        bends = _dots(weights * shifts, shifts) + _dots(ridges * direction, direction) + 1e-300
        # Newton's step along the line can be trusted only while the weights stay much the same.
        reach = 3 / (np.abs(shifts * likelihood.inverse_roots).max(axis=1, keepdims=True) + 1e-300)
        steps = np.clip(_dots(gradient, direction) / bends, -reach, reach)
        coefs += steps * direction
        fitted += steps * shifts
    occam = np.log(curvatures).sum(axis=1) + np.log(variances).sum(axis=1)
    misfits = likelihood.loss(fitted) + (_dots(ridges * coefs, coefs)[:, 0] + occam) / 2
    chances, spreads = softmax(log_prior[levels] - misfits), (1 / curvatures) @ squares
    # A diagonal holds next to nothing of any one row, so `spreads` are already those without it.
    left_out = fitted - spreads * residuals
    return _DenseFit(chances @ coefs[:, len(free) :], chances @ fitted, chances @ left_out)


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->i", a, b)[:, None]
