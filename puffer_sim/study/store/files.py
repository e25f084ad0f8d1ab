"""A results folder: rows in Parquet files, and a manifest that says what they mean.

Each run writes only files of its own, whole, and renames them into place. So a crash leaves no
half-written file, runs on one folder cannot disturb each other, and nothing is ever deleted.
"""

import io
import json
import logging
import os
import platform
import time
import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
from threadpoolctl import threadpool_info

from puffer_sim import __version__
from puffer_sim.errors import InputError
from puffer_sim.study.config.layout import Layout
from puffer_sim.study.store.version import code_version

FORMAT_VERSION = 1
KEYS = ["cell_key", "method_key", "metric_key"]
ROWS = pl.Schema(
    {
        **dict.fromkeys(KEYS, pl.String()),
        "replicate": pl.Int64(),
        "value": pl.Float64(),
        "error": pl.String(),
        "code": pl.String(),
    }
)
_SAVE_SECONDS = 1.0
_PART_ROWS = 50_000
_log = logging.getLogger("puffer_sim")


def write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_manifest(folder: Path) -> dict[str, Any] | None:
    path = folder / "manifest.json"
    if not path.is_file():
        return None
    try:
        manifest = json.loads(path.read_bytes())
        is_newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is not a puffer-sim manifest; move it, or use another folder"
        ) from None
    if is_newer:
        raise InputError(
            f"{folder} has results in format {manifest['format_version']}, and this release reads"
            f" up to {FORMAT_VERSION}; upgrade puffer-sim"
        )
    return manifest


def read_rows(folder: Path) -> pl.DataFrame:
    """Every stored row, whatever its settings and code."""
    frames = [pl.DataFrame(schema=ROWS)]
    for path in sorted((folder / "rows").glob("*.parquet")):
        try:
            frames.append(pl.read_parquet(path.read_bytes(), columns=ROWS.names()))
        except pl.exceptions.PolarsError:
            _log.warning("%s is damaged; its rows count as missing", path)
    return pl.concat(frames)


def merge_folders(sources: list[Path], target: Path) -> None:
    """Copy the sources' rows into `target`, with a manifest if it has none."""
    for source in sources:
        if read_manifest(source) is None:
            raise InputError(f"{source} holds no results")
    for source in sources:
        for path in [*(source / "rows").glob("[!.]*"), source / "manifest.json"]:
            copy = target / path.relative_to(source)
            if not copy.exists() or (path.suffix == ".parquet" and _is_longer(path, copy)):
                write_whole(copy, path.read_bytes())


def _is_longer(part: Path, earlier_copy: Path) -> bool:
    """A part only ever grows, so a copy taken during its run may be behind."""
    return len(pl.read_parquet(part.read_bytes())) > len(pl.read_parquet(earlier_copy.read_bytes()))


class Writer:
    """Saves one run's rows about once a second."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self._folder, self._layout = folder, layout
        self._started, self._clock = datetime.now(UTC), time.perf_counter()
        self._run = f"{self._started:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}"
        self._part, self._frames, self._unsaved = 0, list[pl.DataFrame](), False
        self._saved_at = self._clock

    def add(self, rows: pl.DataFrame) -> None:
        self._frames.append(rows)
        self._unsaved = True

    def save_if_due(self) -> None:
        if time.perf_counter() - self._saved_at >= _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if not self._unsaved:
            return
        rows, buffer = pl.concat(self._frames, rechunk=True), io.BytesIO()
        rows.write_parquet(buffer)
        write_whole(self._folder / "rows" / f"{self._run}-{self._part}.parquet", buffer.getvalue())
        is_full = len(rows) >= _PART_ROWS
        self._part, self._frames = self._part + is_full, [] if is_full else [rows]
        self._unsaved, self._saved_at = False, time.perf_counter()

    def write_manifest(self, *, is_computing: bool, is_finished: bool) -> None:
        """A run that computes keeps its own copy, which explains its rows under any later one."""
        earlier = read_manifest(self._folder) or {}
        times = {
            "started": self._started.isoformat(timespec="seconds"),
            "finished": datetime.now(UTC).isoformat(timespec="seconds") if is_finished else None,
            "seconds": round(time.perf_counter() - self._clock, 2),
        }
        layout = self._layout.to_json()
        manifest = {
            "format_version": FORMAT_VERSION,
            "code": code_version(),
            "seed": self._layout.seed,
            "config": layout.pop("config"),
            "times": times if is_computing else earlier.get("times", times),
            "versions": _versions(),
        }
        # The long part goes last, on one line, so that the rest is easy to read.
        head = json.dumps(manifest, indent=2, default=str).removesuffix("\n}")
        content = f'{head},\n  "layout": {json.dumps(layout)}\n}}\n'.encode()
        write_whole(self._folder / "manifest.json", content)
        if is_computing:
            write_whole(self._folder / "rows" / f"{self._run}.json", content)


def _versions() -> dict[str, str]:
    libraries = [each for each in threadpool_info() if each["user_api"] == "blas"]
    blas = {f"{each['internal_api']} {each['version']}" for each in libraries}
    return {
        "puffer-sim": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "numba", "polars")},
        "blas": ", ".join(sorted(blas)) or "the system's",
        "platform": f"{platform.system()} {platform.machine()}",
    }
