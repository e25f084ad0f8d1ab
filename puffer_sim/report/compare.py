"""A summary against a reference summary: the same numbers, or the same up to Monte Carlo error."""

import csv
import math
from pathlib import Path
from typing import NamedTuple

from scipy.special import stdtr

from puffer_sim.errors import InputError
from puffer_sim.simulation.metrics import PROPORTIONS
from puffer_sim.study.config.schema import as_number

LEVEL = 2e-5  # for each mean; the paper has about 700
_TOLERANCE = 1e-6
# Rare events often leave a sample variance of zero.
_VARIANCE_FLOORS = {
    **dict.fromkeys(PROPORTIONS, 0.04),
    **dict.fromkeys(("false_negatives", "false_positives", "selection_errors"), 2.0),
}
_STATISTICS = ("mean", "sd_of_replicates", "se", "replicates", "failed")


class Estimate(NamedTuple):
    metric: str
    mean: float
    sd: float
    replicates: float


def disagreements(summary: Path, reference: Path, *, monte_carlo: bool) -> tuple[int, list[str]]:
    """How many means the reference has, and a line for each that is absent or differs."""
    ours, theirs = _read(summary), _read(reference)
    lines = []
    for key, expected in theirs.items():
        found = ours.get(key)
        if found is None or math.isnan(found.mean):
            lines.append(f"{key}: is missing")
        elif not (_is_consistent if monte_carlo else _is_same)(found, expected):
            lines.append(f"{key}: {found.mean:.6g}, but the reference has {expected.mean:.6g}")
    return len(theirs), lines


def _is_same(a: Estimate, b: Estimate) -> bool:
    return a.replicates == b.replicates and math.isclose(
        a.mean, b.mean, rel_tol=_TOLERANCE, abs_tol=1e-9
    )


def _is_consistent(a: Estimate, b: Estimate) -> bool:
    """A two-sample t test on the pooled variance."""
    degrees = a.replicates + b.replicates - 2
    squares = sum((each.replicates - 1) * each.sd**2 for each in (a, b) if each.replicates > 1)
    variance = max(squares / max(degrees, 1), _VARIANCE_FLOORS.get(a.metric, 0.0))
    if not variance or not degrees:
        return math.isclose(a.mean, b.mean, rel_tol=_TOLERANCE, abs_tol=1e-9)
    t = abs(a.mean - b.mean) / math.sqrt(variance * (1 / a.replicates + 1 / b.replicates))
    return bool(2 * stdtr(degrees, -t) >= LEVEL)


def _read(path: Path) -> dict[str, Estimate]:
    try:
        rows = list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
        estimates = {_key(row): _estimate(row) for row in rows}
    except (KeyError, ValueError, TypeError):
        estimates = {}
    if not estimates:
        raise InputError(f"{path} is not a summary.csv with rows of method, metric and mean")
    return estimates


def _key(row: dict[str, str]) -> str:
    named = sorted((name, cell) for name, cell in row.items() if name not in _STATISTICS and cell)
    return ", ".join(f"{k} = {v if as_number(v) is None else f'{float(v):.10g}'}" for k, v in named)


def _estimate(row: dict[str, str]) -> Estimate:
    numbers = (float(row[name] or "nan") for name in ("mean", "sd_of_replicates", "replicates"))
    return Estimate(row["metric"], *numbers)
