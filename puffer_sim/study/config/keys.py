"""The keys under which rows are stored, and the seeds that they are drawn from."""

import hashlib
import json
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from puffer_sim.errors import InputError
from puffer_sim.regression.component import Component, Settings
from puffer_sim.study.config.fingerprint import Fingerprint
from puffer_sim.study.config.modules import Modules


def digest(*parts: Any) -> str:
    # An object's text may hold its address. Its contents reach a key through a fingerprint.
    text = json.dumps(parts, sort_keys=True, default=name_of)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def name_of(value: object) -> str:
    has_address = " at 0x" in repr(value)
    return getattr(value, "__name__", type(value).__name__) if has_address else repr(value)


class Keys:
    """The keys of one study. `watch` lists the files that a user vouches are all that is unseen."""

    def __init__(self, watch: Sequence[Path] | None) -> None:
        self.modules: dict[str, str] = {}  # the digest of each one that users' code imports
        self.unwatched: dict[str, str] = {}  # the kinds whose rows cannot be reused, and why
        self._files = None if watch is None else sorted(map(_file_digest, watch))
        self._finder, self._token = Modules(), uuid.uuid4().hex
        # Holding each object keeps its id from being used again.
        self._known: dict[int, tuple[object, str]] = {}

    def of(self, settings: Settings, *more: Any) -> str:
        """Changes with the settings, and with any user's code, file or package behind them."""
        outside = [self._code_of(part) + part.outside_inputs() for part in settings.parts()]
        return digest(settings.identity(), list(filter(None, outside)), *more)

    def _code_of(self, part: Component) -> str:
        code = part.users_code()
        if code is None:
            return ""
        name = str(getattr(code, "__name__", part.kind)) if part.is_built_in() else part.kind
        if id(code) not in self._known:
            self._known[id(code)] = code, self._digest(code, name)
        # Plain settings are in the key already. Any other object may hold code or data of its own.
        is_plain = _is_plain(part.identity()) and not part.__pydantic_private__
        return self._known[id(code)][1] + ("" if is_plain else self._digest(part, name))

    def _digest(self, value: object, kind: str) -> str:
        found = Fingerprint(value)
        modules = self._finder.reached_from(found.modules)
        self.modules |= modules
        blind_spots = [*found.blind_spots, *self._finder.blind_spots(modules)]
        if blind_spots and self._files is None:
            self.unwatched.setdefault(kind, blind_spots[0])
            return self._token
        return digest(found.digest, modules, self._files or [], sys.version_info[:2])


def _is_plain(tree: Any) -> bool:
    if isinstance(tree, dict | list):
        return all(map(_is_plain, tree.values() if isinstance(tree, dict) else tree))
    return tree is None or type(tree) in (bool, int, float, str)


def _file_digest(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"watch: {path}: no such file")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
