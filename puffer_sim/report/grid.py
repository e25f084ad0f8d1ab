"""Which series go in which panel of a plot."""

import math
from collections.abc import Callable, Container, Sequence
from typing import Any

from puffer_sim.report.pairing import differences
from puffer_sim.report.wording import Wording
from puffer_sim.study.config.layout import Series
from puffer_sim.study.config.schema import Plot
from puffer_sim.study.store.results import Results

MOST_ROWS, MOST_COLUMNS = 12, 8
Level = tuple[Any, ...]


def value_of(series: Series, name: str) -> Any:
    return getattr(series, name) if name in ("method", "metric") else series.parameters.get(name)


def grids_of(results: Results, most_columns: int = MOST_COLUMNS) -> list[Grid]:
    """A cell that lacks the parameter on one plot's axis is left to any plot that suits it."""
    layout, sources = results.layout, list[tuple[Results, Plot]]()
    for plot in layout.plots or [Plot()]:
        source = differences(results, plot) if plot.kind == "difference" else results
        if layout.lacks_for(plot) or not source.layout.series:
            # It has nothing to compare, perhaps after an override, so it shows the means instead.
            plot = plot.model_copy(update={"kind": "lines", "x": None, "y": None, "limits": {}})
            source = results
        sources.append((source, plot))
    everything = {_identity(each) for each in layout.series}
    suited = [Grid(*each, everything, most_columns) for each in sources] if sources[1:] else []
    placed = {_identity(grid.layout.series[index]) for grid in suited for index in grid.shown}
    return [Grid(*each, placed, most_columns) for each in sources]


def _identity(series: Series) -> Level:
    """The same for a series and for its differences from a baseline."""
    return series.cell_key, series.method, series.method_key, series.metric


class Grid:
    """A plot's choices, completed from the study's swept parameters.

    In a trade-off, whose axes are metrics, `along` has the parameters that a curve follows.
    """

    def __init__(
        self, results: Results, plot: Plot, shown_elsewhere: Container[Level], most_columns: int
    ) -> None:
        self.results, self.plot, self.layout = results, plot, results.layout
        self.wording = Wording(self.layout, plot.labels)
        self.shown = list(range(len(self.layout.series)))
        for wanted in self.layout.filters(plot):
            self._keep(wanted)
        self.y = plot.y if plot.kind == "heatmap" else None
        self.along = self._choose_along() if plot.kind == "tradeoff" else []
        self.x = self.along[0] if self.along else self._choose_x()
        axes = {self.x, self.y} & set(self.layout.data_axes)
        self._keep(
            lambda series: (
                axes <= series.parameters.keys() or _identity(series) not in shown_elsewhere
            )
        )
        self.x_values = [value for (value,) in self.levels([self.x]) if value is not None]
        self.rows, self.columns = self._choose_facets()
        self.panels: dict[Level, list[int]] = {}
        for index in self.shown:
            self.panels.setdefault(self.level(index, self.rows + self.columns), []).append(index)
        self.is_cut = len(self.panels) > MOST_ROWS * MOST_COLUMNS
        self.places = self._arrange(most_columns)

    def _arrange(self, most_columns: int) -> list[list[Level | None]]:
        """The panel at each place. If the rows or columns asked for are too many, they wrap."""
        rows, columns = self.levels(self.rows), self.levels(self.columns)
        if len(rows) <= MOST_ROWS and len(columns) <= most_columns:
            return [[row + column for column in columns] for row in rows]
        panels: list[Level | None] = [*self.panels]
        del panels[MOST_ROWS * MOST_COLUMNS :]
        width = min(math.ceil(len(panels) ** 0.5), most_columns)
        panels += [None] * (-len(panels) % width)
        return [panels[start : start + width] for start in range(0, len(panels), width)]

    def level(self, index: int, names: Sequence[str]) -> Level:
        return tuple(value_of(self.layout.series[index], name) for name in names)

    def levels(self, names: Sequence[str]) -> list[Level]:
        return list(dict.fromkeys(self.level(index, names) for index in self.shown))

    def open_method_axes(self, placed: Container[str]) -> list[str]:
        """The parameters that the methods shown here sweep, but for those already placed."""
        free = (axis for axis in self.layout.method_axes if axis not in placed)
        return [axis for axis in free if self.levels([axis]) != [(None,)]]

    def limits(self, name: str, axis: str) -> tuple[float | None, float | None]:
        """Those given for a parameter or metric by name, or else for the axis that it is on."""
        low, high = self.plot.limits.get(name) or self.plot.limits.get(axis) or (None, None)
        return low, high

    def _keep(self, wanted: Callable[[Series], bool]) -> None:
        """A filter that would leave nothing is ignored: an override may have removed its target."""
        self.shown = [i for i in self.shown if wanted(self.layout.series[i])] or self.shown

    def _choose_along(self) -> list[str]:
        """By default what the methods sweep, since each may have a tuning parameter of its own."""
        named = [axis for axis in self.plot.along if axis in self.layout.axes]
        return named or self.open_method_axes([*self.plot.rows, *self.plot.columns])

    def _choose_x(self) -> str:
        if self.plot.kind != "tradeoff" and self.plot.x in (*self.layout.axes, "method"):
            return str(self.plot.x)
        taken = (*self.plot.rows, *self.plot.columns, self.y)

        def merit(axis: str) -> tuple[bool, int]:
            values = [value for (value,) in self.levels([axis]) if value is not None]
            return not any(isinstance(value, str) for value in values), len(values)

        free = [axis for axis in self.layout.axes if axis not in taken and merit(axis)[1] > 1]
        return max(free, key=merit, default="method")

    def _choose_facets(self) -> tuple[list[str], list[str]]:
        plot, usable = self.plot, (*self.layout.axes, "method", "metric")
        on_axes = [self.x, *self.along, *([self.y] if self.y else [])]
        on_axes += ["metric"] if plot.kind == "tradeoff" else []
        rows, columns = (
            [name for name in names if name in usable and name not in on_axes]
            for names in (plot.rows, plot.columns)
        )
        is_one_picture = plot.overlay or plot.kind == "geometry"
        needed = [] if is_one_picture or len(self.levels(["metric"])) == 1 else ["metric"]
        needed += ["method", *self.layout.method_axes] if plot.kind == "heatmap" else []
        # A cell that lacks the parameter on the axis cannot share a line with those that have it.
        lacks_x = self.x in self.layout.data_axes and (None,) in self.levels([self.x])
        for name in [*needed, *self.layout.data_axes]:
            placed = [*rows, *columns, *on_axes]
            if name in placed:
                continue
            known = [each for each in placed if not (lacks_x and each == self.x)]
            # Parameters that move together with those already placed need no panels of their own.
            if len(self.levels([*known, name])) > len(self.levels(known)):
                (rows if columns else columns).append(name)
        return rows, columns
