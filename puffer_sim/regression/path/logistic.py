"""Penalised logistic regression by iterated reweighting, at each lambda of a grid.

Each step solves a weighted least-squares problem with the elastic net's active-set method. A
concave penalty enters it by its tangent at the present coefficients. The gradient is always exact,
but the weights are renewed only when that pays, so most steps cost two products with the columns.

Columns come multiplied by the roots of the rows' own weights, and so do `fitted` and `residuals`.
The first of them, one for each of `ridges`, have the penalty ridge b^2 / 2 and no other.
"""

from typing import NamedTuple

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, Mask
from puffer_sim.regression.jit import (
    BUFFER_FULL,
    MAX_FEATURES,
    MIN_LAMBDA,
    SEPARATED,
    STUCK,
    ZERO,
    kernel,
)
from puffer_sim.regression.path import bisection, elastic_net, ldl, optimality

_LEAST_WEIGHT = 1e-12  # keeps the Hessian definite when a row's class is all but certain
_MOST_STEPS = 20_000  # a concave penalty can creep, where it nearly cancels the loss's curvature
_FRESH_STEPS = 3  # what a lambda takes with fresh weights
_FINEST_STEP = 1e-4  # changes of support within this share of lambda count as simultaneous
_NEAR = 0.85  # of lambda: a column whose gradient was lower seldom enters at the next lambda
_BLOCK = 64  # rows of the Hessian in one product, so that only its lower half is computed
# While no log odds move by more than 1, no weight changes by more than a factor e. Then the loss
# exceeds its tangent by at most this share of the change in its slope.
_BEND = 0.6


class Objective(NamedTuple):
    columns: Floats
    signs: Floats  # 2 y - 1
    roots: Floats
    inverse_roots: Floats  # 0 for a row with no weight
    ridges: Floats
    pieces: Floats
    ridge: float  # the elastic net's, over lambda
    factors: Floats
    tolerance: float  # of the optimality conditions


class _Point(NamedTuple):
    coefs: Floats
    gradient: Floats  # of the log likelihood; for a column with no slot, as last computed
    fitted: Floats
    residuals: Floats


class _Quadratic(NamedTuple):
    """The reweighted problem on the columns that have a slot, and its own solution."""

    counts: Indices  # of slots, of active slots, and of steps that fresh weights would have saved
    members: Indices  # the column in each slot
    has_slot: Mask
    weights: Floats  # their roots
    weighted: Floats  # each slot's column times those
    hessian: Floats
    lengths: Floats
    solution: Floats
    signs: Floats
    lower: Floats
    pivots: Floats
    active: Indices


_SLOTS, _ACTIVE, _WASTED = range(3)


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _set_residuals(objective: Objective, fitted: Floats, residuals: Floats) -> None:
    for i, sign in enumerate(objective.signs):
        margin = sign * fitted[i] * objective.inverse_roots[i]
        residuals[i] = objective.roots[i] * sign / (1 + np.exp(margin))


@kernel
def _loss(objective: Objective, fitted: Floats) -> float:
    total = 0.0
    for i, sign in enumerate(objective.signs):
        margin = sign * fitted[i] * objective.inverse_roots[i]
        total += objective.roots[i] ** 2 * (max(-margin, 0.0) + np.log1p(np.exp(-abs(margin))))
    return total


@kernel
def _curvature(objective: Objective, j: int, lam: float) -> float:
    is_free = j < len(objective.ridges)
    return float(objective.ridges[j] if is_free else lam * objective.ridge / objective.factors[j])


@kernel
def _admit(objective: Objective, point: _Point, model: _Quadratic, lam: float, bar: float) -> bool:
    """Give a slot to each column that is in use, or whose gradient passes `bar`; say if any."""
    old = new = model.counts[_SLOTS]
    for j, column in enumerate(objective.columns):
        is_wanted = j < len(objective.ridges) or point.coefs[j] or abs(point.gradient[j]) > bar
        if is_wanted and not model.has_slot[j]:
            model.members[new], model.has_slot[j] = j, True
            model.solution[new] = model.signs[new] = 0.0
            row = model.weighted[new]
            for i in range(len(column)):
                row[i] = column[i] * model.weights[i]
            new += 1
    for start in range(old, new, _BLOCK):
        end = min(start + _BLOCK, new)
        block = np.dot(model.weighted[start:end], model.weighted[:end].T)
        for slot in range(start, end):
            for other in range(slot + 1):
                model.hessian[slot, other] = model.hessian[other, slot] = block[slot - start, other]
            model.hessian[slot, slot] += _curvature(objective, model.members[slot], lam)
            model.lengths[slot] = np.sqrt(model.hessian[slot, slot])
    model.counts[_SLOTS] = new
    return bool(new > old)


