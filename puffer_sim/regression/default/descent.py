"""Local moves that lower log RSS plus a price for the model's size."""

from typing import NamedTuple

import numpy as np

from puffer_sim.regression.arrays import Floats, Mask
from puffer_sim.regression.jit import NOWHERE, ZERO, kernel
from puffer_sim.regression.path.stepwise import DEPENDENT, Stepwise, add, drop, without

# A search makes thousands of steps, so it keeps well away from what counts as dependent.
DISTINCT = 100 * DEPENDENT
MARGIN = 1e-9  # a smaller gain in log RSS is rounding
_OVERSHOOT = 10  # columns added whether or not they pay, to escape a local minimum


class Criterion(NamedTuple):
    """Each array has an entry for each size of model, from 0."""

    hurdles: Floats  # the fall in log RSS that the last variable must bring
    prices: Floats  # of the whole model
    least_rss: float  # anything less is rounding


@kernel
def _score(criterion: Criterion, rss: float, size: int) -> float:
    return float(np.log(max(rss, criterion.least_rss)) + criterion.prices[size])


@kernel
def _weakest(fit: Stepwise) -> tuple[int, float]:
    """The member that is cheapest to drop, and the RSS without it."""
    weakest, least = ZERO, np.inf
    for i in range(fit.size[0]):
        loss = fit.coefs[i] ** 2 / fit.inverse[i, i]
        if loss < least:
            weakest, least = i, loss
    return weakest, fit.rss[0] + least


@kernel
def _strongest(fit: Stepwise, position: int, work: Floats) -> tuple[int, float]:
    """The best column to add after dropping the member at `position`, if any, and the RSS then."""
    correlations, leftovers = work[0], work[1]
    rss, strongest, most = without(fit, position, correlations, leftovers), NOWHERE, 0.0
    for j in range(len(leftovers)):
        square = correlations[j] * correlations[j]
        if square > most * leftovers[j] and fit.leftovers[j] > DISTINCT * fit.squares[j]:
            strongest, most = j, square / leftovers[j]
    return strongest, rss - most


@kernel
def _swap(fit: Stepwise, gram: Floats, least_rss: float, work: Floats) -> bool:
    """Replace each member in turn by the best outsider, if that lowers the RSS."""
    changed = False
    for position in range(fit.size[0] - 1, -1, -1):
        column, rss = _strongest(fit, position, work)
        if column >= 0 and rss < fit.rss[0] * (1 - MARGIN) - least_rss:
            drop(fit, position)
            add(fit, column, gram[column])
            changed = True
    return changed


@kernel
def _prune(fit: Stepwise, gram: Floats, criterion: Criterion) -> None:
    """Backward elimination while a better model is possible, then back to the best one met."""
    best_size = fit.size[0]
    dropped, best = np.empty(best_size, np.intp), _score(criterion, fit.rss[0], best_size)
    for left in range(best_size - 1, -1, -1):
        position, rss = _weakest(fit)
        if _score(criterion, rss, left) <= best:
            best_size, best = left, _score(criterion, rss, left)
        elif _score(criterion, rss, ZERO) > best:
            break
        dropped[left] = fit.members[position]
        drop(fit, position)
    for j in dropped[fit.size[0] : best_size]:
        add(fit, j, gram[j])


@kernel
def _polish(fit: Stepwise, gram: Floats, criterion: Criterion, work: Floats) -> None:
    """Drop, add and swap columns until just the members clear their hurdle."""
    least = criterion.least_rss
    for _ in range(20 * len(fit.members)):
        size, now = fit.size[0], max(fit.rss[0], least)
        position, rss = _weakest(fit)
        if size and np.log(max(rss, least) / now) <= criterion.hurdles[size]:
            drop(fit, position)
            continue
        column, rss = _strongest(fit, NOWHERE, work)
        has_room = column >= 0 and size < len(fit.members)
        if has_room and np.log(now / max(rss, least)) > criterion.hurdles[size + 1]:
            add(fit, column, gram[column])
        elif not _swap(fit, gram, least, work):
            return


@kernel
def descend(fit: Stepwise, gram: Floats, criterion: Criterion, best: Mask) -> float:
    """Return the lowest score that local moves reach, and mark that model's columns in `best`."""
    work, lowest = np.empty((2, len(gram))), np.inf
    while True:
        _prune(fit, gram, criterion)
        _polish(fit, gram, criterion, work)
        score = _score(criterion, fit.rss[0], fit.size[0])
        if not score < lowest - MARGIN:
            return lowest
        lowest = score
        for j in range(len(best)):
            best[j] = False
        for j in fit.members[: fit.size[0]]:
            best[j] = True
        for _ in range(min(_OVERSHOOT, len(fit.members) - fit.size[0])):
            column, _rss = _strongest(fit, NOWHERE, work)
            if column >= 0 and fit.rss[0] > criterion.least_rss:
                add(fit, column, gram[column])
        _swap(fit, gram, criterion.least_rss, work)
