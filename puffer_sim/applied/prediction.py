"""A saved fit applied to a new file, by the names of its columns."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from puffer_sim.applied.recipe import Recipe
from puffer_sim.errors import InputError, unknown
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.tables.dataset import Missing
from puffer_sim.tables.encoding import Cells, Encoding
from puffer_sim.tables.joining import id_column, join
from puffer_sim.tables.numbers import interpret
from puffer_sim.tables.request import Request, find, folded
from puffer_sim.tables.summary_rows import count_data_rows
from puffer_sim.tables.table import Table, read_table


class Predictions(NamedTuple):
    values: Floats  # NaN where a predictor is missing and such rows are dropped
    ids: list[str] | None
    notes: list[str]


def predict(
    recipe: Recipe, paths: list[Path], request: Request, missing: Missing, id_name: str | None
) -> Predictions:
    """A second path holds columns that the first lacks. Only columns that matter are needed."""
    terms = _Terms(recipe, missing)
    request = replace(request, verbatim=[*recipe.factors, *filter(None, [id_name])])
    others = [read_table(path, request.for_second_file()) for path in paths[1:]]
    # The first file's header is found by a name that only it can hold.
    elsewhere = {folded(name) for table in others for name in table.all_names}
    only_in_first = [name for name in terms.needed if folded(name) not in elsewhere]
    tables = [read_table(paths[0], replace(request, wanted=only_in_first[-1:])), *others]
    located, sizes = _located(terms.needed, tables), []
    for table, columns in zip(tables, located, strict=True):
        own = {name: j for name, j in columns.items() if j < len(table.names)}
        table.factors |= {j for name, j in own.items() if name in recipe.factors}
        dashed = [j for name, j in own.items() if j in table.factors and terms.has_dash(name)]
        used = np.array(list(own.values()), np.intp)
        interpret(table, used, dashed)
        sizes.append(count_data_rows(table.grid, used, table.notes))
    notes = [note for table in tables for note in table.notes]
    rows = join(tables, sizes, id_name, notes)
    values = np.full(len(rows[0]), recipe.intercept)
    for table, own_rows, columns in zip(tables, rows, located, strict=True):
        offset = len(table.names)
        values += terms.of_grid(
            table, own_rows, {k: j for k, j in columns.items() if j < offset}, notes
        )
        if beyond := {name: j - offset for name, j in columns.items() if j >= offset}:
            values += terms.of_matrix(table, own_rows, beyond)
    if recipe.classes:
        notes.append(f"each prediction is the probability of {recipe.classes[1]}")
        values = expit(values)
    return Predictions(values, _ids(tables[0], rows[0], id_name), notes)


def _located(names: list[str], tables: list[Table]) -> list[dict[str, int]]:
    """For each table, the names that it is the first to have, with their places in it."""
    located, absent = [], names
    for table in tables:
        places: dict[str, list[int]] = {}
        for j, name in enumerate(table.all_names):
            places.setdefault(folded(name), []).append(j)
        found = {name: places[folded(name)] for name in absent if folded(name) in places}
        located.append(
            {k: js[0] if len(js) == 1 else find(table.all_names, k) for k, js in found.items()}
        )
        absent = [name for name in absent if name not in found]
    if absent:
        others = f" ({len(absent) - 1:,} more are absent too)" * (len(absent) > 1)
        nearest = unknown("column", absent[0], tables[0].all_names[:5000]).partition("; ")[2]
        hint = f"; {nearest}" * nearest.startswith("did you mean")
        raise InputError(
            f"{tables[0].path} has no column '{absent[0]}', which the fit uses{others}{hint}"
        )
    return located


def _ids(table: Table, rows: Indices, name: str | None) -> list[str] | None:
    if name is None:
        return None
    try:
        labels = table.grid.strings(id_column(table, name))
    except InputError:
        return None  # a fit's identifier need not be in a new file
    return [labels[row] for row in rows]


class _Terms:
    """Each source column's part of the prediction."""

    def __init__(self, recipe: Recipe, missing: Missing) -> None:
        self._recipe, self._missing = recipe, missing
        self._coefs, self._means = np.array(recipe.coefficients), np.array(recipe.means)
        self._places: dict[str, list[int]] = {}
        for place, (source, _) in enumerate(recipe.encoding.columns()):
            self._places.setdefault(source, []).append(place)
        self.needed = [
            k for k, places in self._places.items() if any(self._coefs[j] for j in places)
        ]

    def has_dash(self, name: str) -> bool:
        return name in self._recipe.factors and "-" in self._recipe.factors[name].levels

    def of_grid(
        self, table: Table, rows: Indices, columns: dict[str, int], notes: list[str]
    ) -> Floats:
        cells, factors = Cells(table, rows, list(columns.values())), self._recipe.factors
        for place, name in enumerate(columns):
            if name not in factors:
                cells.require_numbers(place, "is not a number, as this column was in the fit")
        gaps = cells.gaps()
        if gaps and self._missing == "error":
            place, remedy = min(gaps), "choose --missing mean, or --missing drop for no prediction"
            raise cells.fault(gaps[place][0], place, f"the value is missing; {remedy}")
        if gaps:
            count = len(np.unique(np.concatenate([*gaps.values()])))
            outcome = "the fit's means" if self._missing == "mean" else "no prediction"
            notes.append(f"{count:,} rows have a missing value, and get {outcome}")
        X = cells.encoded(Encoding(list(columns), factors), list(range(len(columns))))
        places = [place for name in columns for place in self._places[name]]
        if gaps and self._missing == "mean":
            X = np.where(np.isnan(X), self._means[places], X)
        return X @ self._coefs[places]

    def of_matrix(self, table: Table, rows: Indices, columns: dict[str, int]) -> Floats:
        assert table.matrix is not None
        places = [self._places[name][0] for name in columns]
        is_swapped = np.array([self._is_swapped(table, *each) for each in columns.items()])
        # Where the file counts the other allele, the fit's count is 2 less the file's.
        coefs, means = self._coefs[places], self._means[places]
        fills, shift = np.where(is_swapped, 2 - means, means), 2 * coefs[is_swapped].sum()
        X = table.matrix.load(
            rows, np.array(list(columns.values())), np.empty((len(rows), 0)), fills
        )
        return shift + X.times(np.where(is_swapped, -coefs, coefs))

    def _is_swapped(self, table: Table, name: str, column: int) -> bool:
        assert table.matrix is not None
        if not table.matrix.alleles or name not in self._recipe.alleles:
            return False
        found, fitted = table.matrix.alleles[column], self._recipe.alleles[name]
        # PLINK writes 0 for an allele that no sample has.
        for is_swapped, expected in ((False, fitted), (True, fitted[::-1])):
            if all(a in (b, "0") for a, b in zip(found, expected, strict=True)):
                return is_swapped
        raise InputError(
            f"{table.path}: {name} has the alleles {'/'.join(found)}, but had"
            f" {'/'.join(fitted)} in the fit"
        )
