"""What the benchmarks share."""

import os
import tracemalloc
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from puffer_sim import Design

RAW = {"fit_intercept": False, "standardize": False}
SEEDS = (101, 102, 103)  # a time is the median over these draws
ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # a peer's process


class Measured(NamedTuple):
    """A section's table, and its line in the summary."""

    table: str
    headline: str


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


def standardized(X, y):
    """Centred, with columns of length 1."""
    Z = X - X.mean(axis=0)
    Z /= np.sqrt(np.einsum("ij,ij->j", Z, Z))
    return Z, y - y.mean()


def as_for_glmnet(X, y):
    """Centred, with mean squares of 1, and in the order of memory that the grid solvers like."""
    X, y = standardized(X, y)
    return np.asfortranarray(X * len(X) ** 0.5), y / y.std()


def on_all_cores(job, arguments):
    """For work that is not timed."""
    return Parallel(-1)(delayed(job)(*each) for each in arguments)


def kkt_residual(gradients, coefs, alphas, slopes):
    """The worst violation over the largest alpha, given the penalty's slope at each coefficient."""
    at_zero = np.abs(gradients) - alphas[:, None]
    return (
        np.where(coefs, np.abs(gradients - np.sign(coefs) * slopes), at_zero).max() / alphas.max()
    )


def ms(seconds):
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f}"


def span(ratios):
    low, high = (f"{each:.{int(each < 10)}f}" for each in (np.min(ratios), np.max(ratios)))
    return low if low == high else f"{low} to {high}"


def commonest(names):
    return max(sorted(names), key=names.count)


def table(header, rows):
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
