"""How much memory a replicate needs, and how many fit at once."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from puffer_sim.errors import InputError
from puffer_sim.simulation.cell import Cell

_PROCESS_BYTES = 250 << 20
_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of Linux's control groups: the file with the limit, and the entry of memory.stat
# that counts what cannot be reclaimed.
_VERSION_1, _VERSION_2 = ("memory.limit_in_bytes", "total_rss"), ("memory.max", "anon")


def bytes_needed(cell: Cell) -> int:
    """A worker, up to three copies of X, and the small square factors."""
    n, p = cell.data.shape
    return _PROCESS_BYTES + 8 * (3 * n * p + 4 * min(n, p) ** 2)


def bytes_available() -> int:
    return max(min([int(psutil.virtual_memory().available), *_room_in_groups()]), 0)


def _room_in_groups() -> Iterator[int]:
    """Under the limit of each control group above this process, as Slurm and containers set."""
    for line in _text(_MEMBERSHIPS).splitlines():
        _, controllers, own = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit_name, used_name = _VERSION_1 if controllers else _VERSION_2
        group = PurePosixPath(own.lstrip("/"))
        for folder in (_GROUPS / controllers / each for each in (group, *group.parents)):
            limit = _text(folder / limit_name).strip()
            if limit.isdigit():
                usage = dict(each.split() for each in _text(folder / "memory.stat").splitlines())
                yield int(limit) - int(usage.get(used_name, 0))


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8")
    except OSError:
        return ""


def workers_that_fit(cells: list[Cell]) -> int:
    largest, available = max(cells, key=bytes_needed), bytes_available()
    if bytes_needed(largest) > available:
        n, p = largest.data.shape
        raise InputError(
            f"a draw with n = {n:,} and p = {p:,} needs about {in_gib(bytes_needed(largest))} of"
            f" memory, and {in_gib(available)} is available"
        )
    return available // bytes_needed(largest)


def in_gib(size: int) -> str:
    return f"{size / (1 << 30):,.2f} GiB"
