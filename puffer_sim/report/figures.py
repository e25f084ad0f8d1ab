"""A study's figure: its plots, stacked."""

import math
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from puffer_sim.report import geometry
from puffer_sim.report.grid import Grid, grids_of, value_of
from puffer_sim.report.style import (
    GREY,
    RED,
    Style,
    house_style,
    plain_numbers,
    render,
    styles_for,
)
from puffer_sim.simulation.metrics import PROPORTIONS
from puffer_sim.study.config.layout import show
from puffer_sim.study.store.results import Results

_PANEL_WIDTH, _PANEL_HEIGHT, _NARROWEST = 3.3, 2.35, 6.4  # inches
_ABSENT = "n/a"  # the place of cells that lack an axis's parameter


def draw(results: Results, *formats: str) -> list[bytes]:
    grids = grids_of(results)
    heights = [_height(grid) for grid in grids]
    width = max(_NARROWEST, *(_PANEL_WIDTH * len(grid.places[0]) + 0.5 for grid in grids))
    with house_style():
        figure = Figure(figsize=(width, sum(heights) + 0.4), layout="constrained")
        figure.suptitle(
            textwrap.fill(results.layout.title, int(width * 11)), weight="bold", size=11
        )
        areas: Any = figure.subfigures(len(grids), squeeze=False, height_ratios=heights)
        for area, grid in zip(areas[:, 0], grids, strict=True):
            if grid.plot.title:
                area.suptitle(grid.plot.title, size=10, style="italic")
            if grid.plot.kind == "geometry" and geometry.can_draw(results):
                geometry.draw(area, results)
            elif grid.plot.kind == "heatmap" and grid.plot.y in results.layout.axes:
                _draw_heat_maps(area, grid)
            else:
                _draw_lines(area, grid)
        if warning := _warning(results, any(grid.is_cut for grid in grids)):
            figure.supxlabel(warning, color=RED, size=9)
        return render(figure, *formats)


def _height(grid: Grid) -> float:
    if grid.plot.kind == "geometry":
        return 6.2
    return max(_PANEL_HEIGHT * len(grid.places), 2.9) + 0.7


def _warning(results: Results, is_cut: bool) -> str:
    failed, missing = results.failed_fits, results.missing_fits
    parts = [f"{failed:,} fits failed (crosses mark where)"] * bool(failed)
    parts += [f"{missing:,} fits are missing"] * bool(missing)
    parts += ["there are too many panels to show all"] * is_cut
    return "; ".join(parts)


def _panels(area: SubFigure, grid: Grid, fill: Callable[[Axes, list[int]], None]) -> list[Axes]:
    axes: Any = area.subplots(len(grid.places), len(grid.places[0]), squeeze=False)
    for (i, j), panel in np.ndenumerate(axes):
        level = grid.places[i][j]
        if level not in grid.panels:
            panel.set_axis_off()
            continue
        fill(panel, grid.panels[level])
        facets = list(zip(grid.rows + grid.columns, level, strict=True))
        # In a line plot the metric names the vertical axis instead.
        facets = [each for each in facets if each[0] != "metric" or grid.plot.kind == "heatmap"]
        caption = grid.caption([name for name, _ in facets], tuple(value for _, value in facets))
        panel.set_title(textwrap.fill(caption, 42), y=1.0)
        is_lowest = i == len(axes) - 1 or grid.places[i + 1][j] not in grid.panels
        if is_lowest and grid.x != "method":
            panel.set_xlabel(grid.word(grid.x))
    return list(axes.flat)


def _draw_lines(area: SubFigure, grid: Grid) -> None:
    placed = (*grid.rows, *grid.columns, grid.x)
    names = ["method", *(axis for axis in grid.layout.method_axes if axis not in placed)]
    names += ["metric"] if grid.plot.overlay else []
    names = names[1:] if "method" in placed and len(names) > 1 else names
    levels = grid.levels(names)
    # A method keeps its own style on its first line.
    keys = [
        level[0] if level[0] not in [other[0] for other in levels[:i]] else repr(level)
        for i, level in enumerate(levels)
    ]
    styles = dict(zip(levels, styles_for(map(str, keys)).values(), strict=True))
    handles, by_metric = {}, dict[str, Axes]()

    def fill(panel: Axes, indices: list[int]) -> None:
        metric = grid.layout.series[indices[0]].metric
        if by_metric.setdefault(metric, panel) is not panel:
            panel.sharey(by_metric[metric])
        positions = _set_x_axis(panel, grid, indices)
        lines: dict[tuple[Any, ...], list[int]] = {}
        for index in indices:
            lines.setdefault(grid.level(index, names), []).append(index)
        for level, members in lines.items():
            shift = (levels.index(level) - (len(levels) - 1) / 2) * 0.5 / len(levels)
            handles[level] = _draw_line(panel, grid, members, styles[level], positions, shift)
        _set_y_axis(panel, grid, metric)

    _panels(area, grid, fill)
    listed = [level for level in levels if level in handles][:24]
    if grid.x != "method" or len(names) > 1:
        labels = [grid.caption(names, level) for level in listed]
        inches = 0.7 * len(labels) + 0.065 * sum(map(len, labels))
        lines = math.ceil(inches * area.dpi / area.bbox.width)
        legend_handles = [handles[level] for level in listed]
        area.legend(
            legend_handles, labels, loc="outside lower center", ncols=math.ceil(len(labels) / lines)
        )


