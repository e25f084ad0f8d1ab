"""One metric against another, with a curve for each method along a sweep."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from puffer_sim.regression.arrays import Floats
from puffer_sim.report.grid import Grid, Level
from puffer_sim.report.panels import Panels, draw_level, means_and_bounds
from puffer_sim.report.style import RED, Style, plain_numbers

_MOST_NAMED = 12  # points on one curve
# Where a point's name may go, best first: the gap in points, and the direction.
_GAPS = (3.5, 11, 20, 30)
_DIRECTIONS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (0, -1), (1, 0), (-1, 0)])
_SAMPLES = 20  # along each stretch of a curve, to tell whether a name would cover it


def draw(panels: Panels) -> None:
    grid, plot, wording = panels.grid, panels.grid.plot, panels.wording
    x_metric, y_metric = str(plot.x), str(plot.y)
    along = grid.along or [grid.x] * (grid.x != "method")
    names = ["method", *grid.open_method_axes([*grid.rows, *grid.columns, *along])]
    styles, handles, drawn = panels.styles(names), dict[Level, Any](), list[Axes]()

    def fill(panel: Axes, indices: list[int]) -> None:
        drawn.append(panel)
        panels.share_y(panel, y_metric)
        if panel is not drawn[0]:
            panel.sharex(drawn[0])
        curves: dict[Level, dict[Level, dict[str, int]]] = {}
        for index in indices:
            curve = curves.setdefault(grid.level(index, names), {})
            curve.setdefault(grid.level(index, along), {})[grid.layout.series[index].metric] = index
        placer = _NamePlacer(panel)
        for level, curve in curves.items():
            points = {key: (of[x_metric], of[y_metric]) for key, of in curve.items() if len(of) > 1}
            if points:
                members = np.array(list(points.values()))
                handles[level] = line = _draw_curve(panel, grid, members, styles[level])
                texts = [_name(grid, along, values) for values in points]
                placer.add(line.get_xydata(), texts, styles[level].color)
        panels.set_y_label(panel, wording.word(y_metric))
        for metric, draw_line in ((x_metric, panel.axvline), (y_metric, panel.axhline)):
            if metric in plot.lines:
                draw_level(draw_line, plot.lines[metric])

    panels.draw(fill, wording.word(x_metric))
    for panel in drawn:
        panel.set(xscale=plot.xscale or "linear", yscale=plot.yscale)
        panel.margins(0.1)  # for the names of the outermost points
    for axis in (drawn[0].xaxis, drawn[0].yaxis):
        if axis.get_scale() == "log":
            plain_numbers(axis)
    panels.apply_limits(drawn[0], x_metric, "x")
    panels.apply_limits(drawn[0], y_metric, "y")
    if handles:
        title = f"Beside each point: {wording.word(along[0])}" if len(along) == 1 else ""
        panels.add_legend(names, handles, title)


def _name(grid: Grid, along: list[str], values: Level) -> str:
    """With one parameter the legend names it, so the value is enough."""
    if len(along) == 1 and values[0] is not None:
        return grid.wording.value(along[0], values[0])
    return grid.wording.caption(along, values)


def _draw_curve(panel: Axes, grid: Grid, members: Any, style: Style) -> Any:
    """`members` has a row for each point, with its series of the two metrics."""
    (x, left, right), (y, low, high) = (means_and_bounds(grid, each) for each in members.T)
    bars: dict[str, Any] = {"color": style.color, "alpha": 0.4, "linewidth": 0.8}
    panel.hlines(y, left, right, **bars)
    panel.vlines(x, low, high, **bars)
    is_failed = grid.results.is_failed[members].any(axis=(1, 2))
    if is_failed.any():
        panel.plot(x[is_failed], y[is_failed], "x", color=RED, ms=8, zorder=4)
    return panel.plot(x, y, **style.line(markersize=4, zorder=3))[0]


class _NamePlacer(Artist):
    """Moves each point's name to a free spot as the panel is drawn, so at any size or limits."""

    zorder = 0  # it must come before the names

    def __init__(self, panel: Axes) -> None:
        super().__init__()
        self._panel = panel
        panel.add_artist(self)
        self.set_in_layout(False)
        self._curves: list[Floats] = []
        self._names: list[Annotation] = []

    def add(self, points: Floats, texts: list[str], color: str) -> None:
        """Points that coincide share one name, which gives the first and last of their values."""
        self._curves.append(points)
        shared: dict[tuple[float, float], list[str]] = {}
        for (x, y), text in zip(points.tolist(), texts, strict=True):
            if text and np.isfinite([x, y]).all():
                shared.setdefault((x, y), []).append(text)
        spots = list(shared)
        for place in np.linspace(0, len(spots) - 1, min(len(spots), _MOST_NAMED)):
            own = shared[spots[round(place)]]
            name = self._panel.annotate(
                ", ".join(own if len(own) < 4 else [own[0], "\u2026", own[-1]]),
                spots[round(place)],
                (0, 0),
                textcoords="offset points",
                ha="center",
                va="center",
                color=color,
                size="small",
                in_layout=False,
                zorder=5,
                arrowprops={"arrowstyle": "-", "color": color, "lw": 0.4, "shrinkA": 0},
            )
            self._names.append(name)

    def draw(self, renderer: RendererBase) -> None:
        panel, point = self._panel, self._panel.figure.dpi / 72
        curves = [panel.transData.transform(each) for each in self._curves]
        markers = np.vstack([np.empty((0, 2)), *curves])
        stretches = (np.linspace(each[:-1], each[1:], _SAMPLES).reshape(-1, 2) for each in curves)
        ink, taken = np.vstack([markers, *stretches]), list[Bbox]()
        for name in self._names:
            anchor = panel.transData.transform(name.xy)
            name.set_visible(bool(panel.bbox.contains(*anchor)))
            if not name.get_visible():
                continue
            half = np.array(Text.get_window_extent(name, renderer).size) / 2
            spots = _free_spots(anchor, half, point, panel.bbox, markers, taken)
            # Covering a curve is about as bad as being one and a half steps further away.
            best = min(
                spots, key=lambda s: s.step + 1.5 * bool(s.box.count_contains(ink)), default=None
            )
            # Where there is no room, no name is better than two on top of each other.
            name.set_visible(best is not None)
            if best and name.arrow_patch:
                name.xyann = tuple((best.box.p0 + half - anchor) / point)
                name.arrow_patch.set_visible(best.step > 0)
                taken.append(best.box)
                ink = np.vstack([ink, np.linspace(anchor, best.box.p0 + half, _SAMPLES)])


class _Spot(NamedTuple):
    step: int  # among the gaps
    box: Bbox


def _free_spots(
    anchor: Floats, half: Floats, point: float, frame: Bbox, markers: Floats, taken: list[Bbox]
) -> Iterator[_Spot]:
    """For a name of twice the size `half`. All is in pixels, of which `point` make a point."""
    for (step, gap), direction in product(enumerate(_GAPS), _DIRECTIONS):
        middle = anchor + direction * (half + gap * point / np.hypot(*direction))
        box = Bbox([middle - half, middle + half])
        leader = np.linspace(anchor, middle, _SAMPLES)
        if (
            frame.count_contains(box.get_points()) == 2
            and not box.padded(point).count_overlaps(taken)
            and not box.padded(2 * point).count_contains(markers)
            and not any(other.count_contains(leader) for other in taken)
        ):
            yield _Spot(step, box)
