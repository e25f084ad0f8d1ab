"""What every metric has."""

from typing import ClassVar, Literal

from puffer_sim.errors import InputError
from puffer_sim.regression.component import Component
from puffer_sim.simulation.trial import Trial


class Metric(Component):
    """Define `measure`, from `trial.coef`, `trial.beta`, `trial.draw` and `trial.fit`."""

    family = "metric"
    needs_path: ClassVar[bool] = False  # if so, other methods are not measured by it
    better: ClassVar[Literal["lower", "higher"] | None] = None  # a table marks the best method

    @property
    def name(self) -> str:
        """The kind, followed by any parameters that are not at their defaults."""
        return "_".join(map(str, self.identity().values()))

    def measure(self, trial: Trial) -> float:
        raise InputError(f"{type(self).__name__} must define `measure`")

    def early_stop(self, trial: Trial) -> str | None:
        """Why the value just measured rests on a fit that was cut short, if it does."""
        return trial.early_stop
