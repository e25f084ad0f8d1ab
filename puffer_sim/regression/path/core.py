"""Long paths: eliminate the active columns that will stay as they are, and trace the rest.

A knot costs a kernel the square of the model's size, at the speed of memory. But over a hundred
knots only about a hundred columns change state. So the working set is cut in three: the candidates
C for a change, the core S of other active columns, and the idle rest. While the core keeps its
signs s,

    b_S = (G_SS + lambda ridge D)^-1 (t_S - lambda s - G_SC b_C),

and putting this into the candidates' equations leaves a small problem of the same kind. BLAS makes
it once for a whole stretch. A knot is kept if the core's signs hold there, and the rest stay idle.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from puffer_sim.regression.arrays import ROUNDING, Floats, Indices, Mask, largest
from puffer_sim.regression.jit import kernel
from puffer_sim.regression.matrix.threads import product
from puffer_sim.regression.path import ldl
from puffer_sim.regression.path.working_set import WorkingSet

# A column with less than this share of its squared length off the core has lost half its digits.
_INDEPENDENT = 1e-8
_NEGLIGIBLE = 1e-12  # a term of the series in lambda, relative to its first


class Equations(NamedTuple):
    """What a kernel solves: G and A't as polynomials in (lambda - center) / reach.

    The lowest power comes first.
    """

    grams: Floats
    targets: Floats
    center: float
    reach: float
    gross_lengths: Floats  # these set the columns' rounding errors
    # The sums of |b| |a| and |db / dlambda| |a| that the kernel does not see, the first with |t|.
    unseen_size: float
    unseen_speed: float

    @classmethod
    def of(cls, working: WorkingSet) -> Equations:
        targets = np.zeros((2, len(working.targets)))
        targets[0] = working.targets
        lengths = working.gross_lengths
        return cls(working.gram[None], targets, 0.0, 1.0, lengths, working.response_length, 0.0)


class Elimination:
    """The candidates' equations for lambda in a window, and the way back to all coefficients.

    Let d = (lambda - center) / reach run from -1 to 1 in the window, so that no power of it can
    overflow. Then b_S = sum_i d^i U_i (-b_C, 1, d), where U_0 solves at the center and
    U_(i+1) = -(G_SS + center ridge D)^-1 reach ridge D U_i. Without a ridge there is only U_0.
    """

    def __init__(
        self,
        working: WorkingSet,
        coefs: Floats,
        is_candidate: Mask,
        ridge: float,
        window: tuple[float, float],
    ) -> None:
        """Raises LinAlgError if the active columns are too nearly dependent."""
        self._working, self.core = working, np.flatnonzero((coefs != 0) & ~is_candidate)
        self._signs, self._center = np.sign(coefs[self.core]), sum(window) / 2
        candidates = np.flatnonzero(is_candidate)
        coupling = _part(working.gram, self.core, candidates)
        is_point = window[0] == window[1]
        self._reach = (self._center or 1.0) if is_point else window[1] - self._center
        self._terms = self._series(coupling, ridge, is_constant=is_point or not ridge)
        pulls = coupling.T @ self._terms
        m = len(candidates)
        grams, targets = -pulls[:, :, :m], np.zeros((len(pulls) + 1, m))
        grams[0] += _part(working.gram, candidates, candidates)
        targets[0] = working.targets[candidates]
        targets[:-1] -= pulls[:, :, m]
        targets[1:] -= pulls[:, :, m + 1]
        own_ridges = self._center * ridge / working.factors[candidates]
        is_free = grams[0].diagonal() + own_ridges > _INDEPENDENT * working.lengths[candidates] ** 2
        if not is_free.all():
            if coefs[candidates[~is_free]].any():
                raise np.linalg.LinAlgError
            # A copy of a core column can only tie with it, so it may stay idle.
            grams, targets = grams[:, is_free][:, :, is_free], targets[:, is_free]
            self._terms = self._terms[:, :, np.append(is_free, [True, True])]
        self.candidates = candidates[is_free]
        lengths = working.lengths[self.core]
        self.equations = Equations(
            np.ascontiguousarray(grams),
            np.ascontiguousarray(targets),
            self._center,
            self._reach,
            working.gross_lengths[self.candidates],
            working.response_length + float(np.abs(coefs[self.core]) @ lengths),
            float(np.abs(self._terms[0, :, -1]) @ lengths) / self._reach,
        )

    def _series(self, coupling: Floats, ridge: float, *, is_constant: bool) -> Floats:
        """U_0, U_1, ..., until they no longer matter."""
        working, core = self._working, self.core
        ridges, matrix = ridge / working.factors[core], _part(working.gram, core, core)
        matrix[np.diag_indices(len(core))] += self._center * ridges
        lower, failure = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
        if failure or (lower.diagonal() ** 2 < _INDEPENDENT * working.lengths[core] ** 2).any():
            raise np.linalg.LinAlgError

        def solved(rhs: Floats) -> Floats:
            # Solving from the right, on the transpose, spares BLAS a copy in its own order.
            half = blas.dtrsm(1.0, lower, rhs.T, side=1, lower=1, trans_a=1, overwrite_b=1)
            return blas.dtrsm(1.0, lower, half, side=1, lower=1, overwrite_b=1).T

        at_center = working.targets[core] - self._center * self._signs
        terms = [solved(np.column_stack([coupling, at_center, -self._reach * self._signs]))]
        first = np.abs(terms[0]).max(axis=0) + np.finfo(float).tiny
        share, ratio = 1.0, 0.0 if is_constant else 1.0
        # The terms fall geometrically, so the last ratio foretells the next term.
        while share * ratio > _NEGLIGIBLE:
            terms.append(solved(-self._reach * ridges[:, None] * terms[-1]))
            latest = (np.abs(terms[-1]).max(axis=0) / first).max()
            share, ratio = latest, latest / share
        return np.array(terms)

    def expand(self, lambdas: Floats, coefs: Floats, out: Floats) -> Mask:
        """Write every column's coefficients, from the candidates'. Mark those that are wrong."""
        offsets = (lambdas[:, None] - self._center) / self._reach
        unknowns = np.hstack([-coefs, np.ones_like(offsets), offsets])
        core_coefs = unknowns @ self._terms[-1].T
        for term in self._terms[-2::-1]:
            core_coefs *= offsets
            core_coefs += unknowns @ term.T
        out[:] = 0.0
        out[:, self.core], out[:, self.candidates] = core_coefs, coefs
        working, is_wrong = self._working, np.zeros(out.shape, bool)
        sizes = np.abs(out) @ working.lengths
        least = ROUNDING * (working.response_length + sizes[:, None])
        is_wrong[:, self.core] = core_coefs * (self._signs * working.lengths[self.core]) <= least
        moving = np.append(self.core, self.candidates)
        idle = np.delete(np.arange(out.shape[1]), moving)
        fitted = product(np.hstack([core_coefs, coefs]), _part(working.gram, moving, idle))
        correlations = working.targets[idle] - fitted
        noises = working.noises(lambdas, sizes)[:, None] * working.gross_lengths[idle]
        is_wrong[:, idle] = np.abs(correlations) > lambdas[:, None] + noises
        return is_wrong


def nearest_to_change(
    working: WorkingSet, lambdas: Floats, coefs: Floats, suspects: Indices, count: int
) -> Mask:
    """The `count` columns that seem soonest to change state, given an earlier knot and this one.

    Up to half are the first `suspects`. A column's room is its coefficient, or the gap from its
    correlation to lambda. That is taken to shrink as fast as it did between the two knots, if it
    did, and besides by as much as a typical column's moved.
    """
    width, fitted = len(working.indices), np.empty(coefs.shape)
    for row, out in zip(coefs, fitted, strict=True):
        used = np.flatnonzero(row)
        ldl.multiply(working.gram, used, len(used), row[used], out)
    correlations = working.targets - fitted
    is_active, sides = coefs[1] != 0, np.sign(correlations[1])
    rooms = np.where(is_active, coefs * np.sign(coefs[1]), lambdas[:, None] - sides * correlations)
    changes = rooms[0] - rooms[1]
    closing = np.maximum(changes, 0.0)
    for group in (is_active, ~is_active):
        if group.any():
            closing[group] += changes[group].std()
    urgency = np.divide(closing, rooms[1], out=np.full(width, np.inf), where=rooms[1] > 0)
    urgency[suspects[: count // 2]] = np.inf
    is_candidate = np.zeros(width, bool)
    is_candidate[largest(urgency, count)] = True
    return is_candidate


@kernel
def _part(matrix: Floats, rows: Indices, columns: Indices) -> Floats:
    """matrix[np.ix_(rows, columns)], in a third of NumPy's time."""
    out = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[np.uintp(columns[j])]
    return out
