"""The optimality (KKT) conditions, for many knots at once."""

import numpy as np

from puffer_sim.regression.arrays import Floats, Reals
from puffer_sim.regression.jit import kernel


@kernel
def slope(size: float, lam: float, pieces: Floats, ridge: float, factor: float) -> float:
    """The penalty's derivative at |b| = size.

    It is `pieces` plus lambda `ridge` |b|, before the column was divided by its factor.
    """
    piece, own_size = 0, size / factor**2
    while piece < len(pieces) - 1 and own_size > lam * pieces[piece, 0]:
        piece += 1
    return float(lam * (pieces[piece, 1] + ridge * size / factor) - pieces[piece, 2] * own_size)


@kernel
def violations(
    correlations: Floats,
    coefs: Floats,
    lambdas: Floats,
    pieces: Floats,
    ridge: float,
    factors: Floats,
) -> Floats:
    """At each knot, the furthest that a correlation a_j'r lies from the penalty's subgradient."""
    worst = np.zeros(len(lambdas))
    for k, lam in enumerate(lambdas):
        largest = 0.0
        for j in range(coefs.shape[1]):
            size, error = abs(coefs[k, j]), abs(correlations[k, j]) - lam
            if size:
                pull = slope(size, lam, pieces, ridge, factors[j])
                error = abs(correlations[k, j] - (pull if coefs[k, j] > 0 else -pull))
            if not error <= largest:
                largest = error if error == error else np.inf
        worst[k] = largest
    return worst


@kernel
def excess(estimates: Reals, bounds: Reals, spans: Reals, lengths: Reals) -> Reals:
    """max over k of |a_j'r_k| - lambda_k, at most, for each column j.

    The rows of `bounds` are lambda, an error and a noise for each k. An estimate is off by at most
    error spans[j], and noise lengths[j] is forgiven as rounding.
    """
    largest = np.full(len(spans), -np.inf, estimates.dtype)
    for k in range(len(estimates)):
        row, lam, error, noise = estimates[k], bounds[0, k], bounds[1, k], bounds[2, k]
        for j in range(len(spans)):
            value = abs(row[j]) + error * spans[j] - noise * lengths[j] - lam
            largest[j] = value if value > largest[j] else largest[j]
    return largest
