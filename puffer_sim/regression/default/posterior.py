"""The default estimator from start to end, for the model y = Z b + Z u + o + e.

b is sparse, u a dense background, o the shifts of a few outlying rows, and e normal noise.
"""

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, reciprocal, row_lengths
from puffer_sim.regression.data import Data
from puffer_sim.regression.default import summaries
from puffer_sim.regression.default.answer import (
    UNLIKELY,
    Posterior,
    Request,
    choose,
    with_free_part,
)
from puffer_sim.regression.default.outliers import Cleaned
from puffer_sim.regression.default.prediction import predict
from puffer_sim.regression.default.sampler import Draws, Progress, sample
from puffer_sim.regression.default.search import search
from puffer_sim.regression.default.setting import Setting
from puffer_sim.regression.matrix.threads import borrowed_from_blas
from puffer_sim.regression.select.fit import Doubt

_NEARLY_EXACT = 1e-6  # of y's variance: about what rounding a leaked column in a file leaves
_SET_UP, _SEARCHED = 0.4, 0.8  # about how far through a long fit each stage ends


@borrowed_from_blas()
def posterior(data: Data, request: Request, progress: Progress = lambda share: None) -> Posterior:
    progress(0.0)
    setting = Setting(data, request.fit_intercept, request.has_background)
    if not setting.cap or not setting.y.any():
        return _without_effects(data, setting)
    progress(_SET_UP)
    searched = search(setting, lambda share: progress(_SET_UP + (_SEARCHED - _SET_UP) * share))
    draws = sample(
        setting, searched, request.seed, lambda share: progress(_SEARCHED + (1 - _SEARCHED) * share)
    )

    inclusion, sets, support, hit_cap = choose(data, setting, draws, request)
    level = 0 if draws.level_chances[0] > UNLIKELY else 1 + int(draws.level_chances[1:].argmax())
    cleaned = setting.cleaned(level, support)
    refit = _Refit(data, setting, level, support, cleaned)
    coef, intercept = refit.in_units_of_x(support, refit.coefs, cleaned.shifts)
    inclusion[data.predictors.covariates] = 1.0

    # A long tail belongs to the mean that is predicted, and a gross error does not.
    best = predict(setting, draws, setting.Z.space.project((setting.y - cleaned.errors)[None])[0])
    used = np.flatnonzero(best.coefs)
    return Posterior(
        coef,
        intercept,
        Doubt(inclusion, sets, refit.intervals(coef, draws, inclusion)),
        cleaned.outliers,
        best.background_share if level or best.is_beyond_sketch else 0.0,
        *refit.in_units_of_x(used, best.coefs[used], cleaned.errors),
        is_exact=bool(len(support)) and refit.unexplained < _NEARLY_EXACT,
        hit_cap=hit_cap,
    )


def _without_effects(data: Data, setting: Setting) -> Posterior:
    """The answer when no column varies, or nothing of y is left to explain."""
    support, cleaned = np.empty(0, np.intp), Cleaned.as_given(setting.y)
    refit = _Refit(data, setting, 0, support, cleaned)
    coef, intercept = refit.in_units_of_x(support, refit.coefs, cleaned.shifts)
    inclusion = np.isin(np.arange(data.p), data.predictors.covariates).astype(float)
    doubt = Doubt(inclusion, [], refit.intervals(coef, None, inclusion))
    is_exact = bool(coef.any() and not setting.y.any())
    return Posterior(
        coef, intercept, doubt, cleaned.outliers, 0.0, coef, intercept, is_exact, False
    )


class _Refit:
    """Generalised least squares on the support, under the fitted background and outliers."""

    def __init__(
        self, data: Data, setting: Setting, level: int, support: Indices, cleaned: Cleaned
    ) -> None:
        self._data, self._setting, self._support = data, setting, support
        columns = setting.Z.take(support)
        whitened = setting.background.weigh(level, np.vstack([columns, cleaned.response]), 0.5)
        basis, triangle = np.linalg.qr(whitened[:-1].T)
        self._spread = np.linalg.inv(triangle)  # times its transpose, the covariance over sigma^2
        self.coefs = self._spread @ (whitened[-1] @ basis)
        self._degrees = max(setting.background.dimension - len(support), 1)
        self._sigma = np.linalg.norm(whitened[-1] - self.coefs @ whitened[:-1]) / self._degrees**0.5
        residuals = cleaned.response - self.coefs @ columns
        self._total_sigma = np.linalg.norm(residuals) / self._degrees**0.5
        self.unexplained = float(
            residuals @ residuals / (cleaned.response @ cleaned.response or 1.0)
        )

    def in_units_of_x(
        self, columns: Indices, coefs: Floats, shifts: Floats
    ) -> tuple[Floats, float]:
        """A coefficient for every column, and the intercept, for y less `shifts`."""
        setting, coef = self._setting, np.zeros(self._data.p)
        coef[columns] = coefs * setting.Z.scale[columns] * setting.unit
        y = self._data.y - shifts * setting.unit * reciprocal(setting.Z.space.roots)
        return with_free_part(self._data, setting, coef, y)

    def intervals(self, coef: Floats, draws: Draws | None, inclusion: Floats) -> Floats:
        """The errors are the refit's, or the draws' spread about it where that is wider."""
        setting, support, kept = self._setting, self._support, self._data.predictors.covariates
        errors = np.zeros(len(coef))
        errors[support] = self._sigma * row_lengths(self._spread)
        if draws:
            means, spreads = summaries.drawn_effects(draws, support, self.coefs)
            errors[support] = np.maximum(errors[support], np.hypot(spreads, means - self.coefs))
        errors *= setting.Z.scale * setting.unit
        if len(kept):
            # A covariate has its own error, and inherits those of the columns that it overlaps.
            space = setting.Z.space
            overlaps = (
                space.covariate_coefs(setting.Z.storage.entries(support)).T
                * setting.Z.scale[support]
            )
            inherited = self._sigma * row_lengths(overlaps @ self._spread)
            errors[kept] = (
                np.hypot(self._total_sigma * space.covariate_errors, inherited) * setting.unit
            )
        intervals, nonzero = np.full((len(coef), 2), np.nan), np.flatnonzero(coef)
        intervals[nonzero] = summaries.intervals(
            coef[nonzero], errors[nonzero], inclusion[nonzero], self._degrees
        )
        return intervals
