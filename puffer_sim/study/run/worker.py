"""What runs in a worker process: it reads jobs from its input, and writes back batches."""

import mmap
import os
import pickle
import sys
import threading
import time
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import psutil
from numpy.typing import NDArray

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.warm_up import compile_kernels
from puffer_sim.simulation.cell import Cell
from puffer_sim.study.config.modules import Modules
from puffer_sim.study.store.version import code_version

# Results go back this often, which bounds what a crash can lose.
_BATCH_SECONDS = 0.5
_LONGEST_ERROR = 500  # characters


class Job(NamedTuple):
    number: int
    session: str  # a worker serves one session, so it never holds a module from before an edit
    code: str
    modules: tuple[tuple[str, str], ...]  # users' modules, with their digests
    pickled_cell: bytes
    wanted: tuple[int, ...]  # of the cell's measurements
    replicates: NDArray[np.int32]
    timeout: float | None


class Position(NamedTuple):
    """The fit that a worker is in. It keeps this in a file that its supervisor has mapped too."""

    job: int
    replicate: int
    arm: int  # DRAWING while it draws the data
    seconds: float  # so far


@dataclass(eq=False)
class Batch:
    """Values for as many of the replicates as there was time for, one to a row."""

    values: Floats = field(default_factory=lambda: np.empty(0))
    # By flat position in `values`: the error if the value is NaN, or else why it stopped early.
    notes: dict[int, str] = field(default_factory=dict)
    slowest: dict[int, float] = field(default_factory=dict)  # seconds, for each arm


class Clock:
    """The job, replicate, arm and starting time of the current fit. The time is 0 between fits."""

    SIZE = 32  # bytes

    def __init__(self, path: str) -> None:
        with Path(path).open("r+b") as file:
            self._slots: Any = memoryview(mmap.mmap(file.fileno(), self.SIZE)).cast("d")
        self.slowest: dict[int, float] = {}

    def begin_job(self, number: int) -> None:
        self._slots[0], self.slowest = number, {}

    def start(self, replicate: int, arm: int) -> None:
        self.stop()
        self._slots[1], self._slots[2], self._slots[3] = replicate, arm, time.monotonic()

    def stop(self) -> None:
        _, _, arm, started = self._slots
        self._slots[3] = 0.0
        if started and time.monotonic() - started > self.slowest.get(int(arm), 0.0):
            self.slowest[int(arm)] = time.monotonic() - started

    def position(self) -> Position | None:
        job, replicate, arm, started = self._slots
        seconds = time.monotonic() - started
        return Position(int(job), int(replicate), int(arm), seconds) if started else None


def serve(parent: int, clock_path: str) -> None:
    # Users' code may print or read, so the pipes move out of its way.
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    clock = Clock(clock_path)
    code_version()  # of the files as they were when they were imported
    answer: Batch | InputError | None = None
    while True:
        try:
            pickle.dump(answer, answers)
            answers.flush()
            job = pickle.load(jobs)
        except EOFError, OSError:
            os._exit(0)
        try:
            answer = run_batch(job, clock)
        except InputError as error:
            answer = error
        sys.stdout.flush()


def run_batch(job: Job, clock: Clock) -> Batch:
    _require_same_code(job.code, job.modules)
    cell = _unpickle(job.pickled_cell)
    if job.timeout:
        # Otherwise the first fit would be charged for it.
        compile_kernels(each.method for each in cell.measurements)
    clock.begin_job(job.number)
    values, notes = list[float](), dict[int, str]()
    deadline = time.perf_counter() + _BATCH_SECONDS
    for replicate in job.replicates.tolist():
        for value, stop, error in cell.measure(replicate, job.wanted, clock.start):
            if error:
                notes[len(values)] = f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]
                error.__traceback__ = None
            elif stop:
                notes[len(values)] = stop
            values.append(value)
        if time.perf_counter() > deadline:
            break
    clock.stop()
    return Batch(np.reshape(values, (-1, len(job.wanted))), notes, clock.slowest)


@lru_cache(maxsize=1)
def _require_same_code(code: str, modules: tuple[tuple[str, str], ...]) -> None:
    if code != code_version():
        raise InputError(
            "a worker has other versions of puffer-sim, NumPy, SciPy or Numba than this machine"
        )
    found = Modules().reached_from(dict(modules))
    for name, expected in modules:
        if found[name] != expected:
            raise InputError(f"a worker's copy of {name} is not the one that this run began with")


@lru_cache(maxsize=1)
def _unpickle(pickled_cell: bytes) -> Cell:
    try:
        return cloudpickle.loads(pickled_cell)
    except Exception as error:
        raise InputError(
            f"a worker cannot load the study: {type(error).__name__}: {error}"
        ) from None


def _end_with(parent: int) -> None:
    try:
        watched = psutil.Process(parent)
        while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(1)
