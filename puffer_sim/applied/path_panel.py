"""A path in one panel, as `fit` and `explain` both draw it."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from puffer_sim.regression.arrays import Floats, reciprocal
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.path import Path
from puffer_sim.regression.path.solution import Limits
from puffer_sim.report.style import GREY

PATH_HEIGHT = "Coefficient \u00d7 sd of its column"
PLAIN_PATH: dict[str, Any] = {"color": GREY, "linewidth": 0.6, "alpha": 0.6}
_LEAST_LOGISTIC_SHARE = 0.02  # of lambda; below it, coefficients can grow until they hide the rest


def enough_path(n_of_interest: int) -> Limits:
    """Far enough to show what enters after the columns of interest, or in their place."""
    return Limits(max_features=max(2 * n_of_interest, 30))


def spreads_of(data: Data) -> Floats:
    """The standard deviation of each column, which puts the coefficients on one scale."""
    Z = data.predictors.matrix()
    return reciprocal(Z.scale) / Z.space.spread


def draw_path(
    panel: Axes, path: Path, spreads: Floats, looks: Mapping[int, dict[str, Any]]
) -> dict[int, Any]:
    """The columns that have no look of their own are grey. Returns the lines of the others."""
    shares, handles = path.lambdas / (path.lambdas[0] or 1.0), {}
    is_drawn = shares >= _LEAST_LOGISTIC_SHARE * (path.family == "binomial")
    shares = shares[is_drawn]
    for column, values in zip(path.columns.tolist(), path.values[is_drawn].T, strict=True):
        if column in path.unpenalized:
            continue
        if column in looks:
            heights = values * spreads[column]
            handles[column] = panel.plot(shares, heights, zorder=3, **looks[column])[0]
        else:
            panel.plot(shares, values * spreads[column], **PLAIN_PATH)
    panel.set(xlim=(1.02, 0), xlabel="\u03bb / largest \u03bb")
    return handles