def _set_x_axis(panel: Axes, grid: Grid, indices: list[int]) -> dict[Any, float] | None:
    """Set the scale and ticks. For an axis of names, return where each one is."""
    values = grid.x_values
    if grid.x in grid.layout.data_axes and (None,) in (grid.level(i, [grid.x]) for i in indices):
        values = list(dict.fromkeys(grid.level(index, [grid.x])[0] for index in indices))
    if any(isinstance(value, str | bool | None) for value in values):
        labels = [grid.caption([grid.x], (value,)) or _ABSENT for value in values]
        panel.set_xticks(
            range(len(values)), labels, rotation=30, ha="right", rotation_mode="anchor"
        )
        panel.set_xlim(-0.5, len(values) - 0.5)
        return {value: float(place) for place, value in enumerate(values)}
    is_spread = max(values) >= 16 * min(values) and np.median(values) < max(values) / 3
    if min(values) > 0 and (grid.plot.xscale == "log" or (not grid.plot.xscale and is_spread)):
        panel.set_xscale("log")
        room = min(38 / max(len(f"{value:g}") for value in values), 7.5)  # labels that fit
        ticks, least_ratio = [min(values)], (max(values) / min(values)) ** (1 / room)
        for value in sorted(values):
            ticks += [value] if value > ticks[-1] * least_ratio else []
        panel.set_xticks(ticks)
        panel.set_xticks([], minor=True)
        plain_numbers(panel.xaxis)
    return None


def _set_y_axis(panel: Axes, grid: Grid, metric: str) -> None:
    panel.set_ylabel(grid.plot.labels.get("y", "Mean") if grid.plot.overlay else grid.word(metric))
    if metric in grid.plot.lines:
        panel.axhline(grid.plot.lines[metric], color=GREY, linestyle="--", linewidth=0.9, zorder=1)
    if metric in PROPORTIONS:
        panel.set_ylim(-0.04, 1.04)
    elif grid.plot.yscale == "log":
        panel.set_yscale("log")
        plain_numbers(panel.yaxis)


def _draw_line(
    panel: Axes,
    grid: Grid,
    members: list[int],
    style: Style,
    positions: dict[Any, float] | None,
    shift: float,
) -> Any:
    results, plot = grid.results, grid.plot
    values = [value_of(grid.layout.series[index], grid.x) for index in members]
    if values[0] is None and grid.x in grid.layout.method_axes:
        # A method without the swept parameter is the same at every value of it.
        values = grid.x_values
        members = members[:1] * len(values)
    shift *= grid.x != "method"
    x = np.array([positions[value] + shift for value in values] if positions else values, float)
    order = np.array(members)[x.argsort()]
    x.sort()
    mean = results.summary["mean"].gather(order).to_numpy()
    column = "sd_of_replicates" if plot.band == "sd" else "se"
    spread = np.nan_to_num(results.summary[column].gather(order).to_numpy()) * (plot.band != "none")
    look: dict[str, Any] = {**style._asdict(), "zorder": 4 if style.linestyle == "-" else 3}
    if positions or len(x) == 1:
        look |= {"linestyle": "none", "markersize": 5}
        panel.vlines(x, mean - spread, mean + spread, color=style.color)
    else:
        look |= {"marker": None} if len(x) > 16 else {}
        panel.fill_between(x, mean - spread, mean + spread, color=style.color, alpha=0.16, lw=0)
    if plot.points:
        draws = results.values[order, :200]
        panel.plot(x.repeat(draws.shape[1]), draws.ravel(), ".", color=style.color, alpha=0.3, ms=3)
    failed = x[results.is_failed[order].any(axis=1)]
    if len(failed):
        along_top = panel.get_xaxis_transform()
        panel.plot(failed, [0.97] * len(failed), "x", color=style.color, ms=7, transform=along_top)
    return panel.plot(x, mean, **look)[0]


def _draw_heat_maps(area: SubFigure, grid: Grid) -> None:
    means, y_name = grid.results.summary["mean"].to_numpy(), str(grid.plot.y)
    xs, ys = (
        sorted((value for (value,) in grid.levels([name])), key=lambda v: (type(v) is str, v or 0))
        for name in (grid.x, y_name)
    )
    images: dict[str, list[Any]] = {}

    def fill(panel: Axes, indices: list[int]) -> None:
        metric, cells = grid.layout.series[indices[0]].metric, np.full((len(ys), len(xs)), np.nan)
        for index in indices:
            x, y = grid.level(index, [grid.x, y_name])
            cells[ys.index(y), xs.index(x)] = means[index]
            if grid.results.is_failed[index].any():
                panel.plot(xs.index(x), ys.index(y), "x", color=RED)
        alike = means[[i for i in grid.shown if grid.layout.series[i].metric == metric]]
        alike = alike[np.isfinite(alike)]
        low, high = (
            (0, 1) if metric in PROPORTIONS or not len(alike) else (alike.min(), alike.max())
        )
        image = panel.imshow(cells, "cividis", origin="lower", aspect="auto", vmin=low, vmax=high)
        images.setdefault(metric, []).append(image)
        panel.set_xticks(range(len(xs)), [_ABSENT if x is None else show(x) for x in xs])
        panel.set_yticks(range(len(ys)), [_ABSENT if y is None else show(y) for y in ys])
        panel.set_ylabel(grid.word(y_name))
        panel.grid(False)

    _panels(area, grid, fill)
    for metric, drawn in images.items():
        area.colorbar(drawn[0], ax=[image.axes for image in drawn], label=grid.word(metric))
