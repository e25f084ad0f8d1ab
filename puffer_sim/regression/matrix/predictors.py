"""The user's X with its weights and covariates: the one door to every view of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices, as_nonnegative, as_numbers, require_finite
from puffer_sim.regression.matrix.dense import DenseStorage
from puffer_sim.regression.matrix.duplicates import first_twins
from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.matrix.row_space import RowSpace
from puffer_sim.regression.matrix.storage import Storage
lazy from puffer_sim.regression.matrix.sparse import SparseStorage


class Predictors:
    """Each view is measured once, so all responses and methods on one X share its factors.

    `covariates` are columns that are always in the model. They are projected out of the others.
    """

    def __init__(
        self,
        storage: Storage,
        weights: Floats | None = None,
        covariates: Sequence[int] | Indices = (),
    ) -> None:
        self.storage, self.weights = storage, weights
        self.n, self.p = storage.shape
        self.covariates: Indices = np.array(sorted(set(covariates)), np.intp)
        self._spaces: dict[bool, RowSpace] = {}
        self._views: dict[tuple[bool, bool], Matrix] = {}
        self._twins: dict[bool, Indices] = {}
        self.shared: dict[object, Any] = {}  # what later stages find out about X alone

    @classmethod
    def of(
        cls,
        X: ArrayLike | Storage,
        sample_weight: ArrayLike | None = None,
        covariates: Sequence[int] = (),
    ) -> Predictors:
        """From a user's arrays, checked."""
        storage, weights = as_storage(X), None
        n = storage.shape[0]
        if n < 2:
            raise InputError(f"X needs at least 2 rows (samples), but has {n}")
        if sample_weight is not None:
            weights = as_nonnegative(sample_weight, "sample_weight", n)
            if not weights.any():
                raise InputError("sample_weight is zero in every row")
        return cls(storage, weights, covariates)

    def __deepcopy__(self, memo: object) -> Predictors:
        """X is read-only, so copies of the data share it and all that is known of it."""
        return self

    @property
    def n_repeated(self) -> int:
        """How many rows the data stand for: whole-number weights count, and others only mark."""
        if self.weights is None:
            return self.n
        return int(np.sum(self.weights > 0 if (self.weights % 1).any() else self.weights))

    def rows(self, indices: Indices) -> Predictors:
        weights = None if self.weights is None else self.weights[indices]
        return Predictors(self.storage.rows(indices), weights, self.covariates)

    def columns(self, indices: Indices) -> Predictors:
        """Some columns as they stand, with the same weights and no covariates."""
        return Predictors(self.storage.columns(indices), self.weights)

    def reweighted(self, factors: Floats) -> Predictors:
        weights = factors if self.weights is None else factors * self.weights
        return Predictors(self.storage, weights, self.covariates)

    def space(self, centered: bool) -> RowSpace:
        if centered not in self._spaces:
            roots = None if self.weights is None else np.sqrt(self.weights)
            values = self.storage.entries(self.covariates) if len(self.covariates) else None
            for j, column in zip(self.covariates, [] if values is None else values, strict=True):
                require_finite(column, f"column {j} of X")
            self._spaces[centered] = RowSpace(self.n, roots, centered, values)
        return self._spaces[centered]

    def matrix(self, centered: bool = True, unit_length: bool = True) -> Matrix:
        if (centered, unit_length) not in self._views:
            self.matrix_and_products(centered, unit_length, np.zeros(self.n))
        return self._views[centered, unit_length]

    def first_twins(self, centered: bool = True) -> Indices:
        """For each column, the first that is identical once standardised; -1 if it vanishes."""
        if centered not in self._twins:
            self._twins[centered] = first_twins(self.matrix(centered))
        return self._twins[centered]

    def matrix_and_products(
        self, centered: bool, unit_length: bool, vector: Floats
    ) -> tuple[Matrix, Floats]:
        """Z and Z'vector, for a vector from `space`. If Z is new, one pass over X gives both."""
        if Z := self._views.get((centered, unit_length)):
            return Z, Z.inner(vector[None])[0]
        Z, products = Matrix.measure(self.storage, self.space(centered), unit_length, vector)
        self._views[centered, unit_length] = Z
        return Z, products


def as_storage(X: Any) -> Storage:
    if isinstance(X, Storage):
        return X
    is_sparse = hasattr(X, "tocsc")
    array = X if is_sparse else as_numbers(X, "X")
    if array.ndim != 2:
        raise InputError(f"X must have rows and columns, but its shape is {array.shape}")
    if not array.shape[1]:
        raise InputError("X has no columns")
    if not is_sparse:
        return DenseStorage(array)
    if array.dtype.kind not in "fiub":
        raise InputError(f"X must hold real numbers, not {array.dtype}")
    return SparseStorage(array)
