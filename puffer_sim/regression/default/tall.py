"""Least squares on all the columns, which is what Puffer amounts to on tall data.

Where most columns matter, none stands out until the others are in the model, so a search that adds
them one at a time never gets going.
"""

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, row_lengths
from puffer_sim.regression.default.setting import Setting

STANDS_OUT = 2.5  # standard errors; a low bar, since later steps prune what passes it
# The strongest background that is allowed puts about a third of the columns this far out.
_STRONG, _CROWDED_SHARE, _FEWEST_CROWDED = 4.0, 0.4, 40


class FullFit:
    def __init__(self, setting: Setting, y: Floats) -> None:
        background, spectrum = setting.background, setting.Z.factorisation.rough
        coordinates = background.vectors @ y
        scaled = spectrum.vectors[: len(coordinates)] / spectrum.values[: len(coordinates), None]
        rss = max(float(y @ y - coordinates @ coordinates), setting.least_rss(y))
        errors = row_lengths(scaled.T) * np.sqrt(rss / (background.dimension - len(coordinates)))
        sizes = np.abs(coordinates @ scaled) * setting.is_candidate
        self.significant: Indices = np.flatnonzero(sizes > STANDS_OUT * errors)
        strong = np.count_nonzero(sizes > _STRONG * errors)
        # Whether the strong effects are so many that a search would take them for a background.
        self.is_crowded = strong >= max(_CROWDED_SHARE * setting.n_candidates, _FEWEST_CROWDED)


def full_fit(setting: Setting, y: Floats) -> FullFit | None:
    """None unless the data are tall, and small enough to have been factorised."""
    background = setting.background
    is_factorised = background.is_exact and len(background.vectors) > 0
    is_tall = 2 * setting.data.p <= background.dimension
    return FullFit(setting, y) if is_factorised and is_tall else None
