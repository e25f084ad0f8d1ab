"""Timing, for this Python and for the one that runs older_peers.py."""

import warnings
from time import perf_counter


def timed(job):
    """The seconds of one run, and its result."""
    with warnings.catch_warnings(action="ignore"):
        start = perf_counter()
        result = job()
        return perf_counter() - start, result


def fastest(job, budget=1.0, patience=5.0):
    """The best time of the runs that fit in the budget, at most 21, and the result.

    The first may have warmed a cache, so there is a second unless it outlasts the patience.
    """
    times = []
    while len(times) < 21 and (sum(times) <= budget or (len(times) == 1 and times[0] < patience)):
        seconds, result = timed(job)
        times.append(seconds)
    return min(times), result
