"""The exact Lasso path beside scikit-learn's lars_path, which must find the same knots."""

import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from selection_designs import real_design
from sklearn.datasets import load_diabetes
from sklearn.linear_model import lars_path
from stopwatch import fastest
from timing import (
    RAW,
    SEEDS,
    Measured,
    ms,
    peak_bytes,
    simulated,
    span,
    standardized,
    table,
)

from puffer_sim import fit_path
from puffer_sim.report.style import BLUE, GREY, house_style, plain_numbers, render

SHAPES = [
    (100, 300), (400, 400), (1000, 1000), (2000, 500), (5000, 200), (50_000, 100), (100_000, 300),
    (250, 32768), (500, 200_000),
]  # fmt: skip
PLOT = Path(__file__).parents[1] / "docs/performance.png"


def race(X, y, options, prepare=lambda X, y: (X, y)):
    """Our time, and that of lars_path with or without a Gram matrix, for the same knots."""
    ours, path = fastest(lambda: fit_path(X, y, **{"max_features": 40, **options}), 0.3)
    steps, theirs = len(path.lambdas) - 1, []
    # On wide data a p x p matrix can only be slower, and may not fit in memory.
    for gram in [None, True] if X.shape[1] <= 2 * len(X) else [None]:
        seconds, (alphas, *_) = fastest(
            lambda g=gram: lars_path(*prepare(X, y), Gram=g, method="lasso", max_iter=steps), 0.3
        )
        shared = min(len(alphas), steps, 200)
        np.testing.assert_allclose(alphas[:shared] * len(X), path.lambdas[:shared], rtol=1e-5)
        theirs.append(seconds)
    return ours, min(theirs) / ours


def _each_way(X, y):
    return [race(X, y, RAW), race(np.asfortranarray(X), y, RAW), race(X, y, {}, standardized)]


def section():
    rows, ratios = [], {}
    for n, p in SHAPES:
        for rho in (0.1, 0.85):
            races = np.median([_each_way(*simulated(n, p, rho, seed)) for seed in SEEDS], axis=0)
            ratios.setdefault((n, p), []).extend(races[:, 1])
            rows.append([f"{n:,} x {p:,}", rho, *map(_cell, races)])
    races = _each_way(real_design("diabetes"), load_diabetes().target)
    rows.append(["442 x 55, diabetes with interactions", "real", *map(_cell, races)])
    _plot(ratios)
    wide, square, tall = (
        span([each for (n, p), each in ratios.items() if low < n / p <= high])
        for low, high in pairwise([0, 0.1, 4, np.inf])
    )
    return Measured(
        table(["n x p", "rho", "C order", "Fortran order", "Defaults"], rows),
        f"{wide} times the speed of `lars_path` on wide data, {square} near square, {tall} on tall",
    )


def _cell(result):
    return f"{ms(result[0])} ms, **{result[1]:.1f}x**"


def _plot(ratios):
    with house_style():
        figure = Figure(figsize=(7.5, 3), layout="constrained")
        panel = figure.subplots()
        for place, values in enumerate(ratios.values()):
            panel.semilogy(place + np.linspace(-0.15, 0.15, len(values)), values, "o", color=BLUE)
        panel.axhline(1, color=GREY, linestyle="--")
        panel.set_xticks(range(len(ratios)), [f"{n:,}\nx {p:,}" for n, p in ratios])
        panel.set_yticks([1, 2, 5, 10, 20])
        plain_numbers(panel.yaxis)
        panel.set(ylabel="Times faster than lars_path", title="The Lasso path to 40 variables")
        PLOT.write_bytes(render(figure, "png")[0])


def puffer_section():
    def by_eigenvectors(X, y):
        squares, vectors = np.linalg.eigh(X @ X.T)
        F = (vectors / np.sqrt(squares)).T
        return F @ X, F @ y

    def measure(X, y):
        ours, ratio = race(X, y, {"preconditioner": "puffer", **RAW}, by_eigenvectors)
        return ours, ratio, ours / fastest(lambda: X @ X.T, 0.3)[0]

    rows, ratios = [], []
    for n, p in [(100, 300), (250, 32768), (500, 200_000)]:
        found = np.median([measure(*simulated(n, p, 0.5, seed)) for seed in SEEDS], axis=0)
        rows.append([f"{n:,} x {p:,}", _cell(found), f"{found[2]:.1f}"])
        ratios.append(found[1])
    return Measured(
        table(["n x p", "Puffer Lasso", "Over one Gram matrix"], rows),
        f"{span(ratios)} times the speed of `eigh` and `lars_path`, on data with p > n",
    )


def scaling_section():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        X, y = simulated(500, 200_000, 0.5)
        np.save(Path(folder, "X.npy"), X)
        tenth, X = X[:, :20_000].copy(), np.load(Path(folder, "X.npy"), mmap_mode="r")
        for options in ({}, {"preconditioner": "puffer"}, {"penalty": "enet"}, {"penalty": "mcp"}):
            small, _ = fastest(lambda o=options: fit_path(tenth, y, max_features=40, **o))
            large, _ = fastest(lambda o=options: fit_path(X, y, max_features=40, **o))
            share = peak_bytes(lambda o=options: fit_path(X, y, max_features=40, **o)) / X.nbytes
            name = next(iter(options.values()), "lasso")
            rows.append([name, ms(small), ms(large), f"{large / small:.1f}", f"{share:.0%}"])
    return table(["Fit", "p = 20,000, ms", "p = 200,000, ms", "Ratio", "Extra memory / X"], rows)
