"""The plots of `fit`."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit, ndtri

from puffer_sim.applied.analysis import Analysis
from puffer_sim.applied.path_panel import PATH_HEIGHT, draw_path, enough_path, spreads_of
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.tails import robust_sd
from puffer_sim.regression.select.methods import PathMethod
from puffer_sim.report.style import BLUE, GREY, RED, house_style, render, styles_for
from puffer_sim.report.wrapping import legend_below

_MOST_NAMED, _MOST_BARS = 12, 25  # more would not be legible
_MOST_POINTS = 4000
_EDGE = 1.6  # of the residual plot, in the largest residual that is not an outlier
# With the rows or columns past which its picture would take longer than the fit. Near p = n, Puffer
# leaves a logistic fit so much freedom that it has no path to show.
_SHOWN_PRECONDITIONER = {"gaussian": ("puffer", 2000), "binomial": ("trim", 500)}
_CALIBRATION_GROUPS = 10


def path_plot(analysis: Analysis) -> bytes:
    """The plain Lasso's path beside the chosen one, or beside a preconditioned Lasso's."""
    dataset, chosen, data = analysis.dataset, analysis.chosen, analysis.chosen.data
    fits, title = [analysis.lasso.path_fit, chosen.path_fit], f"Paths for {dataset.response}"
    if chosen.posterior:
        if analysis.is_outlier.any():
            is_ordinary = (~analysis.is_outlier).astype(float)
            data = Data(analysis.data.predictors.reweighted(is_ordinary), analysis.data.y)
            title += ", without the outliers"
        family = analysis.method.family
        kind, largest = _SHOWN_PRECONDITIONER[family]
        kinds = "none", kind if min(data.n, data.p) <= largest else "sketched"
        settings = {"family": family, "fit_intercept": analysis.method.fit_intercept}
        fits = [PathMethod.parse({**settings, "preconditioner": k}).apply(data) for k in kinds]
    spreads = spreads_of(chosen.data)
    picked = np.setdiff1d(chosen.support, dataset.kept).astype(int)
    named = picked[np.argsort(-np.abs(chosen.coef * spreads)[picked])][:_MOST_NAMED].tolist()
    looks = {int(j): style.line(marker=None) for j, style in styles_for(map(str, named)).items()}
    with house_style():
        figure = Figure(figsize=(9, 4), layout="constrained")
        panels: Any = figure.subplots(1, 2, sharey=True)
        handles: dict[int, Any] = {}
        for panel, each in zip(panels, fits, strict=True):
            assert each is not None
            path, method = each.trace(enough_path(len(picked))), each.method
            handles |= draw_path(panel, path, spreads, looks)
            panel.set_title(f"{method.penalty.kind}, preconditioner {method.preconditioner.kind}")
        panels[0].set_ylabel(PATH_HEIGHT)
        figure.suptitle(f"{title}; chosen columns in colour")
        if handles:
            labels = [dataset.names[j][:40] for j in handles]
            figure.legend(list(handles.values()), labels, loc="outside right center")
        return render(figure, "png")[0]


def residual_plot(analysis: Analysis) -> bytes:
    data, chosen = analysis.data, analysis.chosen
    columns = data.predictors.storage.entries(chosen.support)
    fitted = chosen.coef[chosen.support] @ columns + chosen.intercept
    weights = analysis.dataset.weights
    residuals = (data.y - fitted) * (1.0 if weights is None else np.sqrt(weights / weights.mean()))
    quantiles = ndtri((residuals.argsort().argsort() + 0.5) / data.n)
    # Many points would only hide each other. Those in the tails all stay.
    is_shown = (np.arange(data.n) % (1 + data.n // _MOST_POINTS) == 0) | (np.abs(quantiles) > 2.5)
    with house_style():
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        left, right = figure.subplots(1, 2, sharey=True)
        # A gross error would flatten all the other points, so it is drawn at the edge.
        limit = _EDGE * np.abs(residuals[~analysis.is_outlier]).max() or 1.0
        is_beyond, drawn = np.abs(residuals) > limit, np.clip(residuals, -limit, limit)
        look: dict[str, Any]
        for rows, look in (
            (~analysis.is_outlier & is_shown, {"color": BLUE, "marker": "o", "alpha": 0.6}),
            (analysis.is_outlier & ~is_beyond, {"color": RED, "marker": "o", "label": "outlier"}),
            (is_beyond, {"color": RED, "marker": "D", "label": "outlier beyond the axis"}),
        ):
            if rows.any():
                left.plot(fitted[rows], drawn[rows], linestyle="none", **look)
                right.plot(quantiles[rows], drawn[rows], linestyle="none", **look | {"label": ""})
        left.axhline(0, color=GREY, linewidth=0.9)
        middle, ends = np.median(residuals), np.array([quantiles.min(), quantiles.max()])
        right.plot(ends, middle + robust_sd(residuals - middle) * ends, color=GREY, linewidth=0.9)
        left.set(xlabel=f"Fitted {analysis.dataset.response}", ylabel="Residual")
        right.set(xlabel="Normal quantile")
        if analysis.is_outlier.any():
            figure.legend(loc="outside lower center", ncols=2)
        return render(figure, "png")[0]


def calibration_plot(analysis: Analysis) -> bytes:
    """For a logistic fit: how far apart it puts the classes, and whether its odds are right."""
    assert analysis.classes is not None
    coef, intercept = analysis.chosen.predictive
    data, is_used = analysis.data, ~analysis.is_coded
    chances, y = expit(data.predictors.storage.times(coef) + intercept)[is_used], data.y[is_used]
    weights = data.predictors.space(True).roots[is_used] ** 2
    # Rows with equal probabilities stay together, whatever their order in the file.
    edges = np.quantile(chances, np.linspace(0, 1, _CALIBRATION_GROUPS + 1)[1:-1])
    groups = np.unique(edges.searchsorted(chances), return_inverse=True)[1]
    expected, observed = (
        np.bincount(groups, weights * each) / np.bincount(groups, weights) for each in (chances, y)
    )
    with house_style():
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        left, right = figure.subplots(1, 2)
        bins = np.linspace(0, 1, 21).tolist()
        bars = [
            left.hist(chances[y == value], bins, color=color, alpha=0.55)[2]
            for value, color in enumerate((BLUE, RED))
        ]
        right.plot([0, 1], [0, 1], color=GREY, linewidth=0.9)
        right.plot(expected, observed, "o", color=BLUE, markersize=5)
        name = analysis.classes[1][:40]
        left.set(xlabel=f"Fitted probability of {name}", ylabel="Rows")
        right.set(xlabel="Mean fitted probability", ylabel=f"Share that are {name}")
        legend_below(figure, bars, [each[:40] for each in analysis.classes])
        return render(figure, "png")[0]


def inclusion_plot(analysis: Analysis) -> bytes:
    """Every column's probability in the file's order, above the likeliest ones by name."""
    dataset, chosen, runners_up = analysis.dataset, analysis.chosen, analysis.runners_up()
    assert chosen.posterior is not None
    # A kept column has no probability to show, since it was never in question.
    inclusion = chosen.posterior.doubt.inclusion
    support = np.setdiff1d(chosen.support, dataset.kept).astype(int)
    named = sorted([*support.tolist(), *runners_up], key=lambda j: -inclusion[j])[:_MOST_BARS]
    with house_style():
        height = 0.9 + 0.2 * len(named)
        figure = Figure(figsize=(6.4, 2.5 + height), layout="constrained")
        top, bottom = figure.subplots(2, height_ratios=[2.2, height])
        # Points too low to tell from the axis are left out, or a wide X would take long to draw.
        shown = np.flatnonzero((inclusion > 0.002) & (chosen.coef == 0))
        for columns, color, label in ((shown, GREY, "not chosen"), (support, BLUE, "chosen")):
            top.vlines(columns + 1, 0, inclusion[columns], color, linewidth=0.7)
            top.plot(columns + 1, inclusion[columns], "o", color=color, label=label)
        margin = 0.5 + len(inclusion) / 80
        top.set(xlim=(1 - margin, len(inclusion) + margin), ylim=(0, 1.05))
        top.set(xlabel="Predictor, in the order of the file", ylabel="Probability")
        top.locator_params("x", integer=True)
        bottom.barh(
            range(len(named)),
            inclusion[named],
            color=[BLUE if chosen.coef[j] else GREY for j in named],
        )
        bottom.set_yticks(range(len(named)), [dataset.names[j][:40] for j in named])
        bottom.set(xlim=(0, 1), ylim=(max(len(named), 1) - 0.4, -0.6), xlabel="Probability")
        bottom.grid(axis="y", visible=False)
        figure.suptitle(f"Which columns have an effect of their own on {dataset.response}?")
        figure.legend(loc="outside lower center", ncols=2)
        return render(figure, "png")[0]
