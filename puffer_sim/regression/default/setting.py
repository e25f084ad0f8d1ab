"""What stays the same throughout one fit of the default estimator."""

from dataclasses import replace

import numpy as np

from puffer_sim.regression.arrays import EPS, Floats, Indices
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.background import Background
from puffer_sim.regression.default.outliers import Cleaned, clean

_EXACT_FIT = 1e-13  # the share of the sum of squares that a Gram matrix cannot tell from 0


def size_cap(data: Data) -> int:
    """Half the rows, beyond which no sparse model can be identified."""
    n = data.effective_n
    return max(min(n // 2, n - 2), 0)


class Setting:
    """Columns and `y` have length 1. Of identical columns, all but the first are set to 0."""

    def __init__(self, data: Data, fit_intercept: bool, has_background: bool) -> None:
        scaled = data.standardized(fit_intercept, True)
        self.first_twin = data.predictors.first_twins(fit_intercept)
        self.is_candidate = self.first_twin == np.arange(data.p)
        self.n_candidates = int(np.count_nonzero(self.is_candidate))
        # Every response on this X can use the same background.
        key, shared = ("default", fit_intercept, has_background), data.predictors.shared
        if key not in shared:
            has_twins = self.n_candidates < scaled.Z.n_varying
            distinct = scaled.Z.rescaled(1.0 * self.is_candidate) if has_twins else scaled.Z
            shared[key] = Background(distinct, is_allowed=has_background)
        self.background: Background = shared[key]
        self.Z = Z = self.background.Z
        self.data = replace(scaled, Z=Z, correlations=scaled.correlations * self.is_candidate)
        self.unit = float(np.hypot.reduce(scaled.y)) or 1.0
        self.y = scaled.y / self.unit
        counts = np.unique(data.y[Z.space.roots > 0], return_counts=True)[1]
        # Where one value fills half the rows, shifts could explain all the others away.
        self.can_have_outliers = bool(2 * counts.max() < counts.sum())
        self.cap = min(size_cap(data), self.n_candidates)
        self.cap = min(self.cap, self._most_telling_size(counts))
        mean_length = Z.space.light_spread * Z.space.means(data.y[None])[0]
        self._cleaned: dict[tuple[int, bytes], Cleaned] = {}
        self._rounding = float(4 * EPS * mean_length / self.unit) ** 2

    def least_rss(self, y: Floats, level: int = 0) -> float:
        """What rounding leaves of an exact fit of this response."""
        return max(_EXACT_FIT * float(y @ y), self._rounding) * float(self.background.floors[level])

    def level_scores(self, support: Indices, y: Floats) -> Floats:
        """The log posterior probability of each level of the background, up to a constant."""
        likelihoods = self.background.log_likelihood(support, y, self.least_rss(y))
        return likelihoods + self.background.log_prior

    def cleaned(self, level: int, support: Indices) -> Cleaned:
        if not self.can_have_outliers:
            return Cleaned.as_given(self.y)
        key = level, np.sort(support).tobytes()
        if key not in self._cleaned:
            # Whitening smears each outlier over the other rows, so a first guess is made without.
            guess = self.cleaned(0, support).shifts if level else np.zeros(len(self.y))
            self._cleaned[key] = clean(self.background, level, self.Z.take(support), self.y, guess)
        return self._cleaned[key]

    def _most_telling_size(self, counts: Indices) -> int:
        """The largest size with fewer signed models than there are orderings of y.

        A response with few distinct values has few orderings, and larger models fit it exactly by
        chance.
        """
        sizes = np.arange(1, self.cap + 1)
        log_models = np.cumsum(np.log(2 * (self.n_candidates - sizes + 1) / sizes))
        log_orderings = counts @ np.log(counts.sum() / counts)
        return max(int(np.argmax(np.append(log_models, np.inf) > log_orderings)), 1)
