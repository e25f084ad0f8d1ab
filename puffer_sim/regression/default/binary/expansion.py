"""A least-squares problem that stands in for the logistic one near a peak, for the Gibbs steps.

The reweighted problem alone would be wrong where it matters. It values a member by Wald's
statistic, which falls as an effect comes close to separating the classes, and an outsider by its
score, which is far too large for a rare column among rare cases. Both are corrected here to the
likelihood ratio.
"""

import numpy as np
from scipy.linalg import solve_triangular

from puffer_sim.regression.arrays import Floats, Indices, largest, pieces_of
from puffer_sim.regression.default import gibbs
from puffer_sim.regression.default.binary.peak import Peak
from puffer_sim.regression.default.descent import DISTINCT
from puffer_sim.regression.default.pool import Pool, promising
from puffer_sim.regression.default.sampler import NEWCOMERS, NORMAL_MEDIAN, room_for
from puffer_sim.regression.path.stepwise import Stepwise, add_each, empty_fit

# The Gibbs steps estimate the noise. With this many degrees of freedom, it is as good as known.
_DEGREES = 1e6
_WORTH_CORRECTING = 4.0  # a smaller score gives a column no chance, right or wrong
_MOST_CORRECTED = 2000
_FITTING_ROUNDS = 10
_STEPS = np.array([0.15, 0.3, 0.5, 0.7, 1.0, 1.4, 2.0])  # tried, as multiples of Newton's
# Three standard errors of the median of p scores, over its mean, are this over sqrt(p).
_CHANCE_INFLATION = 7.0
_FEWEST_SCORES = 100  # among fewer, the effects themselves can move the median


