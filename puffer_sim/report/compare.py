"""A summary against a reference summary: the same numbers, or the same up to Monte Carlo error."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scipy.special import stdtr

from puffer_sim.errors import InputError
from puffer_sim.study.config.layout import PROPORTIONS, STATISTICS
from puffer_sim.study.config.schema import as_number

LEVEL = 2e-5  # for each mean; the paper has about 700
POOLED_LEVEL = 1e-3  # for each method and metric; a figure has at most about ten
_TOLERANCE = 1e-6
# Rare events often leave a sample variance of zero.
_VARIANCE_FLOORS = {
    **dict.fromkeys(PROPORTIONS, 0.04),
    **dict.fromkeys(("false_negatives", "false_positives", "selection_errors"), 2.0),
}


class Estimate(NamedTuple):
    method: str
    metric: str
    mean: float
    sd: float
    replicates: float


class Comparison(NamedTuple):
    n_means: int  # in the reference
    differences: list[str]  # a line for each that is absent or differs
    biases: list[str]  # a line for each method and metric that differs over its cells together


def compare(summary: Path, reference: Path, *, monte_carlo: bool) -> Comparison:
    ours, theirs = _read(summary), _read(reference)
    lines, pairs = [], []
    for key, expected in theirs.items():
        found = ours.get(key)
        if found is None or math.isnan(found.mean):
            lines.append(f"{key}: is missing")
            continue
        pairs.append(_Pair(found, expected))
        if not (pairs[-1].is_consistent if monte_carlo else pairs[-1].is_same):
            lines.append(f"{key}: {found.mean:.6g}, but the reference has {expected.mean:.6g}")
    return Comparison(len(theirs), lines, list(_biases(pairs)) if monte_carlo else [])


class _Pair:
    def __init__(self, a: Estimate, b: Estimate) -> None:
        self.series = a.method, a.metric
        self.is_close = math.isclose(a.mean, b.mean, rel_tol=_TOLERANCE, abs_tol=1e-9)
        self.is_same = self.is_close and a.replicates == b.replicates
        self.difference = 0.0 if self.is_close else a.mean - b.mean
        self.degrees = a.replicates + b.replicates - 2
        squares = sum((each.replicates - 1) * each.sd**2 for each in (a, b) if each.replicates > 1)
        factor = 1 / max(a.replicates, 1) + 1 / max(b.replicates, 1)
        self.variance = factor * squares / max(self.degrees, 1)  # of the difference
        self._least_variance = factor * _VARIANCE_FLOORS.get(a.metric, 0.0)

    @property
    def is_consistent(self) -> bool:
        """A two-sample t test on the pooled variance."""
        variance = max(self.variance, self._least_variance)
        if self.is_close or not variance or not self.degrees:
            return self.is_close
        return _p_value(self.difference / math.sqrt(variance), self.degrees) >= LEVEL


def _biases(pairs: list[_Pair]) -> Iterator[str]:
    """The sum of the differences over its standard error, with Welch's degrees of freedom."""
    groups: dict[tuple[str, str], list[_Pair]] = {}
    for pair in pairs:
        if pair.degrees and math.isfinite(pair.difference + pair.variance):
            groups.setdefault(pair.series, []).append(pair)
    for (method, metric), cells in groups.items():
        variance = sum(each.variance for each in cells)
        if len(cells) < 2 or not variance:
            continue
        t = sum(each.difference for each in cells) / math.sqrt(variance)
        degrees = 1 / sum((each.variance / variance) ** 2 / each.degrees for each in cells)
        if _p_value(t, degrees) < POOLED_LEVEL:
            yield (
                f"{metric} of {method}: over its {len(cells)} cells together, {abs(t):.1f} standard"
                f" errors {'above' if t > 0 else 'below'} the reference"
            )


def _p_value(t: float, degrees: float) -> float:
    return float(2 * stdtr(degrees, -abs(t)))


def _read(path: Path) -> dict[str, Estimate]:
    try:
        rows = list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
        estimates = {_key(row): _estimate(row) for row in rows}
    except KeyError, ValueError, TypeError:
        estimates = {}
    if not estimates:
        raise InputError(f"{path} is not a summary.csv with rows of method, metric and mean")
    return estimates


def _key(row: dict[str, str]) -> str:
    named = sorted((name, cell) for name, cell in row.items() if name not in STATISTICS and cell)
    return ", ".join(f"{k} = {v if as_number(v) is None else f'{float(v):.10g}'}" for k, v in named)


def _estimate(row: dict[str, str]) -> Estimate:
    numbers = (float(row[name] or "nan") for name in ("mean", "sd_of_replicates", "replicates"))
    return Estimate(row["method"], row["metric"], *numbers)
