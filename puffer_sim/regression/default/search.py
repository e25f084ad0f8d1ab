"""A first model for the sampler: a search that alternates columns, background and outliers.

Lasso and MCP paths after the background's preconditioner propose supports, and local moves improve
them. The bar is high, since the sampler will add the doubtful columns.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.default import vetting
from puffer_sim.regression.default.descent import MARGIN, Criterion, descend
from puffer_sim.regression.default.outliers import Cleaned
from puffer_sim.regression.default.pool import Pool, promising, survey
from puffer_sim.regression.default.setting import Setting
from puffer_sim.regression.default.tall import full_fit
from puffer_sim.regression.path.penalties import Lasso, Mcp, Penalty
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.solvers import solve

_FIRST_SIZE = 64  # of a proposal; it doubles while the model fills half of it
_NEWCOMERS = 64  # columns that each survey adds to the model's own
_MOST_SURVEYS = 16  # in one descent; three or four are usual
_MOST_ROUNDS = 4  # of searching and cleaning in turn
_LIKE_PUFFER = 16.0  # a theta at which little correlation is left
_MILD_MCP = Mcp(gamma=8)  # it wanders less than the usual one


@dataclass(frozen=True, eq=False)
class Start:
    support: Indices
    beliefs: Floats  # that each member is more than the tail of the noise
    level: int
    cleaned: Cleaned


class Searched(NamedTuple):
    start: Start
    rivals: Indices  # members of the other good models that were met
    is_confirmed: bool  # whether two searches agreed on a model that explains most of y


def search(setting: Setting, progress: Callable[[float], None]) -> Searched:
    start = Start(np.empty(0, np.intp), np.empty(0), 0, Cleaned.as_given(setting.y))
    criterion = _criterion(setting.background.dimension + 1, setting.n_candidates, setting.cap)
    for done in range(_MOST_ROUNDS):
        earlier, descent = start, _Descent(setting, criterion, start.cleaned.clipped)
        found = descent.best(start.support, is_raw=not done, is_fresh=done < 2)
        start = vetted(setting, found.support, found.level)
        progress((done + 1) / _MOST_ROUNDS)
        if done < 2:
            is_confirmed = descent.is_confirmed
        if not earlier.cleaned.outliers.any() and not start.cleaned.outliers.any():
            break
        if earlier.cleaned.outliers.any() and np.array_equal(start.support, earlier.support):
            break
    return Searched(start, descent.rivals, is_confirmed)


def vetted(setting: Setting, support: Indices, level: int) -> Start:
    """The outliers beside this model, and its members that are more than the noise's tail."""
    cleaned = setting.cleaned(level, support)
    beliefs = vetting.beliefs(setting, level, support, cleaned)
    support, beliefs = support[beliefs >= 0.5], beliefs[beliefs >= 0.5]
    cleaned = setting.cleaned(level, support)
    # Outliers and the background are each judged with the other set aside.
    if cleaned.outliers.any():
        level = int(setting.level_scores(support, cleaned.response).argmax())
    return Start(support, beliefs, level, setting.cleaned(level, support))


def _criterion(n: int, p: int, most: int) -> Criterion:
    """Each variable must pass an exact F test at level alpha / p.

    With alpha = 0.2 / sqrt(n) that is close to extended BIC, but it also holds for small n and
    large models. Whole models are priced at levels k alpha / p, since k variables come in k!
    orders.
    """
    alpha, sizes = min(0.02, 0.2 / n**0.5), np.arange(1, most + 1)
    levels = alpha / p * np.stack([np.ones(most), sizes])
    hurdles, steps = -np.log(betaincinv((n - 1 - sizes) / 2, 0.5, levels))
    return Criterion(np.append(0.0, hurdles), np.append(0.0, steps.cumsum()), 0.0)


_Place = tuple[int, bytes]  # a level and a support


class _Found(NamedTuple):
    score: float
    support: Indices
    level: int


