"""Methods compared on the same draws: for claims, and for differences from a baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import Floats
from puffer_sim.report.intervals import interval
from puffer_sim.simulation.metrics import Metric
from puffer_sim.study.config.layout import PROPORTIONS, Series
from puffer_sim.study.config.schema import Plot
from puffer_sim.study.store.results import Results

ALPHA = 0.05
# A property of the design that is the same in this many random draws holds exactly.
_ENOUGH_FOR_IDENTITY = 10


def paired(own: dict[int, Series], rivals: dict[int, Series]) -> list[tuple[int, int]]:
    """Series with the same draws, and the same value of any swept parameter that both have."""
    by_cell: dict[str, list[int]] = {}
    for j, series in rivals.items():
        by_cell.setdefault(series.cell_key, []).append(j)
    return [
        (i, j)
        for i, series in own.items()
        for j in by_cell.get(series.cell_key, ())
        if all(rivals[j].parameters.get(k, v) == v for k, v in series.parameters.items())
    ]


def interval_for(
    series: Series, values: Floats, rival: Floats | None, alpha: float
) -> tuple[float, float]:
    """The interval that suits the series' metric, for a mean or for a paired difference."""
    is_proportion = series.metric in PROPORTIONS
    is_of_design = getattr(Metric.kinds.get(series.metric), "needs_path", False)
    if is_of_design and not is_proportion and values.shape[1] >= _ENOUGH_FOR_IDENTITY:
        gaps = values if rival is None else values - rival
        if gaps.min() == gaps.max():
            return float(gaps.min()), float(gaps.max())
    # A user's metric has a digest in its key, and counts as a proportion if it looks like one.
    is_users = series.metric_key != series.metric
    return interval(values, rival, alpha, may_be_proportion=is_proportion or is_users)


@dataclass(eq=False, kw_only=True)
class Differences(Results):
    """Each series is a method's values minus the baseline's, on the draws where both have one."""

    stored: Floats  # the study's own values
    pairs: list[tuple[int, int]]  # for each series, the two rows of `stored` behind it

    @cached_property
    def bounds(self) -> Floats:
        """A paired 95% interval for each series; NaN if it has no pair of values."""
        bounds = np.full((len(self.pairs), 2), np.nan)
        for index, (series, pair) in enumerate(zip(self.layout.series, self.pairs, strict=True)):
            own, rival = self.stored[list(pair)][:, None, ~np.isnan(self.values[index])]
            if own.size:
                bounds[index] = interval_for(series, own, rival, ALPHA)
        return bounds


def differences(results: Results, plot: Plot) -> Differences:
    """Those that a plot asks for. A filter that would leave nothing is ignored, as in a grid."""
    layout, pairs = results.layout, []
    by_metric: dict[str, tuple[dict[int, Series], dict[int, Series]]] = {}
    for index, series in enumerate(layout.series):
        others, baselines = by_metric.setdefault(series.metric, ({}, {}))
        (baselines if series.method == plot.baseline else others)[index] = series
    for others, baselines in by_metric.values():
        pairs += paired(others, baselines)
    found = {
        (i, j): layout.series[i]._replace(
            parameters=layout.series[j].parameters | layout.series[i].parameters
        )
        for i, j in sorted(pairs)
    }
    for wanted in layout.filters(plot):
        found = {pair: series for pair, series in found.items() if wanted(series)} or found
    own, rivals = np.array(list(found), int).reshape(-1, 2).T
    with np.errstate(invalid="ignore"):
        values = results.values[own] - results.values[rivals]
    notes = np.maximum(results.notes[own], results.notes[rivals])
    layout = replace(layout, series=list(found.values()))
    return Differences(
        layout, results.folder, results.code, values, notes, stored=results.values, pairs=[*found]
    )


def differences_in(results: Results) -> Iterator[tuple[Plot, Differences]]:
    """For each of a study's plots of differences."""
    for plot in results.layout.plots:
        if plot.kind == "difference" and (found := differences(results, plot)).pairs:
            yield plot, found
