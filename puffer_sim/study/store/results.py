"""A study's stored rows as a table of series by replicates, and its summary."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.study.config.layout import Layout, show
from puffer_sim.study.store import files
from puffer_sim.study.store.version import code_version


@dataclass(frozen=True, eq=False)
class Results:
    """`values[i, r]` is replicate r of `layout.series[i]`: NaN if it failed or is missing."""

    layout: Layout
    values: Floats
    errors: pl.DataFrame  # series, replicate, error
    code: str  # the one version of the numerical code that these rows came from
    other_rows: int  # stored, but from other settings or code
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "Results":
        """What the last run in a folder was asked for. This needs no config and no plugin."""
        manifest = files.read_manifest(folder)
        if manifest is None:
            raise InputError(f"{folder} holds no results")
        layout = Layout.from_json({**manifest["layout"], "config": manifest["config"]})
        return cls.read(layout, folder, manifest["code"])

    @classmethod
    def read(cls, layout: Layout, folder: Path, code: str | None = None) -> "Results":
        """The rows of one code version: by default this one, or if it has none the fullest."""
        manifest = files.read_manifest(folder) or {}
        stored = files.read_rows(folder)
        rows = matching(layout, stored)
        if code is None:
            counts = dict(rows["code"].value_counts().sort("code").rows())
            is_current = code_version() in counts or not counts
            code = code_version() if is_current else max(counts, key=counts.__getitem__)
        rows = rows.filter(pl.col("code") == code)
        done = rows.filter(pl.col("error").is_null())
        values = np.full((len(layout.series), layout.replicates), np.nan)
        values[done["series"].to_numpy(), done["replicate"].to_numpy()] = done["value"].to_numpy()
        failed = rows.filter(pl.col("error").is_not_null()).select("series", "replicate", "error")
        # A failure that a later attempt made good no longer counts.
        failed = failed.filter(
            np.isnan(values[failed["series"].to_numpy(), failed["replicate"].to_numpy()])
        )
        errors = failed.sort("series", "replicate", "error").unique(
            ["series", "replicate"], keep="first", maintain_order=True
        )
        return cls(layout, values, errors, code, len(stored) - rows["row"].n_unique(), manifest)

    @cached_property
    def is_failed(self) -> NDArray[np.bool_]:
        failed = np.zeros(self.values.shape, bool)
        failed[self.errors["series"].to_numpy(), self.errors["replicate"].to_numpy()] = True
        return failed

    @cached_property
    def is_missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values) & ~self.is_failed

    @property
    def failed_fits(self) -> int:
        return self._count_fits(self.is_failed)

    @property
    def missing_fits(self) -> int:
        return self._count_fits(self.is_missing)

    def _count_fits(self, marked: NDArray[np.bool_]) -> int:
        """How many pairs of a method and a draw have any marked metric."""
        return int(np.logical_or.reduceat(marked, self.fit_starts).sum())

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
        present = ~np.isnan(self.values)
        counts = present.sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            means = self.values.sum(axis=1, where=present) / counts
            squares = np.square(self.values - means[:, None]).sum(axis=1, where=present)
            sds = np.sqrt(squares / np.maximum(counts - 1, 0) + np.where(counts > 1, 0, np.nan))
            statistics = {"mean": means, "sd_of_replicates": sds, "se": sds / np.sqrt(counts)}
        return self.index.with_columns(
            *(pl.Series(name, values, nan_to_null=True) for name, values in statistics.items()),
            replicates=counts,
            failed=self.is_failed.sum(axis=1),
        )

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


def matching(layout: Layout, stored: pl.DataFrame) -> pl.DataFrame:
    """The stored rows that the layout asks for, with their `row` and `series` numbers."""
    keys = series_keys(layout).with_row_index("series").cast({"series": pl.Int64})
    rows = stored.with_row_index("row").filter(pl.col("replicate") < layout.replicates)
    return rows.join(keys, files.KEYS)


def series_keys(layout: Layout) -> pl.DataFrame:
    return pl.DataFrame({key: [getattr(each, key) for each in layout.series] for key in files.KEYS})
