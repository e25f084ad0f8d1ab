"""Logistic refits on the original data."""

from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, Mask
from puffer_sim.regression.data import Data
from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.path.likelihood import Likelihood
from puffer_sim.regression.path.path import Model
from puffer_sim.regression.path.profile import Profile
from puffer_sim.regression.select.refits import Refits

# The prior sd of the log odds for one sd of a column, or for half the range of an indicator. It is
# there to keep a fit finite when the columns separate the classes.
_PRIOR_SD = 2.5
# A maximum of the likelihood is taken to lie at infinity if it has a standard error this many
# times that under the prior.
_UNBOUNDED = 20.0


def evidence_of(data: Data) -> tuple[Likelihood, float]:
    """The likelihood, and the factor on the roots of the weights that makes it honest.

    Only the ratios of weights matter, so their scale is set to give the intercept's score the
    variance that the likelihood claims. Equal weights become 1.
    """
    roots = data.predictors.space(True).roots
    given = Likelihood(data.y, roots / roots.max())
    share, weights = given.prevalence, given.roots**2
    factor = (
        share * (1 - share) * weights.sum() / np.sum((weights * (given.y - share)) ** 2)
    ) ** 0.5
    return Likelihood(data.y, given.roots * factor), float(factor / roots.max())


def prior_ridges(Z: Matrix, indices: Indices, root_factor: float) -> Floats:
    """One over the prior variance of each of these columns' coefficients."""
    entries = Z.storage.entries(indices)[:, Z.space.roots > 0]
    low, high = entries.min(axis=1, keepdims=True), entries.max(axis=1, keepdims=True)
    is_coded = ((entries == low) | (entries == high) | (entries == (low + high) / 2)).all(axis=1)
    steps = np.where(is_coded, (high - low)[:, 0] / 2 * Z.scale[indices], 0.0)
    return least_prior_ridge(Z, root_factor) * np.maximum(steps * Z.space.spread, 1.0) ** 2


def least_prior_ridge(Z: Matrix, root_factor: float) -> float:
    """That of a column which is no indicator."""
    return float((_PRIOR_SD * root_factor * Z.space.spread) ** -2)


def best_intercepts(likelihood: Likelihood, log_odds: Floats) -> Floats:
    """For each row of log odds, the constant to add that makes the likelihood greatest."""
    roots, share = likelihood.roots, likelihood.prevalence
    intercepts = np.log(share / (1 - share)) - log_odds @ roots**2 / (roots @ roots)
    reach = np.ones(len(log_odds))
    last = np.zeros(len(log_odds))
    for _ in range(200):
        fitted = (log_odds + intercepts[:, None]) * roots
        residuals, variances = likelihood.residuals_and_variances(fitted)
        steps = residuals @ roots / (variances @ roots**2 + 1e-300)
        # Newton's step is far too long where the likelihood is flat, so it has a limit, which
        # grows until the maximum is passed.
        reach *= np.where(steps * last < 0, 0.4, 1.5)
        intercepts += (last := np.clip(steps, -reach, reach))
        if np.abs(steps).max(initial=0.0) < 1e-10:
            break
    return intercepts


class LogisticRefits(Refits):
    """`smooth` columns, weighted as Z's are, are in every fit with the penalties `ridges`."""

    def __init__(
        self,
        data: Data,
        columns: Indices,
        fit_intercept: bool = True,
        smooth: tuple[Floats, Floats] | None = None,
    ) -> None:
        super().__init__(data, columns, fit_intercept)
        Z, (vectors, ridges) = self._data.Z, smooth or (np.empty((0, data.n)), np.empty(0))
        self._likelihood, self._root_factor = evidence_of(data)
        self._units = Z.scale / self._root_factor
        self._smooth = np.vstack([Z.space.removed, vectors])
        self._smooth_ridges = np.append(np.zeros(len(Z.space.removed)), ridges)
        self._priors = prior_ridges(Z, self._all, self._root_factor)

    def _terms(self, mask: Mask, priors: Floats) -> tuple[Floats, Floats]:
        columns = np.vstack([self._smooth, self._vectors[mask]])
        return columns, np.append(self._smooth_ridges, priors[mask])

    def fit(self, masks: Mask) -> tuple[Floats, Floats]:
        """For each row of `masks`, the coefficients under the prior, and the deviance."""
        m = len(self._smooth)
        coefs, deviances = np.zeros((len(masks), m + masks.shape[1])), np.empty(len(masks))
        for k, mask in enumerate(masks):
            if k and np.array_equal(mask, masks[k - 1]):
                coefs[k], deviances[k] = coefs[k - 1], deviances[k - 1]
                continue
            used = np.append(np.ones(m, bool), mask)
            columns, ridges = self._terms(mask, self._priors)
            coefs[k, used] = self._likelihood.fit(columns, ridges, coefs[k - 1, used])
            deviances[k] = 2 * self._likelihood.loss(coefs[k, used] @ columns)
        return coefs[:, m:] * self._units, deviances

    def deviances(self, misfits: Floats, n: int) -> Floats:
        return misfits

    def fit_all(self) -> tuple[Model, float]:
        """Maximum likelihood, or where that is not finite the fit under the prior."""
        (mask, peak), Z = self._peak, self._data.Z
        coefs = np.zeros(len(mask))
        coefs[mask] = peak.coefs[len(self._smooth) :] * self._units[mask]
        at_center = peak.coefs[0] / (Z.space.spread * self._root_factor) if Z.space.centered else 0
        return Model.of(coefs, self.columns), float(at_center - coefs @ Z.center)

    def intervals(self) -> Floats:
        """The 95% interval from each column's profile likelihood."""
        (mask, peak), ends = self._peak, np.zeros((len(self.columns), 2))
        ends[mask] = peak.intervals(np.arange(len(self._smooth), len(peak.coefs)))
        return ends * self._units[:, None]

    @cached_property
    def _peak(self) -> tuple[Mask, Profile]:
        mask = self.independent()
        held = Profile(self._likelihood, *self._terms(mask, self._priors))
        free = Profile(self._likelihood, *self._terms(mask, 1e-12 * self._priors), held.coefs)
        return mask, free if (free.errors < _UNBOUNDED * held.errors).all() else held
