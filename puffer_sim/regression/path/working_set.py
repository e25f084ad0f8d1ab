"""The few columns that a path is computed on, and the check that the rest were not needed."""

from abc import ABC, abstractmethod

import numpy as np

from puffer_sim.regression.arrays import ROUNDING, Floats, Indices, largest
from puffer_sim.regression.matrix.threads import product
from puffer_sim.regression.path.screening import Knots, Screen, Verdict
from puffer_sim.regression.precondition.problem import Problem

_WHOLE_GRAM_COST = 2e7  # n p^2 up to which no working set beats taking every column
# BLAS makes a whole Gram matrix in about the time of this share of its rows, a few at a time.
_WHOLE_GRAM_SHARE = 0.2
_TALL_FOR_SHORT_PATH = 8  # n / p below which a few passes over X cost less than its rows of A'A
_FIXED_CHECK_COST = 1.5e6  # in terms of a product, for the calls that a check makes from Python
_USUAL_ROWS = 56  # those that a path to 40 variables needs
_CACHE_BYTES = 1 << 25  # a common size for the last level of cache


class WorkingSet(ABC):
    """Columns `indices` of A, with their Gram matrix and their products with `response`.

    `gram` has room to grow: only its leading rows and columns, one for each index, are in use.
    """

    n_smooth = 0  # the leading columns that are no part of X, and have no lambda

    def __init__(self, problem: Problem, response: Floats, correlations: Floats) -> None:
        self.problem, self.response, self.correlations = problem, response, correlations
        self.indices: Indices = np.empty(0, np.intp)
        self.gram, self.targets, self.lengths = np.empty((0, 0)), np.empty(0), np.empty(0)
        self.gross_lengths, self.factors = np.empty(0), np.empty(0)
        self.response_length = float(np.sqrt(response @ response))
        self._kept = np.empty((0, 0))  # a row for each column, and room to grow
        self._screen = Screen(problem.Z)

    @staticmethod
    def start(problem: Problem, response: Floats, correlations: Floats, size: int) -> WorkingSet:
        """The set on which to begin a path that may reach `size` variables."""
        n, p = problem.Z.shape
        is_small = n * p * p <= _WHOLE_GRAM_COST
        is_short = 0 < size < _WHOLE_GRAM_SHARE * p
        is_tall = n >= (_TALL_FOR_SHORT_PATH if is_short else 2) * p
        by_rows = is_tall and problem.has_safe_cross_products and not is_small
        working = (GramRows if by_rows else StoredColumns)(problem, response, correlations)
        working.add(largest(np.abs(correlations), p if is_small else working.batch))
        return working

    def first_coefs(self) -> Floats:
        """Those of the smooth columns at the first knot."""
        return np.empty(0)

    def correlations_inside(self, used: Indices, coefs: Floats) -> Floats:
        """A'r on the set, for each row of coefficients on its columns at the places `used`."""
        return self.targets - product(coefs, self.gram[used, : len(self.indices)])

    def check_outside(self, lambdas: Floats, used: Indices, coefs: Floats) -> Verdict:
        """The verdict on consecutive knots, of which the first is known to hold."""
        inside = self.indices[self.n_smooth :]
        if len(inside) == len(self.correlations):
            return Verdict(len(lambdas), self.indices[:0], self.targets[:0])
        noises = self.noises(lambdas, np.abs(coefs) @ self.lengths[used])
        stretch = self.gross_lengths[self.n_smooth :].sum() / self.problem.Z.lengths[inside].sum()
        return self._judge(used, coefs, Knots(lambdas, noises * stretch, inside))

    def noises(self, lambdas: Floats, sizes: Floats) -> Floats:
        """The rounding in a correlation of a unit column, at knots whose sum |b| |a| is `sizes`."""
        # At lambda = 0 every column sits on its boundary, so more is put down to rounding.
        return np.where(lambdas > 0, 1e-11, 1e-9) * self.response_length + 2 * ROUNDING * sizes

    def grow(self, verdict: Verdict) -> None:
        """Add columns that broke the path, and those that look likely to."""
        scores, count = verdict.scores, max(self.batch, len(self.indices) // 8)
        scores[verdict.violators[: count * 7 // 8]] = np.inf
        likely = largest(scores, count)
        self.add(likely[scores[likely] > -np.inf])

    def look_ahead(self, verdict: Verdict, n_used: int) -> None:  # noqa: B027
        """After a check that passed, it may add columns for the knots to come."""

    def _extend(self, indices: Indices, rows: Floats, cross: Floats, targets: Floats) -> None:
        """Append columns, given what to keep of each, and their products with old and new ones."""
        old, new = len(self.indices), len(self.indices) + len(indices)
        self.indices = np.concatenate([self.indices, indices])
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
        gross_lengths = self.problem.gross_lengths(indices, self.lengths[old:])
        self.gross_lengths = np.concatenate([self.gross_lengths, gross_lengths])
        self.factors = self.problem.factors_of(self.indices)

    @property
    @abstractmethod
    def batch(self) -> int:
        """How many columns to add next."""

    @abstractmethod
    def add(self, indices: Indices) -> None: ...

    @abstractmethod
    def _judge(self, used: Indices, coefs: Floats, knots: Knots) -> Verdict: ...


class StoredColumns(WorkingSet):
    """For wide data: keep the columns, and check through the residuals."""

    @property
    def batch(self) -> int:
        # Their Gram matrix then costs about as much as one pass over X, plus a check's fixed cost.
        size = (6 * len(self.correlations) + _FIXED_CHECK_COST / len(self.response)) ** 0.5
        return int(min(size, 128 if len(self.indices) else 256))

    def add(self, indices: Indices) -> None:
        added = self.problem.take(indices)
        cross = added @ added.T
        if len(self.indices):
            cross = np.hstack([product(added, self._kept[: len(self.indices)].T), cross])
        self._extend(indices, added, cross, added @ self.response)

    def _judge(self, used: Indices, coefs: Floats, knots: Knots) -> Verdict:
        residuals = self.response - product(coefs, self._kept[used])
        return self._screen.judge(self.problem.pull_back(residuals), knots)


class GramRows(WorkingSet):
    """For tall data: keep rows of A'A, so that the check costs nothing that depends on n."""

    @property
    def batch(self) -> int:
        p = len(self.correlations)
        if max(len(self.indices), _USUAL_ROWS) >= _WHOLE_GRAM_SHARE * p:
            return p
        # Once X is out of cache, each further pass over it costs more than a few spare rows.
        later = 16 if self.problem.Z.storage.nbytes < _CACHE_BYTES else 28
        return later if len(self.indices) else 24

    def add(self, indices: Indices) -> None:
        if len(self.indices) + len(indices) == len(self.correlations):
            rows = self.problem.Z.factorisation.gram[indices]
        else:
            rows = self.problem.inner(self.problem.take(indices))
        cross = rows[:, np.concatenate([self.indices, indices])]
        self._extend(indices, rows, cross, self.correlations[indices])

    def _judge(self, used: Indices, coefs: Floats, knots: Knots) -> Verdict:
        correlations = self.correlations - product(coefs, self._kept[used])
        return knots.judge(correlations, self.problem.Z.lengths)
