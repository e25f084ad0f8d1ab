"""The few columns that a path is computed on, and the check that the rest were not needed."""

from abc import ABC, abstractmethod

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, largest
from puffer_sim.regression.kernels import ROUNDING
from puffer_sim.regression.problem import Problem
from puffer_sim.regression.screening import Knots, Verdict, screen

_WHOLE_GRAM_COST = 2e7  # n p^2 up to which no working set beats taking every column


class WorkingSet(ABC):
    """Columns `names` of A, with their Gram matrix and their products with `response`."""

    def __init__(self, problem: Problem, response: Floats, correlations: Floats) -> None:
        self.problem, self.response, self.correlations = problem, response, correlations
        self.names: Indices = np.empty(0, np.intp)
        self.gram, self.targets = np.empty((0, 0)), np.empty(0)
        self.lengths, self.response_length = np.empty(0), float(np.sqrt(response @ response))

    @staticmethod
    def start(problem: Problem, response: Floats, correlations: Floats) -> "WorkingSet":
        n, p = problem.columns.shape
        is_small = n * p * p <= _WHOLE_GRAM_COST
        by_rows = 2 * p <= n and problem.has_safe_cross_products and not is_small
        working = (GramRows if by_rows else StoredColumns)(problem, response, correlations)
        working.add(largest(np.abs(correlations), p if is_small else working.batch))
        return working

    def correlations_inside(self, coefs: Floats) -> Floats:
        """A'r on the set, for each row of coefficients."""
        used = np.flatnonzero(coefs.any(axis=0))
        return self.targets - coefs[:, used] @ self.gram[used]

    def check_outside(self, lambdas: Floats, coefs: Floats) -> Verdict:
        """The verdict on consecutive knots, of which the first is known to hold."""
        if len(self.names) == len(self.correlations):
            return Verdict(len(lambdas), self.names[:0], self.targets[:0])
        # At lambda = 0 every column sits on its boundary, so more is put down to rounding.
        noises = np.where(lambdas > 0, 1e-11, 1e-9) * self.response_length
        noises += 2 * ROUNDING * (np.abs(coefs) @ self.lengths)
        stretch = self.lengths.sum() / self.problem.columns.lengths[self.names].sum()
        return self._judge(coefs, Knots(lambdas, noises * stretch, self.names))

    def grow(self, verdict: Verdict) -> None:
        """Add columns that broke the path, and those that look likely to."""
        scores = verdict.scores
        count = max(self.batch, len(self.names) // 6)
        scores[verdict.violators[: count * 7 // 8]] = np.inf
        likely = largest(scores, count)
        self.add(likely[scores[likely] > -np.inf])

    def _extend(self, names: Indices, cross: Floats, targets: Floats) -> None:
        """Append columns, given their products with the old ones and then with each other."""
        old = len(self.names)
        self.names = np.concatenate([self.names, names])
        self.targets = np.concatenate([self.targets, targets])
        if old:
            cross = np.block([[self.gram, cross[:, :old].T], [cross]])
        self.gram = np.ascontiguousarray(cross)
        self.lengths = np.sqrt(np.abs(self.gram.diagonal()))

    @property
    @abstractmethod
    def batch(self) -> int:
        """How many columns to add next."""

    @abstractmethod
    def add(self, names: Indices) -> None: ...

    @abstractmethod
    def _judge(self, coefs: Floats, knots: Knots) -> Verdict: ...


class StoredColumns(WorkingSet):
    """For wide data: keep the columns, and check through the residuals."""

    @property
    def batch(self) -> int:
        # Their Gram matrix then costs about as much as one pass over X.
        return min(int(2.5 * len(self.correlations) ** 0.5), 256 if len(self.names) else 512)

    def add(self, names: Indices) -> None:
        added = self.problem.take(names)
        cross = added @ added.T
        if len(self.names):
            cross = np.hstack([added @ self._columns.T, cross])
        self._columns: Floats = np.vstack([self._columns, added]) if len(self.names) else added
        self._extend(names, cross, added @ self.response)

    def _judge(self, coefs: Floats, knots: Knots) -> Verdict:
        used = np.flatnonzero(coefs.any(axis=0))
        residuals = self.response - coefs[:, used] @ self._columns[used]
        return screen(self.problem.columns, self.problem.pull_back(residuals), knots)


class GramRows(WorkingSet):
    """For tall data: keep rows of A'A, so that the check costs nothing that depends on n."""

    @property
    def batch(self) -> int:
        return 32 if len(self.names) else 24

    def add(self, names: Indices) -> None:
        added = self.problem.inner(self.problem.take(names))
        self._rows: Floats = np.vstack([self._rows, added]) if len(self.names) else added
        self._extend(names, added[:, np.concatenate([self.names, names])], self.correlations[names])

    def _judge(self, coefs: Floats, knots: Knots) -> Verdict:
        return knots.judge(self.correlations - coefs @ self._rows, self.problem.columns.lengths)
