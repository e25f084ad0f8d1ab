"""What the default estimator is asked and what it answers, for either kind of response."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, Mask
from puffer_sim.regression.data import Data
from puffer_sim.regression.default import summaries
from puffer_sim.regression.default.sampler import Draws
from puffer_sim.regression.default.setting import Setting, size_cap
from puffer_sim.regression.select.fit import Doubt
from puffer_sim.regression.select.refits import Refits

# A background is reported, and enters the refit, once its absence is less likely than this.
UNLIKELY = 0.1


@dataclass(frozen=True, eq=False)
class Posterior:
    """All in the units of X and y. Covariates are in the model, with probability 1."""

    coef: Floats
    intercept: float
    doubt: Doubt
    outliers: Mask
    background_share: float
    predictive_coef: Floats
    predictive_intercept: float
    is_exact: bool
    hit_cap: bool


@dataclass(frozen=True)
class Request:
    fit_intercept: bool = True
    max_features: int | None = None
    fdr: float | None = None
    seed: int = 0
    has_background: bool = True  # false only to measure what the preconditioning earns


class Choice(NamedTuple):
    inclusion: Floats
    credible_sets: list[Indices]
    support: Indices
    hit_cap: bool


def choose(data: Data, setting: Setting, draws: Draws, request: Request) -> Choice:
    inclusion, sets = _shared_among_twins(setting, draws)
    cap = min(size_cap(data), request.max_features or data.n)
    support = _chosen(setting, draws, inclusion, sets, request.fdr)[:cap]
    return Choice(inclusion, sets, support, cap <= len(support) < setting.n_candidates)


def with_free_part(data: Data, setting: Setting, coef: Floats, y: Floats) -> tuple[Floats, float]:
    """`coef` with the covariates' coefficients, and the intercept, for what it leaves of y."""
    predictors, used = data.predictors, np.flatnonzero(coef)
    if not len(predictors.covariates):
        return coef, float(replace(setting.data, raw_y=y).intercepts(used, coef[used]))
    left = Data(predictors, y - predictors.storage.times(coef))
    model, intercept = Refits(left, predictors.covariates, setting.Z.space.centered).fit_all()
    return coef + model.dense(data.p), intercept


def _shared_among_twins(setting: Setting, draws: Draws) -> tuple[Floats, list[Indices]]:
    """Inclusion probabilities and credible sets, in which identical columns have equal parts."""
    first = setting.first_twin
    counts = np.bincount(first[first >= 0], minlength=len(first))
    inclusion = np.where(first >= 0, draws.inclusion[first] / np.maximum(counts[first], 1), 0.0)
    sets = [
        np.concatenate([np.flatnonzero(first == j) if counts[j] > 1 else [j] for j in each])
        for each in summaries.credible_sets(draws)
    ]
    return inclusion, sets


def _chosen(
    setting: Setting, draws: Draws, inclusion: Floats, sets: list[Indices], fdr: float | None
) -> Indices:
    """Independent columns, the surest first. The first of identical ones stands for them all."""
    pool = draws.pool
    if fdr is None:
        listed = summaries.likely_model(draws.inclusion, sets)
    else:
        listed = summaries.within_false_share(inclusion * setting.is_candidate, fdr)
    places = pool.places(np.intersect1d(listed, pool.indices))
    # Probabilities near 1 differ by chance alone, so the larger effect goes first among them.
    sureness = np.minimum(draws.inclusion[pool.indices[places]], summaries.COVERAGE)
    places = places[np.lexsort([-np.abs(draws.tally.coefs[places]), -sureness])]
    return pool.indices[pool.fit(0, setting.y, places, len(places)).support]
