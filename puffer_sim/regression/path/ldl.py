"""M = L diag(pivots) L' for the active columns, kept up to date as they come and go.

L has a unit diagonal, which is not stored. M may be indefinite, as it is for SCAD and MCP.
`active[:size]` lists the Gram matrix's rows in the factor's order.
"""

from puffer_sim.regression.arrays import EPS, Floats, Indices
from puffer_sim.regression.jit import kernel, kernel_as_written


@kernel
def forward(lower: Floats, size: int, x: Floats) -> None:
    """Overwrite x with L^-1 x."""
    for i in range(size):
        row, total = lower[i], 0.0
        for j in range(i):
            total += row[j] * x[j]
        x[i] -= total


@kernel
def backward(lower: Floats, size: int, x: Floats) -> None:
    """Overwrite x with L'^-1 x."""
    for i in range(size - 1, 0, -1):
        row, value = lower[i], x[i]
        for j in range(i):
            x[j] -= row[j] * value


@kernel
def solve(lower: Floats, pivots: Floats, size: int, x: Floats) -> None:
    """Overwrite x with M^-1 x."""
    forward(lower, size, x)
    for i in range(size):
        x[i] /= pivots[i]
    backward(lower, size, x)


@kernel
def append(
    lower: Floats,
    pivots: Floats,
    active: Indices,
    size: int,
    gram: Floats,
    column: int,
    shift: float,
) -> float:
    """Write row `size` for `column`, with `shift` added to its diagonal; return the pivot.

    A pivot lost in rounding is stored as the rounding error, with the sign that it should have.
    """
    row, definite = lower[size], shift >= 0
    for i in range(size):
        row[i] = gram[column, active[i]]
    forward(lower, size, row)
    pivot = gram[column, column] + shift
    for i in range(size):
        multiplier = row[i] / pivots[i]
        pivot -= multiplier * row[i]
        row[i] = multiplier
        definite &= pivots[i] > 0
    magnitude = max(abs(pivot), EPS * gram[column, column])
    rounded_down = definite and pivot > -1e-10 * gram[column, column]
    pivots[size] = magnitude if pivot >= 0 or rounded_down else -magnitude
    active[size] = column
    return pivot


@kernel_as_written
def remove(
    lower: Floats, pivots: Floats, active: Indices, size: int, position: int, work: Floats
) -> None:
    """Delete one row and column by a rank-one update of those after it. `work` is 2 x size."""
    weight = pivots[position]
    vector, gains = work[0], work[1]
    for i in range(position + 1, size):
        source, target = lower[i], lower[i - 1]
        entry = source[position]
        for j in range(position):
            target[j] = source[j]
        for j in range(position + 1, i):
            entry -= vector[j] * source[j]
            target[j - 1] = source[j] + gains[j] * entry
        pivot = pivots[i] + weight * entry * entry
        if pivot == 0:
            pivot = EPS * pivots[i]
        vector[i], gains[i] = entry, weight * entry / pivot
        weight *= pivots[i] / pivot
        pivots[i - 1], active[i - 1] = pivot, active[i]


@kernel
def multiply(gram: Floats, active: Indices, size: int, x: Floats, out: Floats) -> None:
    """out = gram[active[:size]]' x."""
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(0, size, 2):
        other = min(i + 1, size - 1)
        first, second = gram[active[i]], gram[active[other]]
        a, b = x[i], x[other] * (other > i)
        for j in range(len(out)):
            out[j] += a * first[j] + b * second[j]
