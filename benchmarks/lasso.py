"""The exact Lasso path beside scikit-learn's lars_path, which must find the same knots."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from selection_designs import real_design
from sklearn.datasets import load_diabetes
from sklearn.linear_model import lars_path
from timing import RAW, fastest, ms, peak_bytes, simulated, table

from puffer_sim import fit_path
from puffer_sim.report.style import BLUE, GREY, house_style, plain_numbers, render

SHAPES = {
    "small": (100, 300),
    "square": (1000, 1000),
    "wide": (250, 32768),
    "tall": (100_000, 300),
    "very wide": (500, 200_000),
}
PLOT = Path(__file__).parents[1] / "docs/performance.png"


def standardized(X, y):
    Z = X - X.mean(axis=0)
    Z /= np.sqrt(np.einsum("ij,ij->j", Z, Z))
    return Z, y - y.mean()


def race(X, y, options, prepare=lambda X, y: (X, y), gram=None):
    """Our time and theirs, for the same number of knots."""
    ours, path = fastest(lambda: fit_path(X, y, **{"max_features": 40, **options}))
    steps = len(path.lambdas) - 1
    theirs, (alphas, *_) = fastest(
        lambda: lars_path(*prepare(X, y), Gram=gram, method="lasso", max_iter=steps)
    )
    shared = min(len(alphas), steps, 200)
    np.testing.assert_allclose(alphas[:shared] * len(X), path.lambdas[:shared], rtol=1e-5)
    return ours, theirs


def section():
    rows, ratios = [], {}
    for name, shape in SHAPES.items():
        for rho in (0.1, 0.85):
            X, y = simulated(*shape, rho)
            races = [
                race(X, y, RAW),
                race(np.asfortranarray(X), y, RAW),
                race(X, y, {}, standardized),
            ]
            ratios.setdefault(f"{name}\n{shape[0]:,} x {shape[1]:,}", []).extend(
                b / a for a, b in races
            )
            rows.append([name, f"{shape[0]:,} x {shape[1]:,}", rho, *map(_cell, races)])
    X, y = simulated(*SHAPES["tall"], 0.1)
    rows.append(
        ["tall, `Gram='auto'`", "100,000 x 300", 0.1, _cell(race(X, y, RAW, gram="auto")), "", ""]
    )
    X, y = simulated(500, 500, 0.1)
    rows.append(
        ["whole path", "500 x 500", 0.1, _cell(race(X, y, {**RAW, "max_features": None})), "", ""]
    )
    X, y = real_design("diabetes"), load_diabetes().target
    races = [race(X, y, RAW), race(np.asfortranarray(X), y, RAW), race(X, y, {}, standardized)]
    rows.append(["diabetes, interactions", "442 x 55", "real", *map(_cell, races)])
    _plot(ratios)
    return table(["Shape", "n x p", "rho", "C order", "Fortran order", "Defaults"], rows)


def _cell(times):
    return f"{ms(times[0])} ms, **{times[1] / times[0]:.1f}x**"


def _plot(ratios):
    with house_style():
        figure = Figure(figsize=(6.4, 3), layout="constrained")
        panel = figure.subplots()
        for place, values in enumerate(ratios.values()):
            panel.semilogy(place + np.linspace(-0.15, 0.15, len(values)), values, "o", color=BLUE)
        panel.axhline(1, color=GREY, linestyle="--")
        panel.set_xticks(range(len(ratios)), ratios)
        panel.set_yticks([1, 2, 5, 10, 20])
        plain_numbers(panel.yaxis)
        panel.set(ylabel="Times faster than lars_path", title="The Lasso path to 40 variables")
        PLOT.write_bytes(render(figure, "png")[0])


def puffer_section():
    def by_svd(X, y):
        U, d, Vt = np.linalg.svd(X, full_matrices=False)
        return Vt, U.T @ y / d

    rows = []
    for shape in [(100, 300), (250, 32768), (500, 200_000)]:
        times = race(*simulated(*shape, 0.5), {"preconditioner": "puffer", **RAW}, by_svd)
        rows.append([f"{shape[0]:,} x {shape[1]:,}", ms(times[1]), _cell(times)])
    return table(["n x p", "SVD + lars_path, ms", "Puffer Lasso"], rows)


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
