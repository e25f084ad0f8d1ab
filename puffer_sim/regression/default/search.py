"""The default estimator: preconditioned paths propose supports, and a criterion judges them.

Each proposal is pruned backward, then improved by single drops, additions and swaps. This runs on
a pool of likely columns, which grows until no column outside it could improve the best model.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import betaincinv

from puffer_sim.regression.arrays import Floats, Indices, largest
from puffer_sim.regression.data import Data, Standardized
from puffer_sim.regression.default.partial import PartialFit
from puffer_sim.regression.default.weak_signals import likely_additions
from puffer_sim.regression.path.penalties import Lasso, Mcp, Penalty
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.solvers import solve
from puffer_sim.regression.path.working_set import StoredColumns
from puffer_sim.regression.precondition.preconditioners import (
    NoPreconditioner,
    Preconditioner,
    Puffer,
    Trim,
)
from puffer_sim.regression.precondition.problem import Problem
from puffer_sim.regression.select import stepwise as subsets

_FIRST_SIZE = 64
_POOL_GROWTH = 64
_OVERSHOOT = 10
_SECOND_LOOKS = 6
_MARGIN = 1e-9
_FLOOR = 1e-13  # the RSS of an exact fit, as a Gram matrix sees it
# A tier runs only if those before it leave doubt. A mild MCP wanders less than the usual one.
_TIERS: tuple[tuple[tuple[Preconditioner, Penalty], ...], ...] = (
    ((NoPreconditioner(), Lasso()), (Puffer(), Mcp(gamma=8))),
    ((Trim(), Lasso()),),
    ((NoPreconditioner(), Mcp(gamma=8)), (Puffer(), Mcp())),
)


@dataclass(frozen=True)
class Found:
    score: float
    support: Indices
    source: str  # the preconditioner whose path held most of the support


_EMPTY = Found(0.0, np.empty(0, np.intp), "none")


def prices(n: int, p: int, most: int) -> Floats:
    """The fall in log RSS that the k-th variable must bring, and the price of a model of size k.

    Each variable must pass an exact F test at level alpha / p. With alpha = 0.2 / sqrt(n) that is
    close to extended BIC, but it also holds for small n and large models. Whole models are priced
    at levels k alpha / p instead, since k variables can be picked in k! orders.
    """
    alpha, sizes = min(0.02, 0.2 / n**0.5), np.arange(1, most + 1)
    levels = alpha / p * np.stack([np.ones(most), sizes])
    hurdles, steps = -np.log(betaincinv((n - 1 - sizes) / 2, 0.5, levels))
    return np.column_stack([np.append(0.0, hurdles), np.append(0.0, steps.cumsum())])


def size_cap(data: Data) -> int:
    n = data.effective_n
    return max(min(n // 2, n - 2), 0)


def search(data: Data, fit_intercept: bool, cap: int) -> Found:
    scaled = data.standardized(fit_intercept, True)
    if not cap or not scaled.correlations.any():
        return _EMPTY
    n, most = data.effective_n, min(cap, data.p)
    costs = prices(n, scaled.Z.n_varying, most)
    problem_for = cache(lambda preconditioner: preconditioner.apply(scaled))
    best, size = _EMPTY, min(_FIRST_SIZE, most)
    while True:
        pool = _Pool(scaled, costs[: 2 * size + 1], best)
        for tier in _TIERS:
            pool.improve([(F.kind, _propose(problem_for(F), pen, size)) for F, pen in tier])
            if pool.is_confirmed:
                break
        best = pool.best
        if 2 * len(best.support) <= size or size == most:
            break
        size = min(2 * size, most)

    support, fit = best.support, pool.partial_fit
    for _ in range(_SECOND_LOOKS):
        room = min(most - len(support), n // 4)
        if room < 1 or fit.rss <= 100 * _FLOOR:
            break
        added = likely_additions(scaled, fit, n - 1 - len(support), room)
        if not len(added):
            break
        support = np.union1d(support, added)
        fit = PartialFit(scaled, support)
    return replace(best, support=support)


def _propose(problem: Problem, penalty: Penalty, size: int) -> Indices:
    solution = solve(problem, penalty, Limits(max_features=size, max_steps=4 * size))
    return solution.indices[solution.coefs[-1] != 0]


class _Pool:
    def __init__(self, data: Standardized, costs: Floats, best: Found) -> None:
        length = np.hypot.reduce(data.y)
        self._data, self._costs, self.best = data, costs, best
        self._set = StoredColumns(Problem(data), data.y / length, data.correlations / length)
        self._proposals: list[tuple[str, Indices]] = []
        self._scores: list[float] = []

    @property
    def is_confirmed(self) -> bool:
        """Whether two proposals led to the best model. Failed searches agree on small ones."""
        agreeing = sum(score <= self.best.score + _MARGIN for score in self._scores)
        return agreeing >= 2 and self.partial_fit.rss < 0.5

    def improve(self, proposals: list[tuple[str, Indices]]) -> None:
        self._include(np.concatenate([self.best.support, *(support for _, support in proposals)]))
        score, support = self.best.score, self.best.support
        found = [self._descend(start) for _, start in proposals]
        self._proposals += proposals
        self._scores += [score for score, _ in found]
        for candidate in found:
            score, support = candidate if candidate[0] < score - _MARGIN else (score, support)
        while True:
            fit = self.partial_fit = PartialFit(self._data, support)
            self._include(np.append(largest(fit.gains, _POOL_GROWTH), fit.best_replacements()))
            candidate = self._descend(support)
            if candidate[0] >= score - _MARGIN:
                break
            score, support = candidate
        source, _ = max(self._proposals, key=lambda each: np.isin(support, each[1]).sum())
        self.best = Found(score, support, source)

    def _include(self, names: Indices) -> None:
        self._set.add(np.setdiff1d(names, self._set.indices))
        width, most = len(self._set.indices), len(self._costs)
        self._fit = subsets.Stepwise(
            self._set.gram, self._set.targets, self._costs, _FLOOR, np.zeros(most, np.intp),
            np.zeros(most), np.zeros((most, most)), np.zeros((most, width)), np.zeros(width),
            np.zeros(width),
        )  # fmt: skip
        self._place = np.zeros(self._data.p, np.intp)
        self._place[self._set.indices] = np.arange(width)

    def _descend(self, start: Indices) -> tuple[float, Indices]:
        """The score and support that local moves reach, overshooting to escape local minima."""
        fit = self._fit
        subsets.load(fit, self._place[start])
        best = np.inf, start
        while True:
            subsets.prune(fit)
            score = subsets.polish(fit)
            if score >= best[0] - _MARGIN:
                return best
            best = score, np.sort(self._set.indices[fit.members[: fit.members[-1]]])
            subsets.grow(fit, _OVERSHOOT)
            subsets.swap(fit)
