"""Rules that choose one model from a path."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices, Mask
from puffer_sim.regression.component import Component
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.path import Model
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.select.fit import PathFit
from puffer_sim.regression.select.refits import Refits


class Selector(Component):
    """Define `select`, from `fit.path` and `fit.data`; define `limits` to stop the path early."""

    family = "selector"
    default_kind = "ebic"

    def limits(self, data: Data) -> Limits:
        return Limits()

    def size_cap(self, data: Data) -> int | None:
        """The largest model that it considers, if it might have preferred a larger one."""
        return self.limits(data).max_features

    def select(self, fit: PathFit) -> Model:
        raise InputError(f"{type(self).__name__} must define `select`")


class _BySize(Selector):
    """Chooses among the first models along the path with each size."""

    max_features: int | None = Field(None, ge=1)

    def largest_size(self, data: Data) -> int:
        n = data.effective_n
        # A refit needs a residual degree of freedom; far before that, the RSS stops being a guide.
        return max(min(self.max_features or int(n / np.log(max(n, 2))), n - 2), 0)

    def limits(self, data: Data) -> Limits:
        return Limits(max_features=max(self.largest_size(data), 1))

    def select(self, fit: PathFit) -> Model:
        knots = fit.path.first_of_each_size(self.largest_size(fit.data))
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


class CrossValidation(_BySize):
    """The model size whose least-squares refit best predicts held-out rows.

    Each fold gets its own scaling, preconditioner and path; its held-out rows are never
    transformed. With `one_se`, the smallest size within a standard error of the best wins.
    """

    kind = "cv"
    folds: int = Field(5, ge=2)
    one_se: bool = True
    seed: int = Field(0, ge=0)

    def choose(self, fit: PathFit, knots: Indices) -> int:
        rows = np.flatnonzero(fit.data.predictors.space(True).roots)
        if len(rows) < 2 * self.folds:
            raise InputError(
                f"{self.folds} folds need {2 * self.folds} rows; there are {len(rows)}"
            )
        fold_of = np.random.default_rng(self.seed).permutation(len(rows)) % self.folds
        sizes = fit.path.penalized_sizes[knots]
        errors = np.array(
            [
                self._errors(fit, rows[fold_of != k], rows[fold_of == k], sizes)
                for k in range(self.folds)
            ]
        )
        means = errors.mean(axis=0)
        best = means.argmin()
        allowance = self.one_se * errors[:, best].std(ddof=1) / self.folds**0.5
        return int((means <= means[best] + allowance + 1e-20).argmax())

    def _errors(self, fit: PathFit, kept: Indices, held_out: Indices, sizes: Indices) -> Floats:
        """The weighted mean square of the held-out errors for each size, in units of y's spread."""
        training, data = PathFit(fit.data.rows(kept), fit.method), fit.refit_data
        knots = training.path.first_of_each_size(self.largest_size(training.data))
        refits, masks = _refits(training, knots, fit.method.fit_intercept)
        coefs, _ = refits.fit(masks)
        columns = data.predictors.storage.entries(refits.columns)[:, held_out]
        errors = data.y[held_out] - coefs @ columns - refits.intercepts(coefs)[:, None]
        space = data.predictors.space(True)
        errors *= space.roots[held_out] / (np.abs(space.embed(data.y[None])).max() or 1.0)
        nearest_below = training.path.penalized_sizes[knots].searchsorted(sizes, side="right") - 1
        return (errors**2).mean(axis=1)[nearest_below]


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


def _refits(fit: PathFit, knots: Indices, fit_intercept: bool) -> tuple[Refits, Mask]:
    masks = fit.path.values[knots] != 0
    used = masks.any(axis=0)
    return Refits(fit.refit_data, fit.path.columns[used], fit_intercept), masks[:, used]


def _bic(fit: PathFit, knots: Indices, fit_intercept: bool, extra: float) -> Floats:
    refits, masks = _refits(fit, knots, fit_intercept)
    coefs, rss = refits.fit(masks)
    n = fit.data.effective_n
    return n * np.log(rss) + np.count_nonzero(coefs, axis=1) * (np.log(n) + extra)
