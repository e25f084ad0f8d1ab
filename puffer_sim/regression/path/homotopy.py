"""The exact path for any penalty whose derivative is piecewise linear: Lasso, SCAD and MCP.

A penalty is a table with one row (end, u, v) for each piece: the derivative is lambda u - v |b|
while |b| <= lambda end. Column j's own v is multiplied by bends[j], and its ends divided by it.

A coefficient's state is 0, or its sign times one plus its piece. With the states fixed, the
coefficients solve (G - diag(v)) b = A't - lambda u sign, a line in lambda. The path follows that
line to the next change of state. Lambda falls while the matrix has a positive determinant and rises
otherwise, which is the direction that leaves the boundary just crossed.
"""

import numpy as np

from puffer_sim.regression.arrays import ROUNDING, Floats, Indices
from puffer_sim.regression.jit import (
    BUFFER_FULL,
    COMPLETE,
    MAX_FEATURES,
    MIN_LAMBDA,
    STUCK,
    ZERO,
    kernel,
)
from puffer_sim.regression.path import ldl
from puffer_sim.regression.path.core import Equations

_END, _U, _V = range(3)
# Each column has at most one boundary ahead. Rows of `ahead`: how far off it is, how fast it nears,
# the rounding error in the distance, and the state beyond it.
_SLACK, _RATE, _NOISE, _NEXT = range(4)
# A longer step than this share of lambda would leave the new lambda to cancellation.
_LONGEST_STEP = 0.999


@kernel
def _solve_line(
    gram: Floats,
    drifts: Floats,
    pieces: Floats,
    bends: Floats,
    states: Indices,
    lengths: Floats,
    lower: Floats,
    pivots: Floats,
    active: Indices,
    size: int,
    direction: Floats,
    slopes: Floats,
    misfit: Floats,
) -> float:
    """Set direction = -db / dlambda and slopes = dcorrelation / dlambda; return their rounding.

    `drifts` are the targets' own derivatives. An indefinite matrix factored without pivoting can
    lose digits, which refinement restores.
    """
    noise = 0.0
    for i in range(size):
        direction[i], slopes[active[i]] = 0.0, drifts[active[i]]
    for attempt in range(4):
        is_accurate = attempt > 0
        for i in range(size):
            j = active[i]
            piece, sign = abs(states[j]) - 1, 1 if states[j] > 0 else -1
            curvature = pieces[piece, _V] * bends[j]
            misfit[i] = pieces[piece, _U] * sign + curvature * direction[i] - slopes[j]
            is_accurate &= abs(misfit[i]) <= noise * lengths[j]
        if is_accurate:
            break
        ldl.solve(lower, pivots, size, misfit)
        noise = 0.0
        for i in range(size):
            direction[i] += misfit[i]
            noise += ROUNDING * abs(direction[i]) * lengths[active[i]]
        ldl.multiply(gram, active, size, direction, slopes)
        for j in range(len(slopes)):
            slopes[j] += drifts[j]
    return noise


@kernel
def _look_at_inactive(
    correlations: Floats,
    slopes: Floats,
    lengths: Floats,
    lam: float,
    heading: float,
    noise: float,
    slope_noise: float,
    ahead: Floats,
) -> None:
    """When would |correlation| reach lambda? A boundary that only rounding crosses has rate 0."""
    slacks, rates, noises, targets = ahead[_SLACK], ahead[_RATE], ahead[_NOISE], ahead[_NEXT]
    for j in range(len(correlations)):
        # Going down, a correlation can only cross on the side where it ends, at lambda = 0.
        at_zero = correlations[j] - lam * slopes[j]
        side = 1.0 if (at_zero if heading < 0 else slopes[j]) > 0 else -1.0
        rate = heading * (side * slopes[j] - 1.0)
        if heading < 0:
            real = side * at_zero > lengths[j] * (noise + lam * slope_noise)
        else:
            real = rate > lengths[j] * slope_noise
        slacks[j] = lam - side * correlations[j]
        rates[j] = rate if real else 0.0
        noises[j] = lengths[j] * noise
        targets[j] = side


