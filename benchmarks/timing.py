"""What the benchmarks share."""

import tracemalloc
import warnings
from time import perf_counter

import numpy as np

from puffer_sim import Design

RAW = {"fit_intercept": False, "standardize": False}


def fastest(job, budget=1.0):
    """The best time of up to 20 runs after a first one, and the result. A slow job runs once."""
    times = []
    while len(times) < 21 and (sum(times) < budget or (len(times) == 1 and times[0] < 5)):
        start = perf_counter()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = job()
        times.append(perf_counter() - start)
    return min(times), result


def peak_bytes(job):
    """The most memory that a job's arrays hold at once."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def simulated(n, p, rho, seed=101, s=20):
    """Figure 4's model."""
    rng = np.random.default_rng(seed)
    X = Design.parse({"kind": "equicorrelated", "rho": rho}).sample(rng, n, p)
    return X, 3 * X[:, :s].sum(axis=1) + rng.standard_normal(n)


def kkt_residual(gradients, coefs, alphas, slopes):
    """The worst violation over the largest alpha, given the penalty's slope at each coefficient."""
    at_zero = np.abs(gradients) - alphas[:, None]
    return (
        np.where(coefs, np.abs(gradients - np.sign(coefs) * slopes), at_zero).max() / alphas.max()
    )


def ms(seconds):
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f}"


def table(header, rows):
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
