"""What every kind of plot shares: its grid of panels, their axes, its styles and its legend."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from puffer_sim.report.grid import Grid, Level
from puffer_sim.report.pairing import Differences
from puffer_sim.report.style import GREY, Style, plain_numbers, styles_for
from puffer_sim.report.wrapping import height_of, legend_below, width_of, wrapped

ABSENT = "n/a"  # the place of cells that lack an axis's parameter
_MOST_IN_LEGEND = 24
_AXIS_EMS = 5.5  # the room that a vertical axis takes, with its ticks and its label
_CAPTION_EMS = 3.0  # the same for a panel's caption and the ticks below it
_MOST_LOG_TICKS = 7.5
_SLANT = 30  # degrees, for names that do not fit side by side


class Panels:
    """A grid's panels on one area of the figure. Sizes are in inches."""

    def __init__(self, area: SubFigure, grid: Grid, panel_height: float) -> None:
        self.area, self.grid, self.wording = area, grid, grid.wording
        self.em = grid.layout.page.font_size / 72
        column = area.bbox.width / area.dpi / len(grid.places[0])
        # What is left inside a panel's axes, and so the room for their labels.
        self.inner_width = max(column - _AXIS_EMS * self.em, column / 2)
        self.inner_height = max(panel_height - _CAPTION_EMS * self.em, panel_height / 2)
        self._panel_height, self._legend_height = panel_height, 0.0
        self._extra_heights = {"captions": 0.0, "ticks": 0.0, "x label": 0.0}
        self._first_of_metric: dict[str, Axes] = {}

    @property
    def height(self) -> float:
        """Of all that has been drawn, so that no legend or long label squeezes the panels."""
        extra = self._extra_heights
        row = self._panel_height + extra["captions"] + extra["ticks"]
        return row * len(self.grid.places) + extra["x label"] + self._legend_height

    def _make_room(self, part: str, height: float) -> None:
        self._extra_heights[part] = max(self._extra_heights[part], height)

    def draw(self, fill: Callable[[Axes, list[int]], None], x_label: str) -> None:
        """`fill` is given each panel and its series."""
        grid = self.grid
        axes: Any = self.area.subplots(len(grid.places), len(grid.places[0]), squeeze=False)
        for (i, j), panel in np.ndenumerate(axes):
            level = grid.places[i][j]
            if level not in grid.panels:
                panel.set_axis_off()
                continue
            fill(panel, grid.panels[level])
            facets = dict(zip(grid.rows + grid.columns, level, strict=True))
            if grid.plot.kind != "heatmap":
                facets.pop("metric", None)  # it names the vertical axis instead
            caption = self.wording.caption(list(facets), list(facets.values()))
            caption = wrapped(caption, self.inner_width, size=panel.title.get_fontsize())
            panel.set_title(caption, y=1.0)
            self._make_room("captions", 1.2 * self.em * caption.count("\n"))
            if i == len(axes) - 1 or grid.places[i + 1][j] not in grid.panels:
                label = panel.set_xlabel(wrapped(x_label, self.inner_width))
                self._make_room("x label", height_of(label) + self.em)

    def styles(self, names: Sequence[str]) -> dict[Level, Style]:
        """One for each line. A method keeps its own style on its first line."""
        levels, keys = self.grid.levels(names), dict[str, None]()
        for level in levels:
            keys[repr(level) if str(level[0]) in keys else str(level[0])] = None
        # Methods that this plot leaves out keep their styles too, so that all plots agree.
        methods = self.grid.layout.labels if names[0] == "method" else {}
        styles = styles_for({**methods, **keys})
        return {level: styles[key] for level, key in zip(levels, keys, strict=True)}

    def add_legend(self, names: Sequence[str], handles: dict[Level, Any], title: str = "") -> None:
        listed = [level for level in self.grid.levels(names) if level in handles][:_MOST_IN_LEGEND]
        labels = [self.wording.caption(names, level) or ABSENT for level in listed]
        legend = legend_below(self.area, [handles[level] for level in listed], labels, title)
        self._legend_height = height_of(legend) + self.em

    def set_y_label(self, panel: Axes, label: str) -> None:
        panel.set_ylabel(wrapped(label, self.inner_height))

    def share_y(self, panel: Axes, metric: str) -> None:
        if self._first_of_metric.setdefault(metric, panel) is not panel:
            panel.sharey(self._first_of_metric[metric])

    def set_names_on_x(self, panel: Axes, names: Sequence[str]) -> None:
        """At 0, 1, 2 and so on: upright if they fit, or else slanted and perhaps thinned."""
        places, room = range(len(names)), self.inner_width / len(names) - self.em / 2
        if all(width_of(word) <= room for name in names for word in _unbroken(name)):
            panel.set_xticks(places, [wrapped(name, room) for name in names])
        else:
            step = math.ceil(2 * self.em * len(names) / self.inner_width)
            slanted = [wrapped(name, max(self.inner_width, 12 * self.em)) for name in names[::step]]
            panel.set_xticks(
                places[::step], slanted, rotation=_SLANT, ha="right", rotation_mode="anchor"
            )
        panel.set_xlim(-0.5, len(names) - 0.5)
        self._make_room("ticks", max(map(height_of, panel.get_xticklabels())) - self.em)

    def set_log_x(self, panel: Axes, values: Sequence[float]) -> None:
        """With ticks at the swept values, or at as many of them as fit."""
        panel.set_xscale("log")
        widest = width_of(max((f"{value:g}" for value in values), key=len)) + self.em
        room = min(self.inner_width / widest, _MOST_LOG_TICKS)
        ticks, least_ratio = [min(values)], (max(values) / min(values)) ** (1 / room)
        for value in sorted(values):
            ticks += [value] if value > ticks[-1] * least_ratio else []
        panel.set_xticks(ticks)
        panel.set_xticks([], minor=True)
        plain_numbers(panel.xaxis)

    def mark_failures(self, panel: Axes, x: Any, members: Any, color: str) -> None:
        failed = x[self.grid.results.is_failed[members].any(axis=1)]
        if len(failed):
            along_top = panel.get_xaxis_transform()
            panel.plot(failed, [0.97] * len(failed), "x", color=color, ms=7, transform=along_top)

    def apply_limits(self, panel: Axes, name: str, axis: str) -> None:
        """Call it when all is drawn, since an end that is left free is fixed from then on."""
        if (ends := self.grid.limits(name, axis)) != (None, None):
            (panel.set_xlim if axis == "x" else panel.set_ylim)(*ends)


def _unbroken(name: str) -> list[str]:
    """A formula is measured whole."""
    return [name] if "$" in name else name.split()


def draw_level(draw_line: Callable[..., Any], level: float) -> None:
    """Give it a panel's `axhline` or `axvline`."""
    draw_line(level, color=GREY, linestyle="--", linewidth=0.9, zorder=1)


def means_and_bounds(grid: Grid, members: Any) -> tuple[Any, Any, Any]:
    """Each series' mean, with the ends of the band that the plot asks for."""
    results, band = grid.results, grid.plot.band
    mean = results.summary["mean"].gather(members).to_numpy()
    if band == "none":
        return mean, mean, mean
    if isinstance(results, Differences):
        bounds = results.bounds[members]
        low, high = np.where(np.isfinite(bounds), bounds, np.nan).T
        return mean, low, high
    column = "sd_of_replicates" if band == "sd" else "se"
    spread = np.nan_to_num(results.summary[column].gather(members).to_numpy())
    return mean, mean - spread, mean + spread
