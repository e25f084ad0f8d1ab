"""Solve small, verify once: run a kernel on a working set and keep the knots that hold for all.

At the first knot that fails, the columns at fault join the set and the kernel resumes from the
knot before.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from puffer_sim.regression import kernels
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.kernels import elastic_net, homotopy, optimality
from puffer_sim.regression.problem import Problem
from puffer_sim.regression.working_set import WorkingSet

LASSO_PIECES = np.array([[np.inf, 1.0, 0.0]])
# A knot is refused if its conditions are off by this share of the largest lambda.
KKT_LIMIT = 5e-9
_FIRST_STRIDE, _LONGEST_STRIDE = 64, 256
_CHECK_ENTRIES = 1 << 23
_REASONS = {
    kernels.COMPLETE: "complete",
    kernels.MAX_FEATURES: "max_features",
    kernels.MIN_LAMBDA: "min_lambda",
    kernels.BUFFER_FULL: "max_steps",
    kernels.STUCK: "ill_conditioned",
}
_NO_LIMIT = 1 << 60


@dataclass(frozen=True)
class Limits:
    """Stop at the first knot with this many variables, this lambda or less, or this step."""

    max_features: int | None = None
    min_lambda: float = 0.0
    max_steps: int | None = None


@dataclass(frozen=True, eq=False)
class Solution:
    """Coefficients of A's columns `names`, one row for each lambda."""

    lambdas: Floats
    names: Indices
    coefs: Floats
    stop_reason: str
    kkt_residual: float

    @classmethod
    def empty(cls) -> "Solution":
        """The whole path when no column is correlated with the response."""
        return cls(np.zeros(1), np.empty(0, np.intp), np.zeros((1, 0)), "complete", 0.0)


@dataclass(eq=False)
class Stretch:
    """Consecutive knots on the working set. `states` is the homotopy's; see its kernel."""

    lambdas: Floats
    coefs: Floats
    states: Indices

    @classmethod
    def empty(cls, rows: int, width: int) -> "Stretch":
        return cls(np.zeros(rows), np.zeros((rows, width)), np.zeros((rows, width), np.intp))

    def resumed(self, knot: int, steps: int, width: int) -> "Stretch":
        """Room for `steps` more knots after the given one, on a set that may have grown."""
        new, known = Stretch.empty(steps + 1, width), self.coefs.shape[1]
        new.lambdas[0] = self.lambdas[knot]
        new.coefs[0, :known], new.states[0, :known] = self.coefs[knot], self.states[knot]
        return new


class Tracer(ABC):
    """A kernel and its penalty, whose derivative is `pieces` plus lambda `ridge` |b|."""

    pieces: Floats = LASSO_PIECES
    ridge: float = 0.0

    @abstractmethod
    def advance(
        self, working: WorkingSet, stretch: Stretch, unit: float, limits: Limits
    ) -> tuple[int, int]:
        """Fill `stretch`, in which the response and lambda are divided by `unit`."""


@dataclass(eq=False)
class Homotopy(Tracer):
    pieces: Floats = field(default_factory=LASSO_PIECES.copy)

    def advance(
        self, working: WorkingSet, stretch: Stretch, unit: float, limits: Limits
    ) -> tuple[int, int]:
        return homotopy.follow(
            working.gram, working.targets, working.names, working.response_length, self.pieces,
            limits.max_features or _NO_LIMIT, limits.min_lambda / unit,
            stretch.lambdas, stretch.coefs, stretch.states,
        )  # fmt: skip


class ElasticGrid(Tracer):
    def __init__(self, ridge: float, grid: Floats, refine: bool) -> None:
        self.ridge, self.grid, self.refine = ridge, grid, refine

    def advance(
        self, working: WorkingSet, stretch: Stretch, unit: float, limits: Limits
    ) -> tuple[int, int]:
        grid = self.grid / unit
        return elastic_net.descend(
            working.gram, working.targets, working.response_length, self.ridge * unit,
            grid[grid < stretch.lambdas[0] * (1 - 1e-12)], self.refine,
            limits.max_features or _NO_LIMIT, stretch.lambdas, stretch.coefs,
        )  # fmt: skip


def trace(problem: Problem, tracer: Tracer, limits: Limits) -> Solution:
    """The path, with every knot checked against every column. It ends before any that fails."""
    # A power of two brings the response to size 1 without rounding it.
    unit = math.ldexp(1.0, math.frexp(np.abs(problem.response).max())[1])
    working = WorkingSet.start(problem, problem.response / unit, problem.correlations / unit)
    rounding = kernels.ROUNDING * working.response_length * working.lengths
    if not (np.abs(working.targets) > rounding).any():
        return Solution.empty()
    stretch = Stretch.empty(1, len(working.names))
    stretch.lambdas[0] = np.abs(working.targets).max()
    allowed = max(KKT_LIMIT * stretch.lambdas[0], 10 * rounding.max())

    kept = [(stretch.lambdas, working.names[:0], np.zeros((1, 0)))]
    steps_left, stride, last = limits.max_steps or _NO_LIMIT, _FIRST_STRIDE, 0
    # The check may hold a row of p products for each knot of a stride.
    longest_stride = min(max(_CHECK_ENTRIES // problem.data.p, _FIRST_STRIDE), _LONGEST_STRIDE)
    residual, stop = 0.0, kernels.BUFFER_FULL
    while stop == kernels.BUFFER_FULL and steps_left:
        stretch = stretch.resumed(last, min(stride, steps_left), len(working.names))
        count, stop = tracer.advance(working, stretch, unit, limits)
        lambdas, coefs = stretch.lambdas[:count], stretch.coefs[:count]
        errors = optimality.violations(
            working.correlations_inside(coefs), coefs, lambdas, tracer.pieces, tracer.ridge * unit
        )
        verdict = working.check_outside(lambdas, coefs)
        errors[0] = 0.0
        if (errors[: verdict.valid] > allowed).any():
            count, stop = int((errors > allowed).argmax()), kernels.STUCK
        elif verdict.valid < count:
            count, stop = verdict.valid, kernels.BUFFER_FULL
            working.grow(verdict)
        else:
            stride = min(2 * stride, longest_stride)
        last, residual = count - 1, max(residual, errors[:count].max())
        used = np.flatnonzero(coefs[1:count].any(axis=0))
        kept.append((lambdas[1:count], working.names[used], coefs[1:count, used]))
        steps_left -= last
    lambdas, names, coefs = _join(kept)
    return Solution(lambdas * unit, names, coefs * unit, _REASONS[stop], float(residual * unit))


def _join(kept: list[tuple[Floats, Indices, Floats]]) -> tuple[Floats, Indices, Floats]:
    lambdas = np.concatenate([part[0] for part in kept])
    names = np.unique(np.concatenate([part[1] for part in kept]))
    coefs, row = np.zeros((len(lambdas), len(names))), 0
    for _, part_names, part_coefs in kept:
        coefs[row : row + len(part_coefs), names.searchsorted(part_names)] = part_coefs
        row += len(part_coefs)
    return lambdas, names, coefs
