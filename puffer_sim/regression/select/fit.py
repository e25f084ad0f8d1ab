"""A method applied to data. Each part is computed when it is first asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from puffer_sim.regression.data import Data
from puffer_sim.regression.path.path import Model, Path
from puffer_sim.regression.path.penalties import Penalty
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.solvers import Engine
from puffer_sim.regression.precondition.preconditioners import Preconditioner
from puffer_sim.regression.precondition.problem import Problem


class Fit:
    def __init__(self, data: Data, estimate: Callable[[], Model]) -> None:
        self.data, self._estimate = data, estimate

    @cached_property
    def model(self) -> Model:
        return self._estimate()

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.data.standardized(False, False))


class Chooser(Protocol):
    """What a fit needs of its selector."""

    def limits(self, data: Data) -> Limits: ...

    def select(self, fit: "PathFit") -> Model: ...


@dataclass(frozen=True)
class Recipe:
    """The settings of a method that follows one path."""

    preconditioner: Preconditioner
    penalty: Penalty
    selector: Chooser
    fit_intercept: bool
    standardize: bool
    max_features: int | None
    max_steps: int | None
    engine: Engine


class PathFit(Fit):
    def __init__(self, data: Data, method: Recipe) -> None:
        self.data, self.method = data, method

    @cached_property
    def problem(self) -> Problem:
        method = self.method
        scaled = self.data.standardized(method.fit_intercept, method.standardize)
        return method.preconditioner.apply(scaled)

    @cached_property
    def refit_data(self) -> Data:
        """The data on which models are refitted and judged."""
        knows_noise = self.method.preconditioner.weights_by_noise
        return self.data.weighted_by_noise() if knows_noise else self.data

    @cached_property
    def path(self) -> Path:
        """As much of the path as the selector needs."""
        return self.trace(self.method.selector.limits(self.data))

    @cached_property
    def model(self) -> Model:
        model, most = self.method.selector.select(self), self.method.max_features
        if most and len(model.support) > most + self.path.sizes[0]:
            return self.path.model(self.path.first_of_each_size(most)[-1])
        return model

    def trace(self, limits: Limits) -> Path:
        limits = replace(limits, max_steps=self.method.max_steps or limits.max_steps)
        return Path(self.problem, self.method.penalty, limits, self.method.engine)
