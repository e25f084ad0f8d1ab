"""Share a pass over a large X among as many threads as BLAS may use.

So OMP_NUM_THREADS and threadpoolctl govern both, and a study's workers have one thread each.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

Result = TypeVar("Result")

_LEAST_ENTRIES = 1 << 21  # a millisecond's work, which repays the start of a thread
_LEAST_LENGTH = 32  # of a share, or adding up the shares' results would cost as much as the pass


def shared(job: Callable[[slice], Result], length: int, entries: int) -> list[Result]:
    """The job's result on each share of range(length), which spans so many entries of X."""
    count = min(entries // _LEAST_ENTRIES, length // _LEAST_LENGTH)
    if count > 1:
        count = min(count, min((each.num_threads for each in _blas_libraries()), default=1))
    if count <= 1:
        return [job(slice(0, length))]
    first, *rest = (
        slice(*ends) for ends in pairwise(length * i // count for i in range(count + 1))
    )
    with ThreadPoolExecutor(len(rest)) as threads:
        others = threads.map(job, rest)
        return [job(first), *others]


@cache
def _blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers
