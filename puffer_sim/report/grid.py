"""Which series go in which panel of a plot."""

import math
from collections.abc import Callable, Container, Sequence
from typing import Any

from puffer_sim.report.style import SYMBOLS, WORDS
from puffer_sim.study.config.layout import Series, show
from puffer_sim.study.config.schema import Plot
from puffer_sim.study.store.results import Results

MOST_ROWS, MOST_COLUMNS = 12, 8
Level = tuple[Any, ...]


def value_of(series: Series, name: str) -> Any:
    return getattr(series, name) if name in ("method", "metric") else series.parameters.get(name)


def grids_of(results: Results) -> list["Grid"]:
    """A cell that lacks the parameter on one plot's axis is left to any plot that suits it."""
    plots, everything = results.layout.plots or [Plot()], range(len(results.layout.series))
    suited = [Grid(results, plot, everything) for plot in plots] if len(plots) > 1 else []
    placed = {index for grid in suited for index in grid.shown}
    return [Grid(results, plot, placed) for plot in plots]


class Grid:
    """A plot's choices, completed from the study's swept parameters."""

    def __init__(self, results: Results, plot: Plot, shown_elsewhere: Container[int]) -> None:
        self.results, self.plot, self.layout = results, plot, results.layout
        self.shown = list(range(len(self.layout.series)))
        self._keep(lambda series: self.layout.admits(series, plot.where))
        self._keep(lambda series: series.metric in plot.metrics)
        self._keep(lambda series: series.method in plot.methods)
        self.x = self._choose_x()
        axes, series = {self.x, plot.y} & set(self.layout.data_axes), self.layout.series
        self.shown = [
            i for i in self.shown if axes <= series[i].parameters.keys() or i not in shown_elsewhere
        ] or self.shown
        self.x_values = [value for (value,) in self.levels([self.x]) if value is not None]
        self.rows, self.columns = self._choose_facets()
        self.panels: dict[Level, list[int]] = {}
        for index in self.shown:
            self.panels.setdefault(self.level(index, self.rows + self.columns), []).append(index)
        self.is_cut = len(self.panels) > MOST_ROWS * MOST_COLUMNS
        self.places = self._arrange()

    def _arrange(self) -> list[list[Level | None]]:
        """The panel at each place. If the rows or columns asked for are too many, they wrap."""
        rows, columns = self.levels(self.rows), self.levels(self.columns)
        if len(rows) <= MOST_ROWS and len(columns) <= MOST_COLUMNS:
            return [[row + column for column in columns] for row in rows]
        panels: list[Level | None] = [*self.panels]
        del panels[MOST_ROWS * MOST_COLUMNS :]
        width = min(math.ceil(len(panels) ** 0.5), MOST_COLUMNS)
        panels += [None] * (-len(panels) % width)
        return [panels[start : start + width] for start in range(0, len(panels), width)]

    def level(self, index: int, names: Sequence[str]) -> Level:
        return tuple(value_of(self.layout.series[index], name) for name in names)

    def levels(self, names: Sequence[str]) -> list[Level]:
        return list(dict.fromkeys(self.level(index, names) for index in self.shown))

    def word(self, name: str) -> str:
        return self.plot.labels.get(name) or WORDS.get(name, name)

    def caption(self, names: Sequence[str], level: Level) -> str:
        return ", ".join(
            self.layout.labels[value] if name == "method"
            else self.word(value) if name == "metric"
            else self.plot.labels.get(value, value) if isinstance(value, str) and value[:1] != "("
            else f"{SYMBOLS.get(name, name)} = {show(value)}"
            for name, value in zip(names, level, strict=True)
            if value is not None
        )  # fmt: skip

    def _keep(self, wanted: Callable[[Series], bool]) -> None:
        """A filter that would leave nothing is ignored: an override may have removed its target."""
        self.shown = [i for i in self.shown if wanted(self.layout.series[i])] or self.shown

    def _choose_x(self) -> str:
        if self.plot.x in (*self.layout.axes, "method"):
            return str(self.plot.x)
        taken = (*self.plot.rows, *self.plot.columns, self.plot.y)

        def merit(axis: str) -> tuple[bool, int]:
            values = [value for (value,) in self.levels([axis]) if value is not None]
            return not any(isinstance(value, str) for value in values), len(values)

        free = [axis for axis in self.layout.axes if axis not in taken and merit(axis)[1] > 1]
        return max(free, key=merit, default="method")

    def _choose_facets(self) -> tuple[list[str], list[str]]:
        plot, usable = self.plot, (*self.layout.axes, "method", "metric")
        rows, columns = (
            [name for name in names if name in usable and name != self.x]
            for names in (plot.rows, plot.columns)
        )
        is_one_picture = plot.overlay or plot.kind == "geometry"
        needed = [] if is_one_picture or len(self.levels(["metric"])) == 1 else ["metric"]
        needed += ["method", *self.layout.method_axes] if plot.kind == "heatmap" else []
        # A cell that lacks the parameter on the axis cannot share a line with those that have it.
        lacks_x = self.x in self.layout.data_axes and (None,) in self.levels([self.x])
        for name in [*needed, *self.layout.data_axes]:
            placed = [*rows, *columns, self.x, *([plot.y] if plot.y else [])]
            if name in placed:
                continue
            known = [each for each in placed if not (lacks_x and each == self.x)]
            # Parameters that move together with those already placed need no panels of their own.
            if len(self.levels([*known, name])) > len(self.levels(known)):
                (rows if columns else columns).append(name)
        return rows, columns
