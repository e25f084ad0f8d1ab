"""A method applied to data. Each part is computed when it is first asked for."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices, as_vector
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.binomial import BinomialProblem
from puffer_sim.regression.path.path import Model, Path
from puffer_sim.regression.path.penalties import Penalty
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.solvers import Engine, Family
from puffer_sim.regression.precondition.preconditioners import Preconditioner
from puffer_sim.regression.precondition.problem import Problem
from puffer_sim.regression.select.logistic_refits import LogisticRefits, best_intercepts
from puffer_sim.regression.select.refits import Refits

REFITS: dict[Family, type[Refits]] = {"gaussian": Refits, "binomial": LogisticRefits}


class Doubt(NamedTuple):
    """How sure a method is of its model."""

    inclusion: Floats  # for each column, the probability that it has an effect of its own
    credible_sets: list[Indices]  # each 95% likely to hold a column that has
    intervals: Floats  # p x 2, 95%; NaN off the support


class Predictor(NamedTuple):
    """It predicts x'coef + intercept."""

    coef: Floats
    intercept: float


class Tuning(NamedTuple):
    path: Path  # as far as the estimate
    penalized: Model  # the path's own coefficients there
    model: Model
    early_stop: str | None  # why a path on which it was judged had ended before it


class Fit:
    """`answer` returns the coefficients, or an estimator that has them as `coef_`."""

    family: Family | None = None  # a user's method does not say

    def __init__(self, data: Data, answer: Callable[[], Any]) -> None:
        self.data, self._find_answer = data, answer

    @cached_property
    def _answer(self) -> Any:
        return self._find_answer()

    @cached_property
    def model(self) -> Model:
        coefs = np.ravel(getattr(self._answer, "coef_", self._answer))
        return Model.of(as_vector(coefs, "the method's answer", self.data.p, per="columns"))

    @property
    def predictor(self) -> Predictor:
        """The estimator's `predictive_coef_` or `coef_`, with the intercept that goes with it."""
        answer = self._answer
        if hasattr(answer, "predictive_coef_"):
            return Predictor(answer.predictive_coef_, answer.predictive_intercept_)
        intercept = np.ravel(getattr(answer, "intercept_", 0.0))[0]
        return Predictor(self.model.dense(self.data.p), float(intercept))

    @property
    def is_tuned(self) -> bool:
        """Whether the coefficients themselves were chosen to predict, and so need no refit."""
        return False

    @cached_property
    def doubt(self) -> Doubt:
        """The estimator's `inclusion_`, `credible_sets_` and `intervals_`, where it has them."""
        stated = {name: getattr(self._answer, f"{name}_", None) for name in Doubt._fields}
        return certain(self.data, self.model, self.family or "gaussian")._replace(
            **{k: deepcopy(v) for k, v in stated.items() if v is not None}
        )

    @property
    def problem(self) -> Problem:
        raise InputError("only a method that follows a path has a preconditioned problem")

    @property
    def hit_cap(self) -> bool:
        """Whether a larger model was ruled out only by a limit on its size."""
        return False

    @property
    def early_stop(self) -> str | None:
        """Either "size_cap", or a path's reason for ending before its selector was done."""
        return "size_cap" if self.hit_cap else None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A user's estimator may refuse to be copied, so it is shared."""
        copied = copy(self)
        vars(copied).update(deepcopy({k: v for k, v in vars(self).items() if k != "_answer"}, memo))
        return copied


def certain(data: Data, model: Model, family: Family) -> Doubt:
    """What a method that states no doubt is taken to say: that its model is the true one.

    The intervals are those of a refit, which ignore the selection.
    """
    inclusion, intervals = np.zeros(data.p), np.full((data.p, 2), np.nan)
    inclusion[model.support] = 1.0
    intervals[model.support] = REFITS[family](data, model.support).intervals()
    return Doubt(inclusion, list(model.support[:, None]), intervals)


class Chooser(Protocol):
    """What a fit needs of its selector."""

    def limits(self, data: Data) -> Limits: ...

    def size_cap(self, data: Data) -> int | None: ...

    def tune(self, fit: PathFit) -> Tuning | None: ...

    def select(self, fit: PathFit) -> Model: ...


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
    family: Family


class PathFit(Fit):
    family: Family

    def __init__(self, data: Data, method: Recipe) -> None:
        self.data, self.method, self.family = data, method, method.family

    @cached_property
    def problem(self) -> Problem:
        method = self.method
        scaled = self.data.standardized(method.fit_intercept, method.standardize)
        return method.preconditioner.apply(scaled)

    @cached_property
    def solved_problem(self) -> Problem:
        """The one that the path solves. For a binary response, `problem` is only its first step."""
        return BinomialProblem(self.problem) if self.family == "binomial" else self.problem

    @cached_property
    def refit_data(self) -> Data:
        """The data on which models are refitted and judged."""
        knows_noise = self.method.preconditioner.weights_by_noise
        return self.data.weighted_by_noise() if knows_noise else self.data

    @cached_property
    def _tuning(self) -> Tuning | None:
        return self.method.selector.tune(self)

    @property
    def is_tuned(self) -> bool:
        return self._tuning is not None

    @cached_property
    def path(self) -> Path:
        """As much of the path as the selector needs."""
        if self._tuning:
            return self._tuning.path
        return self.trace(self.method.selector.limits(self.data))

    @cached_property
    def model(self) -> Model:
        model = self._tuning.model if self._tuning else self.method.selector.select(self)
        most = None if self._tuning else self.method.max_features
        if most and len(model.support) > most + self.path.sizes[0]:
            return self.path.model(self.path.first_of_each_size(most)[-1])
        return model

    @property
    def penalized_model(self) -> Model:
        return self._tuning.penalized if self._tuning else self.model

    @property
    def predictor(self) -> Predictor:
        intercept = self.intercepts(self.model.support, self.model.values[None])[0]
        return Predictor(self.model.dense(self.data.p), float(intercept))

    def intercepts(self, columns: Indices, coefs: Floats) -> Floats:
        """The best one for each row of coefficients."""
        problem = self.solved_problem
        if isinstance(problem, BinomialProblem) and self.method.fit_intercept:
            entries = self.data.predictors.storage.entries(columns)
            return best_intercepts(problem.likelihood, coefs @ entries)
        return problem.data.intercepts(columns, coefs)

    def refits(self, columns: Indices, fit_intercept: bool | None = None) -> Refits:
        has_intercept = self.method.fit_intercept if fit_intercept is None else fit_intercept
        return REFITS[self.family](self.refit_data, columns, has_intercept)

    @cached_property
    def doubt(self) -> Doubt:
        return certain(self.refit_data, self.model, self.family)

    @property
    def hit_cap(self) -> bool:
        unpenalized = len(self.path.unpenalized)
        size = len(np.setdiff1d(self.model.support, self.path.unpenalized))
        caps = filter(None, [self.method.max_features, self.method.selector.size_cap(self.data)])
        return any(cap <= size < self.data.p - unpenalized for cap in caps)

    @property
    def early_stop(self) -> str | None:
        in_tuning = self._tuning.early_stop if self._tuning else None
        return self.path.early_stop or in_tuning or super().early_stop

    def trace(self, limits: Limits) -> Path:
        limits = replace(limits, max_steps=self.method.max_steps or limits.max_steps)
        return Path(self.solved_problem, self.method.penalty, limits, self.method.engine)
