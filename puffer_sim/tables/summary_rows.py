"""The rows at the foot of a table that summarise those above."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.tables.table import Table

_DEEPEST = 12
_SURE = re.compile(r"(grand |sub|overall |column )?(totals?|sum|mean|average)\b.{0,20}", re.I)
# These can also be a name or a state, so the numbers must bear them out.
_POSSIBLE = re.compile(
    r"(avg|median|m(in|ax)(imum)?|count|n|s\.?[de]|sem|st[d.\s]*(dev|err)\w*|std|standard \w+"
    r"|var(iance)?|range|all|overall|summe|gesamt|mittelwert|somme|moyenne)[.:]?",
    re.I,
)
_COLUMNS_CHECKED = 20
_FEWEST_FOR_UNLABELLED = 6  # rows above; with fewer, a sum can turn up by chance


def count_summary_rows(table: Table, columns: Indices) -> int:
    """How many there are. A note on the table says which. `columns` have been interpreted."""
    grid, n = table.grid, len(table.grid.lines)
    labels = _labels(table)
    first = n
    while first - 1 in labels:
        first -= 1
    start = n
    for row in range(first, n):
        numbers = grid.numbers[:, columns[:_COLUMNS_CHECKED]]
        if _SURE.fullmatch(labels[row]) or _summarises(numbers[row], numbers[:row]):
            start = row
            break
    notes = [f"'{labels[row]}'" for row in range(start, n)]
    if start > _FEWEST_FOR_UNLABELLED and _is_sum(table, columns, start - 1):
        start, notes = start - 1, [f"the sums on {table.place(start - 1)}", *notes]
    table.notes += [f"left out the summary at the foot: {', '.join(notes)}"] * bool(notes)
    return n - start


def _labels(table: Table) -> dict[int, str]:
    """The last rows that have a summary's label, which no other row of that column has."""
    text, labels = table.grid.text, {}
    last = text.filter(pl.col("row") >= max(len(table.grid.lines) - _DEEPEST, 1))
    for row, column, cell in last.filter(pl.col("cell").str.len_chars() < 40).iter_rows():
        is_label = _SURE.fullmatch(cell) or _POSSIBLE.fullmatch(cell)
        if is_label and len(text.filter(column=column, cell=cell)) == 1:
            labels[row] = cell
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


def _is_sum(table: Table, columns: Indices, row: int) -> bool:
    """An unlabelled row that holds each column's sum, as a spreadsheet's AutoSum leaves."""
    numbers, matched = table.grid.numbers, 0
    for j in columns[np.isfinite(numbers[row, columns])][:_COLUMNS_CHECKED]:
        value, above = numbers[row, j], numbers[:row, j]
        if not np.isclose(value, np.nansum(above), rtol=1e-3):
            return False
        # In a centred or nearly empty column, the sum proves nothing.
        matched += abs(value) > np.nanmax(np.abs(above), initial=0.0)
    return matched >= 2
