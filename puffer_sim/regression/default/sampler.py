"""The posterior over models and backgrounds, from a chain that starts where the search ended."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from puffer_sim.regression.arrays import Floats, Indices, Mask, row_lengths
from puffer_sim.regression.default import gibbs, tails, weak_effects
from puffer_sim.regression.default.outliers import without_extremes
from puffer_sim.regression.default.pool import Pool, promising, survey
from puffer_sim.regression.default.search import Searched, Start, vetted
from puffer_sim.regression.default.setting import Setting
from puffer_sim.regression.path.stepwise import Stepwise

_NEWCOMERS = 192  # columns beside the members; those after them have next to no probability
_SWEEPS = 16  # in a block, after which the background's level is drawn
_WARM_UP_BLOCKS, _FEWEST_BLOCKS, _MOST_BLOCKS = 3, 10, 48
_MOST_WARM_UPS = 4  # each after the outliers have been judged anew
_FAR_LESS = 0.8  # of the residuals' length; shifts fitted to normal noise do not reach it
_PRECISE = 0.02  # the Monte Carlo error of the least certain probability, at which a chain stops
_SPARE_ROOM = 32  # for members that join within one block
_FALSE_ALARMS = 0.2  # over all columns, at the score at which each spiky one's tail is judged
_NORMAL_MEDIAN = 0.4549  # of a squared standard normal


@dataclass(frozen=True, eq=False)
class Draws:
    pool: Pool
    models: Mask  # a row for each sweep, and a column for each of the pool's
    level_chances: Floats  # the probability of each level of the background
    tally: gibbs.Tally
    inclusion: Floats  # of every column of Z
    inflation: float


def sample(
    setting: Setting, searched: Searched, seed: int, progress: Callable[[float], None]
) -> Draws:
    start, kept, is_confirmed = searched
    rng, y = np.random.default_rng(seed), start.cleaned.response
    # Effects that are not yet found hide the outliers, and the outliers hide those effects in turn.
    if setting.can_have_outliers and not is_confirmed:
        trimmed = without_extremes(setting.Z, start.support, setting.y)
        y = y if trimmed is None else trimmed
    for left in reversed(range(_MOST_WARM_UPS)):
        chain = _Chain(setting, y, start, rng)
        chain.choose_pool(kept)
        warm = chain.run(_WARM_UP_BLOCKS, _WARM_UP_BLOCKS, lambda share: None)
        kept = warm.pool.indices[warm.models.any(axis=0)]
        has_moved = not np.array_equal(np.flatnonzero(warm.inclusion > 0.5), start.support)
        if has_moved and left:
            start = _rejudged(setting, start, chain.support, chain.level)
        if y is start.cleaned.response:
            break
        y = start.cleaned.response
    # A chain that has left the search's model may favour other columns than the search did.
    while has_moved:
        chain.choose_pool(kept)
        has_moved = len(chain.support) > len(start.support) + _NEWCOMERS // 2 and chain.fills_pool()
    draws = chain.run(_FEWEST_BLOCKS, _MOST_BLOCKS, progress)
    draws.inclusion[start.support] *= start.beliefs
    return draws


def _rejudged(setting: Setting, start: Start, support: Indices, level: int) -> Start:
    """A start at the chain's model, if the outliers that show beside it leave far less noise.

    A small gain is refused, since it would make the response depend on the chain's luck.
    """
    later = vetted(setting, support, level)
    both = np.stack([start.cleaned.response, later.cleaned.response])
    basis = np.linalg.qr(setting.Z.take(later.support).T)[0]
    before, after = row_lengths(both - both @ basis @ basis.T)
    return later if after < _FAR_LESS * before else start


class _Chain:
    def __init__(self, setting: Setting, y: Floats, start: Start, rng: np.random.Generator) -> None:
        self._setting, self._background, self._rng = setting, setting.background, rng
        self._y, self.support, self.level = y, start.support, start.level
        self._level_chances: dict[bytes, Floats] = {}
        self._is_open = np.ones(len(self._background.thetas), bool)
        self._noise = self._typical_noise()
        noise_shares = self._background.noise_shares
        if noise_shares[self.level] < weak_effects.NOISIEST:
            scores = self._outsiders_scores(self._survey())
            if weak_effects.look_clustered(scores, noise_shares[self.level]):
                self._is_open = noise_shares > weak_effects.HARMLESS
                self._draw_level()

    def choose_pool(self, kept: Indices) -> None:
        """The likeliest columns given the present model, and `kept`."""
        setting, fit = self._setting, self._survey()
        scores = np.empty(0) if self._background.is_exact else self._outsiders_scores(fit)
        # Genomic control, for the part of the background that a sketch cannot whiten.
        self._inflation = (
            max(float(np.median(scores**2)) / _NORMAL_MEDIAN, 1.0) if len(scores) else 1.0
        )
        likely = promising(fit, setting.is_candidate, _NEWCOMERS)
        self._pool = pool = Pool(self._background, np.append(likely, np.setdiff1d(kept, likely)))
        surprise = np.log(setting.n_candidates / _FALSE_ALARMS)
        degrees = self._background.dimension - len(self.support)
        self._discounts = np.exp(
            -tails.hurdles(pool.columns, self._noise, surprise, degrees).clip(max=100)
        )
        is_outside = setting.is_candidate.astype(float)
        is_outside[pool.indices] = 0.0
        self._outside, work = np.empty(len(is_outside)), np.empty((2, len(is_outside)))
        gibbs.chances(fit, self._evidence(is_outside), -1, self._outside, work)

    def run(self, fewest: int, most: int, progress: Callable[[float], None]) -> Draws:
        """Blocks of sweeps, until the blocks agree on every probability."""
        pool, width = self._pool, len(self._pool.indices)
        tally = gibbs.Tally(*np.zeros((3, width)))
        models = np.zeros((most, _SWEEPS, width), bool)
        running_totals = np.zeros((most + 1, width))
        level_chances = np.zeros(len(self._is_open))
        for blocks in range(1, most + 1):
            self._sweep(tally, models[blocks - 1])
            level_chances += self._draw_level()
            running_totals[blocks] = tally.inclusion / _SWEEPS
            progress(blocks / most)
            if blocks >= fewest:
                spreads = np.diff(running_totals[: blocks + 1], axis=0).std(axis=0, ddof=1)
                if spreads.max() < _PRECISE * blocks**0.5:
                    break
        inclusion = self._outside.copy()
        inclusion[pool.indices] = np.minimum(running_totals[blocks] / blocks, 1.0)
        drawn = models[:blocks].reshape(-1, width)
        return Draws(pool, drawn, level_chances / blocks, tally, inclusion, self._inflation)

    def fills_pool(self) -> bool:
        """Warm up, and say whether so many columns joined that more should be let in."""
        size = len(self.support)
        self.run(_WARM_UP_BLOCKS, _WARM_UP_BLOCKS, lambda share: None)
        return len(self.support) > size + _NEWCOMERS // 2

    def _sweep(self, tally: gibbs.Tally, models: Mask) -> None:
        pool, level = self._pool, self.level
        room = min(self._setting.cap, 2 * len(self.support) + _SPARE_ROOM)
        fit = pool.fit(level, self._y, np.sort(pool.places(self.support)), room)
        uniforms = self._rng.random((2 * _SWEEPS, len(pool.indices)))
        gibbs.sweep(fit, pool.gram(level), self._evidence(self._discounts), uniforms, tally, models)
        self.support = np.sort(pool.indices[fit.support])

    def _survey(self) -> Stepwise:
        return survey(self._background, self.level, self._y, self.support)

    def _typical_noise(self) -> Floats:
        """Whitened residuals, whose distribution says how heavy the noise's tail is."""
        both = np.vstack([self._setting.Z.take(self.support), self._y])
        both = self._background.weigh(self.level, both, 0.5)
        return both[-1] - np.linalg.solve(both[:-1] @ both[:-1].T, both[:-1] @ both[-1]) @ both[:-1]

    def _outsiders_scores(self, fit: Stepwise) -> Floats:
        is_outside = self._setting.is_candidate.copy()
        is_outside[fit.support] = False
        rss = max(fit.rss[0], self._setting.least_rss(self._y, self.level))
        variance = rss / (self._background.dimension - fit.size[0])
        return fit.correlations[is_outside] / np.sqrt(fit.leftovers[is_outside] * variance)

    def _evidence(self, discounts: Floats) -> gibbs.Evidence:
        return gibbs.Evidence(
            columns=float(self._setting.n_candidates),
            dimension=float(self._background.dimension),
            inflation=self._inflation,
            typical_square=self._background.typical_square(self.level),
            least_rss=self._setting.least_rss(self._y, self.level),
            discounts=discounts,
        )

    def _draw_level(self) -> Floats:
        """Returns the probabilities that it was drawn with."""
        key = self.support.tobytes()
        if key not in self._level_chances:
            scores = self._setting.level_scores(self.support, self._y)
            self._level_chances[key] = softmax(np.where(self._is_open, scores, -np.inf))
        totals = self._level_chances[key].cumsum()
        self.level = int(totals.searchsorted(self._rng.random() * totals[-1], side="right"))
        return self._level_chances[key]
