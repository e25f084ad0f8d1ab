"""Tables for people and for spreadsheets. Users' text stays text in every format."""

import csv
import io
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from puffer_sim.regression.arrays import Mask
from puffer_sim.study.config.layout import show
from puffer_sim.study.store.results import Results
lazy from puffer_sim.report.pairing import Differences

_MOST_NOTES = 20  # distinct errors in one table
_MOST_IN_OVERVIEW = 6  # metrics; more would not fit a terminal


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    n_labels: int  # the leading columns that name a row; the rest hold numbers


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    def cell(value: object) -> str:
        # A spreadsheet would run text that starts like a formula.
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
            return f"'{value}"
        return "" if value is None else show(value)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in chain([header], rows))
    return text.getvalue().encode()


def summary_csv(results: Results) -> bytes:
    return as_csv(results.summary.columns, results.summary.iter_rows())


def summary_table(results: Results) -> Table:
    """A row for each cell and method; a column for each metric's mean (standard error)."""
    errors = ["" if se is None else f" ({se:.2g})" for se in results.summary["se"]]
    return _means_table(results, errors)


def difference_table(differences: Differences) -> Table:
    """The same for mean differences from a baseline [paired 95% intervals]."""
    intervals = [
        f" [{low:.3g}, {high:.3g}]" if np.isfinite([low, high]).all() else ""
        for low, high in differences.bounds
    ]
    return _means_table(differences, intervals)


def _means_table(results: Results, doubts: Sequence[str]) -> Table:
    layout, metrics = results.layout, results.layout.metrics
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    means, failures = results.summary["mean"], results.summary["failed"]
    statistics = zip(means, doubts, failures, results.is_stopped.sum(axis=1), strict=True)
    for series, (mean, doubt, failed, stopped) in zip(layout.series, statistics, strict=True):
        names = [show(series.parameters.get(axis, "")) for axis in layout.axes]
        text = "" if mean is None else f"{mean:.3g}{doubt}"
        text += f" [{failed} failed]" if failed else ""
        text += f" [{stopped} stopped early]" if stopped else ""
        rows.setdefault((*names, series.method), {})[series.metric] = text.strip()
    body = [
        [*names[:-1], layout.labels[names[-1]], *(cells.get(metric, "") for metric in metrics)]
        for names, cells in rows.items()
    ]
    return Table([*layout.axes, "method", *metrics], body, len(layout.axes) + 1)


def overview_table(results: Results) -> Table:
    """A row for each method: each metric's average over all cells."""
    layout, metrics = results.layout, results.layout.metrics[:_MOST_IN_OVERVIEW]
    averages = results.summary.group_by("method", "metric").agg(pl.col("mean").mean()).drop_nulls()
    texts = {(method, metric): f"{mean:.3g}" for method, metric, mean in averages.rows()}
    rows = [
        [label, *(texts.get((method, metric), "") for metric in metrics)]
        for method, label in layout.labels.items()
    ]
    return Table(["method", *metrics], rows, 1)


def failure_table(results: Results) -> Table:
    """Each distinct error, with how many fits met it and the first of them."""
    return _noted_fits(results, results.is_failed, "error")


def early_stop_table(results: Results) -> Table:
    return _noted_fits(results, results.is_stopped, "stopped by")


def _noted_fits(results: Results, marked: Mask, heading: str) -> Table:
    texts, counts = ["", *results.texts], Counter[tuple[str, int]]()
    first_fit: dict[tuple[str, int], str] = {}
    for start, end in pairwise([*results.fit_starts, len(marked)] if marked.any() else []):
        if not marked[start:end].any():
            continue
        # A fit whose metrics have different notes is counted under one of them.
        notes = results.notes[start:end].max(axis=0, where=marked[start:end], initial=0)
        series = results.layout.series[start]
        choices = (shlex.quote(f"{k}={show(v)}") for k, v in series.parameters.items())
        where = "".join(f"--where {choice} " for choice in choices)
        totals = np.bincount(notes)
        for note in (1 + np.flatnonzero(totals[1:])[:_MOST_NOTES]).tolist():
            key = series.method, note
            counts[key] += int(totals[note])
            if key not in first_fit:
                first_fit[key] = f"{where}--replicate {np.argmax(notes == note)}"
    rows = [
        [method, texts[note], first_fit[method, note], str(count)]
        for (method, note), count in list(counts.items())[:_MOST_NOTES]
    ]
    return Table(["method", heading, "replay the first with", "fits"], rows, 3)


def status_table(results: Results) -> Table:
    failed = results.by_fit(results.is_failed)
    missing = (results.by_fit(results.is_missing) & ~failed).sum(axis=1)
    counts = np.column_stack([failed.sum(axis=1), missing])
    counts = np.column_stack([results.layout.replicates - counts.sum(axis=1), counts])
    methods = np.array([results.layout.series[start].method for start in results.fit_starts])
    totals = [(name, counts[methods == name].sum(axis=0)) for name in results.layout.labels]
    rows = [[name, *map(str, each)] for name, each in [*totals, ("all", counts.sum(axis=0))]]
    return Table(["method", "done", "failed", "missing"], rows, 1)