class Expansion:
    def __init__(self, peak: Peak, kept: Indices) -> None:
        """`kept` are columns that the pool must have."""
        self.peak, setting = peak, peak.logit.setting
        directions = peak.reweighted.space.project(peak.directions * peak.stretches)
        root = np.linalg.cholesky(directions @ directions.T + np.diag(peak.direction_ridges))
        # Integrating the background out takes from each column its products with these.
        self._shrunk = solve_triangular(root, directions, lower=True) if len(root) else directions
        self._members = peak.reweighted.take(peak.support)
        survey = self._survey()
        is_outside = setting.is_candidate.copy()
        is_outside[peak.support] = False
        scores = np.where(is_outside, survey.correlations**2 / survey.leftovers, 0.0)
        ratios = self._likelihood_ratios(survey, scores)
        typical = survey.squares[setting.is_candidate].mean()
        count, inflation = float(setting.n_candidates), _inflation(peak, scores[is_outside])
        evidence = gibbs.Evidence(count, _DEGREES, inflation, typical, 1.0, np.empty(0))
        corrected = survey._replace(
            correlations=np.sign(survey.correlations) * np.sqrt(ratios * survey.leftovers)
        )
        likely = promising(corrected, setting.is_candidate, NEWCOMERS)
        self.pool = Pool(setting.background, np.append(likely, np.setdiff1d(kept, likely)))
        is_outside[self.pool.indices] = False
        self.outside, work = np.empty(len(scores)), np.empty((2, len(scores)))
        gibbs.chances(
            corrected, evidence._replace(discounts=is_outside * 1.0), -1, self.outside, work
        )
        excess = (scores - ratios)[self.pool.indices] / evidence.inflation
        self.evidence = evidence._replace(discounts=np.exp(-np.clip(excess / 2, -100, 100)))
        self.gram, self._targets, self._rss = self._quadratic()

    def fit(self, support: Indices) -> Stepwise:
        room = min(room_for(support, self.peak.logit.setting), len(self.gram))
        fit = empty_fit(self.gram.diagonal(), self._targets, self._rss, room)
        places = np.sort(self.pool.places(support))
        add_each(fit, places, self.gram[places], DISTINCT)
        return fit

    def _survey(self) -> Stepwise:
        """The fit on the support, with what every column would add to it, from one pass over X."""
        peak, size, Z = self.peak, len(self.peak.support), self.peak.reweighted
        products = Z.inner(np.vstack([self._members, peak.pearson, self._shrunk]))
        taken = products[size + 1 :]
        rows = products[:size] - taken[:, peak.support].T @ taken
        squares = np.maximum(Z.lengths**2 - np.einsum("ij,ij->j", taken, taken), 0.0)
        targets = products[size] + peak.effects @ rows
        rows[np.arange(size), peak.support] += peak.priors
        squares += peak.logit.least_prior
        squares[peak.support] = rows[np.arange(size), peak.support]
        fit = empty_fit(squares, targets, 0.0, size)
        add_each(fit, peak.support, rows, 0.0)
        np.maximum(fit.leftovers, DISTINCT * squares, out=fit.leftovers)
        fit.rss[0] = _DEGREES
        return fit

    def _likelihood_ratios(self, survey: Stepwise, scores: Floats) -> Floats:
        """The fall in the misfit if a column joins, and the others move as they would at first."""
        peak, likelihood, ratios = self.peak, self.peak.logit.likelihood, scores.copy()
        suspects = largest(scores, _MOST_CORRECTED)
        suspects = suspects[scores[suspects] > _WORTH_CORRECTING]
        loss = likelihood.loss(peak.fitted)
        for group in pieces_of(suspects, len(peak.fitted)):
            own = peak.reweighted.take(group)
            own -= survey.loadings[: len(peak.support), group].T @ self._members
            own -= own @ self._shrunk.T @ self._shrunk
            steps = survey.correlations[group] / survey.leftovers[group]
            own *= steps[:, None]
            # The priors' part is exactly quadratic, and is what the rows do not account for.
            slopes = scores[group] - own @ peak.pearson
            curvatures = scores[group] - np.einsum("ij,ij->i", own, own)
            own /= peak.stretches
            gains = [
                2 * (loss - likelihood.loss(peak.fitted + t * own) + t * slopes)
                - t * t * curvatures
                for t in _STEPS
            ]
            ratios[group] = np.maximum(np.max(gains, axis=0), 0.0)
        return ratios

    def _quadratic(self) -> tuple[Floats, Floats, float]:
        """The pool's Gram matrix, its products with the response, and that response's square."""
        peak, size = self.peak, len(self.peak.support)
        columns = peak.reweighted.take(self.pool.indices)
        taken = columns @ self._shrunk.T
        gram = columns @ columns.T - taken @ taken.T
        # The members come first in the pool.
        targets = columns @ peak.pearson + gram[:, :size] @ peak.effects
        gram += np.diag(np.append(peak.priors, np.full(len(gram) - size, peak.logit.least_prior)))
        # A correlated column that takes a member's place has its share of the member's correction.
        own = gram[:size, :size]
        change, loadings = _stiffened(own, peak) - own, np.linalg.solve(own, gram[:size])
        targets += loadings.T @ change @ peak.effects
        gram += loadings.T @ change @ loadings
        return gram, targets, _DEGREES + float(targets[:size] @ peak.effects)


def _stiffened(gram: Floats, peak: Peak) -> Floats:
    """The members' Gram matrix, changed until dropping one, or all, costs the likelihood ratio.

    Each member's direction is stretched, and so is the direction in which all shrink together.
    Adding 1 to both sides leaves alone whatever costs next to nothing.
    """
    effects = peak.effects
    if not len(effects):
        return gram
    each = np.maximum(peak.misfits_without() - peak.misfit, 0.0)
    together = Peak(peak.logit, peak.support[:0], peak.level).misfit - peak.misfit
    for _ in range(_FITTING_ROUNDS):
        pulls = gram @ effects
        cost = float(effects @ pulls) + 1
        gram = gram + np.outer(pulls, pulls) * max(together + 1 - cost, 0.0) / cost**2
        stretches = np.sqrt((each + 1) / (effects**2 / np.linalg.inv(gram).diagonal() + 1))
        gram = gram * np.outer(stretches, stretches)
    return gram


def _inflation(peak: Peak, scores: Floats) -> float:
    """Genomic control, for the part of a background that lies outside the fitted directions.

    With no such part, large scores are effects that have yet to be found, however many they are.
    """
    background = peak.logit.setting.background
    has_rest = len(peak.logit.directions) < len(background.vectors) or not background.is_exact
    if not (peak.level and has_rest and len(scores) >= _FEWEST_SCORES):
        return 1.0
    found = float(np.median(scores)) / NORMAL_MEDIAN
    return found if found > 1 + _CHANCE_INFLATION / len(scores) ** 0.5 else 1.0
