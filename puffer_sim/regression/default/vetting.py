"""Whether a column that was found is an effect, or only rests on a few rows in the noise's tail."""

import numpy as np
from scipy.special import expit

from puffer_sim.regression.arrays import Floats, Indices, row_lengths
from puffer_sim.regression.default import tails
from puffer_sim.regression.default.outliers import Cleaned
from puffer_sim.regression.default.setting import Setting

_WITNESSES = 12  # rows moved by two standard deviations; no tail of the noise lines up that many
# The bound on the number of columns that would do as well by chance, for each member. Chernoff's
# bound is about ten times the true chance.
_FALSE_ALARMS = 0.3


def beliefs(setting: Setting, level: int, support: Indices, cleaned: Cleaned) -> Floats:
    """The probability that each member is real, as far as the noise's tail is concerned.

    A member is in doubt if it is spiky and moves few rows by much. Such columns can conspire to fit
    single rows, so each must earn its place again, starting from a model with none of them.
    """
    background, found = setting.background, np.ones(len(support))
    columns = setting.Z.take(support)
    is_spiky = tails.are_spiky(columns)
    if not is_spiky.any():
        return found
    columns = background.weigh(level, columns, 0.5)
    y, unshifted = background.weigh(level, np.stack([setting.y, setting.y - cleaned.shifts]), 0.5)
    solver = np.linalg.solve(columns @ columns.T, columns).astype(float, copy=False)
    coefs = solver @ unshifted
    residuals = y - coefs @ columns
    if residuals @ residuals <= setting.least_rss(y):
        return found
    own_effects = solver * (coefs / row_lengths(solver) ** 2)[:, None]
    spread = tails.robust_sd(residuals) if setting.can_have_outliers else residuals.std()
    is_doubted = is_spiky & (
        np.count_nonzero(np.abs(own_effects) > 2 * spread, axis=1) < _WITNESSES
    )
    while is_doubted.any():
        basis = np.linalg.qr(columns[~is_doubted].T)[0].T
        doubted = columns[is_doubted] - columns[is_doubted] @ basis.T @ basis
        doubted /= row_lengths(doubted)[:, None]
        evidence = tails.evidence(doubted, y - (basis @ unshifted) @ basis)
        prior_odds = _FALSE_ALARMS * (1 + len(basis)) / setting.n_candidates
        found[is_doubted] = expit(evidence + np.log(prior_odds))
        if found[is_doubted].max() < 0.5:
            break
        is_doubted &= found < 0.5
    return found
