"""The logistic problem that goes with a preconditioned one, and its working set and tracer."""

from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, largest, reciprocal
from puffer_sim.regression.data import joined
from puffer_sim.regression.matrix.row_space import RowSpace
from puffer_sim.regression.path import logistic
from puffer_sim.regression.path.likelihood import Likelihood
from puffer_sim.regression.path.screening import Knots, Verdict
from puffer_sim.regression.path.solution import KKT_LIMIT, Limits
from puffer_sim.regression.path.tracing import NO_LIMIT, Stretch, Tracer, still_ahead
from puffer_sim.regression.path.working_set import WorkingSet
from puffer_sim.regression.precondition.problem import Problem

_SATURATED = 1e-3  # the share of the first knot's deviance at which a path ends, as in glmnet
_UNSHRUNK = 1 - 1e-9  # a gain this close to the largest differs from it by rounding
# Up to either size, every column is taken at once.
_FEW_COLUMNS, _FEW_ENTRIES = 300, 1 << 24
# A column that is not in use costs little, and a missing one wastes a whole stretch of lambdas.
_ROOM_TO_GROW = 2


class BinomialProblem(Problem):
    """The log odds are Z b + S a, where the rows of `smooth` are the columns of S.

    They span the intercept and the unpenalised columns, and then each direction that F shrinks. If
    F's gain there is g times its largest, a has the penalty v g^2 / (1 - g^2) a^2 / 2, with v the
    variance of y. Minimising over a then preconditions each reweighted problem: by F itself when
    all its weights are v. In a solution, the columns of S are numbered from p on.
    """

    def __init__(self, base: Problem, factors: Floats | None = None) -> None:
        super().__init__(base.data)
        data, space = base.data, base.data.Z.space
        factors = np.ones(data.p) if factors is None else factors
        self._factors = np.where(factors > 0, factors, 1.0)
        self._unpenalized = np.union1d(np.flatnonzero(factors == 0), data.covariates)
        self.Z = data.Z.rescaled(reciprocal(factors))
        self.units = self.Z.scale
        self.likelihood = Likelihood(data.raw_y, space.roots)
        entries = data.Z.storage.entries(self._unpenalized) if len(self._unpenalized) else None
        self._space = RowSpace(data.n, space.roots, space.centered, entries)
        directions, gains = base.shrinkage()
        top = gains.max(initial=0.0) if base.shrinks_all else 1.0
        is_shrunk = gains < _UNSHRUNK * top
        squares, share = (gains[is_shrunk] / top) ** 2, self.likelihood.prevalence
        self.smooth = np.vstack([self._space.removed, directions[is_shrunk]])
        self.ridges = np.append(
            np.zeros(len(self._space.removed)), share * (1 - share) * squares / (1 - squares)
        )
        self.column_scale, self.response_scale = base.column_scale / (top or 1.0), space.spread

    @cached_property
    def null_coefs(self) -> Floats:
        return self.likelihood.fit(self.smooth, self.ridges)

    @cached_property
    def null_loss(self) -> float:
        return float(self.likelihood.loss(self.null_coefs @ self.smooth))

    @cached_property
    def response(self) -> Floats:
        """The residuals at the first knot."""
        return self.likelihood.residuals(self.null_coefs @ self.smooth)

    @cached_property
    def correlations(self) -> Floats:
        return self.inner(self.response[None])[0]

    def precondition(self, vectors: Floats) -> Floats:
        return self._space.project(vectors) if len(self._unpenalized) else vectors

    pull_back = precondition

    def factors_of(self, indices: Indices) -> Floats:
        return self._factors[indices]

    @property
    def unpenalized(self) -> Indices:
        return self._unpenalized

    @property
    def is_separated_at_once(self) -> bool:
        """Whether the columns of S that have no penalty separate the classes by themselves."""
        is_free = self.ridges == 0
        return self.likelihood.separates(self.null_coefs[is_free] @ self.smooth[is_free])

    def separates(self, indices: Indices, coefs: Floats) -> bool:
        """Whether a solution puts every row on the side of its class."""
        is_smooth = indices >= self.data.p
        fitted = coefs[is_smooth] @ self.smooth[indices[is_smooth] - self.data.p]
        return self.likelihood.separates(
            fitted + coefs[~is_smooth] @ self.take(indices[~is_smooth])
        )

    def in_units_of_x(self, indices: Indices, coefs: Floats) -> tuple[Indices, Floats]:
        is_sparse = indices < self.data.p
        columns, values = indices[is_sparse], coefs[:, is_sparse] * self.units[indices[is_sparse]]
        if not len(self._unpenalized):
            return columns, values
        free, regressed = self._free_coefs(indices, coefs), self._space.covariate_coefs
        own = free @ regressed(self._space.removed * self.likelihood.inverse_roots)
        taken = values @ regressed(self.Z.storage.entries(columns))
        return joined(columns, values, self._unpenalized, own - taken)

    def fits(self, indices: Indices, coefs: Floats) -> tuple[Indices, Floats, Floats]:
        columns, values = self.in_units_of_x(indices, coefs)
        if not self._space.centered:
            return columns, values, np.zeros(len(coefs))
        at_center = self._free_coefs(indices, coefs)[:, 0] / self._space.spread
        return columns, values, at_center - values @ self.Z.center[columns]

    def _free_coefs(self, indices: Indices, coefs: Floats) -> Floats:
        """Those of the columns of S that have no penalty."""
        smooth, is_smooth = np.zeros((len(coefs), len(self.smooth))), indices >= self.data.p
        smooth[:, indices[is_smooth] - self.data.p] = coefs[:, is_smooth]
        return smooth[:, : len(self._space.removed)]


