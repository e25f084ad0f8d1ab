"""A file's cells as text, with the header found among any titles above it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from puffer_sim.errors import InputError, unknown

_SEPARATORS = ("\t", ";", ",", "|", " ")
_HEADER_WITHIN = 50  # rows with any content
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Sheet(NamedTuple):
    """`rows` starts with the header."""

    rows: Iterator[Row]
    separator: str | None = None


def same_name(a: str, b: str) -> bool:
    return " ".join(a.split()).casefold() == " ".join(b.split()).casefold()


def delimited(path: Path, landmark: str | None, encoding: str) -> Sheet:
    """`landmark` is a name that the header is known to hold."""
    try:
        text = path.read_text(encoding=encoding)
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text; save it as UTF-8, or name its"
            " encoding, such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except LookupError:
        raise InputError(f"unknown encoding '{encoding}'") from None
    if "\0" in text:
        raise InputError(f"{path} is not plain text; if it is UTF-16, pass --encoding utf-16-le")
    tops = {each: _top(text, each) for each in _SEPARATORS}
    headers = {each: _header_index(top, landmark) for each, top in tops.items()}
    found = {each: index for each, index in headers.items() if index is not None}
    if not found:
        raise _no_header(path, max(tops.values(), key=_regularity), landmark)
    # Spaces occur inside names and commas inside numbers, so each wins only if it fits better.
    separator = max(found, key=lambda each: _regularity(tops[each][found[each] :]))
    return Sheet(islice(_rows(text, separator), found[separator], None), separator)


def workbook(path: Path, landmark: str | None, sheet: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(str(path))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
        grids = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from None
    sheets, first = {}, None
    for name, grid in grids.items():
        rows = [Row(line, [_text(cell) for cell in row]) for line, row in enumerate(grid, 1)]
        rows = [row for row in rows if _has_content(row.cells)]
        first = first or rows
        start = _header_index(rows[:_HEADER_WITHIN], landmark)
        if start is not None:
            sheets[name] = Sheet(iter(rows[start:]))
    if not sheets:
        raise _no_header(path, (first or [])[:_HEADER_WITHIN], landmark)
    if len(sheets) > 1:
        raise InputError(
            f"{path} has data in the sheets {', '.join(sheets)}; pick one with --sheet"
        )
    return next(iter(sheets.values()))


def _text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _has_content(cells: list[str]) -> bool:
    return any(cell.strip() for cell in cells)


def _rows(text: str, separator: str) -> Iterator[Row]:
    lines: Iterator[str] = (match.group() for match in re.finditer(r".*\n|.+", text))
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if _has_content(cells):
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}; is a quote left open?") from None


def _top(text: str, separator: str) -> list[Row]:
    """The first rows, or none if this cannot be the separator."""
    try:
        return list(islice(_rows(text, separator), _HEADER_WITHIN))
    except InputError:
        return []


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _regularity(rows: list[Row]) -> tuple[bool, float]:
    """Whether there are several columns, and the share of rows that fit the first."""
    if not rows:
        return False, -1.0
    width = len(rows[0].cells)
    fitting = sum(_filled(rows[0]) <= len(row.cells) <= width + 1 for row in rows)
    return width > 1, round(fitting / len(rows), 1)


def _header_index(rows: list[Row], landmark: str | None) -> int | None:
    """The first row that is about as full as the data's, and holds the landmark if there is one."""
    if len(rows) < 2:
        return None
    counts = Counter(map(_filled, rows[len(rows) // 2 :]))
    usual = max(counts, key=lambda count: (counts[count], count))
    named = [
        index
        for index, row in enumerate(rows[:-1])
        if landmark is None or any(same_name(cell, landmark) for cell in row.cells)
    ]
    full = [index for index in named if _filled(rows[index]) >= max(usual - 1, min(usual, 2))]
    if full and landmark is None:
        # A title can be as wide as a narrow table; the header is the last line without numbers.
        index = full[0]
        while index + 2 < len(rows) and not any(map(_is_number, rows[index + 1].cells)):
            index += 1
        return index if index + 2 < len(rows) else full[0]
    return next(iter(full or named), None)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _no_header(path: Path, rows: list[Row], landmark: str | None) -> InputError:
    start = _header_index(rows, None)
    if start is None or landmark is None:
        return InputError(f"{path} has no table: it needs a header and rows of data")
    names = [cell.strip() for cell in rows[start].cells]
    return InputError(f"{path}: {unknown('column', landmark, filter(None, names))}")
