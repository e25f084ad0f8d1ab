"""Selectors that choose the estimate which best predicts rows that it has not seen."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.path import Model
from puffer_sim.regression.path.penalties import ForwardStepwise
from puffer_sim.regression.path.solvers import Family
from puffer_sim.regression.precondition.preconditioners import NoPreconditioner
from puffer_sim.regression.select.candidates import Lambdas, Sizes, Trainee, Trainees, relaxed
from puffer_sim.regression.select.fit import PathFit, Tuning
from puffer_sim.regression.select.selectors import Selector, refittable_size

# The penalised estimate's share, in the ten steps of Hastie, Tibshirani and Tibshirani (2020).
_MIXES = {"penalized": np.ones(1), "refit": np.zeros(1), "relaxed": np.linspace(1, 0, 10)}
_EQUAL_ERRORS = 1e-20  # relative to y's spread squared: exact fits differ by less


class _Tuned(Selector):
    estimate: Literal["penalized", "refit", "relaxed"] = "penalized"
    max_features: int | None = Field(None, ge=1)

    def size_cap(self, data: Data) -> int | None:
        if self.estimate == "refit":
            return max(refittable_size(data, self.max_features), 1)
        return self.max_features

    def tune(self, fit: PathFit) -> Tuning:
        by_size = self.estimate == "refit" or isinstance(fit.method.penalty, ForwardStepwise)

        def cap(data: Data) -> int | None:
            return min(filter(None, [self.size_cap(data), fit.method.max_features]), default=None)

        axis = Sizes(fit, cap) if by_size else Lambdas(fit, cap(fit.data))
        mixes = _MIXES[self.estimate]
        final, trainees = self.trainees(fit)
        errors, stops = axis.errors(trainees, mixes)
        # Candidates run from the simplest, so the first of those that are good enough wins.
        errors = errors.reshape(len(errors), -1)
        means = errors.mean(axis=0)
        is_good = means <= means.min() + self.allowance(errors[:, means.argmin()]) + _EQUAL_ERRORS
        place, mix = divmod(int(is_good.argmax()), len(mixes))
        path = axis.path_to(fit, place)
        model = penalized = axis.penalized(path, place)
        if mixes[mix] < 1 and final is fit:
            model = relaxed(fit, penalized, mixes[mix])
        elif mixes[mix] < 1:
            own = relaxed(final, axis.penalized(axis.path_to(final, place), place), mixes[mix])
            columns, values = fit.problem.in_units_of_x(own.support, own.values[None])
            model = Model.of(values[0], columns, own.lam)
        return Tuning(path, penalized, model, stops[place])

    def allowance(self, best_errors: Floats) -> float:
        return 0.0

    @abstractmethod
    def trainees(self, fit: PathFit) -> tuple[PathFit, Trainees]:
        """The fit on all the rows that the trainees share out, and those trainees."""


class Validation(_Tuned):
    """The estimate that best predicts `rows` fresh rows, by default n. Only a study can draw them.

    `estimate` is as for `cv`.
    """

    kind = "validation"
    rows: int | None = Field(None, ge=2)

    def trainees(self, fit: PathFit) -> tuple[PathFit, Trainees]:
        if fit.data.validation is None:
            raise InputError("the selector validation needs a study's fresh rows; use cv")
        fresh = fit.data.validation(self.rows or fit.data.n)
        fresh = fresh.weighted_by_noise() if fit.method.preconditioner.weights_by_noise else fresh
        return fit, lambda: [Trainee(fit, fresh, np.arange(fresh.n))]


class CrossValidation(_Tuned):
    """The estimate that best predicts held-out rows; with `one_se`, the simplest nearly as good.

    `penalized` tunes lambda. `relaxed` also tunes a mix of that estimate and its least-squares
    refit. `refit` tunes the refit's size, up to n / log n. `precondition: once` shares out the rows
    of F X and F y; otherwise each fold has its own F, and held-out rows are never transformed.
    """

    kind = "cv"
    folds: int = Field(5, ge=2)
    one_se: bool = True
    precondition: Literal["each_fold", "once"] = "each_fold"
    seed: int = Field(0, ge=0)

    def require_family(self, family: Family) -> None:
        if family == "binomial" and self.precondition == "once":
            raise InputError("a binary response cannot be transformed once, before folding")

    def allowance(self, best_errors: Floats) -> float:
        return float(self.one_se * best_errors.std(ddof=1) / self.folds**0.5)

    def trainees(self, fit: PathFit) -> tuple[PathFit, Trainees]:
        rows = np.flatnonzero(fit.data.predictors.space(True).roots)
        if self.precondition == "once":
            n, fit = fit.data.n, _preconditioned(fit)
            # A user's F may have any number of rows.
            rows = rows if fit.data.n == n else np.arange(fit.data.n)
        if len(rows) < 2 * self.folds:
            raise InputError(
                f"{self.folds} folds need {2 * self.folds} rows; there are {len(rows)}"
            )
        return fit, lambda: self._folds(fit, rows)

    def _folds(self, fit: PathFit, rows: Indices) -> Iterator[Trainee]:
        ranks = np.random.default_rng(self.seed).permutation(len(rows))
        if fit.family == "binomial":
            # Each class is dealt out evenly, so that no fold lacks the rare one.
            ranks = np.lexsort([ranks, fit.data.y[rows]]).argsort()
        fold_of = ranks % self.folds
        for fold in range(self.folds):
            training = PathFit(fit.data.rows(rows[fold_of != fold]), fit.method)
            yield Trainee(training, fit.refit_data, rows[fold_of == fold], whole=fit)


def _preconditioned(fit: PathFit) -> PathFit:
    """The same regression, with F X and F y as its data."""
    fit.data.predictors.storage.require_dense("precondition: once")
    plain = replace(
        fit.method, preconditioner=NoPreconditioner(), fit_intercept=False, standardize=False
    )
    problem, (FX, Fy) = fit.problem, fit.problem.explicit()
    if problem.shrinks_all and fit.method.preconditioner.only_shrinks:
        # F drops the noise outside the columns' span, which moves no coefficient. But without it
        # a tall F y could be fitted exactly, held-out rows and all.
        (directions, gains), y = problem.shrinkage(), problem.data.y
        Fy = Fy + gains.max(initial=0.0) * (y - directions @ y @ directions)
    return PathFit(Data(FX, Fy), plain)
