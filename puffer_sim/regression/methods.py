"""Whole methods: data in, one model out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pkgutil import resolve_name
from sys import modules
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from puffer_sim.errors import InputError
from puffer_sim.regression import glmnet_engine, search
from puffer_sim.regression.arrays import Floats, as_vector
from puffer_sim.regression.component import Component, invalid
from puffer_sim.regression.data import Data
from puffer_sim.regression.least_squares import Refits
from puffer_sim.regression.path import Engine, Model, Path
from puffer_sim.regression.penalties import Lasso, Penalty
from puffer_sim.regression.preconditioners import NoPreconditioner, Preconditioner
from puffer_sim.regression.problem import Problem
from puffer_sim.regression.selectors import ExtendedBic, Selector
from puffer_sim.regression.solver import Limits


class Fit:
    """A method applied to data. Each part is computed when first asked for."""

    def __init__(self, data: Data, estimate: Callable[[], Model]) -> None:
        self.data, self._estimate = data, estimate

    @cached_property
    def model(self) -> Model:
        return self._estimate()

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.data.standardized(False, False))


class PathFit(Fit):
    def __init__(self, data: Data, method: "PathMethod") -> None:
        self.data, self.method = data, method

    @cached_property
    def problem(self) -> Problem:
        method = self.method
        scaled = self.data.standardized(method.fit_intercept, method.standardize)
        return method.preconditioner.apply(scaled)

    @cached_property
    def path(self) -> Path:
        """As much of the path as the selector needs."""
        return self.trace(self.method.selector.limits(self.data))

    @cached_property
    def model(self) -> Model:
        return self.method.selector.select(self)

    def trace(self, limits: Limits) -> Path:
        limits = replace(limits, max_steps=self.method.max_steps or limits.max_steps)
        return Path(self.problem, self.method.penalty, limits, self.method.engine)


class SearchFit(Fit):
    def __init__(self, data: Data, method: "Auto") -> None:
        self.data, self.method = data, method
        self.cap = min(search.size_cap(data), method.max_features or data.n)

    @cached_property
    def found(self) -> search.Found:
        return search.search(self.data, self.method.fit_intercept, self.cap)

    @cached_property
    def model(self) -> Model:
        return Refits(self.data, self.found.support, self.method.fit_intercept).fit_all()[0]


class Method(Component):
    """Define `fit`, which returns one coefficient for each column of X."""

    family = "method"
    default_kind = "path"

    def fit(self, X: Floats, y: Floats) -> ArrayLike:
        raise InputError(f"{type(self).__name__} must define `fit`")

    def apply(self, data: Data) -> Fit:
        def estimate() -> Model:
            coefs = np.ravel(self.fit(data.X, data.y.copy()))
            return Model.of(as_vector(coefs, "the method's answer", data.p, per="columns"))

        return Fit(data, estimate)


class PathMethod(Method):
    """Centre and scale, precondition, follow a penalty's path, and select one model from it."""

    kind = "path"
    preconditioner: Preconditioner = Field(default_factory=NoPreconditioner)
    penalty: Penalty = Field(default_factory=Lasso)
    selector: Selector = Field(default_factory=ExtendedBic)
    fit_intercept: bool = True
    standardize: bool = True
    max_steps: int | None = Field(None, ge=1)
    engine: Engine = "exact"

    @model_validator(mode="after")
    def _engine_is_available(self) -> Self:
        if self.engine == "glmnet":
            try:
                glmnet_engine.require(self.penalty)
            except InputError as error:
                raise invalid(("engine",), str(error)) from None
        return self

    def apply(self, data: Data) -> PathFit:
        return PathFit(data, self)


class Auto(Method):
    """This package's default estimator, not the paper's: a search that starts from several paths.

    The estimate is the least-squares refit. It has at most n / 2 variables.
    """

    kind = "auto"
    fit_intercept: bool = True
    max_features: int | None = Field(None, ge=1)

    def apply(self, data: Data) -> SearchFit:
        return SearchFit(data, self)


class Sklearn(Method):
    """Any scikit-learn estimator with `coef_`, by its import path; random_state defaults to 0."""

    kind = "sklearn"
    estimator: str
    params: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        try:
            self._build()
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise invalid(("estimator",), f"cannot build {self.estimator}: {error}") from None
        return self

    def _build(self) -> Any:
        factory = resolve_name(self.estimator)
        if not (isinstance(factory, type) and hasattr(factory, "fit")):
            raise TypeError("it is not a class with a `fit` method")
        model = factory(**self.params)
        if getattr(model, "random_state", 0) is None:
            model.set_params(random_state=0)
        return model

    def fit(self, X: Floats, y: Floats) -> ArrayLike:
        return self._build().fit(X.copy(), y).coef_

    def outside_inputs(self) -> str:
        package = modules[resolve_name(self.estimator).__module__.partition(".")[0]]
        return str(getattr(package, "__version__", ""))
