"""Refining a grid of lambdas until the support changes by one variable at a time."""

from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.jit import kernel

DEEPEST = 64  # a double cannot be halved more often than this


@kernel
def settle(
    pending: Floats, depth: int, above: float, finest: float, coefs: Floats, before: Floats
) -> tuple[int, float, bool]:
    """Accept the solution `coefs` at the top of the stack `pending[:depth]`, or push a midpoint.

    `above` is the last lambda accepted, and `before` the last knot. A step shorter than the share
    `finest` of lambda is never bisected. Returns the new `depth` and `above`, and whether the
    solution is a knot, which it is if it changes the support or lies on the grid.
    """
    lam, changes = pending[depth - 1], 0
    for j in range(len(coefs)):
        changes += (coefs[j] != 0) != (before[j] != 0)
    if changes > 1 and lam < above * (1 - finest):
        pending[depth] = (above + lam) / 2
        return depth + 1, above, False
    return depth - 1, lam, changes > 0 or depth == 1