@kernel
def _look_at_active(
    j: int,
    state: int,
    size: float,
    growth: float,
    pieces: Floats,
    bend: float,
    lam: float,
    heading: float,
    noise: float,
    ahead: Floats,
) -> None:
    """When would |b| = `size`, with derivative `growth` in lambda, leave its piece?"""
    piece, sign = abs(state) - 1, 1 if state > 0 else -1
    ahead[_RATE, j], ahead[_NOISE, j] = 0.0, noise
    soonest = np.inf
    for outward in (-1, 1):
        if outward > 0 and piece == len(pieces) - 1:
            continue
        boundary = piece - (outward < 0)
        end = pieces[boundary, _END] / bend if boundary >= 0 else 0.0
        slack, rate = outward * (end * lam - size), outward * heading * (growth - end)
        real = rate * lam - slack > noise if heading < 0 else rate * lam > noise
        if real and rate > 0 and slack / rate < soonest:
            soonest = slack / rate
            ahead[_SLACK, j], ahead[_RATE, j], ahead[_NEXT, j] = slack, rate, state + outward * sign


@kernel
def _nearest(ahead: Floats, tied: Indices) -> int:
    """List the boundaries that are nearest, to within rounding; return how many there are."""
    slacks, rates, noises = ahead[_SLACK], ahead[_RATE], ahead[_NOISE]
    furthest, count = np.inf, 0
    for j in range(len(rates)):
        if rates[j] > 0 and slacks[j] <= furthest * rates[j]:
            furthest = min(furthest, (max(slacks[j], 0.0) + noises[j]) / rates[j])
            tied[count] = j
            count += 1
    kept = 0
    for j in tied[:count]:
        if slacks[j] <= furthest * rates[j]:
            tied[kept] = j
            kept += 1
    return kept


@kernel
def _break_tie(
    tied: Indices,
    ahead: Floats,
    gram: Floats,
    indices: Indices,
    states: Indices,
    lower: Floats,
    pivots: Floats,
    active: Indices,
    size: int,
) -> int:
    """The boundary met first if column j's penalty were larger by eps sqrt(j + pi), as eps -> 0.

    No two columns tie then, so the pivots cannot cycle, and the first of equal columns wins.
    """
    moves, effects = np.empty(len(states)), np.empty(len(states))
    for i in range(size):
        moves[i] = np.sqrt(indices[active[i]] + np.pi) * (-1 if states[active[i]] > 0 else 1)
    ldl.solve(lower, pivots, size, moves)
    ldl.multiply(gram, active, size, moves, effects)
    for i in range(size):
        effects[active[i]] = moves[i]
    first, soonest = tied[0], np.inf
    for j in tied:
        if states[j] == 0:
            slack = np.sqrt(indices[j] + np.pi) + ahead[_NEXT, j] * effects[j]
        else:
            slack = (states[j] - ahead[_NEXT, j]) * effects[j]
        if slack / ahead[_RATE, j] < soonest:
            first, soonest = j, slack / ahead[_RATE, j]
    return int(first)


@kernel
def _reach(lower: Floats, active: Indices, size: int, lengths: Floats, work: Floats) -> float:
    """sum |z_i| |a_i|, where z writes the column just appended in terms of the active ones."""
    for i in range(size):
        work[i] = lower[size, i]
    ldl.backward(lower, size, work)
    total = 0.0
    for i in range(size):
        total += abs(work[i]) * lengths[active[i]]
    return total


