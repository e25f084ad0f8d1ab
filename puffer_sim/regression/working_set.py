"""The few columns that a path is computed on, and the check that the rest were not needed."""

from abc import ABC, abstractmethod

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, largest
from puffer_sim.regression.kernels import ROUNDING
from puffer_sim.regression.problem import Problem
from puffer_sim.regression.screening import Knots, Verdict, screen

_WHOLE_GRAM_COST = 2e7  # n p^2 up to which no working set beats taking every column


class WorkingSet(ABC):
    """Columns `names` of A, with their Gram matrix and their products with `response`.

    `gram` has room to grow: only its leading rows and columns, one for each name, are in use.
    """

    def __init__(self, problem: Problem, response: Floats, correlations: Floats) -> None:
        self.problem, self.response, self.correlations = problem, response, correlations
        self.names: Indices = np.empty(0, np.intp)
        self.gram, self.targets, self.lengths = np.empty((0, 0)), np.empty(0), np.empty(0)
        self.response_length = float(np.sqrt(response @ response))
        self._kept = np.empty((0, 0))  # a row for each name, and room to grow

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
        return self.targets - coefs[:, used] @ self.gram[used, : len(self.names)]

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
        scores, count = verdict.scores, max(self.batch, len(self.names) // 8)
        scores[verdict.violators[: count * 7 // 8]] = np.inf
        likely = largest(scores, count)
        self.add(likely[scores[likely] > -np.inf])

    def _extend(self, names: Indices, rows: Floats, cross: Floats, targets: Floats) -> None:
        """Append columns, given what to keep of each, and their products with old and new ones."""
        old, new = len(self.names), len(self.names) + len(names)
        self.names = np.concatenate([self.names, names])
        self.targets = np.concatenate([self.targets, targets])
        if not old:
            self.gram, self._kept = np.ascontiguousarray(cross), rows
        else:
            if new > len(self.gram):
                room = min(new * 3 // 2, len(self.correlations))
                gram, kept = np.empty((room, room)), np.empty((room, rows.shape[1]))
                gram[:old, :old], kept[:old] = self.gram[:old, :old], self._kept[:old]
                self.gram, self._kept = gram, kept
            self._kept[old:new], self.gram[old:new, :new] = rows, cross
            self.gram[:old, old:new] = cross[:, :old].T
        self.lengths = np.sqrt(np.abs(self.gram.diagonal()[:new]))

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
        size = 2.5 * len(self.correlations) ** 0.5
        return int(min(size, 160 if len(self.names) else 400))

    def add(self, names: Indices) -> None:
        added = self.problem.take(names)
        cross = added @ added.T
        if len(self.names):
            cross = np.hstack([added @ self._kept[: len(self.names)].T, cross])
        self._extend(names, added, cross, added @ self.response)

    def _judge(self, coefs: Floats, knots: Knots) -> Verdict:
        used = np.flatnonzero(coefs.any(axis=0))
        residuals = self.response - coefs[:, used] @ self._kept[used]
        return screen(self.problem.columns, self.problem.pull_back(residuals), knots)


class GramRows(WorkingSet):
    """For tall data: keep rows of A'A, so that the check costs nothing that depends on n."""

    @property
    def batch(self) -> int:
        # Once X is out of cache, each further pass over it costs more than a few spare rows.
        later = 16 if self.problem.columns.X.size < 1 << 22 else 28
        return later if len(self.names) else 24

    def add(self, names: Indices) -> None:
        rows = self.problem.inner(self.problem.take(names))
        cross = rows[:, np.concatenate([self.names, names])]
        self._extend(names, rows, cross, self.correlations[names])

    def _judge(self, coefs: Floats, knots: Knots) -> Verdict:
        correlations = self.correlations - coefs @ self._kept[: len(self.names)]
        return knots.judge(correlations, self.problem.columns.lengths)
