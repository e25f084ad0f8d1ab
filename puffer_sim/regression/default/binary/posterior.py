"""From start to end, for log odds of Z b + Z u, with b sparse and u a dense background."""

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.data import Data
from puffer_sim.regression.default import summaries
from puffer_sim.regression.default.answer import (
    UNLIKELY,
    Posterior,
    Request,
    choose,
    with_free_part,
)
from puffer_sim.regression.default.binary.chain import sample
from puffer_sim.regression.default.binary.peak import Logit, Peak
from puffer_sim.regression.default.binary.prediction import predict
from puffer_sim.regression.default.sampler import Progress
from puffer_sim.regression.default.setting import Setting
from puffer_sim.regression.path.profile import NORMAL_95
from puffer_sim.regression.select.fit import Doubt
from puffer_sim.regression.select.logistic_refits import LogisticRefits

_SET_UP, _SAMPLED = 0.4, 0.9  # about how far through a long fit each stage ends
_LOGISTIC_VARIANCE = np.pi**2 / 3


def posterior(data: Data, request: Request, progress: Progress = lambda share: None) -> Posterior:
    progress(0.0)
    setting = Setting(data, request.fit_intercept, request.has_background)
    logit, kept = Logit(data, setting), data.predictors.covariates
    inclusion, sets, support = np.zeros(data.p), list[Indices](), np.empty(0, np.intp)
    peak, draws, hit_cap = Peak(logit, support, 0), None, False
    if setting.cap and not logit.likelihood.separates(peak.fitted):
        peak, draws = sample(
            logit, request.seed, lambda share: progress(_SET_UP + (_SAMPLED - _SET_UP) * share)
        )
        inclusion, sets, support, hit_cap = choose(data, setting, draws, request)
    inclusion[kept], level, columns = 1.0, peak.likeliest_level(UNLIKELY), np.append(kept, support)
    refits = LogisticRefits(data, columns, request.fit_intercept, logit.smooth(level))
    (model, intercept), ends = refits.fit_all(), np.zeros((2, data.p))
    coef, ends[:, columns] = model.dense(data.p), refits.intervals().T
    predictive, units = (coef, intercept), setting.Z.scale / logit.root_factor
    if draws:
        # The draws allow for the doubt about the other columns, so the interval covers theirs too.
        drawn = summaries.drawn_effects(draws, support, coef[support] / units[support])
        means, spreads = np.multiply(drawn, units[support])
        ends[0, support] = np.minimum(ends[0, support], means - NORMAL_95 * spreads)
        ends[1, support] = np.maximum(ends[1, support], means + NORMAL_95 * spreads)
        coefs, fitted = predict(logit, draws)
        log_odds = fitted * logit.likelihood.inverse_roots
        predictive = with_free_part(data, setting, coefs * units, log_odds)
    intervals, used = np.full((data.p, 2), np.nan), np.flatnonzero(coef)
    errors = np.abs(ends[:, used] - coef[used]) / NORMAL_95
    intervals[used] = summaries.intervals(coef[used], errors, inclusion[used], np.inf)
    chosen_odds = coef[used] @ data.predictors.storage.entries(used) + intercept
    return Posterior(
        coef,
        intercept,
        Doubt(inclusion, sets, intervals),
        np.zeros(data.n, bool),
        _background_share(peak) if level else 0.0,
        *predictive,
        is_exact=logit.likelihood.separates(chosen_odds * logit.likelihood.roots),
        hit_cap=hit_cap,
    )


def _background_share(peak: Peak) -> float:
    """Of the variance of the log odds plus logistic noise, whose sign decides the class."""
    roots, space = peak.logit.likelihood.roots, peak.logit.Z.space

    def variance(fitted: Floats) -> float:
        centered = fitted - space.centered * roots * (fitted @ roots) / (roots @ roots)
        return float(centered @ centered / (roots @ roots))

    own = variance(peak.background)
    return own / (own + variance(peak.fitted - peak.background) + _LOGISTIC_VARIANCE)
