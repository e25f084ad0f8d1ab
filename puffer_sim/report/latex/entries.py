"""The numbers of a table: how they are rounded, and which of them are bold."""

import math
from typing import NamedTuple

import numpy as np

from puffer_sim.regression.arrays import Floats
from puffer_sim.report.latex.pivot import Pivot, Row
from puffer_sim.report.pairing import Differences
from puffer_sim.simulation.metrics import Metric
from puffer_sim.study.config.layout import Layout
from puffer_sim.study.store.results import Results

_MOST_DECIMALS, _MOST_DIGITS = 5, 6  # past these, a number is written with an exponent
_ENOUGH_DIGITS = 4  # a mean with so many needs no decimals, whatever its neighbours have
_MINUS, _INFINITY, _ABSENT, DAGGER = "\u2212", "\u221e", "\u2013", "\u2020"


class Entry(NamedTuple):
    mean: str
    doubt: str = ""  # the standard error or the interval, in its brackets
    is_bold: bool = False
    is_incomplete: bool = False


def better_of(layout: Layout, metric: str) -> str | None:
    """Older results did not store it, but a built-in metric still knows."""
    kind = Metric.kinds.get(metric)
    return layout.better.get(metric, kind.better if kind and kind.is_built_in() else None)


def entries(results: Results, pivot: Pivot) -> list[dict[str, Entry]]:
    """For each row, by method."""
    means, errors = (results.summary[name].to_numpy() for name in ("mean", "se"))
    is_incomplete = np.any(np.isnan(results.values) | results.is_stopped, axis=1).tolist()
    by_metric: dict[str, list[int]] = {}
    for row in pivot.rows:
        by_metric.setdefault(row.metric, []).extend(row.series.values())
    usual = {metric: _usual_decimals(means[own], errors[own]) for metric, own in by_metric.items()}
    table = []
    for row in pivot.rows:
        # A row of small numbers still gets one digit that is not zero.
        largest = _sizes(means[list(row.series.values())]).max(initial=0.0)
        decimals = max(usual[row.metric], _decimals_for(largest, 1) if largest else 0)
        texts = {method: _number(means[index], decimals) for method, index in row.series.items()}
        bold = _bold(results, row, means, texts)
        cells = dict.fromkeys(pivot.methods, Entry(_ABSENT))
        for method, index in row.series.items():
            own = _own_decimals(means[index], decimals)
            if isinstance(results, Differences):
                low, high = (_number(end, own) for end in results.bounds[index])
                doubt = f"[{low}, {high}]" if np.isfinite(results.bounds[index]).all() else ""
            else:
                doubt = f"({_number(errors[index], own)})" if np.isfinite(errors[index]) else ""
            cells[method] = Entry(texts[method], doubt, method in bold, is_incomplete[index])
        table.append(cells)
    return table


def _bold(results: Results, row: Row, means: Floats, texts: dict[str, str]) -> set[str]:
    """The best mean, with any that are printed the same; or each difference that is clear."""
    if isinstance(results, Differences):
        bounds = {method: results.bounds[index] for method, index in row.series.items()}
        return {method for method, (low, high) in bounds.items() if low > 0 or high < 0}
    known = {method: means[i] for method, i in row.series.items() if not np.isnan(means[i])}
    better = better_of(results.layout, row.metric)
    if better is None or len(known) < 2:
        return set()
    best = (min if better == "lower" else max)(known, key=known.__getitem__)
    return {method for method in known if texts[method] == texts[best]}


def _sizes(values: Floats) -> Floats:
    return np.abs(values[np.isfinite(values) & (values != 0)])


def _decimals_for(size: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(size)), 0)


def _usual_decimals(means: Floats, errors: Floats) -> int:
    """Enough for one digit of a typical standard error, or two if the first would be a 1."""
    means, errors = _sizes(means), _sizes(errors)
    # Rounding errors, as in a quantity that is exactly 0, say nothing about precision.
    errors = errors[errors > 1e-9 * np.median(means)] if len(means) else errors
    if len(errors):
        return _decimals_for(float(np.median(errors)) / 2, 1)
    return _decimals_for(float(means.max()), 3) if len(means) else 0


def _own_decimals(value: float, decimals: int) -> int:
    is_large = np.isfinite(value) and abs(value) >= 1
    return min(decimals, _decimals_for(abs(value), _ENOUGH_DIGITS)) if is_large else decimals


def _number(value: float, decimals: int) -> str:
    if not np.isfinite(value):
        return _ABSENT if np.isnan(value) else _MINUS * bool(value < 0) + _INFINITY
    decimals = _own_decimals(value, decimals)
    if decimals > _MOST_DECIMALS and abs(value) >= 10.0 ** (2 - _MOST_DECIMALS):
        decimals = _MOST_DECIMALS
    if value and (decimals > _MOST_DECIMALS or abs(value) >= 10.0**_MOST_DIGITS):
        digits, _, power = f"{value:.1e}".partition("e")
        return f"{digits}e{int(power)}".replace("-", _MINUS)
    return f"{value:z.{decimals if decimals <= _MOST_DECIMALS else 0}f}".replace("-", _MINUS)
