"""Designs whose X is real data."""

import hashlib
from abc import abstractmethod
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
lazy from sklearn import datasets

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.matrix.predictors import Predictors
from puffer_sim.simulation.designs import Design
from puffer_sim.simulation.sources import FiniteSource, Rows
lazy from puffer_sim.tables.dataset import read_dataset

_MOST_EXPANDED = 1 << 28  # entries of a sparse matrix or of genotypes, as 2 GiB of doubles


class RealDesign(Design):
    """Constant and repeated columns are dropped, since no method could recover a signal in them."""

    @abstractmethod
    def load(self) -> Floats: ...

    @cached_property
    def matrix(self) -> Floats:
        X = self.load()
        first = Predictors.of(X).first_twins()
        X = X[:, first == np.arange(len(first))]
        return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0))

    @cached_property
    def predictors(self) -> Predictors:
        """Shared by the draws that use the whole matrix, which is then factorised once."""
        return Predictors.of(self.matrix)

    def own_shape(self) -> tuple[int, int]:
        return len(self.matrix), self.matrix.shape[1]

    def require_shape(self, n: int, p: int) -> None:
        rows, columns = self.matrix.shape
        if n > rows or p > columns:
            raise ValueError(f"has {rows} rows and {columns} usable columns, fewer than {n} x {p}")

    def sample(self, rng: Generator, n: int, p: int) -> Rows:
        X, columns = self.matrix, None
        X = X if n == len(X) else X[rng.choice(len(X), n, replace=False)]
        if p < X.shape[1]:
            columns = np.sort(rng.choice(X.shape[1], p, replace=False))
            X = X[:, columns]
        return Rows(X, source=FiniteSource(self.matrix, columns))

    def outside_inputs(self) -> str:
        # Rounded, so that another machine's last digits do not make it other data.
        return hashlib.sha256(self.matrix.astype(np.float32).tobytes()).hexdigest()


class File(RealDesign):
    """The standardised columns of a data file, less `response`, `id` and `exclude`.

    Constant and repeated columns are dropped. A smaller n or p draws rows or columns at random.
    `path` is relative to the config.
    """

    kind = "file"
    path: Path
    response: str | None = None
    id: str | None = None
    exclude: tuple[str, ...] = ()
    missing: Literal["error", "drop", "mean"] = "error"
    transpose: bool = False
    sheet: str | None = None
    encoding: str = "utf-8-sig"
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip_lines: tuple[int, ...] = ()
    na: tuple[str, ...] = ()
    factor: tuple[str, ...] = ()

    def load(self) -> Floats:
        stamp = self.path.stat().st_mtime_ns if self.path.exists() else 0
        return _read(self, stamp)

    def identity(self) -> dict[str, Any]:
        """The contents stand for the file, so that it can be moved."""
        return {"kind": self.kind}


@lru_cache(maxsize=2)
def _read(design: File, stamp: int) -> Floats:
    """`stamp` makes a changed file miss the cache."""
    X = read_dataset(**{name: getattr(design, name) for name in File.model_fields}).X
    if isinstance(X, np.ndarray):
        return X
    n, p = X.shape
    if n * p > _MOST_EXPANDED:
        raise InputError(
            f"{design.path}: a design may have {_MOST_EXPANDED:,} entries, not {n:,} x {p:,}"
        )
    return X.entries(np.arange(p)).T


class Bundled(RealDesign):
    """The standardised columns of a data set that scikit-learn ships.

    `interactions` adds the product of each pair. A smaller n or p draws rows or columns at random.
    """

    kind = "bundled"
    name: Literal["breast_cancer", "diabetes", "digits", "wine"]
    interactions: bool = False

    def load(self) -> Floats:
        X = getattr(datasets, f"load_{self.name}")().data
        if self.interactions:
            X = X - X.mean(axis=0)
            first, second = np.triu_indices(X.shape[1], 1)
            X = np.hstack([X, X[:, first] * X[:, second]])
        return X
