"""The posterior over models: Gibbs steps on an expansion, which follows the chain to its mode."""

import numpy as np

from puffer_sim.regression.arrays import Indices, Mask, reciprocal
from puffer_sim.regression.default import gibbs
from puffer_sim.regression.default.binary.expansion import Expansion
from puffer_sim.regression.default.binary.peak import Logit, Peak
from puffer_sim.regression.default.descent import DISTINCT
from puffer_sim.regression.default.sampler import Draws, Progress, run_blocks
from puffer_sim.regression.default.tall import STANDS_OUT
from puffer_sim.regression.path.stepwise import Stepwise, add, drop

_MOST_ROUNDS, _MOST_LEAPS = 12, 4
_LEAPS = (2, 4, 8, 16)  # columns added at once
_WORTH_TRYING = 4.0  # the least score of a column in a leap
_WORTH_CLIMBING = 8.0  # how far behind a leap may start, in log probability, since it is unpruned
_TALL = 5  # rows for each column; with fewer, all the columns together may separate the classes
_WARM_UP_BLOCKS = 2


def sample(logit: Logit, seed: int, progress: Progress) -> tuple[Peak, Draws]:
    """The draws, and the peak about which they were made."""
    rng, seen = np.random.default_rng(seed), dict[tuple[bytes, int], Expansion]()
    best = _climb(_with_its_level(logit, np.empty(0, np.intp), 0), rng, seen)
    if (full := _from_full_fit(logit)) and full.score > best.peak.score - _WORTH_CLIMBING:
        best = max(best, _climb(full, rng, seen), key=lambda each: each.peak.score)
    for leaps in range(_MOST_LEAPS):
        progress((leaps + 1) / (_MOST_LEAPS + 1))
        beyond = _leap(best)
        if beyond is None or beyond.score < best.peak.score - _WORTH_CLIMBING:
            break
        other = _climb(beyond, rng, seen)
        if other.peak.score <= best.peak.score:
            break
        best = other
    return best.peak, _run(best, rng, None)[0]


def _climb(
    peak: Peak, rng: np.random.Generator, seen: dict[tuple[bytes, int], Expansion]
) -> Expansion:
    """Expand, sample a little and move to the mode, until that is a peak already `seen`.

    If the moves go round in a cycle, the best peak of the cycle is returned.
    """
    kept, visited = peak.support, list[Expansion]()
    for _ in range(_MOST_ROUNDS):
        key = peak.support.tobytes(), peak.level
        if key in seen:
            is_cycle = seen[key] in visited
            visited = visited[visited.index(seen[key]) :] if is_cycle else [seen[key]]
            break
        expansion = seen[key] = Expansion(peak, kept)
        visited.append(expansion)
        warm, last = _run(expansion, rng, _WARM_UP_BLOCKS)
        kept, support = warm.pool.indices[warm.models.any(axis=0)], _mode(expansion, last)
        if not np.array_equal(support, peak.support):
            peak = _with_its_level(peak.logit, support, peak.level)
    return max(visited, key=lambda each: each.peak.score)


def _from_full_fit(logit: Logit) -> Peak | None:
    """On tall data, the columns that stand out once all are in, though none might alone."""
    setting = logit.setting
    if (
        not setting.background.is_exact
        or _TALL * setting.n_candidates > setting.background.dimension
    ):
        return None
    full = Peak(logit, np.flatnonzero(setting.is_candidate), 0)
    return _with_its_level(logit, full.support[full.walds > STANDS_OUT**2], 0)


def _leap(expansion: Expansion) -> Peak | None:
    """The best of a few larger models, by forward steps that no single column could pay for.

    In a logistic model, each effect that is left out weakens all the others. So a group of them
    can be well worth having when none is alone, and a background may have taken their place.
    """
    peak, supports = expansion.peak, []
    fit = expansion.fit(peak.support)
    for _ in range(min(len(fit.members) - fit.size[0], _LEAPS[-1])):
        is_open = fit.leftovers > DISTINCT * fit.squares
        gains = fit.correlations**2 * reciprocal(fit.leftovers * is_open)
        gains = np.where(is_open, gains + 2 * np.log(expansion.evidence.discounts), 0.0)
        best = int(gains.argmax())
        if gains[best] < _WORTH_TRYING:
            break
        add(fit, best, expansion.gram[best])
        supports.append(np.sort(expansion.pool.indices[fit.support]))
    sizes = {min(size, len(supports)) for size in _LEAPS} - {0}
    peaks = (_with_its_level(peak.logit, supports[size - 1], peak.level) for size in sorted(sizes))
    return max(peaks, key=lambda each: each.score, default=None)


def _with_its_level(logit: Logit, support: Indices, level: int) -> Peak:
    """A stronger background changes the weights, and may then call for a stronger one still."""
    tried = set()
    while level not in tried:
        tried.add(level)
        peak = Peak(logit, support, level)
        level = peak.likeliest_level()
    return peak


def _run(
    expansion: Expansion, rng: np.random.Generator, blocks: int | None
) -> tuple[Draws, Indices]:
    """The draws from the peak on, and the last of them."""
    pool, support = expansion.pool, expansion.peak.support

    def block(tally: gibbs.Tally, models: Mask) -> None:
        nonlocal support
        fit, uniforms = expansion.fit(support), rng.random((2 * len(models), len(pool.indices)))
        gibbs.sweep(fit, expansion.gram, expansion.evidence, uniforms, tally, models)
        support = pool.indices[fit.support]

    models, tally, chances = run_blocks(block, len(pool.indices), blocks)
    inclusion = expansion.outside.copy()
    inclusion[pool.indices] = chances
    inflation = expansion.evidence.inflation
    return Draws(pool, models, expansion.peak.level_chances, tally, inclusion, inflation), support


def _mode(expansion: Expansion, support: Indices) -> Indices:
    """Each place is given its likeliest column, or none if it is more likely empty than filled."""
    fit, width = expansion.fit(support), len(expansion.gram)
    shares, work = np.empty(width), np.empty((2, width))

    def fill(fit: Stepwise, position: int) -> None:
        is_filled = gibbs.chances(fit, expansion.evidence, position, shares, work) > 0.5
        best = int(shares.argmax())
        if position >= 0 and not (is_filled and best == fit.members[position]):
            drop(fit, position)
        if is_filled and best not in fit.support:
            add(fit, best, expansion.gram[best])

    for _ in range(_MOST_ROUNDS):
        before = set(fit.support)
        for position in reversed(range(fit.size[0])):
            fill(fit, position)
        if fit.size[0] < len(fit.members):
            fill(fit, -1)
        if set(fit.support) == before:
            break
    return np.sort(expansion.pool.indices[fit.support])
