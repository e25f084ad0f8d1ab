"""Text cells that are numbers as people write them, or codes for a missing value.

Each column has its own decimal mark. Where its own cells leave that open, as in 1,200, the other
columns can raise a doubt, but can never change the reading.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from puffer_sim.regression.arrays import Indices, Mask
from puffer_sim.tables.table import Table

UNCLEAR = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_OTHER = {".": ",", ",": "."}
_CELL = pl.col("cell")


def interpret(table: Table, columns: Indices, dashed: Sequence[int] = ()) -> None:
    """Move these columns' numbers out of the grid's text, and empty their missing cells.

    A dash is a level in the `dashed` columns, and in any that has the level "+".
    """
    grid, codes = table.grid, table.request.missing_codes
    is_used = np.isin(np.arange(len(table.names)), columns)
    is_own = is_used[grid.text["column"].to_numpy()]
    others, text = grid.text.filter(~is_own), grid.text.filter(is_own)
    signed = text.filter(_CELL.str.contains(r"^\++$"))["column"].unique().to_list()
    is_level = (_CELL == "-") & pl.col("column").is_in([*signed, *dashed])
    text = text.filter(~_CELL.str.to_lowercase().is_in(codes) | is_level)
    is_declared = pl.col("column").is_in(sorted(table.factors))
    if table.has_typed_text and not table.request.decimal:
        is_declared = pl.lit(True)
    declared, text = text.filter(is_declared), text.filter(~is_declared)
    if len(text):
        values = _parse(table, text, is_used)
        found = text.filter(values.is_not_null())
        grid.numbers[found["row"].to_numpy(), found["column"].to_numpy()] = values.drop_nulls()
        text = text.filter(values.is_null())
    grid.text = pl.concat([others, declared, text])
    for code in pl.Series(codes).cast(pl.Float64, strict=False).drop_nulls().drop_nans():
        grid.numbers[(grid.numbers == code) & is_used] = np.nan


def _parse(table: Table, text: pl.DataFrame, is_used: Mask) -> pl.Series:
    """Null for a cell that is not a number, or whose mark is in doubt."""
    text = text.with_columns(_CELL.str.replace("\u2212", "-", literal=True))
    marks = _marks(table, text, is_used)[text["column"].to_numpy()]
    readings = {mark: _under(mark) for mark in _OTHER}
    readings[""] = pl.when(~_CELL.str.contains(UNCLEAR)).then(_under("."))
    values = pl.Series(np.zeros(len(text))).clear(len(text))
    for mark, reading in readings.items():
        places = np.flatnonzero(marks == mark)
        values.scatter(places, text[places].select(reading).to_series())
    return values


def _under(mark: str) -> pl.Expr:
    """The cell's value if `mark` is the decimal mark."""
    is_grouped = _CELL.str.contains(rf"^{_grouped(mark)}([{mark}]\d+)?$")
    plain = (
        pl.when(is_grouped)
        .then(_CELL.str.replace_all(rf"[{_OTHER[mark]}\s']", ""))
        .otherwise(_CELL)
    )
    if mark == ",":
        plain = plain.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False)


def _grouped(mark: str) -> str:
    """A whole number in groups of three digits, where `mark` is the decimal mark."""
    return rf"[-+]?[1-9]\d{{0,2}}([{_OTHER[mark]}\s']\d{{3}})+"


def _marks(table: Table, text: pl.DataFrame, is_used: Mask) -> np.ndarray:
    """Each column's decimal mark, or "" if that is in doubt."""
    columns, is_unclear = text["column"].to_numpy(), text["cell"].str.contains(UNCLEAR).to_numpy()
    proofs, unclear = {}, {}
    for mark in _OTHER:
        fraction = rf"^([-+]?\d*|{_grouped(mark)})[{mark}]\d+([eE][-+]?\d+)?$"
        has_mark = text["cell"].str.contains(fraction).to_numpy()
        twice_grouped = rf"^[-+]?[1-9]\d{{0,2}}([{_OTHER[mark]}]\d{{3}}){{2,}}$"
        proves = (has_mark & ~is_unclear) | text["cell"].str.contains(twice_grouped).to_numpy()
        proofs[mark] = np.bincount(columns[proves], minlength=len(is_used))
        unclear[mark] = np.bincount(columns[has_mark & is_unclear], minlength=len(is_used))
    if table.separator and (proofs[","].any() or unclear[","].any()):
        proofs["."] += np.count_nonzero(table.grid.numbers % 1 > 0, axis=0) * is_used
    own = np.where(proofs[","] > proofs["."], ",", np.where(proofs["."] > 0, ".", ""))
    seen = set(own.tolist()) - {""}
    # A semicolon between cells goes with a decimal comma, and any other separator with a point.
    agreed = seen or {"," if table.separator == ";" else "."}
    marks = own.copy()
    # One stray 1,8 is no reason to multiply many cells like 1.752 by a thousand.
    marks[(own == ",") & (unclear["."] > proofs[","])] = "?"
    for mark in _OTHER:
        # In a comma-separated file, 1,200 had to be quoted, and is never taken for 1.2 unasked.
        is_quoted = mark == "," == table.separator
        reading = "." if is_quoted else mark
        is_agreed = (seen if is_quoted else agreed) == {reading}
        marks[(own == "") & (unclear[mark] > 0)] = reading if is_agreed else "?"
    marks[(own == "") & (unclear["."] > 0) & (unclear[","] > 0)] = "?"
    return np.where(marks == "?", table.request.decimal or "", marks)
