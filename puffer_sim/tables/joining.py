"""Matching the rows of two files."""

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Indices
from puffer_sim.tables.request import find, listed, matches
from puffer_sim.tables.table import Table


def id_column(table: Table, name: str) -> int:
    """The column of that name, or else the one that the kind of file labels its rows with."""
    if not matches(table.names, name):
        if table.unit == "sample":
            return table.names.index("IID")
        if table.names and (not table.names[0] or table.unit == "column"):
            return 0
    try:
        return find(table.names, name)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from None


def join(
    tables: list[Table], sizes: list[int], id_name: str | None, notes: list[str]
) -> list[Indices]:
    """The rows of each table that belong together, in the order of the first."""
    if len(tables) == 1:
        return [np.arange(sizes[0])]
    first, second = (table.path.name for table in tables)
    if id_name is None:
        if not any(table.is_bare for table in tables):
            raise InputError(f"pass --id, with the column that {first} and {second} share")
        if sizes[0] != sizes[1]:
            raise InputError(
                f"{first} has {sizes[0]:,} rows and {second} has {sizes[1]:,}; pass --id"
            )
        notes.append(f"with no --id, the rows of {first} and {second} are matched in order")
        return [np.arange(size) for size in sizes]
    rows = [_rows_by_id(table, size, id_name) for table, size in zip(tables, sizes, strict=True)]
    shared = [label for label in rows[0] if label in rows[1]]
    if not shared:
        raise InputError(
            f"no {id_name} is in both files; they are compared as text. {first} has"
            f" {listed(list(rows[0]), 3)}, and {second} has {listed(list(rows[1]), 3)}"
        )
    for name, size, own, other in zip((first, second), sizes, rows, rows[::-1], strict=True):
        if size > len(shared):
            alone = listed([label for label in own if label not in other], 3) or f"no {id_name}"
            notes.append(f"left out {size - len(shared):,} unmatched rows of {name}: {alone}")
    return [np.array([each[label] for label in shared], np.intp) for each in rows]


def _rows_by_id(table: Table, size: int, name: str) -> dict[str, int]:
    column, rows = id_column(table, name), dict[str, int]()
    for row, label in enumerate(table.grid.strings(column)[:size]):
        if label and rows.setdefault(label, row) != row:
            cause = f"{label!r} is also on {table.place(rows[label])}; each row needs its own"
            raise table.fault(row, column, cause)
    return rows
