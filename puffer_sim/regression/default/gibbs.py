"""Gibbs steps on which columns have an effect, with the effects and sigma integrated out.

Given k other members, the prior odds that column j has an effect of size b are (NEW h(b / s0) / s0
+ k g(b / s) / s) / (p - k). The densities h and g are 0 at 0, peak at 1, and have heavy tails. s0
is an effect just large enough to be seen, and s is the harmonic mean of the members' effects,
taking none as less than s0. So a weak column is believed sooner among weak effects than among
strong ones. The likelihood is integrated by Laplace's method, at the least-squares estimate.

Since s is estimated from the other members, these are empirical Bayes steps, and not the
conditionals of one joint distribution. Their calibration is measured, not proved.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import beta

from puffer_sim.regression.arrays import Floats, Mask
from puffer_sim.regression.default.descent import DISTINCT
from puffer_sim.regression.jit import NOWHERE, kernel
from puffer_sim.regression.path.stepwise import Stepwise, add, drop, without

_NEW = 0.4  # effects expected of any size, which gives a model on about 1% of draws of pure noise
_VISIBLE = 3.2  # standard errors; smaller effects are the background's to explain
_HUMP_AREA, _PEAK_AREA = 2**1.5 * beta(1.5, 1.5), 2**4.5 * beta(4.5, 7.5)
_NEGLIGIBLE = 25.0  # a log likelihood this far below the best column's gives no probability


class Evidence(NamedTuple):
    """What turns a fall in RSS into odds."""

    columns: float  # p
    dimension: float  # the number of rows, less the intercept and covariates
    inflation: float  # of the scores' variance, by background that the whitening has missed
    typical_square: float  # the squared length of an average column
    least_rss: float
    discounts: Floats  # a factor on each column's odds


class Tally(NamedTuple):
    """Sums over sweeps, with an entry for each column."""

    inclusion: Floats
    coefs: Floats
    squares: Floats  # of the coefficient, plus its variance


class _Prior(NamedTuple):
    rss: float  # without the column
    degrees: float  # of freedom, with it; a whole number
    visible: float  # s0
    usual: float  # s
    new: float  # the weight of h
    alike: float  # the weight of g


@kernel
def _any_size(square: float) -> float:
    """h(x), given x^2. Its tail is a Cauchy's."""
    return 2 / np.pi * square / (1 + square) ** 2


@kernel
def _alike(square: float) -> float:
    """g(x), given x^2: half a broad hump, and half its fourth power, for effects of one size."""
    hump = square / (1 + square / 2) ** 3
    return (hump / _HUMP_AREA + hump**4 / _PEAK_AREA) / 2


@kernel
def _prior(fit: Stepwise, evidence: Evidence, position: int, rss: float) -> _Prior:
    """The prior for one more effect, without the member at `position`, which leaves this RSS."""
    others, rss = fit.size[0] - (position >= 0), max(rss, evidence.least_rss)
    degrees = np.ceil((evidence.dimension - others - 1) / evidence.inflation)
    noise = max(fit.rss[0], evidence.least_rss) / (degrees * evidence.typical_square)
    visible, inverses = _VISIBLE * np.sqrt(noise), 0.0
    for i in range(fit.size[0]):
        inverses += (i != position) / max(abs(fit.coefs[i]), visible)
    usual, free = others / inverses if others else visible, evidence.columns - others
    return _Prior(rss, degrees, visible, usual, _NEW / free, others / free)


@kernel
def _rss_after(prior: _Prior, correlation: float, leftover: float, least_rss: float) -> float:
    return max(prior.rss - correlation * correlation / leftover, least_rss)


@kernel
def _occam(prior: _Prior, correlation: float, leftover: float, rss: float) -> float:
    """A column's odds over its likelihood ratio: the prior odds at its estimate, times a width."""
    variance = rss / (prior.degrees * leftover)
    square = (correlation / leftover) ** 2 + variance
    any_size = _any_size(square / prior.visible**2) / prior.visible
    alike = _alike(square / prior.usual**2) / prior.usual
    return float((prior.new * any_size + prior.alike * alike) * np.sqrt(2 * np.pi * variance))


@kernel
def _odds(prior: _Prior, correlation: float, leftover: float, least_rss: float) -> float:
    rss = _rss_after(prior, correlation, leftover, least_rss)
    log_ratio = (prior.degrees + 1) / 2 * np.log(prior.rss / rss)
    return float(_occam(prior, correlation, leftover, rss) * np.exp(min(log_ratio, 600.0)))


@kernel
def _times_power(values: Floats, bases: Floats, exponent: int) -> float:
    """Multiply each value by its base^exponent, and return their sum. Overwrites the bases.

    Repeated squaring runs on many entries at once, where exp and log would take one at a time.
    """
    while exponent:
        for j in range(len(values) if exponent % 2 else 0):
            values[j] *= bases[j]
        for j in range(len(values)):
            bases[j] *= bases[j]
        exponent //= 2
    return float(values.sum())


