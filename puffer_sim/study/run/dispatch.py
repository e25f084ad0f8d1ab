"""Hand the pending replicates to workers, and store what comes back."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count

import numpy as np
import polars as pl
from numpy.typing import NDArray

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Mask
from puffer_sim.simulation.cell import DRAWING
from puffer_sim.study.config import pickling
from puffer_sim.study.config.layout import describe
from puffer_sim.study.config.plan import Study
from puffer_sim.study.run.backends import Backend, Pending
from puffer_sim.study.run.supervisor import Interruption
from puffer_sim.study.run.worker import Batch, Job, Position
from puffer_sim.study.store.parts import Writer
from puffer_sim.study.store.version import code_version

Progress = Callable[[float], None]
_LARGEST_TASK = 2000  # replicates
_FIXED_COST = 500  # of a fit, in columns
# A fit is named once it has taken this many seconds, and this many times the slowest of its peers.
_PATIENCE, _FAR_LONGER = 10.0, 10
_MOST_FALSE_STARTS = 3  # of one task, whose workers die before they fit anything
_DIED = "WorkerDied: the worker process died twice (a crash, or out of memory)"
_log = logging.getLogger("puffer_sim")


@dataclass(frozen=True, eq=False)
class Task:
    cell: int
    wanted: tuple[int, ...]  # of the cell's measurements
    replicates: NDArray[np.int32]
    is_suspect: bool = False  # it is one fit, in which a worker has died
    false_starts: int = 0


class Dispatcher:
    def __init__(
        self, study: Study, backend: Backend, most_workers: int, writer: Writer, keys: pl.DataFrame
    ) -> None:
        self._study, self._backend, self._most_workers = study, backend, most_workers
        self._writer, self._keys = writer, keys
        self._pickled = lru_cache(maxsize=8)(self._pickle)
        self._queue: deque[Task] = deque()
        self._slowest: dict[tuple[int, int], float] = {}  # seconds, by cell and arm
        self._named: set[tuple[int, int]] = set()
        self._done, self._looked_at = 0.0, time.monotonic()

    def run(self, pending: Mask, progress: Progress) -> None:
        # Large cells go first, so that small ones fill the gaps at the end.
        self._queue.extend(sorted(self._tasks(pending), key=self._draw_cost, reverse=True))
        total = sum(self._cost(task, len(task.replicates)) for task in self._queue)
        methods = (each.method for cell in self._study.cells for each in cell.measurements)
        self._backend.prepare(min(self._slots(), len(self._queue)), methods)
        running, numbers = dict[Pending, tuple[int, Task]](), count()
        while self._queue or running:
            for _ in range(min(self._slots() - len(running), len(self._queue))):
                number, task = next(numbers), self._queue.popleft()
                running[self._backend.submit(self._job(number, task))] = number, task
            self._writer.save_if_due()
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                task, outcome = running.pop(future)[1], self._backend.outcome(future)
                if isinstance(outcome, Batch):
                    self._keep(task, outcome)
                else:
                    self._recover(task, outcome)
            self._name_slow_fits(dict(running.values()))
            progress(self._done / total)

    def _slots(self) -> int:
        return min(self._backend.slots(), self._most_workers)

    def _tasks(self, pending: Mask) -> Iterator[Task]:
        slots, study = self._slots(), self._study
        for index, (cell, start) in enumerate(zip(study.cells, study.starts, strict=True)):
            needs = pending[start : start + len(cell.measurements)]
            replicates = np.arange(needs.shape[1], dtype=np.int32)[needs.any(axis=0)]
            size = max(min(-(-len(replicates) // slots), _LARGEST_TASK), 1)
            for first in range(0, len(replicates), size):
                rest = replicates[first : first + size]
                while len(rest):
                    is_alike = (needs[:, rest] == needs[:, rest[:1]]).all(axis=0)
                    wanted = tuple(np.flatnonzero(needs[:, rest[0]]).tolist())
                    yield Task(index, wanted, rest if is_alike.all() else rest[is_alike])
                    rest = rest[~is_alike]

    def _draw_cost(self, task: Task) -> int:
        n, p = self._study.cells[task.cell].data.shape
        return n * (p + _FIXED_COST)

    def _cost(self, task: Task, replicates: int) -> float:
        return self._draw_cost(task) * len(task.wanted) * replicates

    def _pickle(self, cell: int) -> bytes:
        try:
            return pickling.dumps(self._study.cells[cell])
        except Exception as error:
            raise InputError(f"a part of yours cannot be sent to a worker: {error}") from None

    def _job(self, number: int, task: Task) -> Job:
        study = self._study
        return Job(
            number, self._backend.session, code_version(), tuple(study.modules.items()),
            self._pickled(task.cell), task.wanted, task.replicates, study.timeout,
        )  # fmt: skip

    def _keep(self, task: Task, batch: Batch) -> None:
        done = len(batch.values)
        if len(rest := task.replicates[done:]):
            halves = [rest] if self._queue else [rest[::2], rest[1::2]]
            self._queue.extendleft(replace(task, replicates=half) for half in halves if len(half))
        for arm, seconds in batch.slowest.items():
            self._slowest[task.cell, arm] = max(self._slowest.get((task.cell, arm), 0.0), seconds)
        self._done += self._cost(task, done)
        series = np.tile(np.add(task.wanted, self._study.starts[task.cell]), done)
        note, has_failed = pl.col("note"), pl.col("value").is_null()
        rows = self._keys[series].with_columns(
            replicate=np.repeat(task.replicates[:done], len(task.wanted)).astype(np.int64),
            value=pl.Series(batch.values.ravel(), nan_to_null=True),
            note=pl.Series(list(map(batch.notes.get, range(len(series)))), dtype=pl.String),
            code=pl.lit(code_version()),
        )
        self._writer.add(
            rows.with_columns(
                error=pl.when(has_failed).then(note), stopped=pl.when(~has_failed).then(note)
            )
        )

    def _recover(self, task: Task, interruption: Interruption) -> None:
        """The fit in which a worker died gets one more try. The rest of its task is run again."""
        position = interruption.position
        if position is None:
            if task.false_starts + 1 == _MOST_FALSE_STARTS:
                raise OSError("workers keep dying before they fit anything; is memory short?")
            self._queue.appendleft(replace(task, false_starts=task.false_starts + 1))
            return
        measurements = self._study.cells[task.cell].measurements
        own = tuple(i for i in task.wanted if position.arm in (measurements[i].arm, DRAWING))
        is_hit = task.replicates == position.replicate
        fit = Task(task.cell, own, task.replicates[is_hit], is_suspect=True)
        others = [
            Task(task.cell, task.wanted, task.replicates[~is_hit]),
            Task(task.cell, tuple(i for i in task.wanted if i not in own), fit.replicates),
        ]
        self._queue.extendleft(each for each in others if each.wanted and len(each.replicates))
        if not (interruption.timed_out or task.is_suspect):
            self._queue.appendleft(fit)
            return
        late = f"Timeout: it ran past the timeout of {self._study.timeout or 0:g} s"
        notes = dict.fromkeys(range(len(own)), late if interruption.timed_out else _DIED)
        self._keep(fit, Batch(np.full((1, len(own)), np.nan), notes))

    def _name_slow_fits(self, tasks: dict[int, Task]) -> None:
        if time.monotonic() - self._looked_at < _PATIENCE / 4:
            return
        self._looked_at = time.monotonic()
        for position in self._backend.positions():
            if position.job not in tasks or position.seconds < _PATIENCE:
                continue
            key = tasks[position.job].cell, position.arm
            peers = self._slowest.get(key, max(self._slowest.values(), default=0.0))
            if key not in self._named and position.seconds > _FAR_LONGER * peers:
                self._named.add(key)
                others = f"others took at most {peers:.2g} s" if peers else "none has finished"
                _log.warning(
                    "%s has run for %.0f s, and %s; --timeout stores such a fit as failed",
                    self._describe(key[0], position), position.seconds, others,
                )  # fmt: skip

    def _describe(self, cell: int, position: Position) -> str:
        arms = [each.arm for each in self._study.cells[cell].measurements]
        place = 0 if position.arm == DRAWING else arms.index(position.arm)
        series = self._study.layout.series[self._study.starts[cell] + place]
        what = "drawing the data" if position.arm == DRAWING else f"the fit of {series.method}"
        return f"{what} at {describe({**series.parameters, 'replicate': position.replicate})}"
