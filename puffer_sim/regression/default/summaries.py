"""What a user is told about the draws: credible sets, a chosen model and intervals."""

import numpy as np
from scipy.special import stdtrit

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.default.sampler import Draws

COVERAGE = 0.95
_ALIKE = 0.5  # the least correlation with its leader that a column needs to share a credible set
_LARGEST_SET = 25  # a larger one names no column, and its coverage rests on too few draws
_LEAST_LEADER = 0.05  # no set of that size reaches its coverage from a less likely column


def credible_sets(draws: Draws) -> list[Indices]:
    """Sets of correlated columns that each hold a member in 95% of the draws, likeliest first.

    A set grows from the likeliest free column, by whichever covers most of the draws still missed.
    """
    inclusion, gram = draws.inclusion[draws.pool.indices], draws.pool.gram(0)
    is_free, sets = np.ones(len(inclusion), bool), []
    for leader in np.argsort(-inclusion, kind="stable")[
        : np.count_nonzero(inclusion > _LEAST_LEADER)
    ]:
        if not is_free[leader]:
            continue
        members, is_missed = [leader], ~draws.models[:, leader]
        # The leader's own probability is known more precisely than a count of the draws.
        missed, unit = 1 - inclusion[leader], (1 - inclusion[leader]) / max(is_missed.sum(), 1)
        alike = np.flatnonzero(is_free & (np.abs(gram[leader]) >= _ALIKE))
        while missed > 1 - COVERAGE and len(members) < _LARGEST_SET:
            covered = draws.models[is_missed][:, alike].sum(axis=0)
            if not covered.any():
                break
            members.append(alike[covered.argmax()])
            is_missed &= ~draws.models[:, members[-1]]
            missed -= unit * covered.max()
        if missed <= 1 - COVERAGE:
            is_free[members] = False
            # A likelier column may have joined, having failed to lead a set of its own.
            members.sort(key=lambda member: -inclusion[member])
            sets.append(draws.pool.indices[members])
    return sets


def likely_model(inclusion: Floats, sets: list[Indices]) -> Indices:
    """The columns more likely in than out, and the leader of each set."""
    is_chosen = inclusion > 0.5
    is_chosen[[each[0] for each in sets]] = True
    return np.flatnonzero(is_chosen)


def within_false_share(inclusion: Floats, share: float) -> Indices:
    """The longest list of likeliest columns with at most this expected share of false ones."""
    order = np.argsort(-inclusion, kind="stable")[: np.count_nonzero(inclusion)]
    false_shares = np.cumsum(1 - inclusion[order]) / np.arange(1, len(order) + 1)
    return np.sort(order[false_shares <= share])


def drawn_effects(draws: Draws, support: Indices, estimates: Floats) -> tuple[Floats, Floats]:
    """Each effect's mean and sd in the draws that have it. With none, the estimate and 0."""
    places = draws.pool.places(support)
    counts = np.maximum(draws.models[:, places].sum(axis=0), 1)
    means, squares = draws.tally.coefs[places] / counts, draws.tally.squares[places] / counts
    return np.where(means, means, estimates), np.sqrt(np.maximum(squares - means**2, 0.0))


def intervals(means: Floats, errors: Floats, inclusion: Floats, degrees: float) -> Floats:
    """The middle 95% of effects that are 0, or with probability `inclusion` follow Student's t.

    `errors` may have two rows, for the scale below each mean and the scale above it.
    """
    tail, inclusion = (1 - COVERAGE) / 2, np.maximum(inclusion, 1e-9)
    below, above = np.broadcast_to(errors, (2, len(means)))

    def lower(centers: Floats, near: Floats, far: Floats) -> Floats:
        shares = np.clip([tail / inclusion, 1 - (1 - tail) / inclusion], 1e-9, 1 - 1e-9)
        quantiles = stdtrit(degrees, shares)
        if_negative, if_positive = centers + quantiles * np.where(quantiles < 0, near, far)
        has_no_atom = inclusion > 1 - tail
        return np.where(if_negative < 0, if_negative, np.maximum(if_positive, 0.0) * has_no_atom)

    # The estimate is kept inside, even that of a column that is most likely 0.
    lows, highs = lower(means, below, above), 0.0 - lower(-means, above, below)
    return np.column_stack([np.minimum(lows, means), np.maximum(highs, means)])
