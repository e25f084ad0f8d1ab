"""What every metric has."""

from typing import ClassVar, Literal

from puffer_sim.errors import InputError
from puffer_sim.regression.component import Component
from puffer_sim.simulation.noise import Noise
from puffer_sim.simulation.trial import Trial


class Metric(Component):
    """Define `measure`, from `trial.coef`, `trial.beta`, `trial.draw` and `trial.fit`."""

    role = "metric"
    needs_path: ClassVar[bool] = False  # if so, other methods are not measured by it
    better: ClassVar[Literal["lower", "higher"] | None] = None  # a table marks the best method
    is_for_classes: ClassVar[bool | None] = None  # if it suits only a 0/1 response, or only others

    @property
    def name(self) -> str:
        """The kind, followed by any parameters that are not at their defaults."""
        return "_".join(map(str, self.identity().values()))

    def require_suited(self, noise: Noise) -> None:
        """A user's noise may return a response of either kind."""
        if noise.is_built_in() and self.is_for_classes not in (None, noise.is_binary):
            needed = "the noise logistic" if self.is_for_classes else "a response that is not 0/1"
            raise InputError(
                f"the metric {self.kind} needs {needed}, and the noise is {noise.kind}"
            )

    def measure(self, trial: Trial) -> float:
        raise InputError(f"{type(self).__name__} must define `measure`")

    def early_stop(self, trial: Trial) -> str | None:
        """Why the value just measured rests on a fit that was cut short, if it does."""
        return trial.early_stop
