"""Worker processes, each watched from outside, so that a crash or a hang costs one known fit.

The same pool serves this machine and each Dask worker. A fit never runs in the process that holds
the pool, so it cannot bring a cluster's workers down.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import NamedTuple

import psutil

from puffer_sim.errors import InputError
from puffer_sim.study.run.worker import Batch, Clock, Job, Position

_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    ),
    "1",
)  # fmt: skip
# Ctrl-C is left to the parent, from before the slow imports.
_PROGRAM = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN);"
    " from puffer_sim.study.run.worker import serve; serve(int(sys.argv[1]), sys.argv[2])"
)
_CHECK_SECONDS = 0.1  # how late a timeout can be noticed


class Interruption(NamedTuple):
    """A job that ended with its worker. `position` is None if no fit had begun."""

    position: Position | None
    timed_out: bool


class Worker:
    def __init__(self) -> None:
        descriptor, self._clock_path = tempfile.mkstemp(prefix="puffer-sim-")
        with os.fdopen(descriptor, "wb") as file:
            file.write(bytes(Clock.SIZE))
        self.clock, self._is_ready = Clock(self._clock_path), False
        self._overdue: Position | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid()), self._clock_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job) -> Batch | Interruption:
        assert self._process.stdin and self._process.stdout
        is_over = threading.Event()
        if job.timeout:
            threading.Thread(target=self._enforce, args=[job.timeout, is_over], daemon=True).start()
        try:
            if not self._is_ready:
                pickle.load(self._process.stdout)
                self._is_ready = True
                self._forget_clock_file()
            pickle.dump(job, self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            self.kill()
            position = self._overdue or self.clock.position()
            # A timeout can strike just as an earlier job's answer leaves.
            is_own = position and position.job == job.number
            return Interruption(position if is_own else None, bool(self._overdue))
        finally:
            is_over.set()
        if isinstance(answer, InputError):
            raise answer
        return answer

    def _enforce(self, timeout: float, is_over: threading.Event) -> None:
        while not is_over.wait(_CHECK_SECONDS):
            position = self.clock.position()
            if position and position.seconds > timeout:
                self._overdue = position
                return self.kill()
        return None

    def kill(self) -> None:
        """With any program that a user's method has started."""
        with suppress(psutil.Error):
            started = psutil.Process(self._process.pid).children(True) if self.is_alive else []
            self._process.kill()
            for each in started:
                each.kill()
        self._process.wait()
        self._forget_clock_file()

    def _forget_clock_file(self) -> None:
        with suppress(OSError):
            os.unlink(self._clock_path)  # noqa: PTH108


class Pool:
    """Workers for one session. Any thread may run a job, and gets an idle worker or a new one."""

    def __init__(self) -> None:
        self._lock, self._is_closed = threading.Lock(), False
        self._idle, self._busy = list[Worker](), list[Worker]()

    def grow(self, size: int) -> None:
        with self._lock:
            self._idle += [Worker() for _ in range(size - len(self._idle) - len(self._busy))]

    def run(self, job: Job) -> Batch | Interruption:
        with self._lock:
            if self._is_closed:
                return Interruption(None, False)
            self._idle = [each for each in self._idle if each.is_alive]
            worker = self._idle.pop() if self._idle else Worker()
            self._busy.append(worker)
        try:
            return worker.run(job)
        finally:
            with self._lock:
                self._busy.remove(worker)
                self._idle.append(worker)

    def positions(self) -> list[Position]:
        with self._lock:
            return [found for each in self._busy if (found := each.clock.position())]

    def close(self) -> None:
        with self._lock:
            self._is_closed, workers = True, [*self._idle, *self._busy]
        for worker in workers:
            worker.kill()


# Dask calls plain functions, which find their session's pool here.
_POOLS: dict[str, Pool] = {}


def run_in_session(job: Job) -> Batch | Interruption:
    return _POOLS.setdefault(job.session, Pool()).run(job)


def positions_in_session(session: str) -> list[Position]:
    return _POOLS[session].positions() if session in _POOLS else []


def close_session(session: str) -> None:
    _POOLS.pop(session, Pool()).close()