@kernel
def follow(
    equations: Equations,
    indices: Indices,
    pieces: Floats,
    bends: Floats,
    max_features: int,
    min_lambda: float,
    lambdas: Floats,
    coefs: Floats,
    knot_states: Indices,
) -> tuple[int, int]:
    """Continue from the knot in row 0 of the last three arrays, and fill their later rows.

    The equations, whose Gram matrix must be constant, are for the columns of X numbered `indices`.
    Returns the number of knots, the first included, and the reason for stopping.
    """
    gram, targets = equations.grams[0], equations.targets[0]
    width, gross_lengths = len(targets), equations.gross_lengths
    lam, b, states = lambdas[0], coefs[0].copy(), knot_states[0].copy()
    lower, pivots, active = np.empty((width, width)), np.empty(width), np.empty(width, np.intp)
    direction, slopes, correlations = np.empty(width), np.empty(width), np.empty(width)
    lengths, reaches = np.empty(width), np.empty(width)
    ahead, work, tied = np.empty((4, width)), np.empty((2, width)), np.empty(width, np.intp)

    size, drifts = ZERO, np.empty(width)
    for j in range(width):
        drifts[j] = equations.targets[1, j] / equations.reach
        lengths[j], reaches[j] = np.sqrt(gram[j, j]), gross_lengths[j]
        if states[j]:
            shift = -pieces[abs(states[j]) - 1, _V] * bends[j]
            ldl.append(lower, pivots, active, size, gram, j, shift)
            direction[size] = b[j]
            size += 1
    ldl.multiply(gram, active, size, direction, slopes)
    for j in range(width):
        correlations[j] = targets[j] + (lam - equations.center) * drifts[j] - slopes[j]

    count, idle, between_knots = 1, 0, False
    while idle < 1000 + 50 * width:
        idle += 1
        heading, noise = -1.0, ROUNDING * equations.unseen_size
        for i in range(size):
            heading = -heading if pivots[i] < 0 else heading
            noise += ROUNDING * abs(b[active[i]]) * lengths[active[i]]
        slope_noise = ROUNDING * equations.unseen_speed + _solve_line(
            gram, drifts, pieces, bends, states, lengths, lower, pivots, active, size, direction,
            slopes, work[0],
        )  # fmt: skip

        _look_at_inactive(correlations, slopes, reaches, lam, heading, noise, slope_noise, ahead)
        for j, speed in zip(active[:size], direction):  # noqa: B905
            growth = -speed if states[j] > 0 else speed
            value = b[j] if states[j] > 0 else -b[j]
            own_noise = noise / lengths[j]
            _look_at_active(
                j, states[j], value, growth, pieces, bends[j], lam, heading, own_noise, ahead
            )
        n_tied = _nearest(ahead, tied)
        if n_tied == 0 and heading > 0:
            return count, STUCK

        column, step, is_knot = tied[0], lam, True
        if n_tied > 1:
            column = _break_tie(
                tied[:n_tied], ahead, gram, indices, states, lower, pivots, active, size
            )
        if n_tied:
            if states[column] == 0:
                shift = -pieces[0, _V] * bends[column]
                pivot = ldl.append(lower, pivots, active, size, gram, column, shift)
                is_dependent = abs(pivot) < 1e-6 * gram[column, column]
                if is_dependent and reaches[column] == gross_lengths[column]:
                    # A dependent column inherits the rounding of those it depends on: look again.
                    inherited = _reach(lower, active, size, gross_lengths, work[0])
                    reaches[column] += gross_lengths[column] + inherited
                    continue
            moves = ahead[_SLACK, column] > ahead[_NOISE, column]
            step = ahead[_SLACK, column] / ahead[_RATE, column] if moves else 0.0
            if heading < 0 and step > _LONGEST_STEP * lam:
                step, is_knot = _LONGEST_STEP * lam, False

        lam += heading * step
        for i in range(size):
            b[active[i]] -= heading * step * direction[i]
        for j in range(width):
            correlations[j] += heading * step * slopes[j]
        if not is_knot:
            between_knots = True
            continue

        if n_tied:
            entering, state = states[column] == 0, int(ahead[_NEXT, column])
            states[column] = state
            if not entering:
                position = 0
                while active[position] != column:
                    position += 1
                ldl.remove(lower, pivots, active, size, position, work)
                size -= 1
                if state:
                    shift = -pieces[abs(state) - 1, _V] * bends[column]
                    ldl.append(lower, pivots, active, size, gram, column, shift)
                else:
                    b[column] = 0.0
            size += state != 0

        if step > 0 or between_knots:
            count, idle, between_knots = count + 1, 0, False
        lambdas[count - 1], nonzero = lam, 0
        for j in range(width):
            is_zero = abs(b[j]) * lengths[j] <= noise
            coefs[count - 1, j] = 0.0 if is_zero else b[j]
            knot_states[count - 1, j] = states[j]
            nonzero += not is_zero
        if not idle:
            for j in range(width):
                reaches[j] = gross_lengths[j]
        if n_tied == 0:
            return count, COMPLETE
        if nonzero >= max_features:
            return count, MAX_FEATURES
        if lam <= min_lambda and not idle:
            return count, MIN_LAMBDA
        if count == len(lambdas):
            return count, BUFFER_FULL
    return count, STUCK
