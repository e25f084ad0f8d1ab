"""Where batches run: processes on this machine, or a Dask cluster."""

import os
import re
from abc import ABC, abstractmethod
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from puffer_sim.errors import InputError
from puffer_sim.regression.warm_up import compile_kernels
from puffer_sim.study.run import worker
from puffer_sim.study.run.worker import Batch

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Backend(ABC):
    """Starts nothing until it is first given work. `deaths` are how a dead worker shows."""

    deaths: tuple[type[BaseException], ...]
    is_local = False

    @abstractmethod
    def slots(self) -> int:
        """How many batches can run at once."""

    @abstractmethod
    def submit(self, *arguments: Any) -> Future[Batch]: ...

    @abstractmethod
    def close(self) -> None: ...

    def prepare(self, workers: int) -> None:  # noqa: B027
        """Get ready to run this many batches at once."""


class LocalBackend(Backend):
    """Each worker is a pool of one freshly spawned process, so a death takes no other work."""

    deaths, is_local = (BrokenExecutor,), True

    def __init__(self, jobs: int | None = None) -> None:
        import loky

        self._jobs = jobs or loky.cpu_count()
        self._last_batches: dict[Any, Future[Any]] = {}

    def slots(self) -> int:
        return self._jobs

    def prepare(self, workers: int) -> None:
        # They import while this process compiles, and then find the kernels on disk.
        while len(self._last_batches) < workers:
            pool = self._spawn()
            self._last_batches[pool] = pool.submit(int)
        compile_kernels()
        for batch in self._last_batches.values():
            batch.exception()

    def submit(self, *arguments: Any) -> Future[Batch]:
        pool = next((each for each, batch in self._last_batches.items() if batch.done()), None)
        try:
            pool = pool or self._spawn()
            self._last_batches[pool] = pool.submit(worker.run_batch, *arguments)
        except BrokenExecutor:
            del self._last_batches[pool]
            return self.submit(*arguments)
        return self._last_batches[pool]

    def close(self) -> None:
        for pool in self._last_batches:
            pool.shutdown(kill_workers=True)

    @staticmethod
    def _spawn() -> Any:
        import loky

        return loky.ProcessPoolExecutor(
            1, initializer=worker.start, initargs=(os.getpid(),), env=_ONE_THREAD
        )


class DaskBackend(Backend):
    """Cells go out and rows come back over the network, so workers need no shared disk."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise InputError(
                "--scheduler needs Dask: install puffer-sim with the extra [dask]"
            ) from None
        if not re.fullmatch(r"((tcp|tls|wss?|ucx)://)?[^/]+:\d{1,5}", address):
            raise InputError(f"'{address}' is not a scheduler's address, such as tcp://HOST:8786")
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self.deaths = (KilledWorker,)
        self._executor = self._client.get_executor(pure=False)

    def slots(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def submit(self, *arguments: Any) -> Future[Batch]:
        return self._executor.submit(worker.run_batch, *arguments)

    def close(self) -> None:
        self._client.close()


def open_backend(jobs: int | None, scheduler: str | None) -> Backend:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    return DaskBackend(scheduler) if scheduler else LocalBackend(jobs)
