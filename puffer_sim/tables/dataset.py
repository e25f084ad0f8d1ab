"""From files to regressions: the responses, the predictors, and what was left out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices, Mask
from puffer_sim.regression.matrix.storage import Storage
from puffer_sim.tables.encoding import Cells, Encoding
from puffer_sim.tables.joining import id_column, join
from puffer_sim.tables.numbers import interpret
from puffer_sim.tables.request import Request, each_name, find, listed, matches
from puffer_sim.tables.summary_rows import count_data_rows
from puffer_sim.tables.table import Table, read_table

Missing = Literal["error", "drop", "mean"]
_ROW_LABELS = re.compile(r"|Unnamed: \d+|rownames|row\.names")
_FEWEST_ROWS = 3
_Learned = tuple[Cells, Encoding, list[int]]  # with the places of the columns that are used


@dataclass(frozen=True, eq=False)
class Dataset:
    """Responses that are known on the same rows share one X."""

    X: Floats | Storage
    names: list[str]
    encoding: Encoding
    alleles: list[tuple[str, str]] | None  # of X's last columns, if they are genotypes
    kept: list[int]  # the unpenalised columns of X
    weights: Floats | None
    notes: list[str]  # what was left out or recoded
    table: Table  # the file of the response, and its `rows` that are used
    rows: Indices
    y: Floats | None = None
    response: str | None = None
    words: tuple[str, str] | None = None  # those that 0 and 1 stand for in y


@dataclass(frozen=True)
class Roles:
    """What each named column is for."""

    responses: Sequence[str] = ()
    exclude: Sequence[str] = ()
    keep: Sequence[str] = ()
    factor: Sequence[str] = ()
    weights: str | None = None
    id: str | None = None


def read_dataset(path: Path, response: str | None = None, **options: Any) -> Dataset:
    return next(read_datasets(path, [response] if response else [], **options)[1])[0]


def read_datasets(
    path: Path,
    responses: Sequence[str],
    *,
    response_file: Path | None = None,
    missing: Missing = "error",
    has_intercept: bool = True,
    **options: Any,
) -> tuple[list[str], Iterator[list[Dataset]]]:
    """The responses' names, and their data sets in groups that share an X.

    Each X is built only when its group is asked for. `options` fill `Roles` and `Request`.
    """
    roles = Roles(
        responses, **{k: options.pop(k) for k in [*options] if k in Roles.__annotations__}
    )
    verbatim = [*roles.factor, *",".join(roles.factor).split(","), roles.id or ""]
    request = Request(**options, verbatim=list(filter(None, verbatim)))
    wanted = [*responses, *filter(None, [roles.weights])]
    if response_file is None:
        tables = [read_table(path, replace(request, wanted=wanted))]
    else:
        tables = [
            read_table(path, request),
            read_table(response_file, request.for_second_file(wanted)),
        ]
    builder = _Builder(tables, roles, missing, has_intercept)
    return builder.response_names, builder.groups()


class _Response(NamedTuple):
    name: str
    y: Floats  # NaN where it is missing
    words: tuple[str, str] | None


class _Builder:
    """A column is a pair: the number of its table, and its index in that table's `all_names`."""

    def __init__(
        self, tables: list[Table], roles: Roles, missing: Missing, has_intercept: bool
    ) -> None:
        self._tables, self._missing, self._has_intercept = tables, missing, has_intercept
        self._notes = list[str]()
        self._responses = list(dict.fromkeys(self._find_all(roles.responses, tables[-1:])))
        self.response_names = [tables[t].all_names[j] for t, j in self._responses]
        self._weights = self._find_all(filter(None, [roles.weights]), tables[::-1])
        excluded, self._kept = (set(self._find_all(each)) for each in (roles.exclude, roles.keep))
        ids = {(t, id_column(table, roles.id)) for t, table in enumerate(tables) if roles.id}
        given = [*self._responses, *self._weights, *excluded, *self._kept]
        for (t, j), count in Counter(given).most_common(1):
            if count > 1:
                raise InputError(
                    f"'{tables[t].all_names[j]}' can be only one of the response, the weights,"
                    " excluded and kept"
                )
        for t, j in self._find_all(roles.factor):
            tables[t].factors.add(j)
        if excluded:
            names = [tables[t].all_names[j] for t, j in sorted(excluded)]
            self._notes.append(f"excluded: {listed(names)}")
        self._set_aside = {*given, *ids} - self._kept
        if len(tables) > 1:
            # A copy of the response among the predictors would only explain itself.
            for _, j in self._responses:
                copies = {(0, k) for k in matches(tables[0].names, tables[1].names[j])}
                if copies - excluded:
                    self._notes.append(f"left out the predictor {tables[1].names[j]}")
                self._set_aside |= copies
        self._predictors = [self._predictors_of(t) for t in range(len(tables))]
        sizes = [self._prepare(t) for t in range(len(tables))]
        self._rows = join(tables, sizes, roles.id, self._notes)

    def _find_all(self, entries: Any, tables: list[Table] | None = None) -> list[tuple[int, int]]:
        """Each name in the first of these tables that has it. A headerless column has a number."""
        tables, found = tables or self._tables, []
        for name in each_name(entries, [name for table in tables for name in table.all_names]):
            spellings = [name, f"x{name}"] if name.isdigit() else [name]
            table, name = next(
                ((t, each) for each in spellings for t in tables if matches(t.all_names, each)),
                (tables[0], name),
            )
            try:
                found.append((self._tables.index(table), find(table.all_names, name)))
            except InputError as error:
                raise InputError(f"{table.path}: {error}") from None
        return found

    def _predictors_of(self, t: int) -> list[int]:
        """Beside a matrix, and in the file of responses, a column is used only if it is kept."""
        table = self._tables[t]
        free = [j for j in range(len(table.names)) if (t, j) not in self._set_aside]
        if t or table.matrix:
            unused = [table.names[j] for j in free if (t, j) not in self._kept and table.names[j]]
            if t and unused:
                self._notes.append(f"not used from {table.path.name}: {listed(unused)}")
            return [j for j in free if (t, j) in self._kept]
        unnamed = {j for j in free if _ROW_LABELS.fullmatch(table.names[j])}
        if count := sum(any(table.grid.strings(j)) for j in unnamed):
            self._notes.append(f"left out {count} unnamed column(s), taken as row labels")
        return [j for j in free if j not in unnamed]

    def _prepare(self, t: int) -> int:
        """Interpret the columns that are used, and count the rows of data."""
        table, own = self._tables[t], [j for k, j in [*self._responses, *self._weights] if k == t]
        if any(j >= len(table.names) for j in own):
            raise InputError(f"{table.path}: a variant cannot be the response or the weights")
        columns = np.array([*own, *self._predictors[t]], np.intp)
        interpret(table, columns)
        size = count_data_rows(table.grid, columns, table.notes)
        self._notes[:0] = [f"{table.path.name}: " * bool(t) + note for note in table.notes]
        return size

    def groups(self) -> Iterator[list[Dataset]]:
        if not self._responses:
            yield [self._on_rows(np.ones(len(self._rows[0]), bool))]
        by_gaps: dict[bytes, list[_Response]] = {}
        for t, j in self._responses:
            y, words = Cells(self._tables[t], self._rows[t], [j]).response(0)
            response = _Response(self._tables[t].names[j], y, words)
            by_gaps.setdefault(np.isnan(y).tobytes(), []).append(response)
        yield from map(self._sharing_rows, by_gaps.values())

    def _sharing_rows(self, responses: list[_Response]) -> list[Dataset]:
        shared = self._on_rows(~np.isnan(responses[0].y))
        used = np.isin(self._rows[-1], shared.rows)
        for name, y, _ in responses:
            if np.ptp(y[used]) == 0:
                raise InputError(
                    f"{shared.table.path}: the response '{name}' is constant, so there is"
                    " nothing to explain"
                )
        return [replace(shared, y=y[used], response=name, words=w) for name, y, w in responses]

    def _on_rows(self, is_used: Mask) -> Dataset:
        notes = [*self._notes]
        notes += [f"left out {np.sum(~is_used):,} rows with no response"] * (not is_used.all())
        weights = self._positive_weights(is_used, notes)
        is_used = is_used if weights is None else is_used & (weights > 0)
        learned, about_columns = self._learn(is_used)
        is_complete = self._without_gaps(is_used, learned, notes)
        if is_complete.sum() < is_used.sum():
            is_used = is_complete
            learned, about_columns = self._learn(is_used)
        notes += about_columns
        encoding, blocks = Encoding(), []
        for cells, own, places in learned:
            encoding.sources += own.sources
            encoding.factors |= own.factors
            blocks.append(cells.encoded(own, places))
        X: Any = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        X = _filled(X) if self._missing == "mean" else X
        first, alleles = self._tables[0], None
        if matrix := first.matrix:
            offset = len(first.names)
            aside = [j - offset for t, j in self._set_aside if not t and j >= offset]
            columns = np.delete(np.arange(len(matrix.names)), aside)
            X = matrix.load(self._rows[0][is_used], columns, X, None)
            encoding.sources += [matrix.names[j] for j in columns]
            alleles = matrix.alleles and [matrix.alleles[j] for j in columns]
            if n_missing := getattr(X, "n_missing", 0):
                notes.append(f"filled {n_missing:,} missing calls with their variant's mean")
        pairs = list(encoding.columns())
        names = [name for _, name in pairs]
        self._require_distinct(encoding.sources)
        self._require_distinct(names)
        kept_names = {self._tables[t].all_names[j] for t, j in self._kept}
        kept = [j for j, (source, _) in enumerate(pairs) if source in kept_names]
        weights = None if weights is None else weights[is_used]
        table, rows = self._tables[-1], self._rows[-1][is_used]
        return Dataset(X, names, encoding, alleles, kept, weights, notes, table, rows)

    def _require_distinct(self, names: list[str]) -> None:
        path = self._tables[0].path
        if not names:
            raise InputError(f"{path}: there are no predictor columns")
        ((name, count),) = Counter(names).most_common(1)
        if count > 1:
            raise InputError(f"{path}: {count} columns are named '{name}'; give each its own name")

    def _positive_weights(self, is_used: Mask, notes: list[str]) -> Floats | None:
        for t, j in self._weights:
            cells = Cells(self._tables[t], self._rows[t][is_used], [j])
            cells.require_numbers(0, "is not a number; a weight must be one")
            for row in np.flatnonzero(~(cells.numbers[:, 0] >= 0))[:1]:
                raise cells.fault(row, 0, "a weight must be given, and cannot be negative")
            weights = np.zeros(len(is_used))
            weights[is_used] = cells.numbers[:, 0]
            if zeros := np.count_nonzero(weights[is_used] == 0):
                notes.append(f"left out {zeros:,} rows of weight 0")
            return weights
        return None

    def _learn(self, is_used: Mask) -> tuple[list[_Learned], list[str]]:
        """Each table's encoding on these rows, and notes on it."""
        learned, notes = [], list[str]()
        for t, table in enumerate(self._tables):
            cells = Cells(table, self._rows[t][is_used], self._predictors[t])
            kept = {j for k, j in self._kept if k == t}
            learned.append((cells, *cells.learn(kept, self._has_intercept, notes)))
        return learned, notes

    def _without_gaps(self, is_used: Mask, learned: list[_Learned], notes: list[str]) -> Mask:
        counts, is_complete = Counter[str](), np.ones(is_used.sum(), bool)
        for cells, _, places in learned:
            used = set(places)
            gaps = {place: rows for place, rows in cells.gaps().items() if place in used}
            for place, rows in gaps.items():
                counts[cells.table.names[cells.columns[place]]] = len(rows)
                is_complete[rows] = False
            if gaps and self._missing == "error":
                place = min(gaps, key=lambda each: gaps[each][0])
                raise cells.fault(
                    gaps[place][0], place,
                    f"the value is missing ({counts.total():,} in all); choose --missing drop or"
                    " --missing mean, or --exclude the column",
                )  # fmt: skip
        worst = listed([f"{name} ({count:,})" for name, count in counts.most_common()], 5)
        is_used = is_used.copy()
        hint = "".join(f"; {note}" for note in notes if " rows " in note)
        if counts and self._missing == "drop":
            is_used[is_used] = is_complete
            notes.append(
                f"left out {np.sum(~is_complete):,} rows with a missing predictor: {worst}"
            )
            hint = f". Most gaps are in {worst}; --exclude those, or pass --missing mean"
        elif counts:
            notes.append(
                f"filled {counts.total():,} missing values with their column's mean: {worst}"
            )
        if is_used.sum() < _FEWEST_ROWS:
            raise InputError(
                f"{self._tables[0].path}: only {is_used.sum()} usable rows are left; at least"
                f" {_FEWEST_ROWS} are needed{hint}"
            )
        return is_used


def _filled(X: Floats) -> Floats:
    """With each missing value at its column's mean."""
    columns = np.flatnonzero(np.isnan(X.sum(axis=0)))
    X = X.copy(order="F") if len(columns) else X
    for column in (X[:, j] for j in columns):
        is_gap = np.isnan(column)
        column[is_gap] = 0.0 if is_gap.all() else column[~is_gap].mean()
    return X
