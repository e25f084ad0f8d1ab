"""Solve small, verify once: run a kernel on a working set and keep the knots that hold for all.

At the first knot that fails, the columns at fault join the set and the kernel resumes from the
knot before.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from puffer_sim.errors import PathError
from puffer_sim.regression import kernels
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.kernels import elastic_net, homotopy, optimality
from puffer_sim.regression.problem import Problem
from puffer_sim.regression.screening import Knots
from puffer_sim.regression.working_set import WorkingSet

LASSO_PIECES = np.array([[np.inf, 1.0, 0.0]])
# A knot is refused if its conditions are off by this share of the terms that make them up.
KKT_LIMIT = 1e-9
_FIRST_STRIDE, _LONGEST_STRIDE = 64, 256
_REASONS = {
    kernels.COMPLETE: "complete",
    kernels.MAX_FEATURES: "max_features",
    kernels.MIN_LAMBDA: "min_lambda",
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
            working.gram, working.targets, working.names, _length(working.response), self.pieces,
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
            working.gram, working.targets, _length(working.response), self.ridge * unit,
            grid[grid < stretch.lambdas[0] * (1 - 1e-12)], self.refine,
            limits.max_features or _NO_LIMIT, stretch.lambdas, stretch.coefs,
        )  # fmt: skip


def trace(problem: Problem, tracer: Tracer, limits: Limits) -> Solution:
    """The path, with every knot checked against every column."""
    # A power of two brings the response to size 1 without rounding it.
    unit = float(np.ldexp(1.0, np.frexp(np.abs(problem.response).max())[1]))
    working = WorkingSet.start(problem, problem.response / unit, problem.correlations / unit)
    stretch = Stretch.empty(1, len(working.names))
    noise = kernels.ROUNDING * _length(working.response) * np.sqrt(working.gram.diagonal())
    if not (np.abs(working.targets) > noise).any() and working.is_whole or not working.targets.any():
        return Solution(np.zeros(1), working.names[:0], np.zeros((1, 0)), "complete", 0.0)
    stretch.lambdas[0] = np.abs(working.targets).max()

    kept = [(stretch.lambdas, working.names[:0], np.zeros((1, 0)))]
    steps_left, stride, last = limits.max_steps or _NO_LIMIT, _FIRST_STRIDE, 0
    residual, tolerance, stop = 0.0, 100 * kernels.ROUNDING, kernels.BUFFER_FULL
    suspects = np.empty(0, np.intp)
    while stop == kernels.BUFFER_FULL and steps_left:
        stretch = stretch.resumed(last, min(stride, steps_left), len(working.names))
        count, stop = tracer.advance(working, stretch, unit, limits)
        lambdas, coefs = stretch.lambdas[1:count], stretch.coefs[1:count]
        last = count - 1
        if last:
            lengths = np.sqrt(working.gram.diagonal())
            masses = _length(working.response) + np.abs(coefs) @ lengths
            noises = tolerance * masses * _gain(working, lengths)
            inside, verdict = working.check(coefs, Knots(lambdas, noises, working.names))
            errors = optimality.violations(inside, coefs, lambdas, tracer.pieces, tracer.ridge * unit)
            if verdict is None or verdict.valid == last:
                stride = min(2 * stride, _LONGEST_STRIDE)
            else:
                last, stop = verdict.valid, kernels.BUFFER_FULL
                # If the last violators never moved, their excess was rounding; so may these be.
                if len(suspects) and not last and not stretch.states[:count, suspects].any():
                    tolerance = min(10 * tolerance, KKT_LIMIT) if not lambdas[0] else tolerance
                known = len(working.names)
                working.grow(verdict)
                suspects = np.arange(known, len(working.names))
            if (errors > KKT_LIMIT * masses * lengths.max())[:last].any():
                raise PathError(
                    f"the path failed its optimality check (KKT residual {errors.max() * unit:.2g}):"
                    " the columns are too close to dependent"
                )
            residual = max(residual, errors[:last].max(initial=0.0))
            used = np.flatnonzero(coefs[:last].any(axis=0))
            kept.append((lambdas[:last], working.names[used], coefs[:last, used]))
            steps_left -= last
    if stop == kernels.STUCK:
        at = stretch.lambdas[last] * unit
        raise PathError(f"the path cannot be followed past lambda = {at:.6g}: it is degenerate there")
    lambdas, names, coefs = _join(kept)
    reason = _REASONS.get(stop, "max_steps")
    return Solution(lambdas * unit, names, coefs * unit, reason, float(residual * unit))


def _length(vector: Floats) -> float:
    return float(np.sqrt(vector @ vector))


def _gain(working: WorkingSet, lengths: Floats) -> float:
    """About how much F stretches a column, which is all that a rounding level needs."""
    before = working.problem.columns.lengths[working.names]
    return float((lengths[before > 0] / before[before > 0]).mean())


def _join(kept: list[tuple[Floats, Indices, Floats]]) -> tuple[Floats, Indices, Floats]:
    lambdas = np.concatenate([part[0] for part in kept])
    names = np.unique(np.concatenate([part[1] for part in kept]))
    coefs, row = np.zeros((len(lambdas), len(names))), 0
    for _, part_names, part_coefs in kept:
        coefs[row : row + len(part_coefs), names.searchsorted(part_names)] = part_coefs
        row += len(part_coefs)
    return lambdas, names, coefs
