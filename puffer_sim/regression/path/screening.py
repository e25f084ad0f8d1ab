"""Check every column against every knot, for much less than one product for each knot.

Residuals along a path lie close to a few directions. Products with those directions give each
correlation to within a bound (Cauchy-Schwarz), which clears nearly all columns. The few left in
doubt are computed in full, so the verdict is that of the complete check.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, Reals, largest
from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.matrix.streaming import GROUP
from puffer_sim.regression.path import optimality
from puffer_sim.regression.path.directions import Directions

# How loose the bound may be, in standard deviations of a correlation, at each try.
_SLACKS = (1.0, 0.2, 0.02)
_FEWEST_ENTRIES = 1 << 18  # on a smaller X, one plain product is quicker
_FEWEST_SUSPECTS = 64  # checking fewer in full saves nothing
_MOST_ENTRIES = 1 << 22  # of correlations held at once


@dataclass(frozen=True)
class Verdict:
    """The first `valid` knots hold for all columns. `scores` rank the columns worth adding."""

    valid: int
    violators: Indices  # at the first knot that fails, soonest first
    scores: Reals


@dataclass(frozen=True)
class Knots:
    """What the columns outside the working set are compared with."""

    lambdas: Floats
    noises: Floats  # the rounding error in a correlation, for a column of Z of length 1
    inside: Indices

    @cached_property
    def weights(self) -> Floats:
        """1 / lambda, kept finite. They put all knots' correlations on one scale."""
        return 1 / np.maximum(self.lambdas, 1e-3 * self.lambdas.max() or 1.0)

    def first_failure(self, correlations: Floats, lengths: Floats) -> tuple[int, Indices]:
        """The first row of exact correlations that exceeds lambda, and its columns that do.

        Row 0 is known to hold. The columns come in the order in which they cross lambda.
        """
        count = len(correlations)
        fails = (
            np.abs(correlations) > self.lambdas[:count, None] + self.noises[:count, None] * lengths
        )
        fails[0] = False
        if not fails.any():
            return count, np.empty(0, np.intp)
        knot = int(fails.any(axis=1).argmax())
        failing = np.flatnonzero(fails[knot])
        before, after = correlations[knot - 1, failing], correlations[knot, failing]
        room = self.lambdas[knot - 1] - np.sign(after) * before
        return knot, failing[np.argsort(room / (np.abs(after) - self.lambdas[knot]), kind="stable")]

    def judge(self, correlations: Floats, lengths: Floats) -> Verdict:
        """The verdict from the exact correlations of every column."""
        bounds = np.array([self.lambdas, 0 * self.noises, self.noises]) * self.weights
        scores = optimality.excess(correlations * self.weights[:, None], bounds, lengths, lengths)
        scores[self.inside] = -np.inf
        suspects = np.flatnonzero(scores > 0)
        valid, violators = self.first_failure(correlations[:, suspects], lengths[suspects])
        return Verdict(valid, suspects[violators], scores)


class Screen:
    """The checks of one path. Each builds on the products of those before it."""

    def __init__(self, Z: Matrix) -> None:
        self._Z = Z

    @cached_property
    def _directions(self) -> Directions:
        return Directions(self._Z)

    def judge(self, residuals: Floats, knots: Knots) -> Verdict:
        """The verdict on the correlations `residuals @ Z`."""
        Z, (n, p) = self._Z, self._Z.shape
        if Z.storage.is_sparse:
            # Its products are cheap, and its columns too spiky for a few directions to bound.
            return _judge_by_strips(Z, residuals, knots)
        if n * p < _FEWEST_ENTRIES or len(residuals) <= GROUP:
            return knots.judge(Z.inner(residuals), Z.lengths)
        self._directions.forget_if_many()
        slacks = iter(_SLACKS)
        self._directions.cover(residuals, next(slacks))
        scores = self._excess(residuals, knots)
        excess, valid, violators = scores.copy(), len(residuals), np.empty(0, np.intp)
        settled = np.zeros(p, bool)
        budget = min(max(p // 64, _FEWEST_SUSPECTS), _MOST_ENTRIES // max(n, len(residuals)) + 1)
        while True:
            doubtful = np.flatnonzero((excess > 0) & ~settled)
            suspects = doubtful[largest(excess[doubtful], budget)]
            settled[suspects] = True
            exact = residuals[:valid] @ Z.take(suspects).T
            knot, failing = knots.first_failure(exact, Z.lengths[suspects])
            has_failed = knot < valid
            if has_failed:
                valid, violators = knot, suspects[failing]
            if len(suspects) == len(doubtful) or valid == 1:
                return Verdict(valid, violators, scores)
            tighter = (self._directions.cover(residuals[:valid], slack) for slack in slacks)
            # `any` stops at the first slack that calls for more directions.
            if has_failed or (len(doubtful) > 3 * budget and any(tighter)):
                excess = self._excess(residuals[:valid], knots)

    def _excess(self, residuals: Floats, knots: Knots) -> Floats:
        """For each column, a bound on |correlation| / lambda - 1 at these, the first knots."""
        levels = (each[: len(residuals)] for each in (knots.lambdas, knots.noises, knots.weights))
        excess = self._directions.excess(residuals, *levels)
        excess[knots.inside] = -np.inf
        return excess


def _judge_by_strips(Z: Matrix, residuals: Floats, knots: Knots) -> Verdict:
    scores, is_inside = np.empty(Z.shape[1]), np.zeros(Z.shape[1], bool)
    is_inside[knots.inside] = True
    valid, violators, crossings = len(residuals), list[Indices](), list[Floats]()
    for columns, strip in Z.strips():
        correlations = strip.inner(residuals)
        verdict = replace(knots, inside=np.flatnonzero(is_inside[columns])).judge(
            correlations, strip.lengths
        )
        scores[columns] = verdict.scores
        if verdict.valid < valid:
            valid, violators, crossings = verdict.valid, [], []
        if verdict.valid == valid:
            violators.append(columns.start + verdict.violators)
            crossings.append(correlations[: valid + 1, verdict.violators])
    failing = np.concatenate(violators)
    _, order = knots.first_failure(np.hstack(crossings), Z.lengths[failing])
    return Verdict(valid, failing[order], scores)
