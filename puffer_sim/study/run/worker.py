"""What runs in a worker process."""

import os
import signal
import threading
import time
from functools import cache, lru_cache
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from puffer_sim.regression.arrays import Floats
from puffer_sim.simulation.cell import Cell
from puffer_sim.study.store.version import code_version

# Results go back this often, which bounds what a crash can lose.
_BATCH_SECONDS = 0.5


class Batch(NamedTuple):
    """Values for as many of the replicates as there was time for, one to a row."""

    values: Floats
    errors: dict[int, str]  # by flat position in `values`


class CodeMismatchError(RuntimeError):
    pass


def run_batch(
    code: str, pickled_cell: bytes, wanted: tuple[int, ...], replicates: list[int]
) -> Batch:
    if code != code_version():
        raise CodeMismatchError(
            "a worker has other versions of puffer-sim, NumPy, SciPy or Numba than this machine"
        )
    cell, deadline = _unpickle(pickled_cell), time.perf_counter() + _BATCH_SECONDS
    values: list[float] = []
    errors = {}
    for replicate in replicates:
        for outcome in cell.measure(replicate, wanted):
            if isinstance(outcome, Exception):
                errors[len(values)] = f"{type(outcome).__name__}: {outcome}"[:500]
                outcome.__traceback__ = None
            values.append(np.nan if isinstance(outcome, Exception) else outcome)
        if time.perf_counter() > deadline:
            break
    return Batch(np.reshape(values, (-1, len(wanted))), errors)


@lru_cache(maxsize=1)
def _unpickle(pickled_cell: bytes) -> Cell:
    cell = cloudpickle.loads(pickled_cell)
    _use_one_thread(cell.has_users_code)
    return cell


@cache
def _use_one_thread(after_users_imports: bool) -> Any:
    """The argument is only a cache key: users' imports can load thread pools not yet limited."""
    return threadpool_limits(1)


def start(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    watched = psutil.Process(parent)

    def watch() -> None:
        try:
            while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
