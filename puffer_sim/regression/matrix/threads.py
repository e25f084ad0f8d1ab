"""Share work on a large X among as many threads as BLAS may use.

So OMP_NUM_THREADS and threadpoolctl govern both, and a study's workers have one thread each.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import Context, ContextVar
from functools import cache, reduce
from itertools import pairwise
from operator import iadd
from typing import Any

import numpy as np
lazy from threadpoolctl import ThreadpoolController

from puffer_sim.regression.arrays import Floats

_LEAST_ENTRIES = 1 << 20  # half a millisecond's work, which repays the start of a thread
_TERMS_PER_ENTRY = 12  # BLAS multiplies so many in the time that memory takes to supply one entry
_LEAST_LENGTH = 64  # of a share, so that the shares' results take far less room than X
_MOST_THREADS = 8  # memory is the limit long before more would help
# While BLAS is held to one thread, the number that each of its libraries had.
_lent: ContextVar[dict[Any, int] | None] = ContextVar("lent", default=None)


@contextmanager
def borrowed_from_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number that it had, which `shared` then uses.

    After each product, BLAS's threads spin for some milliseconds. They would take the cores from
    our own, and NumPy's and SciPy's would take them from each other.
    """
    lent = _lent.get() or {each: each.num_threads for each in _blas_libraries()}
    with _threads_set(dict.fromkeys(lent, 1), lent):
        yield min(lent.values(), default=1)


def returned_to_blas() -> AbstractContextManager[None]:
    """Let BLAS have back any threads that were borrowed."""
    return _threads_set(_lent.get() or {}, None)


@contextmanager
def _threads_set(counts: dict[Any, int], lent: dict[Any, int] | None) -> Iterator[None]:
    # A library that is already so is left alone, since another thread may be about to restore it.
    before = {each: had for each, count in counts.items() if (had := each.num_threads) != count}
    token = _lent.set(lent)
    try:
        for library in before:
            library.set_num_threads(counts[library])
        yield
    finally:
        _lent.reset(token)
        for library, count in before.items():
            library.set_num_threads(count)


def shared[Result](job: Callable[[slice], Result], length: int, entries: int) -> list[Result]:
    """The job's result on each share of range(length), which spans so many entries of X."""
    most = min(entries // _LEAST_ENTRIES, length // _LEAST_LENGTH, _MOST_THREADS)
    if most <= 1:
        return [job(slice(0, length))]
    with borrowed_from_blas() as available:
        count = min(most, available)
        ends = pairwise(length * i // count for i in range(count + 1))
        first, *rest = (slice(*each) for each in ends)
        with ThreadPoolExecutor(count) as threads:
            others = threads.map(job, rest)
            # In a context of its own it has no threads to share again, just as the others have not.
            return [Context().run(job, first), *others]


def summed(job: Callable[[slice], Floats], length: int, entries: int) -> Floats:
    """The sum of the shares' results, which the job must not keep."""
    return reduce(iadd, shared(job, length, entries))


def product(a: Floats, b: Floats) -> Floats:
    """a @ b for a matrix b, on our threads if BLAS has lent us its own."""
    (inner, width), height = b.shape, len(a) if a.ndim > 1 else 1
    entries = max(height * b.size // _TERMS_PER_ENTRY, b.size)
    if entries < 2 * _LEAST_ENTRIES or not _lent.get():
        return a @ b
    if inner > _MOST_THREADS * max(height, width):
        return summed(lambda part: a[..., part] @ b[part], inner, entries)
    out = np.empty((*a.shape[:-1], width))
    shared(lambda part: np.matmul(a, b[:, part], out=out[..., part]), width, entries)
    return out


@cache
def _blas_libraries() -> list[Any]:
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [each for each in libraries if each.num_threads]  # a library may not say how many
