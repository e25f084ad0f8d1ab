"""Compute the rows that a folder lacks."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cloudpickle
import numpy as np
import polars as pl
from numpy.typing import NDArray

from puffer_sim.errors import InputError
from puffer_sim.study.config.plan import Study
from puffer_sim.study.run import memory
from puffer_sim.study.run.backends import Backend
from puffer_sim.study.run.worker import Batch, CodeMismatchError
from puffer_sim.study.store import files
from puffer_sim.study.store.results import Results, matching, series_keys
from puffer_sim.study.store.version import code_version

Progress = Callable[[float], None]
_LARGEST_TASK = 2000
_log = logging.getLogger("puffer_sim")


@dataclass(frozen=True)
class Task:
    cell: int
    wanted: tuple[int, ...]  # of the cell's measurements
    replicates: list[int]
    is_suspect: bool = False  # it was in a task whose worker died


def run(
    study: Study,
    folder: Path,
    backend: Backend,
    *,
    shard: tuple[int, int] | None = None,
    retry_failed: bool = False,
    progress: Progress = lambda share: None,
) -> Results:
    """`shard` (I, N) keeps to every N-th replicate. `progress` is told the share that is done."""
    most_workers = memory.workers_that_fit(study.cells) if backend.is_local else 1 << 30
    writer = files.Writer(folder, study.layout)
    results = _with_inherited_rows(study, folder, writer)
    pending = results.is_missing | (results.is_failed & retry_failed)
    if shard:
        pending &= in_shard(study, *shard)
    writer.write_manifest(is_computing=bool(pending.any()), is_finished=not pending.any())
    if not pending.any():
        return replace(results, manifest=files.read_manifest(folder) or {})
    if most_workers < backend.slots():
        _log.warning("memory is short, so %d of %d workers will run", most_workers, backend.slots())
    try:
        _Dispatcher(study, backend, most_workers, writer).run(pending, progress)
    finally:
        writer.save()
    writer.write_manifest(is_computing=True, is_finished=True)
    return Results.read(study.layout, folder, code_version())


def in_shard(study: Study, index: int, count: int) -> NDArray[np.bool_]:
    """By the cell's key and the replicate alone, so shards agree whatever is already stored."""
    offsets = np.array([int(each.cell_key, 16) % count for each in study.layout.series])
    return (offsets[:, None] + np.arange(study.layout.replicates)) % count == index % count


def _with_inherited_rows(study: Study, folder: Path, writer: files.Writer) -> Results:
    """Copy in what the folders of the studies that this one extends already hold."""
    results = Results.read(study.layout, folder, code_version())
    for name in study.ancestors if results.is_missing.any() else ():
        rows = matching(study.layout, files.read_rows(folder.resolve().parent / name))
        rows = rows.filter(pl.col("code") == code_version())
        rows = rows.filter(
            results.is_missing[rows["series"].to_numpy(), rows["replicate"].to_numpy()]
        )
        if len(rows):
            writer.add(rows.select(files.ROWS.names()))
            writer.save()
            results = Results.read(study.layout, folder, code_version())
    return results


class _Dispatcher:
    def __init__(
        self, study: Study, backend: Backend, most_workers: int, writer: files.Writer
    ) -> None:
        self._study, self._backend, self._most_workers = study, backend, most_workers
        self._writer, self._keys = writer, series_keys(study.layout)
        self._pickled = lru_cache(maxsize=8)(lambda cell: cloudpickle.dumps(study.cells[cell]))
        self._queue: deque[Task] = deque()

    def run(self, pending: NDArray[np.bool_], progress: Progress) -> None:
        # Large cells go first, so that small ones fill the gaps at the end.
        self._queue.extend(sorted(self._tasks(pending), key=self._draw_cost, reverse=True))
        total, done = sum(self._cost(task, len(task.replicates)) for task in self._queue), 0.0
        self._backend.prepare(min(self._slots(), len(self._queue)))
        running: dict[Future[Batch], Task] = {}
        while self._queue or running:
            for _ in range(min(self._slots() - len(running), len(self._queue))):
                task = self._queue.popleft()
                arguments = code_version(), self._pickled(task.cell), task.wanted, task.replicates
                running[self._backend.submit(*arguments)] = task
            self._writer.save_if_due()
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                task = running.pop(future)
                if batch := self._outcome(task, future):
                    self._keep(task, batch)
                    done += self._cost(task, len(batch.values))
            progress(done / total)

    def _slots(self) -> int:
        return min(self._backend.slots(), self._most_workers)

    def _tasks(self, pending: NDArray[np.bool_]) -> Iterator[Task]:
        slots = self._slots()
        for index, (cell, start) in enumerate(
            zip(self._study.cells, self._study.starts, strict=True)
        ):
            needs = pending[start : start + len(cell.measurements)].T
            groups: dict[bytes, list[int]] = {}
            for replicate in np.flatnonzero(needs.any(axis=1)).tolist():
                groups.setdefault(needs[replicate].tobytes(), []).append(replicate)
            for replicates in groups.values():
                wanted = tuple(np.flatnonzero(needs[replicates[0]]).tolist())
                size = min(-(-len(replicates) // slots), _LARGEST_TASK)
                for first in range(0, len(replicates), size):
                    yield Task(index, wanted, replicates[first : first + size])

    def _draw_cost(self, task: Task) -> int:
        n, p = self._study.cells[task.cell].data.shape
        return n * (p + 500)

    def _cost(self, task: Task, replicates: int) -> float:
        return self._draw_cost(task) * len(task.wanted) * replicates

    def _outcome(self, task: Task, future: Future[Batch]) -> Batch | None:
        """After a death, each method runs alone on each replicate, to find the one at fault."""
        try:
            return future.result()
        except CodeMismatchError as error:
            raise InputError(str(error)) from None
        except self._backend.deaths:
            if task.is_suspect:
                reason = "WorkerDied: the worker process died twice (a crash, or out of memory)"
                count = len(task.wanted)
                return Batch(np.full((1, count), np.nan), dict.fromkeys(range(count), reason))
        except CancelledError:
            raise OSError("the cluster went away; run the same command to carry on") from None
        arms: dict[int, list[int]] = {}
        for index in task.wanted:
            arms.setdefault(self._study.cells[task.cell].measurements[index].arm, []).append(index)
        self._queue.extendleft(
            Task(task.cell, tuple(wanted), [replicate], is_suspect=True)
            for replicate in task.replicates
            for wanted in arms.values()
        )
        return None

    def _keep(self, task: Task, batch: Batch) -> None:
        count = len(batch.values)
        if rest := task.replicates[count:]:
            halves = [rest] if self._queue else [rest[::2], rest[1::2]]
            self._queue.extendleft(replace(task, replicates=half) for half in halves if half)
        series = np.tile(np.add(task.wanted, self._study.starts[task.cell]), count)
        columns = {
            "replicate": np.repeat(task.replicates[:count], len(task.wanted)),
            "value": pl.Series(batch.values.ravel(), nan_to_null=True),
            "error": pl.Series(list(map(batch.errors.get, range(len(series)))), dtype=pl.String),
            "code": [code_version()] * len(series),
        }
        self._writer.add(self._keys[series].hstack(pl.DataFrame(columns)))
