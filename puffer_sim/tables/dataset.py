"""From a table to a regression: the response, predictors, indicators, and what was left out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from puffer_sim.errors import InputError, unknown
from puffer_sim.regression.arrays import Floats
from puffer_sim.tables.cells import same_name
from puffer_sim.tables.table import Table, read_table

Missing = Literal["error", "drop", "mean"]
MAX_LEVELS = 100
_ROW_LABELS = re.compile(r"|Unnamed: \d+|rownames|row\.names")
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_FORMATTED_NUMBER = re.compile(r"[-+($€£ ]*\d[\d.,'\s]*[%)$€£ ]*-?")


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Floats
    y: Floats | None
    names: list[str]
    response: str | None
    kept: list[int]  # the unpenalised columns of X
    notes: list[str]  # what was left out or recoded
    places: list[str]  # where each row is in the file, such as "line 7"


def read_dataset(
    path: Path,
    response: str | None = None,
    *,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    missing: Missing = "error",
    **file_options: Any,
) -> Dataset:
    """`file_options` are those of `read_table`."""
    table = read_table(path, response, **file_options)
    try:
        return _build(table, response, exclude, keep, missing)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _build(
    table: Table,
    response: str | None,
    exclude: Sequence[str],
    keep: Sequence[str],
    missing: Missing,
) -> Dataset:
    target = None if response is None else _find(table, response)
    excluded, to_keep = _find_all(table, exclude), _find_all(table, keep)
    if target in excluded | to_keep or excluded & to_keep:
        raise InputError("a column can be only one of the response, excluded and kept")
    notes = [f"excluded: {_listed(table, sorted(excluded))}"] if excluded else []
    predictors = _predictors(table, excluded | {target}, notes)

    absent = np.isnan(table.numbers)
    for j, cells in table.text.items():
        absent[list(cells), j] = False
    rows = np.ones(len(absent), bool)
    for cells in table.text.values():
        label = cells.get(len(rows) - 1, "")
        if _TOTAL.fullmatch(label) and list(cells.values()).count(label) == 1 and rows[-1]:
            rows[-1] = False
            notes.append(f"left out the last row, '{label}'")
    if target is not None:
        _require_numbers(table, target, "the response must be numeric")
        if unanswered := np.count_nonzero(rows & absent[:, target]):
            notes.append(f"left out {unanswered} rows with no response")
        rows &= ~absent[:, target]
    for j in predictors:
        _require_one_type(table, j)
    gaps = absent[:, predictors] & rows[:, None]
    if gaps.any():
        i, place = np.argwhere(gaps)[0]
        if missing == "error":
            raise InputError(
                f"{_cell(table, i, predictors[place])}: the value is missing ({gaps.sum()} in all);"
                " choose --missing drop or --missing mean, or --exclude the column"
            )
        if missing == "drop":
            rows &= ~gaps.any(axis=1)
            notes.append(f"left out {gaps.any(axis=1).sum()} rows with a missing predictor")
        else:
            notes.append(f"filled {gaps.sum()} missing values with their column's mean")
    if rows.sum() < 3:
        raise InputError(f"only {rows.sum()} usable rows are left; at least 3 are needed")

    X, names, sources = _encode(table, predictors, rows, notes)
    if not names:
        raise InputError("there are no predictor columns")
    for j in np.flatnonzero(np.isnan(X).any(axis=0)).tolist():
        gap = np.isnan(X[:, j])
        X[gap, j] = 0.0 if gap.all() else X[~gap, j].mean()
    kept = [j for j, source in enumerate(sources) if source in to_keep]
    places = [table.places[i] for i in np.flatnonzero(rows).tolist()]
    if target is None:
        return Dataset(X, None, names, None, kept, notes, places)
    return Dataset(X, table.numbers[rows, target], names, table.names[target], kept, notes, places)


def _find(table: Table, name: str) -> int:
    matches = [j for j, each in enumerate(table.names) if each == name]
    matches = matches or [j for j, each in enumerate(table.names) if same_name(each, name)]
    if not matches:
        raise InputError(unknown("column", name, filter(None, table.names)))
    if len(matches) > 1:
        raise InputError(f"{len(matches)} columns are named '{name}'; rename all but one")
    return matches[0]


def _find_all(table: Table, names: Sequence[str]) -> set[int]:
    """Each entry is a name, or several with commas between them."""
    whole = [name for name in names if any(same_name(name, each) for each in table.names)]
    parts = [part for name in names if name not in whole for part in name.split(",")]
    return {_find(table, name) for name in whole + parts}


def _cell(table: Table, i: int, j: int) -> str:
    return f"{table.places[i]}, column '{table.names[j]}'"


def _listed(table: Table, columns: Sequence[int]) -> str:
    return ", ".join(table.names[j] for j in columns[:8]) + (", ..." if len(columns) > 8 else "")


def _predictors(table: Table, set_aside: set[int | None], notes: list[str]) -> list[int]:
    is_empty = np.asarray(np.isnan(table.numbers).all(axis=0))
    predictors, unnamed = [], 0
    for j, name in enumerate(table.names):
        if _ROW_LABELS.fullmatch(name) and j not in set_aside:
            unnamed += not is_empty[j] or j in table.text
        elif j not in set_aside:
            predictors.append(j)
    if unnamed:
        notes.append(f"left out {unnamed} unnamed column(s), taken as row labels")
    for name, count in Counter(table.names[j] for j in predictors).most_common(1):
        if count > 1:
            raise InputError(f"{count} columns are named '{name}'; give each its own name")
    for i, place in np.argwhere(np.isinf(table.numbers[:, predictors]))[:1]:
        raise InputError(f"{_cell(table, i, predictors[place])}: is infinite")
    return predictors


def _require_numbers(table: Table, j: int, reason: str) -> None:
    bad = {int(i): "infinity" for i in np.flatnonzero(np.isinf(table.numbers[:, j]))}
    for i, cell in sorted({**bad, **table.text.get(j, {})}.items()):
        raise InputError(f"{_cell(table, i, j)}: {cell!r} is not a number; {reason}")


def _require_one_type(table: Table, j: int) -> None:
    """A column of words is a factor. Numbers among words, or dressed as words, are a mistake."""
    if j in table.text and not np.isnan(table.numbers[:, j]).all():
        _require_numbers(
            table, j, "other cells of the column are. Mend it, or --exclude the column"
        )
    if j in table.text and all(map(_FORMATTED_NUMBER.fullmatch, table.text[j].values())):
        _require_numbers(table, j, "write it without units or separators, or --exclude the column")


def _encode(
    table: Table, predictors: list[int], rows: NDArray[np.bool_], notes: list[str]
) -> tuple[Floats, list[str], list[int]]:
    """X, its names, and each column's source. A factor's first level is the baseline."""
    numbers, row_numbers = table.numbers[rows], np.flatnonzero(rows).tolist()
    blocks, names, sources, labels, recoded = [], [], [], [], []
    for j in predictors:
        if j not in table.text:
            blocks.append(numbers[:, j])
            names.append(table.names[j])
            sources.append(j)
            continue
        written = [table.text[j].get(i, "") for i in row_numbers]
        folded = np.array([cell.casefold() for cell in written])
        spelling = dict(zip(folded[::-1].tolist(), written[::-1], strict=True))
        levels = sorted(filter(None, spelling))
        if len(levels) == len(written):
            labels.append(j)
            continue
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"column '{table.names[j]}' has {len(levels)} different texts, above the limit of"
                f" {MAX_LEVELS} for a factor; --exclude it"
            )
        recoded.append(j)
        for level in levels[1:]:
            blocks.append(np.where(folded == "", np.nan, folded == level))
            names.append(f"{table.names[j]}={spelling[level]}")
            sources.append(j)
    if labels:
        notes.append(f"left out, as every row has its own text: {_listed(table, labels)}")
    if recoded:
        notes.append(f"text factors became indicators: {_listed(table, recoded)}")
    return np.array(blocks).T, names, sources
