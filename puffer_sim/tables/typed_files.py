"""Files whose cells have types of their own: workbooks, Parquet and NumPy's arrays."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl
lazy from python_calamine import CalamineError, CalamineWorkbook

from puffer_sim.errors import InputError, unknown
from puffer_sim.tables.grid import Grid, as_text, text_cells
from puffer_sim.tables.header import TOP_ROWS, Row, Top
from puffer_sim.tables.request import Request


def read_workbook(path: Path, request: Request) -> tuple[list[str], Grid, list[str]]:
    sheets = {
        name: [
            (line, cells)
            for line, cells in enumerate(rows, 1)
            if line not in request.skip_lines and any(str(cell).strip() for cell in cells)
        ]
        for name, rows in _sheets(path, request.sheet).items()
    }
    tops = {
        name: Top(
            [Row(line, list(map(_written, cells))) for line, cells in rows[:TOP_ROWS]], request
        )
        for name, rows in sheets.items()
    }
    found = [name for name, top in tops.items() if top.start is not None]
    if len(found) > 1:
        raise InputError(f"it has data in the sheets {', '.join(found)}; pick one with --sheet")
    name = found[0] if found else max(sheets, key=lambda each: len(sheets[each]))
    names, first_data, titles = tops[name].header()
    lines, rows = zip(*sheets[name][first_data:], strict=True)
    numbers = np.array(
        [[c if type(c) in (int, float) else np.nan for c in row] for row in rows], float
    )
    at_rows, at_columns = np.nonzero(np.isnan(numbers))
    cells = [
        _written(rows[i][j]) for i, j in zip(at_rows.tolist(), at_columns.tolist(), strict=True)
    ]
    grid = Grid(numbers, text_cells(at_rows, at_columns, cells), np.array(lines))
    return names, grid, [f"left out {titles} row(s) above the table"] * bool(titles)


def _sheets(path: Path, sheet: str | None) -> dict[str, Any]:
    try:
        book = CalamineWorkbook.from_path(str(path))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(unknown("sheet", sheet, book.sheet_names))
        return {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise InputError(f"it is not a readable workbook: {error}") from None


def _written(cell: object) -> str:
    """An error is the text that a spreadsheet shows for it, such as #DIV/0!."""
    return as_text(getattr(cell, "value", cell))


def read_parquet(path: Path, request: Request) -> tuple[list[str], Grid, set[int]]:
    """The set holds the columns that are declared to be categorical."""
    try:
        frame = pl.read_parquet(path, glob=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"it is not a readable Parquet file: {error}") from None
    if not frame.width:
        raise InputError("it has no columns")
    names = ["" if name.startswith("__index_level_") else name.strip() for name in frame.columns]
    grid, texts = Grid.of_numbers(np.full(frame.shape, np.nan, order="F")), []
    for j, (column, is_verbatim) in enumerate(zip(frame, request.is_verbatim(names), strict=True)):
        is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
        # A long whole number would lose digits as a double, and an identifier must not.
        if is_number and not (is_verbatim and column.dtype.is_integer()):
            grid.numbers[:, j] = column.cast(pl.Float64).to_numpy()
            continue
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            column = pl.Series([None if each is None else str(each) for each in column.to_list()])
        texts.append(text_cells(grid.lines - 1, np.full(len(frame), j), column.cast(pl.String)))
    grid.text = pl.concat([grid.text, *texts])
    declared = {j for j, dtype in enumerate(frame.dtypes) if dtype in (pl.Categorical, pl.Enum)}
    return names, grid, declared


def load_arrays(path: Path) -> dict[str, Any] | None:
    """None if the file holds the parts of one of SciPy's sparse matrices."""
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"x": loaded}
        with loaded:
            return None if {"format", "shape", "data"} <= set(loaded) else dict(loaded)
    except ValueError, OSError, EOFError, BadZipFile:
        raise InputError("it is not a NumPy file of numeric arrays, or is damaged") from None


def read_arrays(arrays: dict[str, Any], transpose: bool) -> tuple[list[str], Grid, list[str]]:
    """A matrix's columns are named after it and numbered from 1: x1, x2, ... in a .npy file."""
    is_draw = arrays.keys() == {"X", "y", "beta"}
    names, matrices = list[str](), []
    for name, array in arrays.items():
        if array.dtype.kind not in "fiub" or array.ndim not in (1, 2):
            raise InputError(f"'{name}' is not a vector or matrix of real numbers")
        if not (is_draw and name == "beta"):
            matrices.append(array[:, None] if array.ndim == 1 else array.T if transpose else array)
            width = matrices[-1].shape[1]
            names += [name] if width == 1 else [f"{name}{j + 1}" for j in range(width)]
    if len(set(map(len, matrices))) != 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"the arrays must have the same number of rows, but are: {shapes}")
    notes = ["left out beta, the true coefficients of this draw"] * is_draw
    return names, Grid.of_numbers(np.concatenate(matrices, axis=1, dtype=float)), notes
