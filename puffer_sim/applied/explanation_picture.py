"""The picture of `explain`: a row of four panels for each preconditioner."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from puffer_sim.applied.explanation import Explanation, View
from puffer_sim.applied.path_panel import PATH_HEIGHT, PLAIN_PATH, draw_path, spreads_of
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.report.panels import draw_level
from puffer_sim.report.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    RED,
    house_style,
    plain_numbers,
    render,
)
from puffer_sim.report.wording import Wording
from puffer_sim.report.wrapping import MARGIN, legend_below, wrapped

_WIDTH, _ROW_HEIGHT, _FONT_SIZE = 13.0, 3.0, 11.0  # two rows fill a wide slide
_TRUE_PATH: dict[str, Any] = {"color": BLUE, "linewidth": 1.5}
_RIGHT_SIGNS: dict[str, Any] = {"color": GREEN, "alpha": 0.14, "linewidth": 0}
_BINS = 60
_FEW = 30  # points, which can then be drawn large


def draw(explanation: Explanation, *formats: str) -> list[bytes]:
    views, support = explanation.views, explanation.draw.truth.support
    spreads = spreads_of(explanation.draw.data)
    bins = np.histogram_bin_edges(np.concatenate([[0], *(v.correlations for v in views)]), _BINS)
    with house_style(_FONT_SIZE, is_markup=True):
        size = _WIDTH, _ROW_HEIGHT * len(views) + 1.1
        figure = Figure(size, layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08))
        figure.suptitle(wrapped(_heading(explanation), _WIDTH - 2 * MARGIN, size="large"))
        panels: Any = figure.subplots(len(views), 4, width_ratios=[1.35, 1, 1, 1.2])
        for view, (path, spectrum, correlations, terms) in zip(views, panels, strict=True):
            _draw_path(path, view, spreads, support)
            _draw_spectrum(spectrum, view.singular_values)
            _draw_correlations(correlations, view.correlations, bins)
            _draw_terms(terms, view, support)
        # The same scale in each row, so that the eye can compare them.
        for column in panels.T[[0, 1, 3]]:
            ends = [panel.get_ylim() for panel in column]
            for panel in column:
                panel.set_ylim(np.min(ends), np.max(ends))
        handles = [
            Line2D([], [], **_TRUE_PATH),
            Line2D([], [], **PLAIN_PATH, marker="o"),
            Patch(**_RIGHT_SIGNS),
            Line2D([], [], color=RED, marker="o", linestyle="none"),
        ]
        labels = ["True variable", "Other variable", "Exactly the true signs"]
        labels += ["Breaks the irrepresentable condition (IC)"]
        is_cut = any(view.path.stop_reason == "max_features" for view in views)
        note = f"The Lasso's paths are drawn up to {views[0].path.limits.max_features} variables."
        legend_below(figure, handles, labels, note * is_cut)
        return render(figure, *formats)


def _heading(explanation: Explanation) -> str:
    layout, data = explanation.layout, explanation.draw.data
    sizes = {"n": data.n, "p": data.p, "s": len(explanation.draw.truth.support)}
    parameters = sizes | explanation.parameters
    if "rho" in layout.constants:
        parameters["rho"] = layout.constants["rho"]
    setting = Wording(layout, {}).caption(list(parameters), list(parameters.values()))
    return f"Before and after preconditioning: {setting} (replicate {explanation.replicate})"


def _draw_path(panel: Axes, view: View, spreads: Floats, support: Indices) -> None:
    draw_path(panel, view.path, spreads, dict.fromkeys(support.tolist(), _TRUE_PATH))
    panel.set_title("No \u03bb gives the true signs")
    if view.sign_interval:
        low, high = np.minimum(np.divide(view.sign_interval, view.path.lambdas[0] or 1.0), 1.0)
        panel.axvspan(low, high, **_RIGHT_SIGNS)
        panel.set_title(f"True signs from {high:.2g} to {low:.2g}")
    panel.set_ylabel(PATH_HEIGHT)
    font: dict[str, Any] = {"size": "large", "weight": "bold"}
    label = wrapped(view.label, 0.8 * _ROW_HEIGHT, **font)
    beside: dict[str, Any] = {
        "xycoords": panel.yaxis.label,
        "xytext": (-8, 0),
        "textcoords": "offset points",
    }
    panel.annotate(label, (0, 0.5), rotation=90, ha="right", va="center", **beside, **font)


def _draw_spectrum(panel: Axes, values: Floats) -> None:
    ranks, smallest = np.arange(1, len(values) + 1), values.min(initial=1.0)
    panel.semilogy(ranks, values, "o", color=BLACK, ms=5 if len(values) <= _FEW else 2.5)
    # A flat spectrum would otherwise be magnified until its rounding errors showed.
    panel.set_ylim(min(smallest, 0.5) / 1.3, 1.3)
    plain_numbers(panel.yaxis)
    panel.locator_params("x", integer=True, nbins=4)
    panel.set(xlabel="Rank", ylabel="Singular value / largest")
    panel.set_title(f"Condition number {1 / smallest:.3g}")


def _draw_correlations(panel: Axes, correlations: Floats, bins: Floats) -> None:
    counts, _ = np.histogram(correlations, bins)
    panel.stairs(counts / max(int(counts.sum()), 1), bins, fill=True, color=GREY)
    draw_level(panel.axvline, 0)
    panel.set(xlabel="Correlation of two columns", ylabel="Share of pairs")
    mean = (
        f"{correlations.mean():z.2f}".replace("-", "\u2212") if len(correlations) else "undefined"
    )
    panel.set_title(f"Mean correlation {mean}")


def _draw_terms(panel: Axes, view: View, support: Indices) -> None:
    panel.axhline(1, color=BLACK, linestyle="--", linewidth=1.1, zorder=4)
    panel.set(xlabel="Column", ylabel="Irrepresentable term", ylim=(0, 1.1))
    if view.terms is None:
        panel.set_title("The true columns are dependent")
        return
    others = np.setdiff1d(np.arange(len(view.terms)), support)
    terms = view.terms[others]
    size = float(np.clip(100 / max(len(others), 1) ** 0.5, 1.5, 7))
    for color, is_shown in ((GREY, terms < 1), (RED, terms >= 1)):
        # As an image, since thousands of points would make the PDF slow to open.
        look: dict[str, Any] = {"ms": size, "mew": 0, "rasterized": len(others) > _FEW}
        x, y = others[is_shown] + 1, terms[is_shown]
        panel.plot(x, y, "o", color=color, alpha=0.7, clip_on=False, in_layout=False, **look)
    panel.set(xlim=(0, 1.02 * len(view.terms) + 1), ylim=(0, 1.1 * max(view.irrepresentable, 1)))
    panel.locator_params("x", integer=True, nbins=4)
    panel.set_title(f"IC = {view.irrepresentable:.2f}; {(terms >= 1).sum():,} at 1 or above")
