"""The path plot of `fit` and the spectrum plot of `diagnose`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from puffer_sim.applied.estimate import Estimate
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.select.fit import PathFit
from puffer_sim.regression.select.methods import PathMethod
from puffer_sim.report.style import GREY, house_style, plain_numbers, render, styles_for
from puffer_sim.tables.dataset import Dataset

_MOST_NAMED = 12


def path_plot(dataset: Dataset, chosen: Estimate, lasso: Estimate) -> bytes:
    """The plain Lasso's path beside the chosen one, or beside a preconditioned Lasso's."""
    fit = chosen.fit
    if not isinstance(fit, PathFit):
        kind = "puffer" if chosen.preconditioner == "none" else chosen.preconditioner
        fit = PathMethod.parse({"preconditioner": kind}).apply(fit.data)
    spreads = dataset.X.std(axis=0)
    picked = chosen.chosen
    named = picked[np.argsort(-np.abs(chosen.coef * spreads)[picked])][:_MOST_NAMED].tolist()
    with house_style():
        figure = Figure(figsize=(9, 4), layout="constrained")
        panels: Any = figure.subplots(1, 2, sharey=True)
        handles: dict[int, Any] = {}
        for panel, each in zip(panels, (lasso.fit, fit), strict=True):
            assert isinstance(each, PathFit)
            handles |= _draw_path(panel, each, spreads, named, max(2 * len(picked), 30))
        panels[0].set_ylabel("Coefficient \u00d7 sd of its column")
        figure.suptitle(f"Paths for {dataset.response}; chosen columns in colour")
        if handles:
            labels = [dataset.names[j][:40] for j in handles]
            figure.legend(list(handles.values()), labels, loc="outside right center")
        return render(figure, "png")[0]


def _draw_path(
    panel: Axes, fit: PathFit, spreads: Floats, named: list[int], size: int
) -> dict[int, Any]:
    path, styles = fit.trace(Limits(max_features=size)), styles_for(map(str, named))
    shares, handles = path.lambdas / (path.lambdas[0] or 1.0), {}
    for column, values in zip(path.columns.tolist(), path.values.T, strict=True):
        if column in named:
            look: dict[str, Any] = {**styles[str(column)]._asdict(), "marker": None}
            handles[column] = panel.plot(shares, values * spreads[column], zorder=3, **look)[0]
        else:
            panel.plot(shares, values * spreads[column], color=GREY, linewidth=0.6, alpha=0.6)
    panel.set(xlim=(1.02, 0), xlabel="\u03bb / largest \u03bb")
    panel.set_title(f"{fit.method.penalty.kind}, preconditioner {fit.method.preconditioner.kind}")
    return handles


def spectrum_plot(singular_values: dict[str, Floats]) -> bytes:
    with house_style():
        figure = Figure(figsize=(6.4, 3.6), layout="constrained")
        panel = figure.subplots()
        for kind, style in styles_for(singular_values).items():
            values = singular_values[kind]
            look: dict[str, Any] = {**style._asdict(), "marker": None}
            panel.semilogy(np.arange(1, len(values) + 1), values, label=kind, **look)
        plain_numbers(panel.yaxis)
        panel.set(xlabel="Singular value of X, largest first", ylabel="Its size in F X, relative")
        figure.suptitle("The spectrum before and after preconditioning", weight="bold")
        figure.legend(loc="outside lower center", ncols=5)
        return render(figure, "png")[0]
