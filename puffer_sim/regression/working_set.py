"""The few columns that a path is computed on, and the check that the rest were not needed."""

from abc import ABC, abstractmethod

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, largest
from puffer_sim.regression.problem import Problem
from puffer_sim.regression.screening import Knots, Verdict, screen

_WHOLE_GRAM_COST = 2e7  # n p^2 up to which no working set beats taking every column


class WorkingSet(ABC):
    """Columns `names` of A, with their Gram matrix and their products with `response`."""

    first_batch: int
    batch: int

    def __init__(self, problem: Problem, response: Floats, correlations: Floats) -> None:
        self.problem, self.response, self.correlations = problem, response, correlations
        self.names: Indices = np.empty(0, np.intp)
        self.gram, self.targets = np.empty((0, 0)), np.empty(0)

    @staticmethod
    def start(problem: Problem, response: Floats, correlations: Floats) -> "WorkingSet":
        n, p = problem.columns.shape
        is_small = n * p * p <= _WHOLE_GRAM_COST
        by_rows = 2 * p <= n and problem.has_safe_cross_products and not is_small
        working = (GramRows if by_rows else StoredColumns)(problem, response, correlations)
        working.add(largest(np.abs(correlations), p if is_small else working.first_batch))
        return working

    @property
    def is_whole(self) -> bool:
        return len(self.names) == len(self.correlations)

    def grow(self, verdict: Verdict) -> None:
        """Add columns that broke the path, and those that look likely to."""
        scores = verdict.scores
        scores[self.names] = -1.0
        count = max(self.batch, len(self.names) // 4)
        urgent = verdict.violators[largest(scores[verdict.violators], count // 2)]
        scores[urgent] = np.inf
        likely = largest(scores, count)
        self.add(likely[scores[likely] >= 0])

    def _extend(self, names: Indices, cross: Floats, targets: Floats) -> None:
        """Append columns, given their products with the old ones and then with each other."""
        old = len(self.names)
        self.names = np.concatenate([self.names, names])
        self.targets = np.concatenate([self.targets, targets])
        if old:
            cross = np.block([[self.gram, cross[:, :old].T], [cross]])
        self.gram = np.ascontiguousarray(cross)

    @abstractmethod
    def add(self, names: Indices) -> None: ...

    @abstractmethod
    def check(self, coefs: Floats, knots: Knots) -> tuple[Floats, Verdict | None]:
        """Each knot's correlations A'r inside the set, and the verdict on any columns outside."""


class StoredColumns(WorkingSet):
    """For wide data: keep the columns, and check through the residuals."""

    first_batch, batch = 192, 128

    def add(self, names: Indices) -> None:
        added = self.problem.take(names)
        cross = added @ added.T
        if len(self.names):
            cross = np.hstack([added @ self._columns.T, cross])
        self._columns: Floats = np.vstack([self._columns, added]) if len(self.names) else added
        self._extend(names, cross, added @ self.response)

    def check(self, coefs: Floats, knots: Knots) -> tuple[Floats, Verdict | None]:
        used = np.flatnonzero(coefs.any(axis=0))
        residuals = self.response - coefs[:, used] @ self._columns[used]
        inside = residuals @ self._columns.T
        if self.is_whole:
            return inside, None
        return inside, screen(self.problem.columns, self.problem.pull_back(residuals), knots)


class GramRows(WorkingSet):
    """For tall data: keep rows of A'A, so that the check costs nothing that depends on n."""

    first_batch, batch = 24, 24

    def add(self, names: Indices) -> None:
        added = self.problem.inner(self.problem.take(names))
        self._rows: Floats = np.vstack([self._rows, added]) if len(self.names) else added
        self._extend(names, added[:, np.concatenate([self.names, names])], self.correlations[names])

    def check(self, coefs: Floats, knots: Knots) -> tuple[Floats, Verdict | None]:
        correlations = self.correlations - coefs @ self._rows
        inside = correlations.take(self.names, axis=1)
        return inside, knots.judge(correlations, self.problem.columns.lengths)