@kernel
def chances(fit: Stepwise, evidence: Evidence, position: int, out: Floats, work: Floats) -> float:
    """The probability that each column takes the place of the member at `position`, or a new place
    if that is -1. Returns their sum; the rest is the probability that none does."""
    correlations, leftovers = work[0], work[1]
    prior = _prior(fit, evidence, position, without(fit, position, correlations, leftovers))
    lowest, power = prior.rss, (prior.degrees + 1) / 2
    for j in range(len(out)):
        rss = _rss_after(prior, correlations[j], leftovers[j], evidence.least_rss)
        is_open = (leftovers[j] > DISTINCT * fit.squares[j]) & (evidence.discounts[j] > 0)
        out[j] = rss if is_open else np.inf
    for rss in out:
        lowest = rss if rss < lowest else lowest
    # The odds are relative to the best column's likelihood, which could overflow.
    highest, ratios = lowest * np.exp(_NEGLIGIBLE / power), correlations
    for j in range(len(out)):
        rss = min(out[j], highest)
        occam = _occam(prior, correlations[j], leftovers[j], rss) * evidence.discounts[j]
        out[j] = occam if rss < highest else 0.0
        ratios[j] = np.sqrt(lowest / rss)
    total = _times_power(out, ratios, int(2 * power))
    scale = 1 / (total + np.exp(power * np.log(lowest / prior.rss)))
    for j in range(len(out)):
        out[j] *= scale
    return float(total * scale)


@kernel
def _replace_members(
    fit: Stepwise, gram: Floats, evidence: Evidence, uniforms: Floats, inclusion: Floats
) -> None:
    """Draw each member's column afresh.

    The chances of all these places and of one new place add up, on average, to the probability of
    inclusion, with far less noise than counting the members.
    """
    shares, work = np.empty(len(gram)), np.empty((2, len(gram)))
    for position in range(fit.size[0] - 1, -2, -1):
        if position < 0 and fit.size[0] == len(fit.members):
            return
        left = chances(fit, evidence, position, shares, work) * uniforms[position]
        for j in range(len(shares)):
            inclusion[j] += shares[j]
        for j in range(len(shares) if position >= 0 else 0):
            left -= shares[j]
            if left < 0:
                if j != fit.members[position]:
                    drop(fit, position)
                    add(fit, j, gram[j])
                break


@kernel
def _toggle_columns(fit: Stepwise, gram: Floats, evidence: Evidence, uniforms: Floats) -> None:
    """Draw, for each column in turn, whether it is a member."""
    least, positions = evidence.least_rss, np.full(len(gram), NOWHERE)
    for position in range(fit.size[0]):
        positions[fit.members[position]] = position
    prior = _prior(fit, evidence, NOWHERE, fit.rss[0])
    for j, position in enumerate(positions):
        if position >= 0:
            leftover = 1 / fit.inverse[position, position]
            correlation = fit.coefs[position] * leftover
            rss = fit.rss[0] + correlation * fit.coefs[position]
            odds = _odds(_prior(fit, evidence, position, rss), correlation, leftover, least)
        elif fit.leftovers[j] > DISTINCT * fit.squares[j] and fit.size[0] < len(fit.members):
            odds = _odds(prior, fit.correlations[j], fit.leftovers[j], least)
        else:
            continue
        odds *= evidence.discounts[j]
        if (uniforms[j] * (1 + odds) < odds) == (position >= 0):
            continue
        if position >= 0:
            drop(fit, position)
            positions[fit.members[position]] = position
        else:
            add(fit, j, gram[j])
        prior = _prior(fit, evidence, NOWHERE, fit.rss[0])


@kernel
def sweep(
    fit: Stepwise, gram: Floats, evidence: Evidence, uniforms: Floats, tally: Tally, models: Mask
) -> None:
    """One sweep for each row of `models`, in which its members are marked.

    `uniforms` has two rows of random numbers for each sweep, with an entry for each column.
    """
    for k, model in enumerate(models):
        _toggle_columns(fit, gram, evidence, uniforms[2 * k])
        _replace_members(fit, gram, evidence, uniforms[2 * k + 1], tally.inclusion)
        degrees = (evidence.dimension - fit.size[0]) / evidence.inflation
        variance = max(fit.rss[0], 0.0) / degrees
        for position, j in enumerate(fit.members[: fit.size[0]]):
            model[j] = True
            tally.coefs[j] += fit.coefs[position]
            tally.squares[j] += (
                fit.coefs[position] ** 2 + variance * fit.inverse[position, position]
            )
