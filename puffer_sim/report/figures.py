"""A study's figure: its plots, stacked."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, SubFigure

from puffer_sim.report import geometry, heat_maps, sweeps, tradeoffs
from puffer_sim.report.grid import MOST_COLUMNS, Grid, grids_of
from puffer_sim.report.panels import Panels
from puffer_sim.report.style import RED, house_style, no_glyph_warnings, note_missing_glyphs, render
from puffer_sim.report.wrapping import MARGIN, height_of, wrapped
from puffer_sim.study.store.results import Results

_PANEL_WIDTH, _NARROWEST = 3.3, 6.4  # inches
_PANEL_HEIGHT, _LONE_ROW_HEIGHT, _GEOMETRY_HEIGHT = 2.35, 2.9, 6.2  # the most, in inches
_PANEL_SHAPE = 0.8  # height over width
_LEAST_PANEL_EMS = 12  # a smaller panel would be all labels


class StudyFigure(Figure):
    """A figure that a notebook shows without pyplot, and whose PDF a journal accepts."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42}), no_glyph_warnings():
            super().savefig(*args, **kwargs)


def draw(results: Results, *formats: str) -> list[bytes]:
    """The figure's file in each format."""
    with house_style(results.layout.page.font_size, is_markup=True):
        return render(_build(results), *formats)


def figure_of(results: Results) -> Figure:
    """The figure itself, which keeps its look under any other Matplotlib settings."""
    with house_style(results.layout.page.font_size, is_markup=True):
        figure = _build(results)
        # Matplotlib makes ticks as it draws, from whatever settings are then in force.
        settings = matplotlib.rcParams
        for panel in figure.axes:
            panel.tick_params(
                which="both", labelsize=settings["font.size"], grid_color=settings["grid.color"]
            )
        figure.draw_without_rendering()
        note_missing_glyphs(figure)
    return figure


def _build(results: Results) -> Figure:
    page = results.layout.page
    least_panel = _LEAST_PANEL_EMS * page.font_size / 72
    most_columns = int(np.clip((page.width or np.inf) / least_panel, 1, MOST_COLUMNS))
    grids = grids_of(results, most_columns)
    n_columns = max(len(grid.places[0]) for grid in grids)
    width = page.width or max(_NARROWEST, max(_PANEL_WIDTH, least_panel) * n_columns + 0.5)
    figure = StudyFigure(figsize=(width, width), layout="constrained")
    FigureCanvasAgg(figure)  # without a canvas, each measurement would make a renderer of its own
    room, texts = width - 2 * MARGIN, []
    if page.heading:
        font: dict[str, Any] = {"weight": "bold", "size": 1.2 * page.font_size}
        title = grids[0].wording.markup(results.layout.title)
        texts.append(figure.suptitle(wrapped(title, room, **font), **font))
    if warning := _warning(results, any(grid.is_cut for grid in grids)):
        texts.append(figure.supxlabel(wrapped(warning, room), color=RED, size=page.font_size))
    stack = figure.add_gridspec(len(grids))
    heights = [_draw_grid(figure.add_subfigure(stack[i]), grid) for i, grid in enumerate(grids)]
    stack.set_height_ratios(heights)
    figure.set_figheight(sum(heights) + sum(height_of(text) + 2 * MARGIN for text in texts))
    return figure


def _draw_grid(area: SubFigure, grid: Grid) -> float:
    """Returns the height that it needs."""
    plot, page, width = grid.plot, grid.layout.page, area.bbox.width / area.dpi
    title_height = 0.0
    if plot.title:
        font: dict[str, Any] = {"style": "italic", "size": 1.1 * page.font_size}
        title = wrapped(grid.wording.markup(plot.title), width - 2 * MARGIN, **font)
        title_height = height_of(area.suptitle(title, **font)) + 2 * MARGIN
    if plot.kind == "geometry" and geometry.can_draw(grid.results):
        geometry.draw(area, grid.results)
        return title_height + 2 * (page.panel_height or min(_GEOMETRY_HEIGHT, 1.1 * width) / 2)
    highest = _PANEL_HEIGHT if len(grid.places) > 1 else _LONE_ROW_HEIGHT
    suited = min(_PANEL_SHAPE * width / len(grid.places[0]), highest)
    least = _LEAST_PANEL_EMS * page.font_size / 72
    panels = Panels(area, grid, page.panel_height or max(suited, least))
    if plot.kind == "tradeoff":
        tradeoffs.draw(panels)
    elif grid.y in grid.layout.axes:
        heat_maps.draw(panels)
    else:
        sweeps.draw(panels)
    return title_height + panels.height


def _warning(results: Results, is_cut: bool) -> str:
    failed, missing = results.failed_fits, results.missing_fits
    parts = [f"{failed:,} fits failed (crosses mark where)"] * bool(failed)
    parts += [f"{missing:,} fits are missing"] * bool(missing)
    parts += ["there are too many panels to show all"] * is_cut
    return "; ".join(parts)
