"""The estimates that tuning compares, by lambda or by size, and their errors on unseen rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, Mask, row_lengths
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.likelihood import log_losses
from puffer_sim.regression.path.path import Model, Path
from puffer_sim.regression.path.penalties import ElasticNet
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.solvers import as_elastic_net
from puffer_sim.regression.precondition.problem import Problem
from puffer_sim.regression.select.fit import PathFit

# glmnet's steps on wide data, continued as far as it goes on tall data.
_RATIOS = np.geomspace(1, 1e-4, 199)
_MARGIN = 15  # places that are always tried past the best so far, in which lambda halves
# A relative rise d in the error on m rows has a standard error of about 2 sqrt(d / m). So it is
# two standard errors once d m passes this.
_CLEAR_RISE = 16


class Trainee(NamedTuple):
    """A fit that is judged on some rows of `judge`. It was given a part of `whole`, if any."""

    fit: PathFit
    judge: Data
    rows: Indices
    whole: PathFit | None = None

    def errors(self, columns: Indices, ends: list[Floats], mixes: Floats) -> Floats:
        """The weighted mean loss of each mix of the penalised estimates and their refits."""
        judge, rows = self.judge, self.rows
        entries = judge.predictors.storage.rows(rows).entries(columns)
        penalized, *refitted = (
            each @ entries + self.fit.intercepts(columns, each)[:, None] for each in ends
        )
        errors, loss = np.empty((len(penalized), len(mixes))), self._loss()
        with np.errstate(over="ignore", invalid="ignore"):
            for column, mix in enumerate(mixes):
                fitted = penalized if mix == 1 else mix * penalized + (1 - mix) * refitted[0]
                errors[:, column] = loss(fitted) / len(rows)
        return np.where(np.isnan(errors), np.inf, errors)

    def _loss(self) -> Callable[[Floats], Floats]:
        """The log loss of rows of fitted values, or their sum of squares in units of y's spread."""
        y, space = self.judge.y, self.judge.predictors.space(True)
        roots = space.roots[self.rows]
        if self.fit.family == "binomial":
            signs = np.where(y[self.rows] == self.fit.data.y.max(), 1.0, -1.0)
            return lambda fitted: log_losses(fitted * signs) @ (roots / space.spread) ** 2
        unit = np.abs(space.embed(y[None])).max() or 1.0
        return lambda fitted: row_lengths((fitted - y[self.rows]) * (roots / unit)) ** 2


Trainees = Callable[[], Iterable[Trainee]]


class Axis(ABC):
    """Places along a path that mean the same on every fold, from the simplest model on."""

    n_places: int

    def errors(self, trainees: Trainees, mixes: Floats) -> tuple[Floats, list[str | None]]:
        """The error for each trainee, place and mix, and why a path ended before each place.

        The first trainee goes to the end, where a path costs most. Each later one goes only as far
        as those before it leave in doubt, unless the least error then lies close to that limit.
        """
        for may_narrow in (True, False):
            errors, stops = list[Floats](), dict[int, str | None]()
            depth, n_rows = self.n_places, 0
            for trainee in trainees():
                if errors and may_narrow:
                    depth = _depth_in_doubt(np.mean(errors, axis=0).min(axis=1), n_rows)
                path, values, is_reached = self.follow(trainee, depth)
                ends = _ends(trainee.fit, path.columns, values, mixes)
                errors = [*(each[:depth] for each in errors), trainee.errors(*ends, mixes)]
                stops |= dict.fromkeys(np.flatnonzero(~is_reached).tolist(), path.early_stop)
                n_rows += len(trainee.rows)
            best = np.mean(errors, axis=0).min(axis=1).argmin()
            if depth == self.n_places or best + _MARGIN // 2 < depth:
                break
        return np.array(errors), [stops.get(place) for place in range(depth)]

    @abstractmethod
    def follow(self, trainee: Trainee, depth: int) -> tuple[Path, Floats, Mask]:
        """Its path, its values at the first `depth` places, and whether it got to each."""

    @abstractmethod
    def path_to(self, fit: PathFit, place: int) -> Path: ...

    @abstractmethod
    def penalized(self, path: Path, place: int) -> Model: ...


