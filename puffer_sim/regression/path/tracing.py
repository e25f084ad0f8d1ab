"""Solve small, verify once: run a kernel on a working set and keep the knots that hold for all.

At the first knot that fails, the columns at fault join the set and the kernel resumes from the
knot before.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from puffer_sim.regression import jit
from puffer_sim.regression.arrays import ROUNDING, Floats, Indices
from puffer_sim.regression.matrix.threads import borrowed_from_blas
from puffer_sim.regression.path import optimality
from puffer_sim.regression.path.solution import KKT_LIMIT, Limits, Solution
from puffer_sim.regression.path.working_set import WorkingSet
from puffer_sim.regression.precondition.problem import Problem

# Knots between checks. A check costs a pass over X, and a failed one wastes the knots after it.
_SHORTEST_STRIDE, _FIRST_STRIDE, _LONGEST_STRIDE = 32, 64, 256
_CHECK_ENTRIES = 1 << 23  # 64 MiB of correlations
_REASONS = {
    jit.COMPLETE: "complete",
    jit.MAX_FEATURES: "max_features",
    jit.MIN_LAMBDA: "min_lambda",
    jit.BUFFER_FULL: "max_steps",
    jit.STUCK: "ill_conditioned",
    jit.SEPARATED: "separable",
}
NO_LIMIT = 1 << 60
# It is shown each new run of lambdas with their R^2, and says how many to end on; 0 goes on.
Finish = Callable[[Floats, Floats], int]


@dataclass(eq=False)
class Stretch:
    """Consecutive knots on the working set. `states` is the homotopy's; see its kernel."""

    lambdas: Floats
    coefs: Floats
    states: Indices

    @classmethod
    def empty(cls, rows: int, width: int) -> Stretch:
        """The first knot has no variables, and the rest are left for a kernel to fill."""
        coefs, states = np.empty((rows, width)), np.empty((rows, width), np.intp)
        coefs[0] = states[0] = 0
        return cls(np.empty(rows), coefs, states)

    def resumed(self, knot: int, steps: int, width: int) -> Stretch:
        """Room for `steps` more knots after the given one, on a set that may have grown."""
        new, known = Stretch.empty(steps + 1, width), self.coefs.shape[1]
        new.lambdas[0] = self.lambdas[knot]
        new.coefs[0, :known], new.states[0, :known] = self.coefs[knot], self.states[knot]
        return new

    def narrowed(self, places: Indices, steps: int) -> Stretch:
        """The same first knot on some of the columns, with room for at most `steps` more."""
        new = Stretch.empty(min(len(self.lambdas), steps + 1), len(places))
        new.lambdas[0] = self.lambdas[0]
        new.coefs[0], new.states[0] = self.coefs[0, places], self.states[0, places]
        return new


def still_ahead(grid: Floats, lam: float) -> Floats:
    """The lambdas of a grid that lie below `lam` by more than rounding."""
    return grid[grid < lam * (1 - 1e-12)]


class Tracer(ABC):
    """A kernel and its penalty, whose derivative is `pieces` plus lambda `ridge` |b|."""

    pieces: Floats = np.array([[np.inf, 1.0, 0.0]])
    ridge: float = 0.0
    is_homogeneous = True  # whether the solution scales with the response and lambda
    first_stride, longest_stride = _FIRST_STRIDE, _LONGEST_STRIDE
    stride_share = 0.25  # of a large model's size, which a stride may reach to repay its set-up

    def start(self, problem: Problem, unit: float, limits: Limits) -> WorkingSet:
        scaled = problem.response / unit, problem.correlations / unit
        return WorkingSet.start(problem, *scaled, limits.expected_size(*problem.Z.shape))

    @abstractmethod
    def advance(
        self, working: WorkingSet, stretch: Stretch, unit: float, limits: Limits
    ) -> tuple[int, int]:
        """Fill `stretch`, in which the response and lambda are divided by `unit`."""


