"""What a study measures and how it is shown: all that reading its results needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from puffer_sim.study.config.schema import Claim, Page, Plot, Selection

Value = str | int | float | bool
STATISTICS = ("mean", "sd_of_replicates", "se", "replicates", "failed", "stopped_early")
# The built-in metrics whose means lie between 0 and 1, which sets their axes and their intervals.
PROPORTIONS = ("support_recovery", "sign_recovery", "selected_signs", "theorem1_bound")


class Series(NamedTuple):
    """One row of the summary. The three keys find its stored rows."""

    parameters: dict[str, Value]  # the swept ones
    method: str
    metric: str
    cell_key: str
    method_key: str
    metric_key: str


@dataclass(frozen=True)
class Layout:
    name: str
    title: str
    seed: int
    replicates: int
    data_axes: list[str]
    method_axes: list[str]
    constants: dict[str, Value]  # parameters that are not swept
    labels: dict[str, str]  # of the methods, in the config's order
    plots: list[Plot]
    claims: list[Claim]
    config: dict[str, Any]
    series: list[Series]
    # Results from before these were stored lack them.
    page: Page = field(default_factory=Page)
    maths: list[str] = field(default_factory=list)  # the labels that asked for maths
    better: dict[str, str] = field(default_factory=dict)  # "lower" or "higher", by metric

    @property
    def axes(self) -> list[str]:
        return self.data_axes + self.method_axes

    @property
    def parameters(self) -> list[str]:
        """Those that are swept, and then those that are not."""
        return [*self.axes, *self.constants]

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(each.metric for each in self.series))

    def admits(self, series: Series, where: Mapping[str, Selection]) -> bool:
        """A condition on a method's parameter does not exclude methods that lack it."""
        return all(
            selection.admits(series.parameters.get(name, self.constants.get(name)))
            for name, selection in where.items()
            if name in series.parameters or name not in self.method_axes
        )

    def filters(self, plot: Plot) -> list[Callable[[Series], bool]]:
        """A test of a series for each of the plot's `where`, `metrics` and `methods`."""
        metrics = (plot.x, plot.y) if plot.kind == "tradeoff" else plot.metrics
        return [
            lambda series: self.admits(series, plot.where),
            lambda series: series.metric in metrics,
            lambda series: series.method in plot.methods,
        ]

    def lacks_for(self, plot: Plot) -> str | None:
        """Why a plot that sets two methods or two metrics side by side cannot be drawn."""
        measured: dict[str, set[str]] = {}
        for each in self.series:
            measured.setdefault(each.method, set()).add(each.metric)
        if plot.kind == "tradeoff" and not any({plot.x, plot.y} <= m for m in measured.values()):
            return f"no method has both {plot.x} and {plot.y}"
        if plot.kind == "difference":
            own = measured.pop(str(plot.baseline), set())
            if not any(own & others for others in measured.values()):
                return f"no other method shares a metric with {plot.baseline}"
        return None

    def to_json(self) -> dict[str, Any]:
        plots, claims = ([each.identity() for each in part] for part in (self.plots, self.claims))
        return {**vars(self), "plots": plots, "claims": claims, "page": self.page.identity()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Layout:
        parts: dict[str, Any] = {
            "plots": [Plot.model_validate(each) for each in stored["plots"]],
            "claims": [Claim.model_validate(each) for each in stored["claims"]],
            "series": [Series(*each) for each in stored["series"]],
            "page": Page.model_validate(stored.get("page", {})),
        }
        return cls(**{**stored, **parts})


def describe(parameters: Mapping[str, Value]) -> str:
    return ", ".join(f"{name} = {show(value)}" for name, value in parameters.items())


def show(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
