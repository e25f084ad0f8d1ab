"""The elastic net at each lambda of a grid, solved exactly by an active-set method.

On the active set, (G + lambda diag(ridges)) b = A't - lambda sign(b).
"""

import numpy as np

from puffer_sim.regression.arrays import ROUNDING, Floats, Indices
from puffer_sim.regression.jit import (
    BUFFER_FULL,
    MAX_FEATURES,
    MIN_LAMBDA,
    NOWHERE,
    STUCK,
    ZERO,
    kernel,
)
from puffer_sim.regression.path import bisection, ldl
from puffer_sim.regression.path.core import Equations

# Changes of support closer together than this share of lambda count as simultaneous.
_FINEST_STEP = 1e-8


@kernel
def minimise(
    gram: Floats,
    targets: Floats,
    lengths: Floats,
    gross_lengths: Floats,
    unseen_size: float,
    levels: Floats,
    b: Floats,
    signs: Floats,
    lower: Floats,
    pivots: Floats,
    active: Indices,
    size: int,
) -> int:
    """Move b to the minimum of b'gram b / 2 - targets'b + sum levels |b|.

    Returns the new size of the active set, or -1 if it cycles.
    """
    width = len(b)
    goal, fitted, work = np.empty(width), np.empty(width), np.empty((2, width))
    for _ in range(1000 + 50 * width):
        for i in range(size):
            goal[i] = targets[active[i]] - levels[active[i]] * signs[active[i]]
        ldl.solve(lower, pivots, size, goal)
        share, blocking, noise = 1.0, NOWHERE, ROUNDING * unseen_size
        for i in range(size):
            j = active[i]
            noise += ROUNDING * abs(goal[i]) * lengths[j]
            is_crossing = goal[i] * signs[j] < 0 and levels[j] > 0
            if is_crossing and b[j] / (b[j] - goal[i]) <= share:
                share, blocking = b[j] / (b[j] - goal[i]), i
        for i in range(size):
            j = active[i]
            b[j] += share * (goal[i] - b[j])
            # A column with no lambda passes through 0 freely.
            signs[j] = -signs[j] if b[j] * signs[j] < 0 and not levels[j] else signs[j]
        if blocking >= 0:
            b[active[blocking]] = signs[active[blocking]] = 0.0
            ldl.remove(lower, pivots, active, size, blocking, work)
            size -= 1
            continue
        ldl.multiply(gram, active, size, goal, fitted)
        entering, worst = NOWHERE, 0.0
        for j in range(width):
            excess = abs(targets[j] - fitted[j]) - levels[j] - noise * gross_lengths[j]
            if excess > worst and signs[j] == 0:
                entering, worst = j, excess
        if entering < 0:
            for j in active[:size]:
                if abs(b[j]) * lengths[j] <= noise / 4:
                    b[j] = 0.0
            return size
        signs[entering] = 1.0 if targets[entering] > fitted[entering] else -1.0
        ldl.append(lower, pivots, active, size, gram, entering, 0.0)
        size += 1
    return -1


@kernel
def _evaluate(terms: Floats, offset: float, out: Floats) -> None:
    """out = sum_i offset^i terms[i]."""
    for j in range(len(out)):
        out[j] = terms[0, j]
    power = 1.0
    for i in range(1, len(terms)):
        term, power = terms[i], power * offset
        for j in range(len(out)):
            out[j] += power * term[j]


@kernel
def descend(
    equations: Equations,
    ridges: Floats,
    grid: Floats,
    refine: bool,
    max_features: int,
    lambdas: Floats,
    coefs: Floats,
) -> tuple[int, int]:
    """Continue from row 0 of `lambdas` and `coefs` through `grid`, and fill their later rows.

    With `refine`, a step that changes the support by more than one variable is bisected.
    Returns the number of rows filled, the first included, and the reason for stopping.
    """
    width, grams = len(ridges), equations.grams
    b, signs, lengths = coefs[0].copy(), np.zeros(width), np.empty(width)
    lower, pivots, active = np.empty((width, width)), np.empty(width), np.empty(width, np.intp)
    gram, targets, levels = grams[0].copy(), np.empty(width), np.empty(width)
    size, is_stale = ZERO, True
    for j in range(width):
        lengths[j] = np.sqrt(abs(gram[j, j]))
        if b[j]:
            signs[j], active[size] = (1.0 if b[j] > 0 else -1.0), j
            size += 1

    count, pending, finest = 1, np.empty(bisection.DEEPEST), _FINEST_STEP if refine else 1.0
    for grid_point in grid:
        pending[0], depth, above = grid_point, ZERO + 1, lambdas[count - 1]
        while depth:
            lam = pending[depth - 1]
            offset = (lam - equations.center) / equations.reach
            _evaluate(equations.targets, offset, targets)
            if len(grams) > 1:
                _evaluate(grams.reshape(len(grams), -1), offset, gram.ravel())
            for j in range(width):
                gram[j, j] = (gram if len(grams) > 1 else grams[0])[j, j] + lam * ridges[j]
                levels[j] = lam
            for i in range(size if is_stale else 0):
                ldl.append(lower, pivots, active, i, gram, active[i], 0.0)
            # With no ridge, one factor serves every lambda.
            is_stale = width > 0 and ridges[0] > 0
            size = minimise(
                gram, targets, lengths, equations.gross_lengths, equations.unseen_size, levels,
                b, signs, lower, pivots, active, size,
            )  # fmt: skip
            if size < 0:
                return count, STUCK
            depth, above, is_knot = bisection.settle(
                pending, depth, above, finest, b, coefs[count - 1]
            )
            if is_knot:
                lambdas[count], nonzero = lam, 0
                for j in range(width):
                    coefs[count, j] = b[j]
                    nonzero += b[j] != 0
                count += 1
                if nonzero >= max_features:
                    return count, MAX_FEATURES
                if count == len(lambdas):
                    return count, BUFFER_FULL
    return count, MIN_LAMBDA