class _BinomialColumns(WorkingSet):
    """The smooth columns come first. No Gram matrix is kept, since the weights keep changing."""

    problem: BinomialProblem

    def __init__(self, problem: BinomialProblem) -> None:
        super().__init__(problem, problem.response, problem.correlations)
        self.n_smooth = count = len(problem.smooth)
        self.indices, self.columns = problem.data.p + np.arange(count), problem.smooth
        self.targets = np.zeros(count)
        self.lengths = self.gross_lengths = self.factors = np.ones(count)
        n, p = problem.Z.shape
        is_few = p <= _FEW_COLUMNS or (p <= n and n * p <= _FEW_ENTRIES)
        self.add(largest(np.abs(self.correlations), p if is_few else self.batch))

    @property
    def batch(self) -> int:
        return int(np.clip(self.problem.data.n // 3, 250, 500))

    def look_ahead(self, verdict: Verdict, n_used: int) -> None:
        width = len(self.indices) - self.n_smooth
        if width < min(_ROOM_TO_GROW * (n_used - self.n_smooth), self.problem.data.p):
            self.grow(verdict)

    def add(self, indices: Indices) -> None:
        problem, lengths = self.problem, self.problem.Z.lengths[indices]
        self.columns = np.vstack([self.columns, np.ascontiguousarray(problem.take(indices))])
        self.indices = np.append(self.indices, indices)
        self.targets = np.append(self.targets, self.correlations[indices])
        self.lengths = self.gross_lengths = np.append(self.lengths, lengths)
        self.factors = np.append(self.factors, problem.factors_of(indices))

    def first_coefs(self) -> Floats:
        return self.problem.null_coefs

    def correlations_inside(self, used: Indices, coefs: Floats) -> Floats:
        # The check of the other columns follows, and needs the same residuals.
        self._residuals = self.problem.likelihood.residuals(coefs @ self.columns[used])
        correlations, is_smooth = self._residuals @ self.columns.T, used < self.n_smooth
        correlations[:, used[is_smooth]] -= (
            self.problem.ridges[used[is_smooth]] * coefs[:, is_smooth]
        )
        return correlations

    def _judge(self, used: Indices, coefs: Floats, knots: Knots) -> Verdict:
        return self._screen.judge(self.problem.pull_back(self._residuals), knots)


class LogisticGrid(Tracer):
    is_homogeneous = False
    first_stride = longest_stride = 20  # lambdas, each of which can bring in many columns
    stride_share = 0.0

    def __init__(
        self, pieces: Floats, ridge: float, grid: Floats, *, refine: bool, saturates: bool = True
    ) -> None:
        self.pieces, self.ridge, self._grid = pieces, ridge, grid
        self._refine, self._share = refine, _SATURATED * saturates

    def start(self, problem: Problem, unit: float, limits: Limits) -> WorkingSet:
        assert isinstance(problem, BinomialProblem)
        return _BinomialColumns(problem)

    def advance(
        self, working: WorkingSet, stretch: Stretch, unit: float, limits: Limits
    ) -> tuple[int, int]:
        assert isinstance(working, _BinomialColumns)
        problem, likelihood = working.problem, working.problem.likelihood
        # The margin is for the rounding in the check, which computes the residuals afresh.
        tolerance = KKT_LIMIT / 2 * float(np.abs(problem.correlations).max())
        objective = likelihood.objective(working.columns, problem.ridges, tolerance)._replace(
            pieces=self.pieces, ridge=self.ridge, factors=working.factors
        )
        return logistic.descend(
            objective, still_ahead(self._grid, stretch.lambdas[0]), self._refine,
            limits.max_features or NO_LIMIT,
            self._share * problem.null_loss,
            stretch.lambdas, stretch.coefs,
        )  # fmt: skip
