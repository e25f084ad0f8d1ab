"""A metric's mean as a colour, over two swept parameters."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from puffer_sim.report.grid import Grid
from puffer_sim.report.panels import ABSENT, Panels
from puffer_sim.report.style import RED
from puffer_sim.report.wrapping import wrapped
from puffer_sim.study.config.layout import PROPORTIONS

_COLOUR_BAR_EMS = 6  # its width, with its ticks and its label


def draw(panels: Panels) -> None:
    grid, wording = panels.grid, panels.wording
    means, y_name = grid.results.summary["mean"].to_numpy(), str(grid.y)
    xs, ys = (
        sorted((value for (value,) in grid.levels([name])), key=lambda v: (type(v) is str, v or 0))
        for name in (grid.x, y_name)
    )
    x_names, y_names = (
        [ABSENT if value is None else wording.value(name, value) for value in values]
        for name, values in ((grid.x, xs), (y_name, ys))
    )
    images: dict[str, list[Any]] = {}
    bar = _COLOUR_BAR_EMS * panels.em / len(grid.places[0])
    panels.inner_width = max(panels.inner_width - bar, panels.inner_width / 2)

    def fill(panel: Axes, indices: list[int]) -> None:
        metric, cells = grid.layout.series[indices[0]].metric, np.full((len(ys), len(xs)), np.nan)
        for index in indices:
            x, y = grid.level(index, [grid.x, y_name])
            cells[ys.index(y), xs.index(x)] = means[index]
            if grid.results.is_failed[index].any():
                panel.plot(xs.index(x), ys.index(y), "x", color=RED)
        low, high = _colour_range(grid, metric)
        image = panel.imshow(cells, "cividis", origin="lower", aspect="auto", vmin=low, vmax=high)
        images.setdefault(metric, []).append(image)
        panels.set_names_on_x(panel, x_names)
        step = math.ceil(1.1 * panels.em * len(ys) / panels.inner_height)
        panel.set_yticks(range(0, len(ys), step), y_names[::step])
        panels.set_y_label(panel, wording.word(y_name))
        panel.grid(False)

    panels.draw(fill, wording.word(grid.x))
    for metric, drawn in images.items():
        label = wrapped(wording.word(metric), panels.inner_height)
        panels.area.colorbar(drawn[0], ax=[image.axes for image in drawn], label=label)


def _colour_range(grid: Grid, metric: str) -> tuple[float, float]:
    alike = [index for index in grid.shown if grid.layout.series[index].metric == metric]
    means = grid.results.summary["mean"].gather(alike).to_numpy()
    means = means[np.isfinite(means)]
    least, most = (0, 1) if metric in PROPORTIONS or not len(means) else (means.min(), means.max())
    low, high = grid.plot.limits.get(metric, (None, None))
    if low is None:
        low = least if high is None else min(least, high)
    return low, max(most, low) if high is None else high