@borrowed_from_blas()
def trace(
    problem: Problem, tracer: Tracer, limits: Limits, finish: Finish | None = None
) -> Solution:
    """The path, with every knot checked against every column. It ends before any that fails."""
    # A power of two brings the response to size 1 without rounding it.
    unit = math.ldexp(1.0, math.frexp(np.abs(problem.response).max())[1])
    unit = unit if tracer.is_homogeneous else 1.0
    working = tracer.start(problem, unit, limits)
    smooth, first_coefs = working.n_smooth, working.first_coefs()
    rounding = ROUNDING * working.response_length * working.gross_lengths
    if not (np.abs(working.targets) > rounding).any():
        return Solution(np.zeros(1), working.indices[:smooth], first_coefs[None], "complete", 0.0)
    stretch = Stretch.empty(1, len(working.indices))
    stretch.lambdas[0], stretch.coefs[0, :smooth] = np.abs(working.targets).max(), first_coefs
    allowed = max(KKT_LIMIT * stretch.lambdas[0], 10 * rounding.max())

    kept = [(stretch.lambdas, working.indices[:smooth], first_coefs[None])]
    steps_left, stride, last = limits.max_steps or NO_LIMIT, tracer.first_stride, 0
    # The check may hold a row of p products for each knot of a stride.
    longest_stride = min(max(_CHECK_ENTRIES // problem.data.p, stride), tracer.longest_stride)
    residual, stop = 0.0, jit.BUFFER_FULL
    while stop == jit.BUFFER_FULL and steps_left:
        stretch = stretch.resumed(last, min(stride, steps_left), len(working.indices))
        count, stop = tracer.advance(working, stretch, unit, limits)
        lambdas, coefs = stretch.lambdas[:count], stretch.coefs[:count]
        used = np.flatnonzero(coefs.any(axis=0))
        values = coefs[:, used]
        correlations = working.correlations_inside(used, values)
        errors = optimality.violations(
            np.ascontiguousarray(correlations[:, smooth:]), np.ascontiguousarray(coefs[:, smooth:]),
            lambdas, tracer.pieces, tracer.ridge * unit, working.factors[smooth:],
        )  # fmt: skip
        if smooth:
            errors = np.maximum(errors, np.abs(correlations[:, :smooth]).max(axis=1))
        verdict = working.check_outside(lambdas, used, values)
        errors[0] = 0.0
        if (errors[: verdict.valid] > allowed).any():
            count, stop = int((errors > allowed).argmax()), jit.STUCK
        elif verdict.valid < count:
            count, stop = verdict.valid, jit.BUFFER_FULL
            working.grow(verdict)
            stride = min(max(2 * count, _SHORTEST_STRIDE), stride)
        else:
            stride = min(2 * stride, max(longest_stride, int(tracer.stride_share * len(used))))
            if stop == jit.BUFFER_FULL:
                working.look_ahead(verdict, len(used))
        if finish and count > 1:
            # The fall in the RSS is b'(A't + A'r).
            pulls = working.targets[used] + correlations[1:count, used]
            falls = np.einsum("ij,ij->i", values[1:count], pulls)
            if taken := finish(lambdas[1:count] * unit, falls / working.response_length**2):
                count, stop = taken + 1, jit.MIN_LAMBDA
        last, residual = count - 1, max(residual, errors[:count].max())
        is_kept = values[1:count].any(axis=0)
        kept.append((lambdas[1:count], working.indices[used[is_kept]], values[1:count, is_kept]))
        steps_left -= last
    lambdas, indices, coefs = _join(kept)
    return Solution(lambdas * unit, indices, coefs * unit, _REASONS[stop], float(residual * unit))


def _join(kept: list[tuple[Floats, Indices, Floats]]) -> tuple[Floats, Indices, Floats]:
    lambdas = np.concatenate([part[0] for part in kept])
    indices = np.array(sorted({j for part in kept for j in part[1].tolist()}), np.intp)
    coefs, row = np.zeros((len(lambdas), len(indices))), 0
    for _, part_indices, part_coefs in kept:
        coefs[row : row + len(part_coefs), indices.searchsorted(part_indices)] = part_coefs
        row += len(part_coefs)
    return lambdas, indices, coefs