@kernel
def _reweigh(objective: Objective, point: _Point, model: _Quadratic, lam: float) -> None:
    """Build the problem afresh at the present point, without the columns that are far from use."""
    for i, residual in enumerate(point.residuals):
        miss = abs(residual) * objective.inverse_roots[i]
        model.weights[i] = np.sqrt(max(miss * (1 - miss), _LEAST_WEIGHT))
    model.has_slot[:] = False
    model.counts[:] = 0
    _admit(objective, point, model, lam, lam)
    size = ZERO
    for slot, j in enumerate(model.members[: model.counts[_SLOTS]]):
        if point.coefs[j] or j < len(objective.ridges):
            model.solution[slot] = point.coefs[j]
            model.signs[slot] = -1.0 if point.coefs[j] < 0 else 1.0
            ldl.append(model.lower, model.pivots, model.active, size, model.hessian, slot, 0.0)
            size += 1
    model.counts[_ACTIVE] = size


@kernel
def _conditions(
    objective: Objective, point: _Point, members: Indices, lam: float, levels: Floats, pulls: Floats
) -> float:
    """Set each slot's penalty slope and its pull away from 0; return the largest violation."""
    worst = 0.0
    for slot, j in enumerate(members):
        coef, level = point.coefs[j], 0.0
        if j >= len(objective.ridges):
            level = optimality.slope(abs(coef), lam, objective.pieces, 0.0, objective.factors[j])
        pull = point.gradient[j] - _curvature(objective, j, lam) * coef
        levels[slot], pulls[slot] = level, pull
        worst = max(
            worst, abs(pull - (level if coef > 0 else -level)) if coef else abs(pull) - level
        )
    return worst


@kernel
def _step(
    objective: Objective,
    point: _Point,
    model: _Quadratic,
    lam: float,
    levels: Floats,
    pulls: Floats,
) -> float:
    """Move toward the reweighted problem's solution. Returns the share of the way, or 0."""
    count, n = model.counts[_SLOTS], len(point.fitted)
    members, goal = model.members[:count], model.solution[:count]
    start, targets = point.coefs[members], np.empty(count)
    for slot in range(count):
        targets[slot] = pulls[slot] + _dot(start, model.hessian[slot])
    size = elastic_net.minimise(
        model.hessian, targets, model.lengths, model.lengths, 0.0, levels, goal, model.signs,
        model.lower, model.pivots, model.active, model.counts[_ACTIVE],
    )  # fmt: skip
    if size < 0:
        return 0.0
    model.counts[_ACTIVE] = size
    moves, shifts, fitted, residuals = np.empty(count), np.empty(n), np.empty(n), np.empty(n)
    promised = curved = furthest = 0.0
    for slot, j in enumerate(members):
        move = moves[slot] = goal[slot] - start[slot]
        promised += pulls[slot] * move - levels[slot] * (abs(goal[slot]) - abs(start[slot]))
        curved += _curvature(objective, j, lam) * move * move / 2
    ldl.multiply(objective.columns, members, count, moves, shifts)
    for i in range(n):
        furthest = max(furthest, abs(shifts[i]) * objective.inverse_roots[i])
    slope, share = _dot(point.residuals, shifts), 1.0
    while share > 1e-12:
        for i in range(n):
            fitted[i] = point.fitted[i] + share * shifts[i]
        _set_residuals(objective, fitted, residuals)
        if share * furthest > 1:
            excess = _loss(objective, fitted) - _loss(objective, point.fitted) + share * slope
        else:
            excess = _BEND * share * (slope - _dot(residuals, shifts))
        if excess + share**2 * curved <= 0.9 * share * promised:
            for i in range(n):
                point.fitted[i], point.residuals[i] = fitted[i], residuals[i]
            for slot, j in enumerate(members):
                point.coefs[j] = goal[slot] if share == 1 else start[slot] + share * moves[slot]
            return share
        share /= 2
    return 0.0


