"""One cell of the grid, and the work of one replicate in it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from puffer_sim.regression.select.methods import Method
from puffer_sim.simulation.draw import DataSettings, Draw
from puffer_sim.simulation.metrics import Metric, Trial


@dataclass(frozen=True)
class Measurement:
    """One metric of one method. Those with the same `arm` share a fit."""

    arm: int
    method: Method
    metric: Metric


@dataclass(frozen=True)
class Cell:
    data: DataSettings
    entropy: tuple[int, int]  # the study's seed, and a digest of `data`
    measurements: tuple[Measurement, ...]
    has_users_code: bool

    def draw(self, replicate: int) -> Draw:
        seed = np.random.SeedSequence(self.entropy, spawn_key=(replicate,))
        self._seed_global_generator(replicate, 0)
        return self.data.draw(seed)

    def measure(self, replicate: int, wanted: Sequence[int]) -> Iterator[float | Exception]:
        """Each wanted measurement, or the error that it met."""
        try:
            draw = self.draw(replicate)
        except Exception as error:
            yield from [error] * len(wanted)
            return
        arm, trial = None, None
        for index in wanted:
            measurement = self.measurements[index]
            try:
                if measurement.arm != arm or trial is None:
                    self._seed_global_generator(replicate, 1)
                    arm, trial = measurement.arm, Trial(draw, measurement.method.apply(draw.data))
                value = float(measurement.metric.measure(trial))
                if math.isnan(value):
                    raise ArithmeticError(f"{measurement.metric.name} is not defined here (NaN)")
                yield value
            except SystemExit as stop:
                yield RuntimeError(f"the method called exit({stop.code})").with_traceback(
                    stop.__traceback__
                )
            except Exception as error:
                trial = None
                yield error

    def _seed_global_generator(self, replicate: int, stage: int) -> None:
        """Users' code may call np.random directly, and must be as repeatable as ours."""
        if self.has_users_code:
            seed = np.random.SeedSequence(self.entropy, spawn_key=(replicate, stage))
            np.random.seed(seed.generate_state(4))  # noqa: NPY002
