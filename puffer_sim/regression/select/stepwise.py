"""Least squares on many subsets of a few columns of unit length, from their Gram matrix."""

from typing import NamedTuple

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, Mask
from puffer_sim.regression.jit import NOWHERE, ZERO, kernel
from puffer_sim.regression.path import ldl

# A column whose squared distance from the others is below this adds nothing.
DEPENDENT = 1e-11


@kernel
def fit_each(gram: Floats, targets: Floats, masks: Mask) -> Floats:
    """The coefficients for each row of `masks`. Like R's lm, it leaves out dependent columns."""
    width = len(targets)
    lower, pivots, active = np.empty((width, width)), np.empty(width), np.empty(width, np.intp)
    coefs, work, is_in = np.zeros(masks.shape), np.empty((2, width)), np.zeros(width, np.bool_)
    size = ZERO
    for k in range(len(masks)):
        for position in range(size - 1, -1, -1):
            if not masks[k, active[position]]:
                is_in[active[position]] = False
                ldl.remove(lower, pivots, active, size, position, work)
                size -= 1
        for j in range(width):
            if masks[k, j] and not is_in[j]:
                is_in[j] = ldl.append(lower, pivots, active, size, gram, j, 0.0) > DEPENDENT
                size += is_in[j]
        for i in range(size):
            work[0, i] = targets[active[i]]
        ldl.solve(lower, pivots, size, work[0])
        for i in range(size):
            coefs[k, active[i]] = work[0, i]
    return coefs


class Stepwise(NamedTuple):
    """A fit that gains or loses a column in O(size x width). The response has length 1."""

    gram: Floats
    targets: Floats
    prices: Floats  # a row for each size allowed: its last variable's hurdle, and its whole price
    floor: float  # an RSS below this is rounding
    members: Indices  # the last entry is the size
    coefs: Floats  # the last entry is the RSS
    inverse: Floats  # of the members' Gram matrix
    loadings: Floats  # every column regressed on the members, one row to a member
    leftovers: Floats  # every column's squared distance from the members
    correlations: Floats  # with the residual


@kernel
def _add(fit: Stepwise, j: int) -> None:
    size, row = fit.members[-1], fit.loadings[fit.members[-1]]
    leftovers, correlations = fit.leftovers, fit.correlations
    for m in range(len(row)):
        row[m] = fit.gram[j, m]
    for i in range(size):
        weight, other = fit.gram[j, fit.members[i]], fit.loadings[i]
        for m in range(len(row)):
            row[m] -= weight * other[m]
    distance = leftovers[j]
    coef, scale = correlations[j] / distance, 1 / distance
    fit.coefs[-1] -= coef * correlations[j]
    for m in range(len(row)):
        correlations[m] -= coef * row[m]
        leftovers[m] -= row[m] * row[m] * scale
        row[m] *= scale
    for i in range(size):
        fit.inverse[i, size] = fit.inverse[size, i] = -fit.loadings[i, j] * scale
    for i in range(size):
        weight, other = fit.loadings[i, j], fit.loadings[i]
        fit.coefs[i] -= weight * coef
        for m in range(size):
            fit.inverse[i, m] -= weight * fit.inverse[size, m]
        for m in range(len(row)):
            other[m] -= weight * row[m]
    fit.inverse[size, size], fit.coefs[size], leftovers[j] = scale, coef, 0.0
    fit.members[size], fit.members[-1] = j, size + 1


@kernel
def _drop(fit: Stepwise, position: int) -> None:
    last, row = fit.members[-1] - 1, fit.loadings[position]
    leftovers, correlations = fit.leftovers, fit.correlations
    coef, distance = fit.coefs[position], 1 / fit.inverse[position, position]
    fit.coefs[-1] += coef * coef * distance
    for m in range(len(row)):
        correlations[m] += row[m] * coef * distance
        leftovers[m] += row[m] * row[m] * distance
    for i in range(last + 1):
        if i != position:
            weight, other = fit.inverse[i, position] * distance, fit.loadings[i]
            fit.coefs[i] -= weight * coef
            for m in range(last + 1):
                fit.inverse[i, m] -= weight * fit.inverse[position, m]
            for m in range(len(row)):
                other[m] -= weight * row[m]
    for m in range(len(row)):
        row[m] = fit.loadings[last, m]
    for m in range(last + 1):
        fit.inverse[position, m] = fit.inverse[last, m]
    for m in range(last):
        fit.inverse[m, position] = fit.inverse[m, last]
    fit.coefs[position], fit.members[position] = fit.coefs[last], fit.members[last]
    fit.members[-1] = last


