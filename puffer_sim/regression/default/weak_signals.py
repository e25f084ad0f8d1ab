"""A second look for many weak effects, which no one of them is strong enough to show.

The columns' z-scores are taken as a mixture: null N(0, 1), and a share of effects N(+-mu, 1). If
that fits much better than the null alone, columns that are more likely real than not are added.
"""

import numpy as np
from scipy.special import ndtr

from puffer_sim.regression.arrays import Floats, Indices, largest
from puffer_sim.regression.data import Standardized
from puffer_sim.regression.default.partial import PartialFit
from puffer_sim.regression.select.stepwise import DEPENDENT

_EVIDENCE = 4.0  # the log likelihood ratio needed; pure noise gives this under 1% of the time
_VISIBLE = 2.0  # smaller z-scores are only counted
_OBVIOUS = 8.0  # larger ones say nothing about effects near the threshold
_MEANS = np.arange(2.5, _OBVIOUS, 0.25)[:, None, None]


def likely_additions(data: Standardized, fit: PartialFit, degrees: int, most: int) -> Indices:
    """Up to `most` columns to add to `fit`, which has `degrees` residual degrees of freedom."""
    candidates = largest(fit.gains, most)
    candidates = candidates[np.argsort(-fit.gains[candidates], kind="stable")]
    outsiders = _distinct_scores(data, fit, candidates, degrees)
    members = np.sqrt(degrees * np.log1p(fit.losses / fit.rss))
    scores = np.concatenate([outsiders, members])
    hidden = data.Z.n_varying - np.count_nonzero(scores >= _VISIBLE)
    scores = scores[(scores >= _VISIBLE) & (scores < _OBVIOUS)]

    shares = np.geomspace(1 / data.Z.n_varying, 0.8, 30)[:, None]
    hidden_ratio = (ndtr(_VISIBLE - _MEANS) - ndtr(-_VISIBLE - _MEANS)) / (2 * ndtr(_VISIBLE) - 1)
    evidence = np.log1p(shares * (_likelihood_ratio(scores, _MEANS) - 1)).sum(axis=2)
    evidence += hidden * np.log1p(shares * (hidden_ratio - 1))[..., 0]
    if evidence.max() < _EVIDENCE:
        return candidates[:0]
    mean, share = np.unravel_index(evidence.argmax(), evidence.shape)
    odds = shares[share] / (1 - shares[share]) * _likelihood_ratio(outsiders, _MEANS[mean, 0])
    return candidates[(odds > 1) & (outsiders >= _VISIBLE)]


def _likelihood_ratio(scores: Floats, mean: Floats) -> Floats:
    return np.cosh(mean * np.minimum(scores, _OBVIOUS)) * np.exp(-(mean**2) / 2)


def _distinct_scores(
    data: Standardized, fit: PartialFit, candidates: Indices, degrees: int
) -> Floats:
    """z-scores, best first, each cut to what it adds to those before, so that none counts twice."""

    def z_score(gain: float, rss: float, degrees: int) -> float:
        return float(np.sqrt(-max(degrees - 1, 0) * np.log1p(-min(gain / rss, 1 - 1e-12))))

    columns = data.Z.take(candidates)
    columns -= (columns @ fit.basis.T) @ fit.basis
    gram, correlations = columns @ columns.T, columns @ fit.residual
    scores, rss, left = np.zeros(len(candidates)), fit.rss, degrees
    for j, gain in enumerate(fit.gains[candidates]):
        alone = z_score(gain, fit.rss, degrees)
        if alone < _VISIBLE:
            break
        if gram[j, j] > 100 * DEPENDENT and rss > 1e-12 * fit.rss:
            added = correlations[j] ** 2 / gram[j, j]
            scores[j] = min(alone, z_score(added, rss, left))
            if scores[j] >= _VISIBLE:
                rss, left, loadings = rss - added, left - 1, gram[j] / gram[j, j]
                correlations -= loadings * correlations[j]
                gram -= np.outer(loadings, gram[j])
    return scores
