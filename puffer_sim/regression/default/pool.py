"""The few hundred columns that the estimator works on, and the survey of all that picks them."""

from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, Mask, largest
from puffer_sim.regression.default.background import Background
from puffer_sim.regression.default.descent import DISTINCT
from puffer_sim.regression.jit import ZERO, kernel
from puffer_sim.regression.matrix.threads import product
from puffer_sim.regression.path.stepwise import Stepwise, add_each, empty_fit, without

_LEAST_LEFTOVER = 0.01  # of a squared length, which a survey knows only roughly


class Pool:
    """Z's columns `indices`, with their Gram matrix at each level of the background."""

    def __init__(self, background: Background, indices: Indices) -> None:
        self.background, self.indices = background, indices
        self.columns = background.Z.take(indices)
        self._grams = {0: background.gram(indices, self.columns)}

    @cached_property
    def _coordinates(self) -> Floats:
        return self.background.coordinates(self.indices, self.columns)

    def places(self, indices: Indices) -> Indices:
        order = np.argsort(self.indices)
        return order[self.indices.searchsorted(indices, sorter=order)]

    def gram(self, level: int) -> Floats:
        if level not in self._grams:
            # The extras are never positive, and a product with its own transpose costs half.
            shrunk = self._coordinates * np.sqrt(np.abs(self.background.extras[level]))
            self._grams[level] = self.background.floors[level] * self._grams[0] - shrunk @ shrunk.T
        return self._grams[level]

    def fit(self, level: int, y: Floats, places: Indices, room: int) -> Stepwise:
        """Generalised least squares on the columns at `places`, less any that are dependent."""
        gram, weighed = self.gram(level), self.background.weigh(level, y)
        targets, rss = product(weighed, self.columns.T), float(weighed @ y)
        fit = empty_fit(gram.diagonal(), targets, rss, min(room, len(gram)))
        add_each(fit, places, gram[places], DISTINCT)
        return fit


def survey(background: Background, level: int, y: Floats, support: Indices) -> Stepwise:
    """The fit on `support`, with what every column of Z would add to it, from one pass over X."""
    both = np.vstack([background.Z.take(support), y])
    weighed = background.weigh(level, both)
    products = background.Z.inner(weighed)
    squares = background.column_squares(level)
    squares[support] = products[np.arange(len(support)), support]
    fit = empty_fit(squares, products[-1], weighed[-1] @ y, len(support))
    add_each(fit, support, products, DISTINCT)
    np.maximum(fit.leftovers, (_LEAST_LEFTOVER if level else DISTINCT) * squares, out=fit.leftovers)
    return fit


@kernel
def _best_gains(fit: Stepwise, is_outside: Mask, out: Floats) -> None:
    """The largest fall in RSS that each outsider brings by joining, or by replacing a member.

    Each member's best replacement comes first, whatever it brings, since two swaps may pay
    together.
    """
    correlations, gains = np.empty(len(out)), np.empty(len(out))
    out[:] = -np.inf
    for position in range(-1, fit.size[0]):
        loss = without(fit, position, correlations, gains) - fit.rss[0]
        for j in range(len(out)):
            gains[j] = (
                correlations[j] * correlations[j] / gains[j] - loss if is_outside[j] else -np.inf
            )
            out[j] = gains[j] if gains[j] > out[j] else out[j]
        rival = ZERO
        for j in range(len(out)):
            rival = j if gains[j] > gains[rival] else rival
        out[rival] = gains[rival] + loss + fit.rss[0]


def promising(fit: Stepwise, is_candidate: Mask, count: int) -> Indices:
    """The members, then the candidates that would gain most by joining or by replacing one."""
    is_outside = is_candidate.copy()
    is_outside[fit.support] = False
    best = np.empty(len(is_outside))
    _best_gains(fit, is_outside, best)
    others = largest(best, count)
    others = others[best[others] > -np.inf]
    return np.concatenate([fit.support, others[np.argsort(-best[others], kind="stable")]])
