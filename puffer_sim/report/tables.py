"""Tables for people and for spreadsheets. Users' text stays text in every format."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from puffer_sim.study.config.layout import show
from puffer_sim.study.store.results import Results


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
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in [header, *rows])
    return text.getvalue().encode()


def summary_csv(results: Results) -> bytes:
    return as_csv(results.summary.columns, results.summary.rows())


def summary_table(results: Results) -> Table:
    """A row for each cell and method; a column for each metric's mean (standard error)."""
    layout = results.layout
    metrics = list(dict.fromkeys(each.metric for each in layout.series))
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    statistics = results.summary.select("mean", "se", "failed").rows()
    for series, (mean, se, failed) in zip(layout.series, statistics, strict=True):
        names = [show(series.parameters.get(axis, "")) for axis in layout.axes]
        text = "" if mean is None else f"{mean:.3g}" + ("" if se is None else f" ({se:.2g})")
        text += f" [{failed} failed]" if failed else ""
        rows.setdefault((*names, series.method), {})[series.metric] = text.strip()
    body = [
        [*names[:-1], layout.labels[names[-1]], *(cells.get(metric, "") for metric in metrics)]
        for names, cells in rows.items()
    ]
    return Table([*layout.axes, "method", *metrics], body, len(layout.axes) + 1)


def overview_table(results: Results) -> Table:
    """A row for each method: each metric's average over all cells."""
    layout, grouped = results.layout, results.summary.group_by("method", "metric")
    averages = {(a, b): mean for a, b, mean in grouped.agg(pl.col("mean").mean()).rows()}
    metrics = list(dict.fromkeys(each.metric for each in layout.series))[:6]
    rows = [
        [
            label,
            *(
                "" if (mean := averages.get((method, m))) is None else f"{mean:.3g}"
                for m in metrics
            ),
        ]
        for method, label in layout.labels.items()
    ]
    return Table(["method", *metrics], rows, 1)


def failure_table(results: Results, most: int = 20) -> Table:
    """Each distinct error, with how many fits met it and the first of them."""
    found: dict[tuple[str, str], dict[tuple[str, int], None]] = {}
    for index, replicate, error in results.errors.rows():
        series = results.layout.series[index]
        where = " ".join(
            f"--where {name}={show(value)}" for name, value in series.parameters.items()
        )
        found.setdefault((series.method, error), {})[where, replicate] = None
    rows = []
    for (method, error), fits in list(found.items())[:most]:
        where, replicate = next(iter(fits))
        rows.append([method, error, f"{where} --replicate {replicate}".strip(), str(len(fits))])
    return Table(["method", "error", "replay the first with", "fits"], rows, 3)


def status_table(results: Results) -> Table:
    starts = results.fit_starts
    failed = np.logical_or.reduceat(results.is_failed, starts)
    missing = np.logical_or.reduceat(results.is_missing, starts) & ~failed
    methods = np.array([results.layout.series[start].method for start in starts])
    rows = [
        [
            method,
            *(
                str(marked[methods == method].sum())
                for marked in (~failed & ~missing, failed, missing)
            ),
        ]
        for method in results.layout.labels
    ]
    totals = [str(sum(int(row[column]) for row in rows)) for column in (1, 2, 3)]
    return Table(["method", "done", "failed", "missing"], [*rows, ["all", *totals]], 1)