@kernel
def load(fit: Stepwise, columns: Indices) -> None:
    """Start again from these columns, leaving out dependent ones."""
    fit.members[-1], fit.coefs[-1] = 0, 1.0
    for m in range(len(fit.targets)):
        fit.leftovers[m], fit.correlations[m] = fit.gram[m, m], fit.targets[m]
    for j in columns:
        if fit.leftovers[j] > 100 * DEPENDENT and fit.members[-1] < len(fit.prices) - 1:
            _add(fit, j)


@kernel
def _score(fit: Stepwise, rss: float, size: int) -> float:
    return float(np.log(max(rss, fit.floor)) + fit.prices[size, 1])


@kernel
def _weakest(fit: Stepwise) -> tuple[int, float]:
    """The member that is cheapest to drop, and the RSS without it."""
    weakest, least = ZERO, np.inf
    for i in range(fit.members[-1]):
        loss = fit.coefs[i] ** 2 / fit.inverse[i, i]
        if loss < least:
            weakest, least = i, loss
    return weakest, fit.coefs[-1] + least


@kernel
def _strongest(fit: Stepwise, without: int) -> tuple[int, float]:
    """The best column to add, after dropping member `without` unless that is -1, and the RSS."""
    row, leftovers, correlations = fit.loadings[max(without, 0)], fit.leftovers, fit.correlations
    distance = 1 / fit.inverse[without, without] if without >= 0 else 0.0
    pull = fit.coefs[without] * distance
    strongest, most = NOWHERE, 0.0
    for j in range(len(row)):
        correlation = correlations[j] + row[j] * pull
        leftover = leftovers[j] + row[j] * row[j] * distance
        if correlation * correlation > most * leftover and leftovers[j] > 100 * DEPENDENT:
            strongest, most = j, correlation * correlation / leftover
    return strongest, fit.coefs[-1] + fit.coefs[without] * pull - most


@kernel
def grow(fit: Stepwise, steps: int) -> None:
    """Forward selection, whether or not it pays."""
    for _ in range(min(steps, len(fit.prices) - 1 - fit.members[-1])):
        column, _ = _strongest(fit, NOWHERE)
        if column < 0 or fit.coefs[-1] <= fit.floor:
            return
        _add(fit, column)


@kernel
def swap(fit: Stepwise) -> bool:
    """Replace each member in turn by the best outsider, if that lowers the RSS."""
    changed = False
    for position in range(fit.members[-1] - 1, -1, -1):
        column, rss = _strongest(fit, position)
        if column >= 0 and rss < fit.coefs[-1] * (1 - 1e-9) - fit.floor:
            _drop(fit, position)
            _add(fit, column)
            changed = True
    return changed


@kernel
def prune(fit: Stepwise) -> None:
    """Backward elimination to the end, then back to the best model met."""
    size = fit.members[-1]
    order, best_size, best = np.empty(size, np.intp), size, _score(fit, fit.coefs[-1], size)
    for left in range(size - 1, -1, -1):
        position, rss = _weakest(fit)
        if _score(fit, rss, left) <= best:
            best_size, best = left, _score(fit, rss, left)
        elif _score(fit, rss, ZERO) > best:
            size = left + 1
            break
        order[left], size = fit.members[position], left
        _drop(fit, position)
    for j in order[size:best_size]:
        _add(fit, j)


@kernel
def polish(fit: Stepwise) -> float:
    """Drop, add and swap columns until just the members clear their hurdle; return the score."""
    for _ in range(20 * len(fit.prices)):
        size, now = fit.members[-1], max(fit.coefs[-1], fit.floor)
        position, rss = _weakest(fit)
        if size and np.log(max(rss, fit.floor) / now) <= fit.prices[size, 0]:
            _drop(fit, position)
            continue
        column, rss = _strongest(fit, NOWHERE)
        has_room = column >= 0 and size + 1 < len(fit.prices)
        if has_room and np.log(now / max(rss, fit.floor)) > fit.prices[size + 1, 0]:
            _add(fit, column)
        elif not swap(fit):
            break
    return _score(fit, fit.coefs[-1], fit.members[-1])
