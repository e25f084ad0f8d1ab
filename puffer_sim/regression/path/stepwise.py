"""Least squares that gains or loses one column at a time, from a Gram matrix alone."""

from typing import NamedTuple

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, Mask
from puffer_sim.regression.jit import kernel

# A column adds nothing if the members leave less than this share of its squared length. A Gram
# matrix cannot tell a smaller share from rounding.
DEPENDENT = 1e-11


class Stepwise(NamedTuple):
    """The fit on the first `size[0]` of `members`. A step costs O(size x number of columns).

    Scalars that change are arrays of one entry, so that kernels can update them in place.
    """

    size: Indices
    rss: Floats
    members: Indices
    coefs: Floats
    inverse: Floats  # of the members' Gram matrix
    loadings: Floats  # every column regressed on the members, one row to a member
    squares: Floats  # every column's squared length
    leftovers: Floats  # its squared distance from the members
    correlations: Floats  # its product with the residual

    @property
    def support(self) -> Indices:
        return self.members[: self.size[0]].copy()


def empty_fit(squares: Floats, targets: Floats, rss: float, room: int) -> Stepwise:
    """The fit with no members, and room for that many. `targets` are the products with y."""
    room = max(room, 1)
    return Stepwise(
        np.zeros(1, np.intp), np.array([rss]), np.zeros(room, np.intp), np.zeros(room),
        np.zeros((room, room)), np.zeros((room, len(targets))),
        np.array(squares), np.array(squares), np.array(targets),
    )  # fmt: skip


@kernel
def add(fit: Stepwise, j: int, products: Floats) -> None:
    """Make column j a member, given its row of the Gram matrix."""
    size = fit.size[0]
    row, leftovers, correlations = fit.loadings[size], fit.leftovers, fit.correlations
    for m in range(len(row)):
        row[m] = products[m]
    for i in range(size):
        weight, other = products[fit.members[i]], fit.loadings[i]
        for m in range(len(row)):
            row[m] -= weight * other[m]
    scale = 1 / leftovers[j]
    coef = correlations[j] * scale
    fit.rss[0] -= coef * correlations[j]
    for m in range(len(row)):
        correlations[m] -= coef * row[m]
        leftovers[m] -= row[m] * row[m] * scale
        row[m] *= scale
    for i in range(size):
        fit.inverse[i, size] = fit.inverse[size, i] = -fit.loadings[i, j] * scale
    for i in range(size):
        weight, other = fit.loadings[i, j], fit.loadings[i]
        fit.coefs[i] -= weight * coef
        for m in range(size):
            fit.inverse[i, m] -= weight * fit.inverse[size, m]
        for m in range(len(row)):
            other[m] -= weight * row[m]
    fit.inverse[size, size], fit.coefs[size], leftovers[j] = scale, coef, 0.0
    fit.members[size], fit.size[0] = j, size + 1


@kernel
def drop(fit: Stepwise, position: int) -> None:
    """Remove the member at a position. The last member takes its place."""
    last, row = fit.size[0] - 1, fit.loadings[position]
    leftovers, correlations = fit.leftovers, fit.correlations
    coef, distance = fit.coefs[position], 1 / fit.inverse[position, position]
    fit.rss[0] += coef * coef * distance
    for m in range(len(row)):
        correlations[m] += row[m] * coef * distance
        leftovers[m] += row[m] * row[m] * distance
    for i in range(last + 1):
        if i != position:
            weight, other = fit.inverse[i, position] * distance, fit.loadings[i]
            fit.coefs[i] -= weight * coef
            for m in range(last + 1):
                fit.inverse[i, m] -= weight * fit.inverse[position, m]
            for m in range(len(row)):
                other[m] -= weight * row[m]
    for m in range(len(row)):
        row[m] = fit.loadings[last, m]
    for m in range(last + 1):
        fit.inverse[position, m] = fit.inverse[last, m]
    for m in range(last):
        fit.inverse[m, position] = fit.inverse[m, last]
    fit.coefs[position], fit.members[position] = fit.coefs[last], fit.members[last]
    fit.size[0] = last


@kernel
def add_each(fit: Stepwise, columns: Indices, gram_rows: Floats, dependent: float) -> None:
    """Add the columns in turn, while there is room. Like R's lm, it leaves out dependent ones."""
    for place, j in enumerate(columns):
        if fit.leftovers[j] > dependent * fit.squares[j] and fit.size[0] < len(fit.members):
            add(fit, j, gram_rows[place])


@kernel
def without(fit: Stepwise, position: int, correlations: Floats, leftovers: Floats) -> float:
    """Fill in what dropping a member would leave, and return that RSS. Position -1 drops none."""
    place = max(position, 0)
    row, distance = fit.loadings[place], 1 / fit.inverse[place, place] if position >= 0 else 0.0
    pull = fit.coefs[place] * distance
    for j in range(len(row)):
        correlations[j] = fit.correlations[j] + row[j] * pull
        leftovers[j] = fit.leftovers[j] + row[j] * row[j] * distance
    return float(fit.rss[0] + fit.coefs[place] * pull)


@kernel
def fit_each(fit: Stepwise, gram: Floats, masks: Mask, out: Floats) -> None:
    """Write the coefficients of the model in each row of `masks` into that row of `out`."""
    for k, mask in enumerate(masks):
        for position in range(fit.size[0] - 1, -1, -1):
            if not mask[fit.members[position]]:
                drop(fit, position)
        for j in range(len(mask)):
            if mask[j] and fit.leftovers[j] > DEPENDENT * fit.squares[j]:
                add(fit, j, gram[j])
        for position in range(fit.size[0]):
            out[k, fit.members[position]] = fit.coefs[position]
