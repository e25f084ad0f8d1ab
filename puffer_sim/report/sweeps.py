"""A metric against a swept parameter: as lines, boxes, jittered points or differences."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.report.grid import Grid, Level, value_of
from puffer_sim.report.panels import ABSENT, Panels, draw_level, means_and_bounds
from puffer_sim.report.style import BLACK, Style, plain_numbers
from puffer_sim.study.config.layout import PROPORTIONS

_MOST_POINTS, _MOST_JITTERED = 200, 1000  # replicates of one series; more would be a blot
_MOST_MARKERS = 16  # on one line
# The share of the gap between two places on the axis that their methods spread over.
_SPREADS = {"box": 0.8, "jitter": 0.8}
_SPREAD_OF_MEANS = 0.5


class _Line(NamedTuple):
    """The series that share a style in one panel, from left to right."""

    x: Floats
    members: Indices
    style: Style
    slot: float | None  # its width at each place, if the axis has places and not numbers


def draw(panels: Panels) -> None:
    grid, kind = panels.grid, panels.grid.plot.kind
    names = _names_of_lines(grid)
    styles, handles, metrics = panels.styles(names), dict[Level, Any](), dict[Axes, str]()
    draw_marks = {"box": _draw_boxes, "jitter": _draw_jitter}.get(kind, _draw_means)

    def fill(panel: Axes, indices: list[int]) -> None:
        metrics[panel] = metric = grid.layout.series[indices[0]].metric
        panels.share_y(panel, metric)
        places = _set_x_axis(panels, panel, indices)
        lines: dict[Level, list[int]] = {}
        for index in indices:
            lines.setdefault(grid.level(index, names), []).append(index)
        # Where the axis or the panel already names the method, it has its place to itself.
        is_apart = names[0] == "method" and "method" in (*grid.rows, *grid.columns, grid.x)
        for level, members in lines.items():
            neighbours = [each for each in styles if each[0] == level[0] or not is_apart]
            slot = _SPREADS.get(kind, _SPREAD_OF_MEANS) / len(neighbours)
            shift = (neighbours.index(level) - (len(neighbours) - 1) / 2) * slot
            x, order = _positions(grid, members, places, shift)
            line = _Line(x, order, styles[level], slot if places else None)
            handles[level] = draw_marks(panel, grid, line)
            panels.mark_failures(panel, x, order, line.style.color)
        _set_y_axis(panels, panel, metric)
        if not places:
            panels.apply_limits(panel, grid.x, "x")

    panels.draw(fill, "" if grid.x == "method" else panels.wording.word(grid.x))
    for panel, metric in metrics.items():
        panels.apply_limits(panel, metric, "y")
    if grid.x != "method" or names != ["method"] or kind == "difference":
        panels.add_legend(names, handles, _legend_title(grid))


def _names_of_lines(grid: Grid) -> list[str]:
    """What tells one line of a panel from another."""
    facets = (*grid.rows, *grid.columns)
    names = grid.open_method_axes([*facets, grid.x]) + ["metric"] * grid.plot.overlay
    is_named = "method" in facets or (grid.x == "method" and grid.plot.overlay)
    return names if names and is_named else ["method", *names]


def _legend_title(grid: Grid) -> str:
    if grid.plot.kind != "difference":
        return ""
    intervals = "" if grid.plot.band == "none" else ", with paired 95% intervals"
    return f"Each method minus {grid.wording.method(str(grid.plot.baseline))}{intervals}"


def _set_x_axis(panels: Panels, panel: Axes, indices: list[int]) -> dict[Any, float] | None:
    """Set the scale and ticks. For an axis of separate places, return where each value is."""
    grid, plot = panels.grid, panels.grid.plot
    values = grid.x_values
    if grid.x in grid.layout.data_axes and (None,) in (grid.level(i, [grid.x]) for i in indices):
        values = list(dict.fromkeys(grid.level(index, [grid.x])[0] for index in indices))
    if not values or any(isinstance(value, str | bool | None) for value in values):
        values = values or [None]
        names = [grid.wording.caption([grid.x], [value]) or ABSENT for value in values]
    elif plot.kind in _SPREADS:
        values = sorted(values)
        names = [grid.wording.value(grid.x, value) for value in values]
    else:
        is_spread = max(values) >= 16 * min(values) and np.median(values) < max(values) / 3
        ends = [end for end in grid.limits(grid.x, "x") if end is not None]
        if min([*values, *ends]) > 0 and (plot.xscale == "log" or (not plot.xscale and is_spread)):
            panels.set_log_x(panel, values)
        return None
    panels.set_names_on_x(panel, names)
    if plot.kind in _SPREADS:
        panel.grid(axis="x", visible=False)
    return {value: float(place) for place, value in enumerate(values)}


def _set_y_axis(panels: Panels, panel: Axes, metric: str) -> None:
    plot, wording = panels.grid.plot, panels.wording
    label = wording.word("y", "Mean") if plot.overlay else wording.word(metric)
    if plot.kind == "difference":
        label = wording.word("y", "Difference") if plot.overlay else f"\u0394 {label}"
        panel.axhline(0, color=BLACK, linewidth=0.7, zorder=1)
    panels.set_y_label(panel, label)
    if metric in plot.lines:
        draw_level(panel.axhline, plot.lines[metric])
    if metric in PROPORTIONS and plot.kind != "difference":
        panel.set_ylim(-0.04, 1.04)
    elif plot.yscale == "log":
        panel.set_yscale("log")
        plain_numbers(panel.yaxis)


def _positions(
    grid: Grid, members: list[int], places: dict[Any, float] | None, shift: float
) -> tuple[Floats, Indices]:
    values = [value_of(grid.layout.series[index], grid.x) for index in members]
    if values[0] is None and grid.x in grid.layout.method_axes and grid.x_values:
        # A method without the swept parameter is the same at every value of it.
        values = grid.x_values
        members = members[:1] * len(values)
    x = np.array([places[value] + shift for value in values] if places else values, float)
    return np.sort(x), np.array(members)[x.argsort()]


def _draw_means(panel: Axes, grid: Grid, line: _Line) -> Any:
    x, color = line.x, line.style.color
    mean, low, high = means_and_bounds(grid, line.members)
    look = line.style.line(zorder=4 if line.style.linestyle == "-" else 3)
    if line.slot or len(x) == 1:
        look |= {"linestyle": "none", "markersize": 5}
        panel.vlines(x, low, high, color=color)
    else:
        look |= {"marker": None} if len(x) > _MOST_MARKERS else {}
        panel.fill_between(x, low, high, color=color, alpha=0.16, lw=0)
    if grid.plot.points:
        draws = grid.results.values[line.members, :_MOST_POINTS]
        panel.plot(x.repeat(draws.shape[1]), draws.ravel(), ".", color=color, alpha=0.3, ms=3)
    return panel.plot(x, mean, **look)[0]


def _draw_boxes(panel: Axes, grid: Grid, line: _Line) -> Any:
    assert line.slot is not None
    color = line.style.color
    edge = {"color": color, "linewidth": 0.9}
    drawn = panel.boxplot(
        [draws[np.isfinite(draws)] for draws in grid.results.values[line.members]],
        positions=line.x,
        widths=0.8 * line.slot,
        manage_ticks=False,
        patch_artist=True,
        showfliers=not grid.plot.points,
        boxprops={"facecolor": to_rgba(color, 0.25), "edgecolor": color, "linewidth": 0.9},
        medianprops={"color": color, "linewidth": 1.8, "solid_capstyle": "butt"},
        whiskerprops=edge,
        capprops=edge,
        flierprops={"marker": line.style.marker, "ms": 2.5, "mec": color, "mew": 0.6},
    )
    if grid.plot.points:
        _scatter_draws(panel, grid, line)
    return drawn["boxes"][0]


def _draw_jitter(panel: Axes, grid: Grid, line: _Line) -> Any:
    _scatter_draws(panel, grid, line)
    mean, low, high = means_and_bounds(grid, line.members)
    panel.vlines(line.x, low, high, color=BLACK, linewidth=1.0, zorder=3)
    look = line.style.line(linestyle="none", markersize=5, mec=BLACK, mew=0.6, zorder=4)
    return panel.plot(line.x, mean, **look)[0]


def _scatter_draws(panel: Axes, grid: Grid, line: _Line) -> None:
    assert line.slot is not None
    draws = grid.results.values[line.members, :_MOST_JITTERED]
    # A fixed seed, so that the same results always give the same picture.
    x = line.x[:, None] + np.random.default_rng(0).uniform(-0.35, 0.35, draws.shape) * line.slot
    panel.plot(x.ravel(), draws.ravel(), ".", color=line.style.color, alpha=0.4, ms=4.5, mew=0)
