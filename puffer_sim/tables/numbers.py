"""Numbers as people write them, under one decimal mark for the whole file."""

import polars as pl

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats

_OTHER = {".": ",", ",": "."}


def parse_numbers(written: pl.Series, separator: str | None, decimal: str | None) -> Floats:
    """NaN for any cell that is not a number."""
    numbers = written.cast(pl.Float64, strict=False)
    is_plain = decimal is None and separator != ";"
    if is_plain and not written.filter(numbers.is_null()).str.contains(r"\d[,\s]\d|^,\d").any():
        return numbers.to_numpy(writable=True)
    mark = decimal or _decimal_mark(written, separator)
    is_grouped = written.str.contains(rf"^{_grouped(mark)}([{mark}]\d+)?$")
    written = written.str.replace_all(rf"[{_OTHER[mark]}\s]", "").zip_with(is_grouped, written)
    if mark == ",":
        written = written.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    return written.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _grouped(mark: str) -> str:
    """A whole number in groups of three digits, where `mark` is the decimal mark."""
    return rf"[-+]?[1-9]\d{{0,2}}([{_OTHER[mark]}\s]\d{{3}})+"


def _decimal_mark(written: pl.Series, separator: str | None) -> str:
    """The mark that more cells can only be read with. 1,200 and 1.200 alone settle nothing."""
    unclear, votes = {}, {}
    for mark in _OTHER:
        fraction = rf"^([-+]?\d*|{_grouped(mark)})[{mark}]\d+([eE][-+]?\d+)?$"
        cells = written.filter(written.str.contains(fraction))
        unclear[mark] = cells.filter(cells.str.contains(rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"))
        votes[mark] = len(cells) - len(unclear[mark])
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # A semicolon between cells goes with a decimal comma, and any other separator with a point.
    usual = "," if separator == ";" else "."
    if len(unclear[_OTHER[usual]]):
        raise InputError(
            f"'{unclear[_OTHER[usual]][0]}' could have a decimal mark or a thousands separator;"
            " pass --decimal , or --decimal ."
        )
    return usual
