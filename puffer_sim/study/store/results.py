"""A study's stored rows as a table of series by replicates, and its summary."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from puffer_sim.regression.arrays import Floats, Mask
from puffer_sim.study.config.layout import Layout, show
from puffer_sim.study.store import manifest, parts
from puffer_sim.study.store.version import code_version

_BLOCK_VALUES = 1 << 22  # summarised at once, which bounds the temporary arrays


@dataclass(eq=False)
class Results:
    """`values[i, r]` is replicate r of `layout.series[i]`: NaN if it failed or is missing.

    `notes[i, r]` is 0, or the number of a text: the error, or why a value's fit stopped early.
    """

    layout: Layout
    folder: Path
    code: str  # the one version of the numerical code that these rows came from
    values: Floats
    notes: NDArray[np.uint32]
    texts: dict[str, int] = field(default_factory=dict)
    other_rows: int = 0  # stored, but from other settings or code
    last_run: str | None = None  # the latest that gave any of these rows

    @classmethod
    def open(cls, folder: Path) -> Results:
        """What the last run in a folder was asked for. This needs no config and no plugin."""
        layout, code = manifest.stored_study(folder)
        return cls.read(layout, folder, code)

    @classmethod
    def read(
        cls, layout: Layout, folder: Path, code: str | None = None, *, sets_aside: bool = False
    ) -> Results:
        """The rows of one code version: by default this one, or if it has none the fullest."""
        manifest.read(folder)  # refuses a folder in a later format
        shape = len(layout.series), layout.replicates
        # Zeros take no memory until they are written to, and most fits have no note.
        values, notes = np.full(shape, np.nan), np.zeros(shape, np.uint32)
        results, codes = cls(layout, folder, code or code_version(), values, notes), Counter[str]()
        for part, stored in parts.read(folder, sets_aside=sets_aside):
            rows = results.matching(stored)
            codes.update(dict(rows["code"].value_counts().rows()))
            rows = rows.filter(pl.col("code") == results.code)
            results.other_rows += len(stored) - rows["row"].n_unique()
            results.include(rows)
            results.last_run = parts.run_of(part) if len(rows) else results.last_run
        if code or not codes or results.code in codes:
            return results
        del results, values, notes
        return cls.read(layout, folder, max(sorted(codes), key=codes.__getitem__))

    def matching(self, stored: pl.DataFrame) -> pl.DataFrame:
        """The stored rows that the layout asks for, with their `row` and `series` numbers."""
        keys = self.keys.filter(pl.col("cell_key").is_in(stored["cell_key"].unique().to_list()))
        rows = stored.with_row_index("row").filter(pl.col("replicate") < self.layout.replicates)
        return rows.join(keys, parts.KEYS)

    def include(self, rows: pl.DataFrame) -> None:
        """Take in matching rows. A value wins over a failure, whichever of them came first."""
        failed = rows.filter(pl.col("error").is_not_null())
        self._annotate(failed.filter(np.isnan(self.values[places(failed)])), "error")
        done = rows.filter(pl.col("error").is_null())
        self.values[places(done)] = done["value"].to_numpy()
        self.notes[places(done.filter(self.notes[places(done)] > 0))] = 0
        self._annotate(done.filter(pl.col("stopped").is_not_null()), "stopped")

    def _annotate(self, rows: pl.DataFrame, column: str) -> None:
        if len(rows):
            texts = rows[column].unique(maintain_order=True)
            numbers = [self.texts.setdefault(text, len(self.texts) + 1) for text in texts]
            self.notes[places(rows)] = rows[column].replace_strict(texts, numbers).to_numpy()

    @cached_property
    def keys(self) -> pl.DataFrame:
        series = self.layout.series
        columns = {key: [getattr(each, key) for each in series] for key in parts.KEYS}
        return pl.DataFrame({**columns, "series": np.arange(len(series))})

    @property
    def provenance(self) -> manifest.Manifest:
        return manifest.provenance_of(self.folder, self.last_run)

    @cached_property
    def is_failed(self) -> Mask:
        return (self.notes > 0) & np.isnan(self.values)

    @cached_property
    def is_stopped(self) -> Mask:
        """Whether the value rests on a path that stopped early, or on a model at its size cap."""
        return (self.notes > 0) & ~self.is_failed

    @property
    def is_missing(self) -> Mask:
        return np.isnan(self.values) & (self.notes == 0)

    @cached_property
    def failed_fits(self) -> int:
        return int(self.by_fit(self.is_failed).sum())

    @cached_property
    def missing_fits(self) -> int:
        return int(self.by_fit(self.is_missing).sum())

    @cached_property
    def stopped_fits(self) -> int:
        return int(self.by_fit(self.is_stopped).sum())

    def by_fit(self, marked: Mask) -> Mask:
        """For each pair of a method and a draw, whether any of its metrics is marked."""
        return np.logical_or.reduceat(marked, self.fit_starts)

    @cached_property
    def fit_starts(self) -> list[int]:
        """Where each method's run of metrics begins, in each cell."""
        fits = [(each.parameters, each.method) for each in self.layout.series]
        return [i for i, fit in enumerate(fits) if i == 0 or fit != fits[i - 1]]

    @cached_property
    def index(self) -> pl.DataFrame:
        """The swept parameters, method and metric of each series."""
        series = self.layout.series
        columns = {}
        for axis in self.layout.axes:
            values: list[Any] = [each.parameters.get(axis) for each in series]
            if any(isinstance(value, str) for value in values):
                values = [None if value is None else show(value) for value in values]
            columns[axis] = values
        names = {"method": [s.method for s in series], "metric": [s.metric for s in series]}
        return pl.DataFrame({**columns, **names}, strict=False)

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Each series' mean, with its Monte Carlo error, over the replicates that succeeded."""
        counts, sums, squares = np.zeros((3, len(self.values)))
        with np.errstate(invalid="ignore", divide="ignore"):
            for block in self._blocks():
                counts += np.count_nonzero(~np.isnan(block), axis=1)
                sums += block.sum(axis=1, where=~np.isnan(block))
            means = sums / counts
            for block in self._blocks():
                squares += np.square(block - means[:, None]).sum(axis=1, where=~np.isnan(block))
            sds = np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan))
            statistics = {"mean": means, "sd_of_replicates": sds, "se": sds / np.sqrt(counts)}
        stopped = self.is_stopped.sum(axis=1)
        return self.index.with_columns(
            *(pl.Series(name, values, nan_to_null=True) for name, values in statistics.items()),
            replicates=counts.astype(np.int64),
            failed=self.is_failed.sum(axis=1),
            **({"stopped_early": stopped} if stopped.any() else {}),
        )

    def _blocks(self) -> Iterator[Floats]:
        width = max(_BLOCK_VALUES // len(self.values), 1)
        for start in range(0, self.layout.replicates, width):
            yield self.values[:, start : start + width]

    @property
    def errors(self) -> pl.DataFrame:
        series, replicates = np.nonzero(self.is_failed)
        texts = pl.Series([None, *self.texts], dtype=pl.String)[self.notes[series, replicates]]
        return pl.DataFrame({"series": series, "replicate": replicates, "error": texts})

    @cached_property
    def rows(self) -> pl.DataFrame:
        """One row for each stored value: parameters, method, metric, replicate, value, error."""
        series, replicates = np.nonzero(~self.is_missing)
        values = pl.Series(self.values[series, replicates], nan_to_null=True)
        found = pl.DataFrame({"series": series, "replicate": replicates, "value": values})
        found = found.join(self.errors, ["series", "replicate"], "left", maintain_order="left")
        clashes = {
            name: f"{name}_parameter" for name in found.columns if name in self.index.columns
        }
        return self.index.rename(clashes)[series].hstack(found.drop("series"))


def places(rows: pl.DataFrame) -> tuple[Any, Any]:
    """Where matching rows belong in `Results.values`."""
    return rows["series"].to_numpy(), rows["replicate"].to_numpy()
