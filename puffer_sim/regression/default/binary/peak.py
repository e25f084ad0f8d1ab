"""The logistic model's best fit on one support, at one level of the background."""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from puffer_sim.regression.arrays import Floats, Indices, largest
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.gibbs import NEW
from puffer_sim.regression.default.setting import Setting
from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.select.logistic_refits import (
    evidence_of,
    least_prior_ridge,
    prior_ridges,
)

# A yes or a no says little about a background beyond its leading directions. On tall data it says
# more, and all are used if they are few.
_LEADING, _FEW = 40, 200
_NEGLIGIBLE = 0.03  # a direction with less variance than this share of the noise's is left out
_LEAST_WEIGHT = 1e-8  # so that no row drops out of the reweighted problem
# Where dropping a member costs within this share of Wald's statistic, a refit would gain nothing.
_AS_EXPECTED = 0.05
_MOST_REFITS = 12  # among more members than this, no one of them moves the weights much


class Logit:
    """What stays the same throughout one fit: the likelihood and the priors."""

    def __init__(self, data: Data, setting: Setting) -> None:
        self.setting, self.Z, background = setting, setting.Z, setting.background
        self.likelihood, self.root_factor = evidence_of(data)
        self.noise = self.likelihood.prevalence * (1 - self.likelihood.prevalence)
        n, p = self.Z.shape
        self.directions = background.vectors[: p if p <= min(n // 2, _FEW) else _LEADING]
        self.least_prior = least_prior_ridge(self.Z, self.root_factor)
        # For each level, the background's variance in the log odds along each of its vectors.
        self.variances = background.variances / self.noise

    def smooth(self, level: int) -> tuple[Floats, Floats]:
        """The directions in which the background counts, and the ridge on each."""
        variances = self.variances[level, : len(self.directions)]
        counts = variances * self.noise > _NEGLIGIBLE
        return self.directions[counts], 1 / variances[counts]

    def priors(self, indices: Indices) -> Floats:
        return prior_ridges(self.Z, indices, self.root_factor)


class Peak:
    def __init__(self, logit: Logit, support: Indices, level: int) -> None:
        self.logit, self.support, self.level = logit, support, level
        free, (self.directions, self.direction_ridges) = logit.Z.space.removed, logit.smooth(level)
        self.priors = logit.priors(support)
        self._columns = np.vstack([free, self.directions, logit.Z.take(support)])
        self._ridges = np.concatenate([np.zeros(len(free)), self.direction_ridges, self.priors])
        self._coefs = logit.likelihood.fit(self._columns, self._ridges)
        self.fitted = self._coefs @ self._columns
        first_effect = len(free) + len(self.directions)
        self.effects = self._coefs[first_effect:]
        self.background = self._coefs[len(free) : first_effect] @ self.directions
        # The reweighted problem has these factors on its rows, and `pearson` for its residuals.
        residuals, variances = logit.likelihood.residuals_and_variances(self.fitted)
        self.stretches = np.sqrt(np.maximum(variances, _LEAST_WEIGHT))
        self.pearson = residuals / self.stretches

    @cached_property
    def reweighted(self) -> Matrix:
        """Z under the fit's weights, which also govern its centring and its covariates."""
        return self.logit.setting.data.in_space(self.logit.Z.space.reweighted(self.stretches)).Z

    def _misfit(self, columns: Floats, ridges: Floats, coefs: Floats) -> float:
        return float(2 * self.logit.likelihood.loss(coefs @ columns) + ridges @ coefs**2)

    @cached_property
    def misfit(self) -> float:
        """The deviance plus the priors' penalty."""
        return self._misfit(self._columns, self._ridges, self._coefs)

    @cached_property
    def _covariance(self) -> Floats:
        weighted = self._columns * self.stretches
        return np.linalg.inv(weighted @ weighted.T + np.diag(self._ridges))

    @property
    def walds(self) -> Floats:
        """Each effect over its standard error, squared."""
        return self.effects**2 / self._covariance.diagonal()[len(self._coefs) - len(self.support) :]

    @cached_property
    def score(self) -> float:
        """About the log posterior probability of the support, to choose between distant modes.

        By Laplace's method, with the Gibbs steps' prior on the support. An effect that is z
        standard errors from 0 has about 1 / z of its prior's mass near enough to fit.
        """
        size, setting = len(self.support), self.logit.setting
        widths = 1 / np.sqrt(np.maximum(self.walds, 4.0))
        odds = (NEW + np.arange(size)) / (setting.n_candidates - np.arange(size))
        smooth = len(self.logit.Z.space.removed) + np.arange(len(self.directions))
        occam = np.linalg.slogdet(self._covariance[np.ix_(smooth, smooth)])[1]
        occam += np.log(self.direction_ridges).sum()
        # Dividing by this level's probability adds in all the others.
        levels = setting.background.log_prior[self.level] - np.log(
            self.level_chances[self.level] + 1e-3
        )
        return float((occam - self.misfit) / 2 + np.log(widths * odds).sum() + levels)

    def misfits_without(self) -> Floats:
        """The same without each member in turn.

        The others move as the reweighted problem says. Where that turns out furthest from Wald's
        statistic, they are refitted.
        """
        places = np.arange(len(self._coefs) - len(self.support), len(self._coefs))
        pulls = self._covariance[places]
        starts = self._coefs - pulls * (self.effects / self._covariance.diagonal()[places])[:, None]
        misfits = np.array([self._misfit(self._columns, self._ridges, each) for each in starts])
        surprises = np.abs(misfits - self.misfit - self.walds) / (self.walds + 1)
        for member in largest(surprises, _MOST_REFITS):
            if surprises[member] > _AS_EXPECTED:
                others = np.arange(len(self._coefs)) != places[member]
                columns, ridges = self._columns[others], self._ridges[others]
                coefs = self.logit.likelihood.fit(columns, ridges, starts[member, others], 1e-5)
                misfits[member] = self._misfit(columns, ridges, coefs)
        return misfits

    @cached_property
    def level_chances(self) -> Floats:
        """The probability of each level, in the reweighted problem with the effects left free."""
        logit, background = self.logit, self.logit.setting.background
        members = self._columns[len(self._coefs) - len(self.support) :]
        basis = np.linalg.qr((np.vstack([logit.Z.space.removed, members]) * self.stretches).T)[0]
        directions = logit.directions * self.stretches
        directions -= directions @ basis @ basis.T
        gram = directions @ directions.T
        targets = directions @ (self.pearson + self.background * self.stretches)
        scores = background.log_prior.copy()
        # Levels with the same share of factors differ only in scale, and so share eigenvectors.
        for share in np.unique(background.factor_shares):
            levels = np.flatnonzero(background.factor_shares == share)
            spreads = np.sqrt(logit.variances[levels[-1], : len(gram)])
            values, vectors = np.linalg.eigh(gram * np.outer(spreads, spreads))
            scales = background.thetas[levels, None] / background.thetas[levels[-1]]
            growths = 1 + scales * np.maximum(values, 0.0)
            gains = scales * (spreads * targets @ vectors) ** 2 / growths
            scores[levels] += (gains - np.log(growths)).sum(axis=1) / 2
        return softmax(scores)

    def likeliest_level(self, unless: float = 0.5) -> int:
        """0 if no background has a probability above `unless`; otherwise the best of the others."""
        chances = self.level_chances
        return 0 if chances[0] > unless else 1 + int(chances[1:].argmax())
