"""The Parquet files that hold a folder's rows.

Each run writes only parts of its own, whole, and renames them into place. So a crash leaves no
half-written file, and runs on one folder cannot disturb each other.
"""

import hashlib
import io
import logging
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import polars as pl

from puffer_sim.study.store.files import write_whole

KEYS = ["cell_key", "method_key", "metric_key"]
ROWS = pl.Schema(
    {
        **dict.fromkeys(KEYS, pl.String()),
        "replicate": pl.Int64(),
        "value": pl.Float64(),
        "error": pl.String(),
        "code": pl.String(),
        "stopped": pl.String(),
    }
)
_SEALED = ".v2.parquet"  # a part in format 1 has neither a checksum nor the column `stopped`
_LABEL, _BLANK = b"sha256:", b"0" * 64
_SAVE_SECONDS = 1.0
_PART_ROWS = 50_000  # a part is rewritten as it grows, so it is kept small
_SLICE_ROWS = 500_000  # the most that are unpacked at once, at about 100 bytes each
_log = logging.getLogger("puffer_sim")


class DamagedError(Exception):
    pass


def paths(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted((folder / "rows").glob("*.parquet"))


def run_of(part: Path) -> str:
    return part.name.rpartition("-")[0]


def sealed(rows: pl.DataFrame) -> bytes:
    """A Parquet file whose metadata hold the SHA-256 that it had while that entry was all zeros."""
    buffer = io.BytesIO()
    rows.write_parquet(buffer, metadata={"checksum": (_LABEL + _BLANK).decode()})
    head, _, tail = buffer.getvalue().rpartition(_LABEL + _BLANK)
    return head + _LABEL + hashlib.sha256(buffer.getvalue()).hexdigest().encode() + tail


def slices(part: Path, content: bytes) -> Iterator[pl.DataFrame]:
    """A part's rows, a bounded number at a time. Raises DamagedError."""
    is_sealed = part.name.endswith(_SEALED)
    if is_sealed:
        head, _, rest = content.rpartition(_LABEL)
        blanked = head + _LABEL + _BLANK + rest[len(_BLANK) :]
        if hashlib.sha256(blanked).hexdigest().encode() != rest[: len(_BLANK)]:
            raise DamagedError
    for start in count(0, _SLICE_ROWS):
        try:
            scan = pl.scan_parquet(content).slice(start, _SLICE_ROWS)
            scan = scan if is_sealed else scan.with_columns(stopped=pl.lit(None, pl.String))
            rows = scan.select(ROWS.names()).collect()
        except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
            raise DamagedError from None
        if rows.schema != ROWS or not rows["replicate"].ge(0).all(ignore_nulls=False):
            raise DamagedError
        yield rows
        if len(rows) < _SLICE_ROWS:
            return


def read(folder: Path, *, sets_aside: bool = False) -> Iterator[tuple[Path, pl.DataFrame]]:
    """Every sound row, whatever its settings and code, with the part that it came from."""
    for part in paths(folder):
        try:
            for rows in slices(part, part.read_bytes()):
                yield part, rows
        except FileNotFoundError:
            continue  # another run has set it aside
        except DamagedError:
            _log.warning("%s is damaged; its rows count as missing", part)
            if sets_aside:
                part.replace(part.with_suffix(".damaged"))


class Writer:
    """Saves one run's rows about once a second."""

    def __init__(self, folder: Path) -> None:
        self.started, self._folder = datetime.now(UTC), folder
        self.run = f"{self.started:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}"
        self.has_rows = False
        self._part, self._frames, self._unsaved = 0, list[pl.DataFrame](), False
        self._saved_at, self._n_rows = time.perf_counter(), 0

    def add(self, rows: pl.DataFrame) -> None:
        self._frames.append(rows.select(ROWS.names()))
        self._n_rows += len(rows)
        self._unsaved = self.has_rows = True
        if self._n_rows >= _PART_ROWS:
            self.save()

    def save_if_due(self) -> None:
        if time.perf_counter() - self._saved_at >= _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if not self._unsaved:
            return
        rows = pl.concat(self._frames, rechunk=True)
        write_whole(self._folder / "rows" / f"{self.run}-{self._part}{_SEALED}", sealed(rows))
        self._frames, self._unsaved, self._saved_at = [rows], False, time.perf_counter()
        if len(rows) >= _PART_ROWS:
            self._part, self._frames, self._n_rows = self._part + 1, [], 0
