"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from puffer_sim.errors import InputError


def require_not_inputs(outputs: Iterable[Path], inputs: Sequence[Path]) -> None:
    for path in filter(Path.exists, outputs):
        if any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is an input, and would be written over; use another folder")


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
