"""Any supported file as named columns: numbers, with the text of the cells that are not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import polars as pl

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.tables import cells
from puffer_sim.tables.cells import Row, Sheet
from puffer_sim.tables.numbers import parse_numbers

MAX_BYTES = 2 << 30
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "?", ".", "-")
_CHUNK_CELLS = 1 << 20
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TEXT = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")


@dataclass
class Table:
    """`numbers` is NaN where a cell is missing or is text. `text[j][i]` holds the text."""

    names: list[str]
    numbers: Floats
    places: list[str]  # where each row is in the file, for messages
    text: dict[int, dict[int, str]] = field(default_factory=dict)


def read_table(
    path: Path,
    landmark: str | None = None,
    *,
    transpose: bool = False,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
) -> Table:
    """`landmark` is the name of one variable, which shows where the header is."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of 2 GiB; use PufferRegressor instead")
    suffix = path.suffix.lower()
    in_header = None if transpose else landmark
    if suffix in (".npy", ".npz"):
        return _from_arrays(path, transpose)
    if suffix in (".parquet", ".pq"):
        frame = _read_parquet(path)
        if not transpose:
            return _from_frame(frame)
        rows = [frame.columns, *frame.cast(pl.String).fill_null("").rows()]
        found = Sheet(Row(line, list(row)) for line, row in enumerate(rows))
    elif suffix in _WORKBOOKS:
        found = cells.workbook(path, in_header, sheet)
    elif suffix in _TEXT:
        found = cells.delimited(path, in_header, encoding)
    else:
        known = ", ".join((*_TEXT, *_WORKBOOKS, ".parquet", ".npy", ".npz"))
        raise InputError(f"{path}: cannot read '{suffix}' files; the formats are {known}")
    try:
        return _from_sheet(found, transpose, decimal)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_sheet(sheet: Sheet, transpose: bool, decimal: str | None) -> Table:
    rows, unit = _rectangle(sheet), "line" if sheet.separator else "row"
    if transpose:
        columns = zip(*(row.cells for row in rows), strict=True)
        rows = (Row(at, list(each)) for at, each in enumerate(columns, 1) if "".join(each).strip())
        unit = "column"
    header = next(rows)
    names, places, chunks = [name.strip() for name in header.cells], [], []
    while group := list(islice(rows, max(_CHUNK_CELLS // len(names), 1))):
        places += [f"{unit} {row.line}" for row in group]
        flat = list(chain.from_iterable(row.cells for row in group))
        chunks.append(pl.Series(flat, dtype=pl.String).str.strip_chars().str.replace("\u2212", "-"))
    if not chunks:
        raise InputError("there are no rows under the header")
    written = pl.concat(chunks)
    table = Table(
        names, parse_numbers(written, sheet.separator, decimal).reshape(-1, len(names)), places
    )
    unparsed = np.flatnonzero(np.isnan(table.numbers))
    for index, cell in zip(unparsed.tolist(), written.gather(unparsed), strict=True):
        if cell.casefold() not in MISSING:
            table.text.setdefault(index % len(names), {})[index // len(names)] = cell
    return table


def _rectangle(sheet: Sheet) -> Iterator[Row]:
    """The rows at one width. Only empty cells at the end may be added or dropped."""
    header, *first = list(islice(sheet.rows, 21))
    names = header.cells
    # R's write.table leaves out the header of the row labels.
    if first and all(len(row.cells) == len(names) + 1 and row.cells[-1].strip() for row in first):
        labels = [row.cells[0] for row in first]
        are_labels = not any(re.fullmatch(r"[-+]?\d*[.,]\d+|-\d+", label) for label in labels)
        names = ["", *names] if are_labels and len(set(labels)) == len(labels) else names
    yield Row(header.line, names)
    needed = max(index + 1 for index, name in enumerate(names) if name.strip())
    for line, row in chain(first, sheet.rows):
        if len(row) < needed or "".join(row[len(names) :]).strip():
            raise InputError(
                f"line {line} has {len(row)} cells, but the header on line {header.line} has"
                f" {needed}; it starts with {row[0][:40]!r}"
            )
        yield Row(line, row if len(row) == len(names) else (row + [""] * len(names))[: len(names)])


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path, glob=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from None


def _from_frame(frame: pl.DataFrame) -> Table:
    names = ["" if name.startswith("__index_level_") else name.strip() for name in frame.columns]
    table = Table(names, np.empty(frame.shape), [f"row {i + 1}" for i in range(frame.height)])
    for j, column in enumerate(frame):
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            column = pl.Series([str(value) for value in column.to_list()])
        is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
        column = column if is_number else column.cast(pl.String).str.strip_chars()
        table.numbers[:, j] = column.cast(pl.Float64, strict=False).to_numpy()
        for i in () if is_number else np.flatnonzero(np.isnan(table.numbers[:, j])).tolist():
            if (column[i] or "").casefold() not in MISSING:
                table.text.setdefault(j, {})[i] = column[i]
    return table


def _from_arrays(path: Path, transpose: bool) -> Table:
    """A matrix's columns are named after it and numbered from 1: x1, x2, ... in a .npy file."""
    try:
        loaded = np.load(path, allow_pickle=False)
        arrays = {"x": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, OSError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is not a readable NumPy file: {error}") from None
    names, columns = list[str](), []
    for name, array in arrays.items():
        if array.dtype.kind not in "fiub" or array.ndim not in (1, 2):
            raise InputError(f"{path}: '{name}' is not a vector or matrix of real numbers")
        matrix = array[:, None] if array.ndim == 1 else array.T if transpose else array
        names += (
            [name] if matrix.shape[1] == 1 else [f"{name}{j + 1}" for j in range(matrix.shape[1])]
        )
        columns.append(matrix.astype(float))
    if len({len(matrix) for matrix in columns}) != 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"{path}: the arrays must have the same number of rows, but are: {shapes}")
    return Table(names, np.hstack(columns), [f"row {i + 1}" for i in range(len(columns[0]))])
