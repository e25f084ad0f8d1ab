"""Check every column against every knot, for much less than one product for each knot.

Residuals along a path lie close to a few directions. Products with those directions give each
correlation to within a bound (Cauchy-Schwarz), which clears nearly all columns. The few left in
doubt are computed in full, so the verdict is that of the complete check.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from puffer_sim.regression.arrays import Floats, Indices, Reals, largest, reciprocal, row_lengths
from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.matrix.streaming import GROUP
from puffer_sim.regression.path import optimality

# How loose the bound may be, in standard deviations of a correlation, at each try.
_SLACKS = (1.0, 0.2, 0.02)
_SINGLE_EPS = float(np.finfo(np.float32).eps)
_FEWEST_ENTRIES = 1 << 18  # on a smaller X, one plain product is quicker
_FEWEST_SUSPECTS = 64  # checking fewer in full saves nothing
_SAMPLED_ENTRIES = 1 << 15  # of the residuals, from which the directions are chosen
_STRIP_ENTRIES = 1 << 16  # of estimates, so that they stay in cache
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


def screen(Z: Matrix, residuals: Floats, knots: Knots) -> Verdict:
    """The verdict on the correlations `residuals @ Z`."""
    n, p = Z.shape
    if Z.storage.is_sparse:
        # Its products are cheap, and its columns too spiky for a few directions to bound.
        return _judge_by_strips(Z, residuals, knots)
    if n * p < _FEWEST_ENTRIES or len(residuals) <= GROUP:
        return knots.judge(Z.inner(residuals), Z.lengths)
    directions, slacks = _Directions(Z, residuals), iter(_SLACKS)
    directions.tighten(next(slacks))
    scores = directions.excess(knots, len(residuals))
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
        # `any` stops at the first slack that calls for more directions.
        if has_failed or (len(doubtful) > 3 * budget and any(map(directions.tighten, slacks))):
            excess = directions.excess(knots, valid)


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


class _Directions:
    """Z's products with the leading directions of the residuals."""

    def __init__(self, Z: Matrix, residuals: Floats) -> None:
        self._Z, self._residuals = Z, residuals
        self._sizes = row_lengths(residuals)
        # Neighbouring knots are alike, so on long columns it pays to look at only some of them.
        step = 1 + min(residuals.size // _SAMPLED_ENTRIES, 3)
        shapes = residuals[::-step] * reciprocal(self._sizes[::-step])[:, None]
        # Pivoted Cholesky orders the residuals, each the one least spanned by those before it.
        factor, order, rank, _ = lapack.dpstrf(shapes @ shapes.T, tol=1e-12)
        self._shapes, self._order = shapes, order[:rank] - 1
        self._unspanned = factor.diagonal()[:rank]
        self._directions = np.empty((0, residuals.shape[1]))
        # Z is measured in this unit, to keep it within the range of single precision.
        self._unit = Z.lengths.max() or 1.0
        self._products, self._spanned = np.empty((0, Z.shape[1]), np.float32), np.zeros(Z.shape[1])

    def tighten(self, slack: float) -> bool:
        """Add directions until little is left of any residual; say whether any were needed."""
        known, n = self._directions.shape
        needed = int(np.count_nonzero(self._unspanned > slack / n**0.5))
        rank = min(needed + -needed % GROUP, len(self._order), n)
        if rank > known:
            added = np.linalg.qr(self._shapes[self._order[:rank]].T)[0].T[known:]
            products = self._Z.inner(added / self._unit)
            self._spanned += np.einsum("ij,ij->j", products, products)
            self._products = np.vstack([self._products, products], dtype=np.float32)
            self._directions = np.vstack([self._directions, added])
        return rank > known

    def excess(self, knots: Knots, count: int) -> Floats:
        """For each column, a bound on |correlation| / lambda - 1 at the first `count` knots.

        It is found in single precision, which is twice as fast, and allows for that rounding.
        """
        lengths: Reals = self._Z.lengths / self._unit
        coordinates = self._residuals[:count] @ self._directions.T
        sizes = self._sizes[:count]
        errors = _remainder(sizes, row_lengths(coordinates) ** 2)
        rounding = _SINGLE_EPS * (len(self._directions) + 8) * sizes
        scales = knots.weights[:count] * self._unit
        levels = knots.lambdas[:count] * knots.weights[:count]
        noises = knots.noises[:count] - rounding
        bounds = np.array([levels, errors * scales, noises * scales], np.float32)
        factors = (coordinates * scales[:, None]).astype(np.float32)
        spans = _remainder(lengths, self._spanned).astype(np.float32)
        lengths = lengths.astype(np.float32)
        excess, step = np.empty(len(lengths)), max(_STRIP_ENTRIES // count, 256)
        for start in range(0, len(lengths), step):
            strip = slice(start, start + step)
            estimates = factors @ self._products[:, strip]
            excess[strip] = optimality.excess(estimates, bounds, spans[strip], lengths[strip])
        excess[knots.inside] = -np.inf
        return excess


def _remainder(lengths: Reals, spanned_squares: Floats) -> Reals:
    """The length left by a projection, by Pythagoras, with a margin for the cancellation."""
    return np.sqrt(np.maximum((1 + 1e-9) * lengths**2 - spanned_squares, 0.0))
