"""The elastic net at each lambda of a grid, solved exactly by an active-set method.

On the active set, (G + lambda ridge diag(shares)) b = A't - lambda sign(b).
"""

import numpy as np

from puffer_sim.regression.arrays import EPS, ROUNDING, Floats, Indices
from puffer_sim.regression.jit import (
    BUFFER_FULL,
    MAX_FEATURES,
    MIN_LAMBDA,
    NOWHERE,
    STUCK,
    ZERO,
    kernel,
)
from puffer_sim.regression.path import ldl

# Changes of support closer together than this share of lambda count as simultaneous.
_FINEST_STEP = 1e-8
# Above this size, a factor whose ridge is off by under 2% is cheaper to iterate on than to redo.
_REUSE_SIZE, _REUSE_ERROR = 64, 0.02


@kernel
def _solve_shifted(
    lower: Floats, pivots: Floats, size: int, rhs: Floats, shifts: Floats, error: float, x: Floats
) -> None:
    """x = (M + diag(shifts))^-1 rhs, by an iteration that gains a factor `error` each time."""
    for i in range(size):
        x[i] = 0.0
    left = 1.0
    while left > EPS:
        for i in range(size):
            x[i] = rhs[i] - shifts[i] * x[i]
        ldl.solve(lower, pivots, size, x)
        left *= error


@kernel
def minimise(
    gram: Floats,
    targets: Floats,
    lengths: Floats,
    gross_lengths: Floats,
    shares: Floats,
    response_length: float,
    levels: Floats,
    ridge: float,
    factored_ridge: float,
    b: Floats,
    signs: Floats,
    lower: Floats,
    pivots: Floats,
    active: Indices,
    size: int,
) -> int:
    """Move b to the minimum, where column j has the lambda levels[j].

    Returns the new size of the active set, or -1 if it cycles.
    """
    width, shift = len(b), ridge - factored_ridge
    rhs, goal, fitted = np.empty(width), np.empty(width), np.empty(width)
    shifts, work = np.empty(width), np.empty((2, width))
    error = abs(shift) / factored_ridge if shift else 0.0
    for _ in range(1000 + 50 * width):
        for i in range(size):
            rhs[i] = targets[active[i]] - levels[active[i]] * signs[active[i]]
            shifts[i] = shift * shares[active[i]]
        _solve_shifted(lower, pivots, size, rhs, shifts, error, goal)
        share, blocking, noise = 1.0, NOWHERE, ROUNDING * response_length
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
        ldl.append(lower, pivots, active, size, gram, entering, factored_ridge * shares[entering])
        size += 1
    return -1


@kernel
def descend(
    gram: Floats,
    targets: Floats,
    gross_lengths: Floats,
    shares: Floats,
    response_length: float,
    ridge: float,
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
    width = len(targets)
    b, signs, lengths = coefs[0].copy(), np.zeros(width), np.empty(width)
    lower, pivots, active = np.empty((width, width)), np.empty(width), np.empty(width, np.intp)
    size = ZERO
    for j in range(width):
        lengths[j] = np.sqrt(gram[j, j])
        if b[j]:
            signs[j], active[size] = (1.0 if b[j] > 0 else -1.0), j
            size += 1

    count, factored, pending, levels = 1, -1.0, np.empty(64), np.empty(width)
    for grid_point in grid:
        pending[0], depth, above = grid_point, 1, lambdas[count - 1]
        while depth:
            lam = pending[depth - 1]
            if size <= _REUSE_SIZE or abs(lam * ridge - factored) > _REUSE_ERROR * factored:
                factored = lam * ridge
                for i in range(size):
                    ldl.append(
                        lower, pivots, active, i, gram, active[i], factored * shares[active[i]]
                    )
            levels[:] = lam
            size = minimise(
                gram, targets, lengths, gross_lengths, shares, response_length, levels, lam * ridge,
                factored, b, signs, lower, pivots, active, size,
            )  # fmt: skip
            if size < 0:
                return count, STUCK
            changes = nonzero = 0
            for j in range(width):
                changes += (b[j] != 0) != (coefs[count - 1, j] != 0)
                nonzero += b[j] != 0
            if refine and changes > 1 and lam < above * (1 - _FINEST_STEP):
                pending[depth] = (above + lam) / 2
                depth += 1
                continue
            depth, above = depth - 1, lam
            if changes or not depth:
                lambdas[count] = lam
                for j in range(width):
                    coefs[count, j] = b[j]
                count += 1
                if nonzero >= max_features:
                    return count, MAX_FEATURES
                if count == len(lambdas):
                    return count, BUFFER_FULL
    return count, MIN_LAMBDA
