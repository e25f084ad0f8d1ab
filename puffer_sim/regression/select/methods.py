"""Whole methods: data in, one model out."""

from pkgutil import resolve_name
from typing import Any, Self

from pydantic import Field, model_validator

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.component import Component, invalid
from puffer_sim.regression.data import Data
from puffer_sim.regression.path import glmnet_engine
from puffer_sim.regression.path.penalties import Lasso, Penalty
from puffer_sim.regression.path.solvers import Engine
from puffer_sim.regression.precondition.preconditioners import NoPreconditioner, Preconditioner
from puffer_sim.regression.select.fit import Fit, PathFit, Recipe
from puffer_sim.regression.select.selectors import ExtendedBic, Selector


class Method(Component):
    """Define `fit`, which returns a coefficient for each column, or an estimator with `coef_`."""

    family = "method"
    default_kind = "path"

    def fit(self, X: Floats, y: Floats) -> Any:
        raise InputError(f"{type(self).__name__} must define `fit`")

    def apply(self, data: Data) -> Fit:
        return Fit(data, lambda: self.fit(data.X, data.y.copy()))


class PathMethod(Method):
    """Centre and scale, precondition, follow a penalty's path, and select one model from it.

    A choice with more than `max_features` variables gives way to the first with that many.
    """

    kind = "path"
    preconditioner: Preconditioner = Field(default_factory=NoPreconditioner)
    penalty: Penalty = Field(default_factory=Lasso)
    selector: Selector = Field(default_factory=ExtendedBic)
    fit_intercept: bool = True
    standardize: bool = True
    max_features: int | None = Field(None, ge=1)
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
        return PathFit(data, Recipe(**dict(self)))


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

    def fit(self, X: Floats, y: Floats) -> Any:
        fitted = self._build().fit(X.copy(), y)
        if not hasattr(fitted, "coef_"):
            raise InputError(f"{self.estimator} has no `coef_` once it is fitted")
        return fitted

    def users_code(self) -> type:
        return resolve_name(self.estimator)
