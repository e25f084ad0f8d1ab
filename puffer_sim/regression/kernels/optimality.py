"""The optimality (KKT) conditions, for many knots at once."""

import numpy as np

from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.kernels import kernel


@kernel
def violations(
    correlations: Floats, coefs: Floats, lambdas: Floats, pieces: Floats, ridge: float
) -> Floats:
    """At each knot, the furthest that a correlation a_j'r lies from the penalty's subgradient."""
    worst = np.zeros(len(lambdas))
    for k, lam in enumerate(lambdas):
        largest = 0.0
        for j in range(coefs.shape[1]):
            size, error = abs(coefs[k, j]), abs(correlations[k, j]) - lam
            if size:
                piece = 0
                while piece < len(pieces) - 1 and size > lam * pieces[piece, 0]:
                    piece += 1
                slope = lam * pieces[piece, 1] + (lam * ridge - pieces[piece, 2]) * size
                error = abs(correlations[k, j] - (slope if coefs[k, j] > 0 else -slope))
            if not error <= largest:
                largest = error if error == error else np.inf
        worst[k] = largest
    return worst


@kernel
def scan(
    estimates: Floats,
    lambdas: Floats,
    errors: Floats,
    noises: Floats,
    weights: Floats,
    spans: Floats,
    lengths: Floats,
    out: Floats,
) -> None:
    """Compare estimates of a_j'r_k, each off by at most errors[k] spans[j], with lambda.

    An excess under noises[k] lengths[j] is rounding. The rows of `out` receive, for each column:
    the first knot where it may exceed lambda, the first where it must, and its largest
    |estimate| weights[k].
    """
    possible, certain, score = out[0], out[1], out[2]
    for j in range(len(spans)):
        possible[j], certain[j], score[j] = len(lambdas), len(lambdas), 0.0
    for k in range(len(lambdas) - 1, -1, -1):
        row, knot = estimates[k], float(k)
        lam, error, noise, weight = lambdas[k], errors[k], noises[k], weights[k]
        for j in range(len(spans)):
            size = abs(row[j])
            excess, margin = size - lam - noise * lengths[j], error * spans[j]
            possible[j] = knot if excess > -margin else possible[j]
            certain[j] = knot if excess > margin else certain[j]
            score[j] = max(score[j], size * weight)
