"""Any supported file as named columns."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Indices
from puffer_sim.tables import typed_files
from puffer_sim.tables.delimited import read_delimited
from puffer_sim.tables.grid import Grid
from puffer_sim.tables.matrix_files import MatrixFile, PlinkFile, SparseFile
from puffer_sim.tables.request import MAX_BYTES, Request, matches, too_large
from puffer_sim.tables.summary_rows import count_data_rows

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER_PROGRAMS = (".rds", ".rdata", ".sav", ".dta", ".sas7bdat", ".mat", ".h5", ".pkl", ".zip")


@dataclass(eq=False)
class Table:
    """If there is a `matrix`, it holds the predictors, and the grid only describes its rows."""

    path: Path
    request: Request
    names: list[str]
    grid: Grid
    notes: list[str] = field(default_factory=list)
    unit: str = "row"  # what the grid's `lines` count
    separator: str | None = None
    has_typed_text: bool = False  # whether the file says that its text is not numbers
    factors: set[int] = field(default_factory=set)  # the columns that are declared to be
    matrix: MatrixFile | None = None
    is_bare: bool = False  # whether it holds only numbers, with no place for an identifier

    @cached_property
    def all_names(self) -> list[str]:
        return self.names + (self.matrix.names if self.matrix else [])

    def place(self, row: int) -> str:
        return f"{self.unit} {self.grid.lines[row]}"

    def places(self, rows: Indices) -> list[str]:
        return [self.place(row) for row in rows.tolist()]

    def fault(self, row: int, column: int, cause: str) -> InputError:
        return InputError(f"{self.path}: {self.place(row)}, column '{self.names[column]}': {cause}")


def read_table(path: Path, request: Request) -> Table:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise too_large(path)
    try:
        table = _read(path, request)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not len(table.grid.lines):
        raise InputError(f"{path}: there are no rows under the header")
    return table


def _read(path: Path, request: Request) -> Table:
    suffix = path.suffix.lower()
    if suffix == ".bed":
        plink = PlinkFile(path)
        return Table(path, request, *plink.samples(), unit="sample", matrix=plink)
    if ".mtx" in map(str.lower, path.suffixes[-2:]):
        return _sparse(path, request)
    if suffix in (".npy", ".npz"):
        arrays = typed_files.load_arrays(path)
        if arrays is None:
            return _sparse(path, request)
        return Table(
            path, request, *typed_files.read_arrays(arrays, request.transpose), is_bare=True
        )
    if suffix in _OTHER_PROGRAMS:
        raise InputError(f"'{suffix}' files cannot be read; save the table as CSV or Parquet")
    if suffix in (".parquet", ".pq"):
        names, grid, declared = typed_files.read_parquet(path, request)
        table = Table(path, request, names, grid, has_typed_text=True, factors=declared)
    elif suffix in _WORKBOOKS:
        table = Table(path, request, *typed_files.read_workbook(path, request))
    else:
        names, grid, separator, notes = read_delimited(path, request)
        table = Table(path, request, names, grid, notes, "line", separator)
    return _transposed(table) if request.transpose else table


def _sparse(path: Path, request: Request) -> Table:
    """A column that is wanted as a response or as weights moves from the matrix to the grid."""
    file = SparseFile(path, request.transpose)
    numbered = [f"x{name}" if name.isdigit() else name for name in request.wanted]
    moved = sorted({j for name in numbered for j in matches(file.names, name)})
    names = [file.names[j] for j in moved]
    grid = Grid.of_numbers(file.matrix[:, moved].toarray().astype(float))
    others = np.delete(np.arange(len(file.names)), moved)
    file.matrix, file.names = file.matrix[:, others], [file.names[j] for j in others]
    return Table(path, request, names, grid, matrix=file, is_bare=True)


def _transposed(table: Table) -> Table:
    """The header becomes the first variable, and the first column becomes the names."""
    grid, names = table.grid, [f"x{i + 1}" for i in range(len(table.grid.lines))]
    has_names = table.request.header is not False
    if has_names:
        header = Grid.of_cells(pl.Series(table.names), [0], [True] * len(table.names))
        grid = Grid.stacked([header, grid])
        # A variable may well be called Total or Mean, so only its numbers can make it a summary.
        notes, samples = list[str](), np.arange(1, len(table.names))
        size, names = count_data_rows(grid, samples, notes, trusts_labels=False), grid.strings(0)
        if notes and not any(matches(names[size:], name) for name in table.request.wanted):
            grid, names, table.notes = grid.rows(np.arange(size)), names[:size], table.notes + notes
    grid = grid.transposed()
    is_sample = grid.filled_rows()
    is_sample[0] &= not has_names
    grid = grid.rows(np.flatnonzero(is_sample))
    return Table(table.path, table.request, names, grid, table.notes, "column", table.separator)
