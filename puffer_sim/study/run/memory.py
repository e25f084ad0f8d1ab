"""How much memory a replicate needs, and how many fit at once."""

from pathlib import Path

import psutil

from puffer_sim.errors import InputError
from puffer_sim.simulation.cell import Cell

_PROCESS_BYTES = 250 << 20
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def bytes_needed(cell: Cell) -> int:
    """A worker, up to three copies of X, and the small square factors."""
    n, p = cell.data.shape
    return _PROCESS_BYTES + 8 * (3 * n * p + 4 * min(n, p) ** 2)


def bytes_available() -> int:
    available = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text("ascii").strip() if _CONTAINER_LIMIT.is_file() else ""
    return min(available, int(limit)) if limit.isdigit() else available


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
