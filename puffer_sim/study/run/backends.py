"""Where jobs run: on this machine, or on a Dask cluster."""

import logging
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

lazy from joblib import cpu_count

from puffer_sim.errors import InputError
from puffer_sim.regression.select.methods import Method
from puffer_sim.regression.warm_up import compile_kernels
from puffer_sim.study.run import supervisor
from puffer_sim.study.run.supervisor import Interruption
from puffer_sim.study.run.worker import Batch, Job, Position

Pending = Future[Batch | Interruption]


class Backend(ABC):
    """Starts nothing until it is first given work."""

    is_local = False

    def __init__(self) -> None:
        self.session = uuid.uuid4().hex

    @abstractmethod
    def slots(self) -> int:
        """How many jobs can run at once."""

    @abstractmethod
    def submit(self, job: Job) -> Pending: ...

    @abstractmethod
    def positions(self) -> list[Position]:
        """The fits that are running now."""

    @abstractmethod
    def close(self) -> None: ...

    def prepare(self, workers: int, methods: Iterable[Method]) -> None:  # noqa: B027
        """Get ready to run this many jobs at once, with these methods."""

    def outcome(self, pending: Pending) -> Batch | Interruption:
        return pending.result()


class LocalBackend(Backend):
    is_local = True

    def __init__(self, jobs: int | None = None) -> None:
        super().__init__()
        self._jobs, self._pool = jobs or usable_cores(), supervisor.Pool()
        self._threads = ThreadPoolExecutor(self._jobs)

    def slots(self) -> int:
        return self._jobs

    def prepare(self, workers: int, methods: Iterable[Method]) -> None:
        # They import while this process compiles, and then find the kernels on disk.
        self._pool.grow(workers)
        compile_kernels(methods)

    def submit(self, job: Job) -> Pending:
        return self._threads.submit(self._pool.run, job)

    def positions(self) -> list[Position]:
        return self._pool.positions()

    def close(self) -> None:
        self._pool.close()
        self._threads.shutdown()


class DaskBackend(Backend):
    """Cells go out and rows come back over the network, so workers need no shared disk."""

    def __init__(self, address: str) -> None:
        super().__init__()
        try:
            from distributed import Client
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
        # Dask logs a traceback for each fault that it also raises.
        loggers = map(logging.getLogger, ("distributed", "distributed.client", "tornado"))
        self._levels = {logger: logger.level for logger in loggers}
        for logger in self._levels:
            logger.setLevel(logging.CRITICAL + 1)
        self._address, self._executor = address, self._client.get_executor(pure=False)

    def slots(self) -> int:
        with self._explained():
            return max(sum(self._client.nthreads().values()), 1)

    def submit(self, job: Job) -> Pending:
        with self._explained():
            return self._executor.submit(supervisor.run_in_session, job)

    def outcome(self, pending: Pending) -> Batch | Interruption:
        with self._explained():
            return pending.result()

    def positions(self) -> list[Position]:
        with self._explained():
            found = self._client.run(
                supervisor.positions_in_session, self.session, on_error="ignore"
            )
        return [position for each in found.values() for position in each]

    def close(self) -> None:
        with suppress(Exception):
            if self._client.status == "running":
                self._client.run(supervisor.close_session, self.session, on_error="ignore")
        with suppress(Exception):
            self._client.close()
        for logger, level in self._levels.items():
            logger.setLevel(level)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Dask reports a lost scheduler by many types of error, according to when it notices."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            raise OSError(
                f"the cluster at {self._address} went away or failed ({type(error).__name__});"
                " what is stored is safe, so run the same command to carry on"
            ) from error


def usable_cores() -> int:
    """Allowing for affinity and for a container's quota."""
    return int(cpu_count())


def open_backend(jobs: int | None, scheduler: str | None) -> Backend:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    return DaskBackend(scheduler) if scheduler else LocalBackend(jobs)
