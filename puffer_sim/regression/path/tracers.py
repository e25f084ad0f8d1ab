"""How the least-squares kernels advance a path: on the whole working set, or without its core."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from puffer_sim.regression import jit
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.path import elastic_net, homotopy
from puffer_sim.regression.path.core import Elimination, Equations, nearest_to_change
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.path.tracing import NO_LIMIT, Stretch, Tracer, still_ahead
from puffer_sim.regression.path.working_set import WorkingSet

# In a window whose lowest lambda is this share of its highest, each term of the core's series is
# at most a quarter of the one before.
_WIDEST_WINDOW = 0.6
_USED_CANDIDATES = 0.7  # the share that can change state before a column outside them does
_FEWEST_IN_WINDOW = 4  # fewer lambdas are solved sooner one at a time, with no series


@dataclass(frozen=True)
class _Task:
    """One call of a kernel, with the response and lambda divided by `unit`."""

    equations: Equations
    indices: Indices  # the columns' numbers in X
    factors: Floats
    unit: float
    max_features: int
    min_lambda: float
    floor: float = 0.0  # the equations hold down to this lambda


class _GramTracer(Tracer):
    """It remembers the last stretch, to guess from it which columns will change in the next."""

    # More candidates give more knots for one elimination, but each knot costs more. The values of
    # these three are the fastest measured, and are not delicate.
    least_size: int  # of a model whose core is worth eliminating
    fewest_candidates: int
    candidate_share: float  # of the model's size

    def __init__(self) -> None:
        self._start = self._earlier = Stretch.empty(1, 0)
        self._start.lambdas[0] = np.inf
        self._suspects: Indices = np.empty(0, np.intp)
        self._steps = NO_LIMIT  # that are worth trying after an elimination
        self._misses = 0  # eliminations in a row that gave no knot

    def advance(
        self, working: WorkingSet, stretch: Stretch, unit: float, limits: Limits
    ) -> tuple[int, int]:
        if stretch.lambdas[0] != self._start.lambdas[0]:
            self._earlier, self._start = self._start, stretch.resumed(0, 0, len(working.indices))
        most, lowest = limits.max_features or NO_LIMIT, limits.min_lambda / unit
        size = int(np.count_nonzero(stretch.coefs[0]))
        count = int(max(self.fewest_candidates, self.candidate_share * size)) << self._misses
        if size >= self.least_size and count < size:
            with suppress(np.linalg.LinAlgError):
                return self._advance_candidates(working, stretch, count, unit, most, lowest)
        self._misses = 0
        # The kernel pauses once the model has grown enough for a core, or for another try at one.
        is_small = size < self.least_size
        pause = min(most, self.least_size if is_small else size + self.fewest_candidates // 4)
        task = _Task(Equations.of(working), working.indices, working.factors, unit, pause, lowest)
        filled, stop = self._run(task, stretch)
        if stop == jit.MAX_FEATURES and np.count_nonzero(stretch.coefs[filled - 1]) < most:
            stop = jit.BUFFER_FULL if stretch.lambdas[filled - 1] > lowest else jit.MIN_LAMBDA
        return filled, stop

    def _advance_candidates(
        self,
        working: WorkingSet,
        stretch: Stretch,
        count: int,
        unit: float,
        max_features: int,
        min_lambda: float,
    ) -> tuple[int, int]:
        earlier = self._earlier.resumed(0, 0, len(working.indices))
        lambdas = np.array([earlier.lambdas[0], stretch.lambdas[0]])
        coefs = np.array([earlier.coefs[0], stretch.coefs[0]])
        is_candidate = nearest_to_change(working, lambdas, coefs, self._suspects, count)
        # A column that has only just entered is still at 0.
        is_candidate |= (coefs[1] == 0) & (stretch.states[0] != 0)
        window = self._window(lambdas, coefs, count, unit)
        reduced = Elimination(working, coefs[1], is_candidate, self.ridge * unit, window)
        places = reduced.candidates
        task = _Task(
            reduced.equations, working.indices[places], working.factors[places], unit,
            max_features - len(reduced.core), min_lambda, window[0],
        )  # fmt: skip
        part = stretch.narrowed(places, self._steps)
        filled, stop = self._run(task, part)

        new = slice(1, filled)
        stretch.lambdas[new], stretch.states[new] = part.lambdas[new], stretch.states[0]
        stretch.states[new, places] = part.states[new]
        is_wrong = reduced.expand(part.lambdas[new], part.coefs[new], stretch.coefs[new])
        # The knots after a failure are wrong, but they still show which columns are about to move.
        knots, columns = np.nonzero(is_wrong)
        self._suspects = columns[np.sort(np.unique(columns, return_index=True)[1])]
        rises = np.flatnonzero(np.diff(part.lambdas[:filled]) >= 0)
        valid = 1 + int(min([filled - 1, *knots[:1], *rises[:1]]))
        self._steps, self._misses = 32 + valid * 3 // 2, 0 if valid > 1 else self._misses + 1
        # In trouble, try more candidates, and in the end all: only then is the path stuck.
        return valid, stop if valid == filled and stop != jit.STUCK else jit.BUFFER_FULL

    def _window(
        self, lambdas: Floats, coefs: Floats, count: int, unit: float
    ) -> tuple[float, float]:
        """The range of lambda for `count` candidates, given an earlier knot and the last one."""
        return 0.0, lambdas[1]

    @abstractmethod
    def _run(self, task: _Task, stretch: Stretch) -> tuple[int, int]:
        """Fill the stretch; return the number of its knots, and the reason for stopping."""


class Homotopy(_GramTracer):
    least_size, fewest_candidates, candidate_share = 320, 192, 0.3

    def __init__(self, pieces: Floats) -> None:
        super().__init__()
        self.pieces = pieces
        if len(pieces) > 1 or pieces[0, 2]:
            # Only the Lasso's coefficients have no boundary but 0, and a definite matrix.
            self.least_size = NO_LIMIT

    def _run(self, task: _Task, stretch: Stretch) -> tuple[int, int]:
        return homotopy.follow(
            task.equations, task.indices, self.pieces, 1 / task.factors**2, task.max_features,
            task.min_lambda, stretch.lambdas, stretch.coefs, stretch.states,
        )  # fmt: skip


class ElasticGrid(_GramTracer):
    least_size, fewest_candidates, candidate_share = 100, 80, 0.15

    def __init__(self, ridge: float, grid: Floats, refine: bool) -> None:
        super().__init__()
        self.ridge, self.grid, self.refine = ridge, grid, refine

    def _window(
        self, lambdas: Floats, coefs: Floats, count: int, unit: float
    ) -> tuple[float, float]:
        (earlier, lam), ahead = lambdas, still_ahead(self.grid / unit, lambdas[1])
        if not len(ahead):
            return lam, lam
        top = lam if self.refine else ahead[0]
        # The support is taken to go on changing at the same pace in log lambda.
        changes = int(np.count_nonzero((coefs[0] != 0) != (coefs[1] != 0))) or 1
        reach = min(lam * (lam / earlier) ** (_USED_CANDIDATES * count / changes), ahead[0])
        within = ahead[ahead >= max(reach, top * _WIDEST_WINDOW)]
        if not self.refine and len(within) < _FEWEST_IN_WINDOW:
            return top, top
        # On a coarse grid the window's end is a knot of its own, as a bisection would be.
        return within[-1] if len(within) else top * _WIDEST_WINDOW, top

    def _run(self, task: _Task, stretch: Stretch) -> tuple[int, int]:
        ahead = still_ahead(self.grid / task.unit, stretch.lambdas[0])
        is_cut = bool((ahead < task.floor).any())
        grid = np.append(ahead[ahead > task.floor], task.floor) if is_cut else ahead
        filled, stop = elastic_net.descend(
            task.equations, self.ridge * task.unit / task.factors, grid, self.refine,
            task.max_features, stretch.lambdas, stretch.coefs,
        )  # fmt: skip
        stretch.states[1:filled] = 0
        return filled, jit.BUFFER_FULL if is_cut and stop == jit.MIN_LAMBDA else stop
