"""The rows at the foot of a table that summarise those above."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.tables.grid import Grid

_DEEPEST = 12
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.I)
_MEAN = re.compile(r"(grand )?(mean|average):?", re.I)
# These can also be a name, a state or a level, so the numbers must bear them out.
_POSSIBLE = re.compile(
    r"(grand |sub|overall |column )?(totals?|sum|mean|average)\b.{0,20}"
    r"|(avg|median|m(in|ax)(imum)?|count|n|s\.?[de]|sem|st[d.\s]*(dev|err)\w*|std|standard \w+"
    r"|var(iance)?|range|all|overall|summe|gesamt|mittelwert|somme|moyenne)[.:]?",
    re.I,
)
_COLUMNS_CHECKED = 20
_FEWEST_FOR_UNLABELLED = 6  # rows above; with fewer, a sum can turn up by chance


def count_data_rows(
    grid: Grid, columns: Indices, notes: list[str], trusts_labels: bool = True
) -> int:
    """The rows above any summary, of which a note tells. `columns` have been interpreted."""
    n, labels = len(grid.lines), _labels(grid)
    start = n
    while start - 1 in labels:
        start -= 1
    while start < n:
        numbers = grid.numbers[:, columns[:_COLUMNS_CHECKED]]
        if (trusts_labels and labels[start].is_sure) or _summarises(
            numbers[start], numbers[:start]
        ):
            break
        start += 1
    found = [f"'{labels[row].text}'" for row in range(start, n)]
    if trusts_labels and start > _FEWEST_FOR_UNLABELLED and _is_sum(grid, columns, start - 1):
        start, found = start - 1, ["a row of sums", *found]
    notes += [f"left out the summary at the foot: {', '.join(found)}"] * bool(found)
    return start


class _Label(NamedTuple):
    text: str
    is_sure: bool


def _labels(grid: Grid) -> dict[int, _Label]:
    """The last rows that have a summary's label, which no other row of that column has."""
    last, labels = grid.text.filter(pl.col("row") >= max(len(grid.lines) - _DEEPEST, 1)), {}
    for row, column, cell in last.filter(pl.col("cell").str.len_chars() < 40).iter_rows():
        if _POSSIBLE.fullmatch(cell):
            others = grid.text.filter(column=column)["cell"]
            is_sure = _TOTAL.fullmatch(cell) or (_MEAN.fullmatch(cell) and others.is_unique().all())
            if (others == cell).sum() == 1:
                labels[row] = _Label(cell, bool(is_sure))
    return labels


def _summarises(row: Floats, above: Floats) -> bool:
    """Whether its numbers are all one statistic of their columns, up to rounding."""
    is_filled = np.isfinite(row) & (np.isfinite(above).sum(axis=0) > 1)
    row, above = row[is_filled], above[:, is_filled]
    return bool(len(row)) and any(
        np.allclose(row, each, rtol=0.02, atol=0.02 * np.nanstd(above, axis=0))
        for each in _statistics(above)
    )


def _statistics(above: Floats) -> Iterator[Floats]:
    counts, sds = np.isfinite(above).sum(axis=0), np.nanstd(above, axis=0, ddof=1)
    yield from (counts, sds, sds**2, sds / np.sqrt(counts))
    for statistic in (np.nanmean, np.nanmedian, np.nanmin, np.nanmax, np.nansum):
        yield statistic(above, axis=0)


def _is_sum(grid: Grid, columns: Indices, row: int) -> bool:
    """An unlabelled row that holds each column's sum, as a spreadsheet's AutoSum leaves."""
    numbers, matched = grid.numbers, 0
    for j in columns[np.isfinite(numbers[row, columns])][:_COLUMNS_CHECKED]:
        value, above = numbers[row, j], numbers[:row, j]
        if not np.isclose(value, np.nansum(above), rtol=1e-3):
            return False
        # In a centred or nearly empty column, the sum proves nothing.
        matched += abs(value) > np.nanmax(np.abs(above), initial=0.0)
    return matched >= 2
