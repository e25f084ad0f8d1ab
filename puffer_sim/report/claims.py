"""Verdicts on a config's claims, with Monte Carlo error in mind.

A claim is reproduced if the 95% interval of every comparison that it makes lies on its side. It is
not reproduced if one lies wholly on the other side, at the 1% level shared among them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from puffer_sim.errors import unknown
from puffer_sim.regression.arrays import Floats
from puffer_sim.report.pairing import interval_for, paired
from puffer_sim.study.config.layout import Series, describe
from puffer_sim.study.config.schema import Claim, as_number
from puffer_sim.study.store.results import Results

Verdict = Literal["reproduced", "not reproduced", "inconclusive", "missing"]
_CONFIRM_ALPHA, _REFUTE_ALPHA = 0.05, 0.01


@dataclass(frozen=True)
class Judgement:
    claim: Claim
    verdict: Verdict
    evidence: str

    @property
    def fails(self) -> bool:
        """Whether the verdict is the opposite of the recorded one, or cannot be reached."""
        opposite = "reproduced" if self.claim.not_reproduced else "not reproduced"
        return self.verdict in (opposite, "missing")


@dataclass(frozen=True)
class _Comparison:
    words: str
    stored: Floats  # of the whole study; a comparison copies its rows only while it needs them
    own: list[int]
    rivals: list[int] | None
    allowed: tuple[float, float]
    series: Series  # any of its own, to tell what kind of metric this is

    @property
    def mean(self) -> float:
        return float(self._differences().mean())

    def _differences(self) -> Floats:
        values = self.stored[self.own]
        return values - self.stored[self.rivals] if self.rivals else values

    def bounds(self, alpha: float, each_draw: bool) -> tuple[float, float]:
        if each_draw:
            differences = self._differences()
            return float(differences.min()), float(differences.max())
        rival = self.stored[self.rivals] if self.rivals else None
        return interval_for(self.series, self.stored[self.own], rival, alpha)

    def room(self, low: float, high: float) -> float:
        """How far inside the allowed range an interval is; negative if it sticks out."""
        above = low - self.allowed[0] if np.isfinite(self.allowed[0]) else np.inf
        return min(above, self.allowed[1] - high if np.isfinite(self.allowed[1]) else np.inf)


class _NoResultsError(LookupError):
    pass


def judge(results: Results, claim: Claim) -> Judgement:
    try:
        comparisons = list(_comparisons(results, claim))
    except _NoResultsError as error:
        return Judgement(claim, "missing", str(error))
    each_draw = claim.over == "each_draw"

    def is_refuted(comparison: _Comparison) -> bool:
        low, high = comparison.bounds(_REFUTE_ALPHA / len(comparisons), each_draw)
        return comparison.room(*((low, high) if each_draw else (high, low))) <= 0

    def room(comparison: _Comparison) -> float:
        return comparison.room(*comparison.bounds(_CONFIRM_ALPHA, each_draw))

    refuted = list(filter(is_refuted, comparisons))
    worst = min(refuted or comparisons, key=room)
    verdict: Verdict = "reproduced" if room(worst) > 0 else "inconclusive"
    low, high = worst.bounds(_CONFIRM_ALPHA, each_draw)
    evidence = f"{worst.words}: {worst.mean:.3g} [{low:.3g}, {high:.3g}]"
    evidence += f"; the worst of {len(comparisons)}" if len(comparisons) > 1 else ""
    return Judgement(claim, "not reproduced" if refuted else verdict, evidence)


def _comparisons(results: Results, claim: Claim) -> Iterator[_Comparison]:
    layout = results.layout
    for name in claim.where:
        if name not in layout.parameters:
            raise _NoResultsError(unknown("parameter", name, layout.parameters))
    for method in claim.method:
        own = _find(results, claim, method, claim.metric)
        for target in (*claim.above, *claim.below, *claim.near):
            number = None if target in layout.labels else as_number(target)
            if number is None:
                rival, _, metric = (
                    (target, "", "") if target in layout.labels else target.partition(":")
                )
                rivals = _find(results, claim, rival, metric or claim.metric)
                pairs = paired(own, rivals)
            else:
                pairs = [(i, i) for i in own]
            if not pairs:
                raise _NoResultsError(f"{method} and {target} have no cell in common")
            groups: dict[str, list[tuple[int, int]]] = {}
            for i, j in pairs:
                parameters = layout.series[j].parameters | layout.series[i].parameters
                if claim.over == "average":
                    parameters = {k: v for k, v in parameters.items() if k in layout.method_axes}
                groups.setdefault(describe(parameters), []).append((i, j))
            for place, group in groups.items():
                words = f"{claim.metric} of {method}"
                words += f" minus {target}" if number is None else ""
                words += f" over {len(group)} cells" if len(group) > 1 else ""
                mine, theirs = (list(side) for side in zip(*group, strict=True))
                yield _Comparison(
                    f"{words} at {place}" if place else words,
                    results.values,
                    mine,
                    theirs if number is None else None,
                    _allowed(claim, number or 0.0),
                    own[mine[0]],
                )


def _allowed(claim: Claim, target: float) -> tuple[float, float]:
    if claim.within is not None:
        return target - claim.within, target + claim.within
    return (target + claim.by, np.inf) if claim.above else (-np.inf, target - claim.by)


def _find(results: Results, claim: Claim, method: str, metric: str) -> dict[int, Series]:
    layout = results.layout
    own = {i: each for i, each in enumerate(layout.series) if each.method == method}
    if not own:
        raise _NoResultsError(unknown("method", method, layout.labels))
    measured = {i: each for i, each in own.items() if each.metric == metric}
    if not measured:
        raise _NoResultsError(unknown("metric", metric, (each.metric for each in own.values())))
    found = {i: each for i, each in measured.items() if layout.admits(each, claim.where)}
    if not found:
        raise _NoResultsError("no cell matches the claim's `where`")
    absent = np.isnan(results.values[list(found)])
    if absent.any():
        raise _NoResultsError(
            f"{absent.sum()} of {absent.size} values of {method} are missing or failed"
        )
    return found
