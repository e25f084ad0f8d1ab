"""Whether a background is really a group of weak effects.

With more rows than columns, either can explain z-scores that are too spread out, and the sampler
passes from one account to the other too rarely to weigh them. Their shapes differ, though: a
background leaves the scores normal, and a group of effects leaves them in clusters.
"""

import numpy as np

from puffer_sim.regression.arrays import Floats

_SIZES = np.geomspace(3, 12, 13)[:, None, None]  # of the effects, in standard errors
_SHARES = np.array([0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.8, 0.95])[:, None]
# With more noise than this in the scores, the background hides little, and the sampler can decide.
NOISIEST = 0.75
HARMLESS = 0.9  # a background that leaves this much noise, as hidden factors do, hides nothing


def look_clustered(scores: Floats, noise_share: float) -> bool:
    """Whether clusters fit the scores better than the best normal distribution does.

    Noise alone would give them the variance `noise_share`.
    """
    sizes = np.abs(scores) / noise_share**0.5
    null = np.exp(-(sizes**2) / 2)
    effect = (np.exp(-((sizes - _SIZES) ** 2) / 2) + np.exp(-((sizes + _SIZES) ** 2) / 2)) / 2
    clustered = np.log((1 - _SHARES) * null + _SHARES * effect + 1e-300).sum(axis=2).max()
    spread_out = -len(sizes) * (np.log(np.mean(sizes**2)) + 1) / 2
    return bool(clustered > spread_out)