@kernel
def _solve(
    objective: Objective, point: _Point, model: _Quadratic, lam: float, least_loss: float
) -> int:
    """Move to a minimum at `lam`. Returns MIN_LAMBDA once there, or else why it gave up."""
    levels, pulls = np.empty(len(point.coefs)), np.empty(len(point.coefs))
    is_fresh = False
    for steps in range(_MOST_STEPS):
        members = model.members[: model.counts[_SLOTS]]
        for j in members:
            point.gradient[j] = _dot(objective.columns[j], point.residuals)
        error = _conditions(objective, point, members, lam, levels, pulls)
        is_solved = error <= objective.tolerance
        # The likely entrants are looked at early too, or one that enters late would undo the work.
        if is_solved or steps == 0:
            for j, column in enumerate(objective.columns):
                if not model.has_slot[j] and (is_solved or abs(point.gradient[j]) > _NEAR * lam):
                    point.gradient[j] = _dot(column, point.residuals)
            if not _admit(objective, point, model, lam, lam + objective.tolerance) and is_solved:
                return MIN_LAMBDA
        # A Hessian costs about one step for every twenty slots, so it is bought as that is wasted.
        model.counts[_WASTED] += steps >= _FRESH_STEPS
        if model.counts[_WASTED] > model.counts[_SLOTS] // 20:
            if steps > 10 * _FRESH_STEPS and _loss(objective, point.fitted) < least_loss:
                return SEPARATED
            _reweigh(objective, point, model, lam)
            is_fresh = True
        _conditions(objective, point, model.members[: model.counts[_SLOTS]], lam, levels, pulls)
        share = _step(objective, point, model, lam, levels, pulls)
        if not share and is_fresh:
            break
        model.counts[_WASTED] += len(point.coefs) * (share < 1)
        is_fresh = False
    return STUCK


@kernel
def _move_to(objective: Objective, point: _Point, coefs: Floats) -> None:
    used = np.flatnonzero(coefs)
    ldl.multiply(objective.columns, used, len(used), coefs[used], point.fitted)
    _set_residuals(objective, point.fitted, point.residuals)
    for j in range(len(coefs)):
        point.coefs[j] = coefs[j]


@kernel
def _extrapolate(lambdas: Floats, coefs: Floats, count: int, lam: float, out: Floats) -> None:
    """A start on the line through the last two knots, in log lambda, with no change of sign."""
    last, before = coefs[count - 1], coefs[max(count - 2, 0)]
    reach = 0.0
    if count > 1 and lam > 0:
        reach = np.log(lam / lambdas[count - 1]) / np.log(lambdas[count - 1] / lambdas[count - 2])
    for j in range(len(out)):
        guess = last[j] + min(reach, 2.0) * (last[j] - before[j])
        out[j] = guess if guess * last[j] > 0 else 0.0


@kernel
def descend(
    objective: Objective,
    grid: Floats,
    refine: bool,
    max_features: int,
    least_loss: float,
    lambdas: Floats,
    coefs: Floats,
) -> tuple[int, int]:
    """Continue from row 0 of `lambdas` and `coefs` through `grid`, and fill their later rows.

    With `refine`, a step that changes the support by more than one variable is bisected. The path
    ends once the loss is below `least_loss`. Returns the number of rows filled, the first
    included, and the reason for stopping.
    """
    width, n = objective.columns.shape
    point = _Point(np.empty(width), np.zeros(width), np.empty(n), np.empty(n))
    model = _Quadratic(
        np.zeros(3, np.intp), np.empty(width, np.intp), np.zeros(width, np.bool_), np.empty(n),
        np.empty((width, n)), np.empty((width, width)), np.empty(width), np.empty(width),
        np.empty(width), np.empty((width, width)), np.empty(width), np.empty(width, np.intp),
    )  # fmt: skip
    _move_to(objective, point, coefs[0])
    _reweigh(objective, point, model, lambdas[0])
    is_convex = len(objective.pieces) == 1
    count, start, pending = 1, np.empty(width), np.empty(bisection.DEEPEST)
    first, finest = len(objective.ridges), _FINEST_STEP if refine and is_convex else 1.0
    for grid_point in grid:
        pending[0], depth, above = grid_point, ZERO + 1, lambdas[count - 1]
        while depth:
            lam = pending[depth - 1]
            if is_convex:
                _extrapolate(lambdas, coefs, count, lam, start)
                _move_to(objective, point, start)
            stop = _solve(objective, point, model, lam, least_loss)
            if stop != MIN_LAMBDA:
                return count, stop
            depth, above, is_knot = bisection.settle(
                pending, depth, above, finest, point.coefs[first:], coefs[count - 1, first:]
            )
            if is_knot:
                is_separated = _loss(objective, point.fitted) < least_loss
                # Where a concave penalty has let the classes part, no coefficient is finite.
                if is_separated and not is_convex:
                    return count, SEPARATED
                lambdas[count], nonzero = lam, 0
                for j in range(width):
                    coefs[count, j] = point.coefs[j]
                    nonzero += j >= first and point.coefs[j] != 0
                count += 1
                if is_separated or nonzero >= max_features:
                    return count, SEPARATED if is_separated else MAX_FEATURES
                if count == len(lambdas):
                    return count, BUFFER_FULL
    return count, MIN_LAMBDA
