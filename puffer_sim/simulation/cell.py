"""One cell of the grid, and the work of one replicate in it."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from puffer_sim.regression.component import Settings
from puffer_sim.regression.select.methods import Method
from puffer_sim.simulation.draw import DataSettings, Draw
from puffer_sim.simulation.metrics import Metric
from puffer_sim.simulation.population import (
    DRAW_STREAM,
    FIT_STREAM,
    METRIC_STREAM,
    seed_global_generators,
)
from puffer_sim.simulation.trial import PrivateTrial, Trial

DRAWING = -1  # in place of an arm, while the data are drawn


@dataclass(frozen=True)
class Measurement:
    """One metric of one method. Those with the same `arm` share a fit."""

    arm: int
    method: Method
    metric: Metric

    @cached_property
    def has_users_method(self) -> bool:
        return _has_users_code(self.method)

    @cached_property
    def has_users_metric(self) -> bool:
        return _has_users_code(self.metric)


class Outcome(NamedTuple):
    value: float  # NaN if there was an error
    stop: str | None = None  # why the fit behind the value stopped early
    error: Exception | None = None


@dataclass(frozen=True)
class Cell:
    data: DataSettings
    entropy: tuple[int, int]  # the study's seed, and a digest of `data`
    measurements: tuple[Measurement, ...]

    @cached_property
    def _has_users_data(self) -> bool:
        return _has_users_code(self.data)

    def draw(self, replicate: int) -> Draw:
        if self._has_users_data:
            seed_global_generators(self._seed(replicate, DRAW_STREAM))
        return self.data.draw(self._seed(replicate))

    def measure(
        self,
        replicate: int,
        wanted: Sequence[int],
        on_start: Callable[[int, int], None] = lambda replicate, arm: None,
    ) -> Iterator[Outcome]:
        """Each wanted measurement. `on_start` is told as the draw and each arm begin."""
        on_start(replicate, DRAWING)
        try:
            draw = self.draw(replicate)
        except (Exception, SystemExit) as error:
            yield from [_failure(error)] * len(wanted)
            return
        arm, trial = None, None
        for index in wanted:
            measurement = self.measurements[index]
            try:
                if measurement.arm != arm or trial is None:
                    on_start(replicate, measurement.arm)
                    arm, trial = measurement.arm, self._trial(measurement, draw, replicate)
                yield self._outcome(measurement, trial, replicate)
            except (Exception, SystemExit) as error:
                trial = None
                yield _failure(error)

    def _trial(self, measurement: Measurement, draw: Draw, replicate: int) -> Trial:
        if not measurement.has_users_method:
            return Trial(draw, measurement.method)
        seed_global_generators(self._seed(replicate, FIT_STREAM))
        # Its own copy, so that whatever it changes, the other methods see the data as drawn.
        return Trial(draw, measurement.method, deepcopy(draw.data))

    def _outcome(self, measurement: Measurement, trial: Trial, replicate: int) -> Outcome:
        metric = measurement.metric
        if measurement.has_users_metric:
            if measurement.has_users_method:
                _ = trial.fit.model  # it takes its random numbers before the metric's are seeded
            seed_global_generators(self._seed(replicate, METRIC_STREAM))
            trial = PrivateTrial(trial)
        value = float(metric.measure(trial))
        if math.isnan(value):
            raise ArithmeticError(f"{metric.name} is not defined here (NaN)")
        return Outcome(value, metric.early_stop(trial))

    def _seed(self, replicate: int, *stream: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.entropy, spawn_key=(replicate, *stream))


def _has_users_code(settings: Settings) -> bool:
    return any(part.users_code() for part in settings.parts())


def _failure(error: Exception | SystemExit) -> Outcome:
    if isinstance(error, SystemExit):
        error = RuntimeError(f"it called exit({error.code})").with_traceback(error.__traceback__)
    return Outcome(np.nan, error=error)
