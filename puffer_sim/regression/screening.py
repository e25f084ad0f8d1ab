"""Check every column against every knot, for much less than one product for each knot.

Residuals along a path lie close to a few directions. Products with those directions give each
correlation to within a bound (Cauchy-Schwarz), which clears nearly all columns. The few left in
doubt are computed in full, so the verdict is that of the complete check.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, reciprocal, row_lengths
from puffer_sim.regression.columns import Columns
from puffer_sim.regression.kernels import optimality

_RANKS = (8, 20)  # directions to try before computing everything
_FEWEST_ENTRIES = 1 << 18  # on a smaller X, one plain product is quicker
_STRIP = 2048


@dataclass(frozen=True)
class Verdict:
    """The first `valid` knots hold for all columns. `scores` say which columns to add."""

    valid: int
    violators: Indices  # at the first knot that fails
    scores: Floats


@dataclass(frozen=True)
class Knots:
    """What the columns outside the working set are compared with."""

    lambdas: Floats
    noises: Floats  # the rounding error in a correlation, for a column of Z of length 1
    inside: Indices

    def judge(self, correlations: Floats, lengths: Floats) -> Verdict:
        """The verdict from exact correlations, one row to a knot."""
        found = self.scan(correlations, np.zeros(len(self.lambdas)), lengths, lengths)
        found[:2, self.inside] = len(self.lambdas)
        return _verdict(found, len(self.lambdas))

    def scan(self, estimates: Floats, errors: Floats, spans: Floats, lengths: Floats) -> Floats:
        weights = 1 / np.maximum(self.lambdas, 1e-3 * self.lambdas.max() or 1.0)
        found = np.empty((3, len(lengths)))
        optimality.scan(estimates, self.lambdas, errors, self.noises, weights, spans, lengths, found)
        return found


def screen(columns: Columns, residuals: Floats, knots: Knots) -> Verdict:
    """The verdict on the correlations `residuals @ Z`."""
    n, p = columns.shape
    count = len(residuals)
    if n * p >= _FEWEST_ENTRIES:
        for found in _bounded_scans(columns, residuals, knots):
            found[:2, knots.inside] = count
            possible, certain, _ = found
            doubtful = np.flatnonzero(possible < certain.min())
            if len(doubtful) <= p // 16:
                exact = residuals @ columns.take(doubtful).T
                lengths = columns.lengths[doubtful]
                found[:, doubtful] = knots.scan(exact, np.zeros(count), lengths, lengths)
                return _verdict(found, count)
    return knots.judge(columns.inner(residuals), columns.lengths)


def _bounded_scans(columns: Columns, residuals: Floats, knots: Knots) -> Iterator[Floats]:
    """Scans with more and more directions, each reusing the products of the last."""
    n, p = columns.shape
    ranks = [rank for rank in _RANKS if 2 * rank <= min(len(residuals), n)]
    if not ranks:
        return
    shapes = residuals * reciprocal(np.abs(residuals).max(axis=1))[:, None]
    mixes = np.linalg.eigh(shapes @ shapes.T)[1][:, ::-1]
    directions = np.linalg.qr(shapes.T @ mixes[:, : ranks[-1]])[0].T
    products = np.empty((0, p))
    for rank in ranks:
        added = columns.inner(directions[len(products) : rank])
        products = np.vstack([products, added]) if len(products) else added
        coordinates = residuals @ directions[:rank].T
        errors = row_lengths(residuals - coordinates @ directions[:rank])
        errors += 1e-13 * row_lengths(residuals)
        found = np.empty((3, p))
        for start in range(0, p, _STRIP):
            strip = slice(start, start + _STRIP)
            known, lengths = products[:, strip], columns.lengths[strip]
            # The margin covers the cancellation in a column that the directions nearly span.
            squares = (1 + 1e-9) * lengths**2 - np.einsum("ij,ij->j", known, known)
            spans = np.sqrt(np.maximum(squares, 0.0))
            found[:, strip] = knots.scan(coordinates @ known, errors, spans, lengths)
        yield found


def _verdict(found: Floats, count: int) -> Verdict:
    _, certain, scores = found
    valid = int(certain.min())
    return Verdict(valid, np.flatnonzero((certain == valid) & (valid < count)), scores)
