"""Whole commands, start-up and drawing included."""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import cache
from pathlib import Path
from time import perf_counter

import numpy as np
from stopwatch import fastest
from timing import Measured, simulated, table

from puffer_sim import load_results
from puffer_sim.report.figures import draw
from puffer_sim.study.config.loading import load_study
from puffer_sim.study.run.backends import usable_cores

FIGURES = [f"fig{number}" for number in range(1, 8)]
SIZES = {"small": (80, 30), "large": (200, 20_000)}
STUDIES = ("fig1", "fig4")
CALLS = (
    "fit_path(X, y)",
    "precondition(X, y)",
    "irrepresentable(X, beta, 'puffer')",
    "PufferRegressor().fit(X, y)",
    "PufferClassifier().fit(X, y > 0)",
    "run_study(study, out=f'results/{study}')",
    "load_results(f'results/{study}').summary",
    "plot_study(f'results/{study}')",
)
FIRST_CALLS = {
    "`run fig1`": "run fig1 --out first",
    "`fit`": "fit small.csv --response y",
    "`fit`, two classes,": "fit small-01.csv --response y",
}
TINY = """
data: {n: 10, p: 3, signal: {s: 1}}
methods: {lasso: {fit_intercept: false, standardize: false}}
metrics: [snr]
"""


def seconds(*arguments, env=None):
    line = [sys.executable, *map(str, arguments)]
    line[1:1] = [] if arguments[0] == "-c" else ["-m", "puffer_sim"]
    start = perf_counter()
    done = subprocess.run(line, capture_output=True, env={**os.environ, **(env or {})})
    assert done.returncode == 0, done.stderr
    return perf_counter() - start


@cache
def unavoidable(n, p):
    """Seconds for the normal numbers, for the Gram matrix, and for one pass over X."""
    rng = np.random.Generator(np.random.SFC64(0))
    X, residuals = rng.standard_normal((n, p)), rng.standard_normal(n)
    jobs = [
        lambda: rng.standard_normal(out=X),
        lambda: X @ X.T if n <= p else X.T @ X,
        lambda: residuals @ X,
    ]
    return [fastest(job, 0.2)[0] for job in jobs]


def floor(name):
    study, total = load_study(name), 0.0
    for cell in study.cells:
        draw, gram, one_pass = unavoidable(*cell.data.shape)
        total += draw + gram * (name != "fig1") + len(study.layout.labels) * one_pass
    return total * study.layout.replicates / usable_cores()


def figures_section():
    floors = {name: floor(name) for name in FIGURES if name != "fig5"}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        times = {name: seconds("run", name) for name in floors}
        times["all seven"] = seconds("run", *FIGURES, "--out", "all")
    floors["all seven"] = sum(floors.values())
    rows = [
        [k, f"{times[k]:.1f}", f"{floors[k]:.2g}", f"{times[k] / floors[k]:,.1f}"] for k in times
    ]
    return Measured(
        table(["Figure", "Seconds", "Floor", "Ratio"], rows),
        f"all seven in {times['all seven']:.0f} s, which is"
        f" {times['all seven'] / floors['all seven']:.1f} times the unavoidable arithmetic",
    )


def runner_section():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        one, two = (seconds("run", "fig7", "--jobs", jobs, "--out", jobs) for jobs in (1, 2))
        rerun, redraw = seconds("run", "fig7", "--out", 2), _drawing_seconds("2")
        Path("tiny.yaml").write_text(TINY, "utf-8")
        whole = seconds("run", "tiny.yaml", "--jobs", 1, "--replicates", 100_000, "--out", "small")
        (cell,) = load_study("tiny.yaml").cells
        work = fastest(lambda: [list(cell.measure(r, [0])) for r in range(10_000)])[0] * 10
        seconds("run", "tiny.yaml", "--replicates", 1_000_000, "--out", "large")
        small, large = (fastest(lambda f=f: load_results(f).summary)[0] for f in ("small", "large"))
    rows = [
        ["Figure 7 on one worker, and on two", f"{one:.1f} s, {two:.1f} s: {one / two:.2f}x"],
        [
            "The runner's own cost, on 100,000 tiny replicates",
            f"{(whole - work) / 100:.3f} ms each",
        ],
        ["Figure 7 again, when finished", f"{rerun:.1f} s, of which {redraw:.1f} s is drawing"],
        ["Reading and summarising 100,000 rows, and 1,000,000", f"{small:.3f} s, {large:.3f} s"],
    ]
    return table(["Job", "Time"], rows)


def _drawing_seconds(folder):
    results = load_results(folder)
    return fastest(lambda: draw(results, "png", "pdf"))[0]


def _script(call, n, p, study):
    lines = [
        f"import numpy as np; from puffer_sim import {call.split('(')[0]}",
        f"X = np.random.default_rng(0).normal(size=({n}, {p})); study = '{study}'",
        "y = X[:, :5].sum(1) + X[::-1, 9]; beta = np.eye(1, X.shape[1])[0]",
    ]
    return ["-c", "; ".join([*lines, call])]


def _jobs():
    """For each command, its arguments on a small input and perhaps a large one."""
    jobs = {}
    for command in ("--help", "list", "init fig1", "schema"):
        jobs[f"`{command}`"] = [command.split()]
    for command in ("run --dry-run", "plot", "check", "status", "report", "explain"):
        jobs[f"`{command}`"] = [[*command.split(), each] for each in STUDIES]
    jobs["`replay`"] = [
        ["replay", "fig1", "--where", "sd=1"],
        ["replay", "fig4", "--where", "p=32768", "--where", "rho=0.85"],
    ]
    jobs["`merge`"] = [["merge", f"results/{each}", "--out", f"m{each}"] for each in STUDIES]
    jobs["`compare`"] = [["compare", *[f"results/{each}/summary.csv"] * 2] for each in STUDIES]
    for command in ("fit", "fit --stability", "diagnose"):
        jobs[f"`{command}`"] = [
            [*command.split(), f"{size}.csv", "--response", "y"] for size in SIZES
        ]
    jobs["`fit`, two classes"] = [["fit", f"{size}-01.csv", "--response", "y"] for size in SIZES]
    jobs["`fit --out`"] = [["fit", f"{k}.csv", "--response", "y", "--out", k] for k in SIZES]
    jobs["`predict`"] = [["predict", size, f"{size}.csv"] for size in SIZES]
    for call in CALLS:
        inputs = zip(SIZES.values(), STUDIES, strict=True)
        jobs[f"a script with `{call}`"] = [_script(call, *shape, study) for shape, study in inputs]
    return jobs


def commands_section():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, shape in SIZES.items():
            X, y = simulated(*shape, 0.5, s=5)
            header = ",".join(["y", *(f"x{j}" for j in range(shape[1]))])
            for file, response in ((f"{name}.csv", y), (f"{name}-01.csv", y > 0)):
                np.savetxt(file, np.c_[response, X], "%.8g", ",", header=header, comments="")
        seconds("run", *STUDIES)
        rows = [
            [k, *(f"{seconds(*each):.2f}" for each in both), ""][:3] for k, both in _jobs().items()
        ]
        for name, arguments in FIRST_CALLS.items():
            cold = seconds(*arguments.split(), env={"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")})
            rows.append([f"{name} just after installing, which compiles", f"{cold:.2f}", ""])
    return table(["Command", "Small, s", "Large, s"], rows)