class Lambdas(Axis):
    def __init__(self, fit: PathFit, most: int | None) -> None:
        penalty, ratios = fit.method.penalty, _RATIOS
        if isinstance(penalty, ElasticNet) or fit.family == "binomial":
            ratios = as_elastic_net(penalty).grid_ratios(fit.data.predictors.n_repeated, fit.data.p)
        self._grid, self._most = fit.trace(Limits(max_features=0)).lambdas[0] * ratios, most
        self.n_places = len(ratios)

    def follow(self, trainee: Trainee, depth: int) -> tuple[Path, Floats, Mask]:
        scale = _lambda_scale(trainee.fit, trainee.whole) if trainee.whole else 1.0
        grid = self._grid[:depth] * scale
        path = trainee.fit.trace(Limits(self._most, grid[-1]))
        return path, path.between_knots(grid)[0], grid >= path.lambdas.min()

    def path_to(self, fit: PathFit, place: int) -> Path:
        return fit.trace(Limits(self._most, self._grid[place]))

    def penalized(self, path: Path, place: int) -> Model:
        return path.model_at(max(self._grid[place], path.lambdas.min()))


class Sizes(Axis):
    """The first model of each size, or where a path has none the largest below it."""

    def __init__(self, fit: PathFit, cap: Callable[[Data], int | None]) -> None:
        self._fit, self._cap = fit, cap
        self._path = fit.trace(Limits(cap(fit.data)))
        self._sizes = self._path.penalized_sizes[self._knots(self._path, fit.data)]
        self.n_places = len(self._sizes)

    def _knots(self, path: Path, data: Data) -> Indices:
        return path.first_of_each_size(self._cap(data) or data.p)

    def follow(self, trainee: Trainee, depth: int) -> tuple[Path, Floats, Mask]:
        path, wanted = self.path_to(trainee.fit, depth - 1), self._sizes[:depth]
        knots = self._knots(path, trainee.fit.data)
        sizes = path.penalized_sizes[knots]
        below = sizes.searchsorted(wanted, side="right") - 1
        return path, path.values[knots[below]], wanted <= sizes[-1]

    def path_to(self, fit: PathFit, place: int) -> Path:
        if fit is self._fit:
            return self._path
        return fit.trace(Limits(min(int(self._sizes[place]), self._cap(fit.data) or fit.data.p)))

    def penalized(self, path: Path, place: int) -> Model:
        return path.model(path.first_of_each_size(self._sizes[place])[-1])


def relaxed(fit: PathFit, model: Model, mix: float) -> Model:
    """mix times the model, plus 1 - mix times its refit."""
    refit = fit.refits(model.support).fit_all()[0].dense(fit.data.p)[model.support]
    return Model.of(mix * model.values + (1 - mix) * refit, model.support, model.lam)


def _depth_in_doubt(curve: Floats, n_rows: int) -> int:
    """How many places there are until the error has clearly left its minimum, never to return."""
    is_close = curve <= curve.min() * (1 + _CLEAR_RISE / n_rows)
    return int(min(max(np.flatnonzero(is_close)[-1] + 2, curve.argmin() + _MARGIN), len(curve)))


def _ends(
    fit: PathFit, columns: Indices, values: Floats, mixes: Floats
) -> tuple[Indices, list[Floats]]:
    """The columns in use, and on them the estimates, followed by their refits if a mix needs it."""
    used = values.any(axis=0)
    columns, values = columns[used], values[:, used]
    if (mixes == 1).all():
        return columns, [values]
    return columns, [values, fit.refits(columns).fit(values != 0)[0]]


def _lambda_scale(part: PathFit, whole: PathFit) -> float:
    """The factor on lambda that leaves the shrinkage of a coefficient the same on fewer rows.

    That shrinkage is lambda over the squared length of a column of F X, in the units of X. With no
    preconditioner this is glmnet's rule, which divides the loss by the number of rows.
    """

    def stiffness(fit: PathFit) -> float:
        data = fit.data.standardized(fit.method.fit_intercept, fit.method.standardize)
        gain = fit.solved_problem.column_scale / Problem(data).column_scale
        return gain**2 * data.Z.space.spread ** (1 if fit.method.standardize else 2)

    return stiffness(part) / stiffness(whole)