class _Descent:
    """The search for one response."""

    def __init__(self, setting: Setting, criterion: Criterion, y: Floats) -> None:
        self._setting, self._background = setting, setting.background
        self._criterion, self._y = criterion, y
        self._ends: dict[_Place, _Found] = {}  # where the descent from each place has led
        self._size, self.is_confirmed = 0, False
        self._full = full_fit(setting, y)

    @property
    def rivals(self) -> Indices:
        return np.concatenate(
            [np.empty(0, np.intp), *(each.support for each in self._ends.values())]
        )

    def best(self, start: Indices, *, is_raw: bool, is_fresh: bool) -> _Found:
        """Descend from `start`, and if the response `is_fresh`, from proposals until two agree.

        Outliers would defeat every search, so on a response that `is_raw` it stops if it sees any.
        """
        if self._full and self._full.is_crowded:
            self.is_confirmed = True
            return _Found(-np.inf, self._independent(self._full.significant), 0)
        cap, level = self._setting.cap, self._likeliest_level(start)
        expected = max(len(start), len(self._full.significant) if self._full else 0)
        self._size, found = min(max(_FIRST_SIZE, 2 * expected), cap), list[_Found]()
        while True:
            for support, own_level in self._starts(start, level, is_fresh):
                found.append(self._descend(support, own_level))
                best = min(found, key=lambda each: each.score)
                is_first = is_raw and len(found) == 1
                if is_first and self._setting.cleaned(best.level, best.support).outliers.any():
                    return best
                self.is_confirmed = self._agree(best, found)
                if self.is_confirmed:
                    break
            if 2 * len(best.support) <= self._size or self._size == cap:
                return best
            start, level, self._size = best.support, best.level, min(2 * self._size, cap)
            self._ends.clear()

    def _independent(self, columns: Indices) -> Indices:
        fit = Pool(self._background, columns).fit(0, self._y, np.arange(len(columns)), len(columns))
        return columns[fit.support][: self._setting.cap]

    def _agree(self, best: _Found, found: list[_Found]) -> bool:
        agreeing = sum(each.score <= best.score + MARGIN for each in found)
        # Searches that have failed agree too, on a model that explains little.
        explains_half = best.score < np.log(self._y @ self._y / 2) and len(best.support)
        return bool(agreeing >= 2 and (explains_half or self._full))

    def _starts(self, start: Indices, level: int, is_fresh: bool) -> Iterator[tuple[Indices, int]]:
        if len(start) or not is_fresh:
            yield start, level
        if is_fresh:
            if self._full:
                yield self._full.significant, 0
            yield self._propose(level, Lasso()), level
            # A background can stand in for the effects that a search has yet to find, so the other
            # searches begin without one.
            strong = self._background.level_below(_LIKE_PUFFER)
            for plan in dict.fromkeys([(strong, _MILD_MCP), (0, _MILD_MCP), (strong, Mcp())]):
                yield self._propose(*plan), 0

    def _likeliest_level(self, support: Indices) -> int:
        return int(self._setting.level_scores(support, self._y).argmax())

    def _propose(self, level: int, penalty: Penalty) -> Indices:
        problem = self._background.problem(self._setting.data, level, self._y)
        solution = solve(
            problem, penalty, Limits(max_features=self._size, max_steps=4 * self._size)
        )
        return solution.indices[solution.coefs[-1] != 0]

    def _descend(self, support: Indices, level: int) -> _Found:
        """Local moves and surveys of all columns until they stall, then the same at a new level."""
        setting, met = self._setting, list[_Place]()
        best = found = self._move(Pool(self._background, support), support, level)
        for _ in range(_MOST_SURVEYS):
            if (level, found.support.tobytes()) in met:
                level = self._likeliest_level(found.support)
            key = level, found.support.tobytes()
            if key in self._ends:
                best = min(best, self._ends[key], key=lambda each: each.score)
            if key in self._ends or key in met:
                break
            met.append(key)
            fit = survey(self._background, level, self._y, found.support)
            pool = Pool(self._background, promising(fit, setting.is_candidate, _NEWCOMERS))
            found = self._move(pool, fit.support, level)
            best = min(found, best, key=lambda each: each.score)
        self._ends |= dict.fromkeys(met, best)
        return best

    def _move(self, pool: Pool, support: Indices, level: int) -> _Found:
        setting, background = self._setting, self._background
        fit = pool.fit(level, self._y, pool.places(support), min(2 * self._size, setting.cap))
        criterion = self._criterion._replace(least_rss=setting.least_rss(self._y, level))
        is_member = np.zeros(len(pool.indices), bool)
        score = descend(fit, pool.gram(level), criterion, is_member)
        surprise = (
            2 * (background.log_prior[0] - background.log_prior[level]) / background.dimension
        )
        return _Found(score + surprise, np.sort(pool.indices[is_member]), level)
