"""Rules that choose one model from a path."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.component import Component
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.path import Model
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.solvers import Family
from puffer_sim.regression.select.fit import PathFit, Tuning


class Selector(Component):
    """Define `select`, from `fit.path` and `fit.data`; define `limits` to stop the path early."""

    role = "selector"
    default_kind = "ebic"

    def limits(self, data: Data) -> Limits:
        return Limits()

    def size_cap(self, data: Data) -> int | None:
        """The largest model that it considers, if it might have preferred a larger one."""
        return self.limits(data).max_features

    def require_family(self, family: Family) -> None:
        """Raise InputError if it cannot choose for this kind of response."""

    def tune(self, fit: PathFit) -> Tuning | None:
        """The path and the estimate at once, from a selector that must follow other paths first."""
        return None

    def select(self, fit: PathFit) -> Model:
        raise InputError(f"{type(self).__name__} must define `select`")


def refittable_size(data: Data, asked: int | None) -> int:
    n = data.effective_n
    # A refit needs a residual degree of freedom; far before that, the RSS stops being a guide.
    return max(min(asked or int(n / np.log(max(n, 2))), n - 2), 0)


class _BySize(Selector):
    """Chooses among the first models along the path with each size."""

    max_features: int | None = Field(None, ge=1)

    def limits(self, data: Data) -> Limits:
        return Limits(max_features=max(refittable_size(data, self.max_features), 1))

    def select(self, fit: PathFit) -> Model:
        knots = fit.path.first_of_each_size(refittable_size(fit.data, self.max_features))
        return fit.path.model(knots[self.choose(fit, knots)])

    @abstractmethod
    def choose(self, fit: PathFit, knots: Indices) -> int: ...


class OlsBic(_BySize):
    """Section 4.1: refit the first model of each size from 1 to max_features by least squares.

    The refit is on the original data, with an intercept. The lowest n log RSS + k log n wins.
    """

    kind = "ols_bic"
    max_features: int = Field(40, ge=1)

    def choose(self, fit: PathFit, knots: Indices) -> int:
        scores = _bic(fit, knots, fit_intercept=True, extra=0.0)
        return 1 + int(scores[1:].argmin()) if len(knots) > 1 else 0


class ExtendedBic(_BySize):
    """The lowest n log RSS + k (log n + 2 gamma log p) among least-squares refits.

    The empty model competes. By default max_features is n / log n.
    """

    kind = "ebic"
    gamma: float = Field(1.0, ge=0)

    def choose(self, fit: PathFit, knots: Indices) -> int:
        extra = 2 * self.gamma * np.log(fit.data.p)
        return int(_bic(fit, knots, fit.method.fit_intercept, extra).argmin())


class FixedSize(Selector):
    """The first model along the path with `size` variables, or else the largest below that."""

    kind = "fixed_size"
    size: int = Field(ge=1)

    def limits(self, data: Data) -> Limits:
        return Limits(max_features=self.size)

    def size_cap(self, data: Data) -> None:
        return None

    def select(self, fit: PathFit) -> Model:
        return fit.path.model(fit.path.first_of_each_size(self.size)[-1])


class FixedLambda(Selector):
    """The solution at lambda = value, or with `unit: theorem1` at value * sqrt(log n / n)."""

    kind = "fixed_lambda"
    value: float = Field(1.0, gt=0)
    unit: Literal["absolute", "theorem1"] = "absolute"

    def limits(self, data: Data) -> Limits:
        n = data.predictors.space(True).n_rows
        unit = np.sqrt(np.log(n) / n) if self.unit == "theorem1" else 1.0
        return Limits(min_lambda=float(self.value * unit))

    def select(self, fit: PathFit) -> Model:
        return fit.path.model_at(self.limits(fit.data).min_lambda)


class FixedNorm(Selector):
    """The constrained form, section 2.2: the first point of the path where |b|_1 = norm."""

    kind = "fixed_norm"
    norm: float = Field(ge=0)

    def select(self, fit: PathFit) -> Model:
        path = fit.path
        norms = np.abs(path.values[:, ~np.isin(path.columns, path.unpenalized)]).sum(axis=1)
        knot = int((norms >= self.norm).argmax())
        if knot == 0:
            return path.model(-1 if self.norm else 0)
        share = (norms[knot] - self.norm) / (norms[knot] - norms[knot - 1])
        values = share * path.values[knot - 1] + (1 - share) * path.values[knot]
        return Model.of(values, path.columns)


def _bic(fit: PathFit, knots: Indices, fit_intercept: bool, extra: float) -> Floats:
    masks = fit.path.values[knots] != 0
    used = masks.any(axis=0)
    refits = fit.refits(fit.path.columns[used], fit_intercept)
    (coefs, misfits), n = refits.fit(masks[:, used]), fit.data.effective_n
    return refits.deviances(misfits, n) + np.count_nonzero(coefs, axis=1) * (np.log(n) + extra)
