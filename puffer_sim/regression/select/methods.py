"""Whole methods: data in, one model out."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, Self

from pydantic import Field, model_validator
lazy from sklearn.base import clone

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.component import Component, invalid
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.penalties import Lasso, Penalty
from puffer_sim.regression.path.solvers import Engine, Family, require_solvable
from puffer_sim.regression.precondition.preconditioners import NoPreconditioner, Preconditioner
from puffer_sim.regression.select import tuning  # noqa: F401  (registers its selectors)
from puffer_sim.regression.select.fit import Fit, PathFit, Recipe
from puffer_sim.regression.select.selectors import ExtendedBic, Selector


class Method(Component):
    """Define `fit`, which returns a coefficient for each column, or an estimator with `coef_`."""

    role = "method"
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
    family: Family = "gaussian"

    @model_validator(mode="after")
    def _can_be_solved(self) -> Self:
        try:
            require_solvable(self.penalty, self.preconditioner, self.engine, self.family)
            self.selector.require_family(self.family)
        except InputError as error:
            key = "family" if self.family == "binomial" else "engine"
            raise invalid((key,), str(error)) from None
        return self

    def apply(self, data: Data) -> PathFit:
        return PathFit(data, Recipe(**dict(self)))


class Sklearn(Method):
    """Any scikit-learn estimator with `coef_`, by its import path; random_state defaults to 0.

    From Python, give the estimator itself in place of the method.
    """

    kind = "sklearn"
    estimator: Any
    params: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        try:
            self._build()
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise invalid(("estimator",), f"cannot build {self.estimator}: {error}") from None
        return self

    @property
    def _given(self) -> Any:
        return resolve_name(self.estimator) if isinstance(self.estimator, str) else self.estimator

    def _build(self) -> Any:
        given = self._given
        if not hasattr(given, "fit"):
            raise TypeError("it is not a class with a `fit` method")
        if isinstance(given, type):
            model = given(**self.params)
        else:
            model = clone(given, safe=False)
            model = model.set_params(**self.params) if self.params else model
        if getattr(model, "random_state", 0) is None:
            model.random_state = 0
        return model

    def fit(self, X: Floats, y: Floats) -> Any:
        model = self._build()
        model.fit(X.copy(), y)
        if not hasattr(model, "coef_"):
            raise InputError(f"{type(model).__name__} has no `coef_` once it is fitted")
        return model

    def users_code(self) -> type:
        return self._given if isinstance(self._given, type) else type(self._given)


class Function(Method):
    """`function(X, y, **params)`, by its import path. It returns a coefficient for each column.

    From Python, give the function itself in place of the method.
    """

    kind = "function"
    function: Any
    params: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_be_called(self) -> Self:
        try:
            is_callable = callable(self.users_code())
        except (ImportError, AttributeError, ValueError) as error:
            raise invalid(("function",), f"cannot import {self.function}: {error}") from None
        if not is_callable:
            raise invalid(("function",), f"{self.function} cannot be called")
        return self

    def fit(self, X: Floats, y: Floats) -> Any:
        return self.users_code()(X.copy(), y, **self.params)

    def users_code(self) -> Any:
        return resolve_name(self.function) if isinstance(self.function, str) else self.function


def as_settings(given: Any) -> dict[str, Any]:
    """A method's keys, from a mapping, a kind, an estimator or a function."""
    if isinstance(given, Mapping):
        implied = {"estimator": "sklearn", "function": "function"}
        kinds = [kind for key, kind in implied.items() if key in given]
        return {"kind": kinds[0], **given} if kinds else dict(given)
    if hasattr(given, "fit"):
        return as_settings({"estimator": given})
    return as_settings({"function": given}) if callable(given) else {"kind": given}
