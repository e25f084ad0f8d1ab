"""One cell of the grid, and the work of one replicate in it."""

import math
import random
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
from puffer_sim.simulation.trial import PrivateTrial, Trial

DRAWING = -1  # in place of an arm, while the data are drawn
_DRAW_STAGE, _FIT_STAGE, _METRIC_STAGE = range(3)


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
            self._seed_global_generators(replicate, _DRAW_STAGE)
        return self.data.draw(np.random.SeedSequence(self.entropy, spawn_key=(replicate,)))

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
            return Trial(draw, measurement.method.apply(draw.data))
        self._seed_global_generators(replicate, _FIT_STAGE)
        # Its own copy, so that whatever it changes, the other methods see the data as drawn.
        return Trial(draw, measurement.method.apply(deepcopy(draw.data)))

    def _outcome(self, measurement: Measurement, trial: Trial, replicate: int) -> Outcome:
        metric = measurement.metric
        if measurement.has_users_metric:
            if measurement.has_users_method:
                _ = trial.fit.model  # it takes its random numbers before the metric's are seeded
            self._seed_global_generators(replicate, _METRIC_STAGE)
            trial = PrivateTrial(trial)
        value = float(metric.measure(trial))
        if math.isnan(value):
            raise ArithmeticError(f"{metric.name} is not defined here (NaN)")
        return Outcome(value, metric.early_stop(trial))

    def _seed_global_generators(self, replicate: int, stage: int) -> None:
        """Users' code may call np.random or random directly, and must be as repeatable as ours."""
        state = np.random.SeedSequence(self.entropy, spawn_key=(replicate, stage)).generate_state(4)
        np.random.seed(state)  # noqa: NPY002
        random.seed(state.tobytes())


def _has_users_code(settings: Settings) -> bool:
    return any(part.users_code() for part in settings.parts())


def _failure(error: Exception | SystemExit) -> Outcome:
    if isinstance(error, SystemExit):
        error = RuntimeError(f"it called exit({error.code})").with_traceback(error.__traceback__)
    return Outcome(np.nan, error=error)
