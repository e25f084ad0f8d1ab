"""How a table's columns become X's: numbers as they are, and an indicator for each level."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.tables.numbers import UNCLEAR
from puffer_sim.tables.request import folded, listed
from puffer_sim.tables.table import Table

MAX_LEVELS = 100
_MOST_DOSES = 10  # a column like "5 mg" with more values than this is a measurement
_NUMBER = r"[-+($\u20ac\u00a3<>~ ]*\d[\d.,'\s]*"
_FORMATTED = re.compile(rf"{_NUMBER}([eE][-+]?\d+)?[%)$\u20ac\u00a3 ]*-?")
# A whole number with one letter stuck to it, such as 12a, is more likely a label.
_WITH_UNIT = re.compile(rf"(?!\d+[A-Za-z]$){_NUMBER}((?:[^\W\d]|\u00b0)[\w/\u00b0^.]{{0,9}})")
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1)+|[a-z]", re.IGNORECASE)
_MIXED = (
    "is not a number, but other cells of the column are. Mend it, name it with --na, or pass the"
    " column to --exclude or --factor"
)
_DRESSED = (
    "is not a number; write it without units or separators, or pass the column to --exclude or"
    " --factor"
)
_UNCLEAR_MARK = (
    "could have a decimal mark or a thousands separator; pass --decimal , or --decimal ."
)


class Factor(NamedTuple):
    levels: list[str]  # all that were seen, in the order of the file
    indicated: list[str]  # those that have a column of X
    ignores_case: bool

    def key(self, cell: str) -> str:
        return folded(cell).rstrip(".") if self.ignores_case else cell


@dataclass
class Encoding:
    sources: list[str] = field(default_factory=list)  # the names of the columns that are used
    factors: dict[str, Factor] = field(default_factory=dict)

    def columns(self) -> Iterator[tuple[str, str]]:
        """The source and the name of each column of X."""
        for source in self.sources:
            if source in self.factors:
                yield from ((source, f"{source}={each}") for each in self.factors[source].indicated)
            else:
                yield source, source


class Cells:
    """Some columns of a table that has been interpreted, on some of its rows."""

    def __init__(self, table: Table, rows: Indices, columns: list[int]) -> None:
        self.table, self.rows, self.columns = table, rows, columns
        grid = table.grid
        # A slice is a view, so the usual X needs no copy.
        is_run = bool(columns) and columns == list(range(columns[0], columns[-1] + 1))
        numbers = grid.numbers[:, slice(columns[0], columns[-1] + 1) if is_run else columns]
        self.numbers = numbers if np.array_equal(rows, np.arange(len(numbers))) else numbers[rows]
        row_places, column_places = np.full(len(grid.lines), -1), np.full(len(table.names), -1)
        row_places[rows], column_places[columns] = np.arange(len(rows)), np.arange(len(columns))
        text = grid.text.with_columns(
            row=row_places[grid.text["row"].to_numpy()],
            column=column_places[grid.text["column"].to_numpy()],
        )
        text = text.filter(pl.col("row") >= 0, pl.col("column") >= 0).sort("column", "row")
        self._rows, self._cells = text["row"].to_numpy(), text["cell"]
        self._starts = text["column"].to_numpy().searchsorted(np.arange(len(columns) + 1))
        # A sum is not finite if any of its terms is not, and takes no memory.
        with np.errstate(invalid="ignore", over="ignore"):
            self._is_plain = np.isfinite(self.numbers.sum(axis=0))

    def has_text(self, place: int) -> bool:
        return bool(self._starts[place] < self._starts[place + 1])

    def words(self, place: int) -> dict[int, str]:
        """The text cells of one column by row. In a declared factor, numbers count as text."""
        start, end = self._starts[place : place + 2].tolist()
        found = dict(
            zip(self._rows[start:end].tolist(), self._cells[start:end].to_list(), strict=True)
        )
        if self.columns[place] in self.table.factors and not np.isnan(self.numbers[:, place]).all():
            strings = self.table.grid.strings(self.columns[place])
            return {i: strings[row] for i, row in enumerate(self.rows.tolist()) if strings[row]}
        return found

    def gaps(self) -> dict[int, Indices]:
        """For each column that has empty cells, their rows."""
        found = {}
        for place in np.flatnonzero(~self._is_plain).tolist():
            is_gap = np.isnan(self.numbers[:, place])
            is_gap[self._rows[self._starts[place] : self._starts[place + 1]]] = False
            if is_gap.any():
                found[place] = np.flatnonzero(is_gap)
        return found

    def fault(self, row: int, place: int, cause: str) -> InputError:
        return self.table.fault(self.rows[row], self.columns[place], cause)

    def require_numbers(self, place: int, remedy: str) -> None:
        if self._is_plain[place]:
            return
        for row in np.flatnonzero(np.isinf(self.numbers[:, place]))[:1]:
            raise self.fault(row, place, "is infinite")
        for row, cell in self.words(place).items():
            raise self.fault(row, place, f"{cell!r} {self._cause(row, cell) or remedy}")

    def response(self, place: int) -> tuple[Floats, tuple[str, str] | None]:
        """The numbers of a response. Two words become 0 and 1, and are returned in that order."""
        remedy = "is not a number; a response holds numbers, or else two different words"
        if self.has_text(place) and np.isnan(self.numbers[:, place]).all():
            counts = Counter(self.words(place).values())
            if len(counts) <= MAX_LEVELS:
                factor = self._factor(self.columns[place], counts, False, True)
                if len(factor.levels) == 2 and not any(map(_FORMATTED.fullmatch, counts)):
                    first, second = sorted(factor.levels, key=factor.indicated.__contains__)
                    return self._indicators(place, factor)[:, 0], (first, second)
                remedy += f", and this one has {len(factor.levels)}: {listed(factor.levels)}"
        self.require_numbers(place, remedy)
        return self.numbers[:, place], None

    def _cause(self, row: int, cell: str) -> str | None:
        table = self.table
        if table.has_typed_text and _FORMATTED.fullmatch(cell) and not table.request.decimal:
            return "is stored as text; pass --decimal . to read it as a number, or --factor"
        if re.match(UNCLEAR, cell):
            return _UNCLEAR_MARK
        is_unit_row = np.isnan(table.grid.numbers[self.rows[row]]).all() and self.rows[row] < 3
        if is_unit_row and table.unit != "column":
            line = table.grid.lines[self.rows[row]]
            return f"is not a number; if this row holds units, pass --skip-lines {line}"
        return None

    def learn(
        self, kept: set[int], has_intercept: bool, notes: list[str]
    ) -> tuple[Encoding, list[int]]:
        """The encoding, and the places of the columns that it uses."""
        encoding, used, labels, merged, empty = Encoding(), [], [], [], []
        for place, j in enumerate(self.columns):
            name = self.table.names[j]
            if self._is_empty(place):
                empty.append(name)
                continue
            if j in self.table.factors or (self.has_text(place) and self._is_words(place)):
                counts = Counter(self.words(place).values())
                is_unique = len(set(map(folded, counts))) == counts.total() > 2
                if is_unique and j not in self.table.factors:
                    labels.append(name)
                    continue
                factor = self._factor(j, counts, j in kept, has_intercept)
                encoding.factors[name] = factor
                merged += [name] * (len(factor.levels) < len(counts))
            else:
                self.require_numbers(place, _MIXED)
            encoding.sources.append(name)
            used.append(place)
        for what, names in [
            ("left out, as they are empty", empty),
            ("left out, as every row has its own text", labels),
            ("text factors became indicators", list(encoding.factors)),
            ("levels that differ only in case count as one (--factor keeps them apart)", merged),
        ]:
            notes += [f"{what}: {listed(names)}"] * bool(names)
        return encoding, used

    def _is_empty(self, place: int) -> bool:
        has_no_text = not self._is_plain[place] and not self.has_text(place)
        return has_no_text and bool(np.isnan(self.numbers[:, place]).all())

    def _is_words(self, place: int) -> bool:
        """Numbers among words, or dressed as words, are a mistake."""
        if not np.isnan(self.numbers[:, place]).all():
            return False
        cells = set(self.words(place).values())
        is_measured = len(cells) > min(_MOST_DOSES, len(self.rows) // 2)
        units = {found and found[1] for found in map(_WITH_UNIT.fullmatch, cells)}
        if all(map(_FORMATTED.fullmatch, cells)) or (
            is_measured and None not in units and len(units) < 4
        ):
            self.require_numbers(place, _DRESSED)
        return True

    def _factor(self, j: int, counts: Counter[str], is_kept: bool, has_intercept: bool) -> Factor:
        # In AA, Aa and aa the case is the meaning, as it is in A and a alone.
        are_alleles = all(map(_GENOTYPE.fullmatch, counts)) and (
            max(map(len, counts), default=0) > 1 or len(set(map(str.casefold, counts))) == 1
        )
        factor = Factor([], [], ignores_case=not are_alleles and j not in self.table.factors)
        spellings, sizes = dict[str, str](), Counter[str]()
        for cell, count in counts.items():
            sizes[spellings.setdefault(factor.key(cell), cell)] += count
        if len(sizes) > MAX_LEVELS:
            raise InputError(
                f"{self.table.path}: column '{self.table.names[j]}' has {len(sizes)} different"
                f" texts, above the limit of {MAX_LEVELS} for a factor; --exclude it"
            )
        # Any level may be the one that differs, so each has a column. But with an intercept, one
        # of two says it all, and a factor that is always in the model needs a baseline.
        baseline = None
        if has_intercept and len(sizes) <= 2:
            baseline = "-" if "-" in sizes else min(sizes, key=folded, default=None)
        elif has_intercept and is_kept:
            baseline = sizes.most_common(1)[0][0]
        return factor._replace(levels=list(sizes), indicated=[k for k in sizes if k != baseline])

    def encoded(self, encoding: Encoding, places: list[int]) -> Floats:
        """X, with NaN for what is missing. `places` holds the place of each source."""
        if not encoding.factors:
            uses_all = places == list(range(len(self.columns)))
            return self.numbers if uses_all else self.numbers[:, places]
        X, at = np.empty((len(self.rows), len(list(encoding.columns()))), order="F"), 0
        for source, place in zip(encoding.sources, places, strict=True):
            factor = encoding.factors.get(source)
            block = self._indicators(place, factor) if factor else self.numbers[:, [place]]
            X[:, at : at + block.shape[1]] = block
            at += block.shape[1]
        return X

    def _indicators(self, place: int, factor: Factor) -> Floats:
        words = self.words(place)
        known = {factor.key(level): level for level in factor.levels}
        numbers = {level: k for k, level in enumerate(factor.indicated)}
        codes = {}
        for cell in dict.fromkeys(words.values()):
            if factor.key(cell) not in known:
                row = next(row for row, each in words.items() if each == cell)
                cause = f"the fit saw no level {cell!r}; its levels are {listed(factor.levels)}"
                raise self.fault(row, place, cause)
            codes[cell] = numbers.get(known[factor.key(cell)], -1)
        block = np.full((len(self.rows), len(numbers)), np.nan)
        found = np.array([codes[cell] for cell in words.values()], int)
        block[list(words)] = found[:, None] == np.arange(len(numbers))
        return block
