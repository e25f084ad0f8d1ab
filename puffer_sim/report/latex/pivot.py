"""A study's series as tables with a column for each method, before any thought of their size."""

from collections.abc import Iterator
from typing import NamedTuple

from puffer_sim.report.wording import Wording
from puffer_sim.study.config.layout import Layout, Value
from puffer_sim.study.config.schema import Plot

_Setting = dict[str, Value]


class Row(NamedTuple):
    heading: str  # the parameters that it shares with its neighbours
    label: str
    metric: str
    series: dict[str, int]  # by method


class Pivot(NamedTuple):
    """All its text is markup."""

    subject: str  # the metric, unless each row has its own
    corner: str  # above the rows' labels
    methods: dict[str, str]  # the label of each
    rows: list[Row]


def pivots(layout: Layout, plots: list[Plot]) -> Iterator[Pivot]:
    """One for each metric and each parameter that labels rows. With no sweep, one for all."""
    unswept = []
    for metric in layout.metrics:
        wording, subject = _wording(layout, plots, metric)
        by_axis: dict[str, list[Row]] = {}
        settings = _settings(layout, metric)
        preferred = _preferred_axes(layout, plots, [setting for setting, _ in settings])
        for setting, series in settings:
            if not setting:
                unswept.append(Row("", subject, metric, series))
                continue
            axis = next(name for name in preferred if name in setting)
            others = {name: value for name, value in setting.items() if name != axis}
            heading = wording.caption(list(others), list(others.values()))
            row = Row(heading, wording.value(axis, setting[axis]), metric, series)
            by_axis.setdefault(axis, []).append(row)
        for axis, rows in by_axis.items():
            yield _pivot(layout, subject, wording.symbol(axis), rows)
    if unswept:
        yield _pivot(layout, "", "", unswept)


def _pivot(layout: Layout, subject: str, corner: str, rows: list[Row]) -> Pivot:
    present = {method for row in rows for method in row.series}
    methods = {name: Wording(layout, {}).method(name) for name in layout.labels if name in present}
    by_heading: dict[str, list[Row]] = {"": []}
    for row in rows:
        by_heading.setdefault(row.heading, []).append(row)
    return Pivot(subject, corner, methods, [row for each in by_heading.values() for row in each])


def _wording(layout: Layout, plots: list[Plot], metric: str) -> tuple[Wording, str]:
    """The labels of all the plots, of which those that draw this metric come first."""
    ranked = sorted(plots, key=lambda plot: metric not in (plot.metrics or [metric]))
    wording = Wording(layout, {k: v for plot in ranked[::-1] for k, v in plot.labels.items()})
    owner = next((plot for plot in ranked if metric in plot.labels), None)
    # In an overlay, a metric's label only tells its line from the others on the same axis.
    if owner and owner.overlay and "y" in owner.labels:
        return wording, f"{wording.markup(owner.labels['y'])}, {wording.word(metric)}"
    return wording, wording.word(metric)


def _settings(layout: Layout, metric: str) -> list[tuple[_Setting, dict[str, int]]]:
    """Each row's parameters and series. A method that lacks one is repeated at each value of it."""
    cells: dict[str, dict[frozenset[tuple[str, Value]], dict[str, int]]] = {}
    for index, each in enumerate(layout.series):
        if each.metric == metric:
            key = frozenset(each.parameters.items())
            cells.setdefault(each.cell_key, {}).setdefault(key, {})[each.method] = index
    rows = []
    for cell in cells.values():
        for key, own in cell.items():
            if not any(key < other for other in cell):
                series = {m: i for other in cell if other <= key for m, i in cell[other].items()}
                rows.append((layout.series[next(iter(own.values()))].parameters, series))
    return rows


def _preferred_axes(layout: Layout, plots: list[Plot], settings: list[_Setting]) -> list[str]:
    """A method's own parameter, then one that a plot has on its axis, then the longest sweep."""
    plotted = [name for plot in plots for name in (*plot.along, plot.x) if name in layout.axes]
    lengths = {axis: len({each.get(axis) for each in settings}) for axis in layout.axes}
    return sorted(
        layout.axes,
        key=lambda axis: (
            axis not in layout.method_axes,
            plotted.index(axis) if axis in plotted else len(plotted),
            -lengths[axis],
        ),
    )
