"""Races with iterative solvers, at their default tolerances and once they are accurate."""

import numpy as np
from timing import SEEDS, Measured, commonest, ms, span, table

ACCURATE = 1e-6  # a KKT residual, over the largest lambda; ours are held to 5e-9


def against_tolerances(ours, peers, error_of):
    """The fastest accurate peer, and the numbers in a row of the table.

    `ours` is our seconds and answer. A peer takes a factor on its tolerance, and returns the same.
    """
    rough = {name: peer(1.0) for name, peer in peers.items()}
    ranked = sorted(rough, key=lambda name: rough[name][0])
    best, winner = np.inf, "none"
    for name in ranked:
        (seconds, answer), tighter = rough[name], 1.0
        # A peer that is already behind can only fall further.
        while seconds < best and tighter > 1e-12:
            if (error := error_of(answer)) < ACCURATE:
                best, winner = seconds, name
                break
            # The error goes with the root of the tolerance, so this aims just inside the limit.
            tighter *= (0.8 * ACCURATE / error) ** 2
            seconds, answer = peers[name](tighter)
    (seconds, own), (quickest, answer) = ours, rough[ranked[0]]
    return winner, [seconds, best / seconds, quickest / seconds, error_of(own), error_of(answer)]


def tolerance_table(races):
    """A row for each race, which takes a seed and returns as `against_tolerances` does."""
    rows, ratios = [], []
    for name, race in races.items():
        winners, found = zip(*map(race, SEEDS), strict=True)
        ours, accurate, rough, our_error, their_error = np.median(found, axis=0)
        ratios.append([accurate, rough])
        rows.append([
            name, ms(ours), commonest(winners), f"**{accurate:.1f}x**", f"{rough:.1f}x",
            f"{our_error:.0e}, {their_error:.0e}",
        ])  # fmt: skip
    header = ["n x p", "Ours, ms", "Fastest accurate peer", "Ratio", "Ratio at defaults"]
    accurate, rough = map(span, np.transpose(ratios))
    return Measured(
        table([*header, "KKT: ours, their defaults"], rows),
        f"{accurate} times the speed of the fastest accurate peer; {rough} at the peers' defaults",
    )
