"""Gathering shards that were stored in separate folders."""

import logging
from pathlib import Path

from puffer_sim.errors import InputError
from puffer_sim.study.store import manifest, parts
from puffer_sim.study.store.files import write_whole

_log = logging.getLogger("puffer_sim")


def merge_folders(sources: list[Path], target: Path) -> None:
    """Copy the sources' sound rows into `target`, with a manifest if it has none."""
    manifest.read(target)  # refuses a folder in a later format
    for source in sources:
        if manifest.read(source) is None:
            raise InputError(f"{source} holds no results")
    for source in sources:
        for part in parts.paths(source):
            _copy_if_longer(part, target / "rows" / part.name)
        for path in [*(source / "rows").glob("*.json"), source / "manifest.json"]:
            if not (copy := target / path.relative_to(source)).exists():
                write_whole(copy, path.read_bytes())


def _copy_if_longer(part: Path, copy: Path) -> None:
    """A part only ever grows, so a copy taken during its run may be behind."""
    content = part.read_bytes()
    length = _sound_rows(part, content)
    if not length:
        _log.warning("%s is damaged, and is left out", part)
    elif not copy.exists() or _sound_rows(copy, copy.read_bytes()) < length:
        write_whole(copy, content)


def _sound_rows(part: Path, content: bytes) -> int:
    try:
        return sum(map(len, parts.slices(part, content)))
    except parts.DamagedError:
        return 0
