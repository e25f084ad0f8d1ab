"""Digests of the modules that users' code imports, as a worker would find them on disk."""

import ast
import hashlib
import importlib.util
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path

# These are part of the version of the numerical code, or compute nothing.
_COVERED = {"puffer_sim", "numpy", "scipy", "numba", "pydantic", *sys.stdlib_module_names}
_RUN_OTHER_CODE = {
    "eval", "exec", "globals", "__import__", "import_module", "runpy", "run_path",
    "subprocess", "system", "popen", "ctypes", "rpy2", "juliacall",
}  # fmt: skip
_READ_FILES = re.compile(r"read(_\w+|lines?)?|load(txt|mat)?|genfromtxt|fromfile|memmap|scan_\w+")


def blind_spot(names: Iterable[str]) -> str | None:
    """Why code that uses these names may depend on more than can be seen in it."""
    for name in sorted(names):
        if name in _RUN_OTHER_CODE:
            return f"runs other code through `{name}`"
        if _READ_FILES.fullmatch(name):
            return f"reads a file with `{name}`"
    return None


class Modules:
    """Collects a digest for each top-level module that is added, and for all that they import."""

    def __init__(self) -> None:
        self._own: dict[str, str] = {}
        self._imports: dict[str, set[str]] = {}
        self._blind_spots: dict[str, str] = {}

    def reached_from(self, names: Iterable[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        waiting = {name.partition(".")[0] for name in names}
        while waiting := waiting - _COVERED - found.keys():
            name = waiting.pop()
            if name not in self._own:
                self._own[name] = self._digest(name)
            found[name] = self._own[name]
            waiting |= self._imports.get(name, set())
        return found

    def blind_spots(self, names: Iterable[str]) -> list[str]:
        return [self._blind_spots[name] for name in sorted(names) if name in self._blind_spots]

    def _digest(self, name: str) -> str:
        spec = None
        with suppress(ValueError):  # a module that was made in memory has no spec
            spec = importlib.util.find_spec(name)
        if spec is None:
            return "absent"
        folders = [Path(each) for each in spec.submodule_search_locations or ()]
        places = folders or [Path(spec.origin or "")]
        if {"site-packages", "dist-packages"} & set(places[0].parts) and name in self._owners:
            return _releases(self._owners[name])
        files = [
            path
            for folder in folders
            for path in sorted(folder.rglob("*"))
            if path.suffix in (".py", ".so", ".pyd")
        ]
        return self._sources(name, files if folders else places)

    def _sources(self, name: str, files: list[Path]) -> str:
        """A user's own module, or every file of their package."""
        digest, imports = hashlib.sha256(), self._imports.setdefault(name, set())
        for path in files:
            if not path.is_file():
                self._blind_spots[name] = f"the module {name} has no file that can be read"
                continue
            source = path.read_bytes().replace(b"\r\n", b"\n")
            digest.update(path.name.encode() + source)
            # A file that does not parse cannot be imported either.
            with suppress(SyntaxError, ValueError):
                imported, used = _names_in(ast.parse(source))
                imports |= imported
                if cause := blind_spot(imported | used):
                    self._blind_spots[name] = f"{path.name} {cause}"
        return digest.hexdigest()

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        return dict(metadata.packages_distributions())


def _names_in(tree: ast.Module) -> tuple[set[str], set[str]]:
    """The top-level modules that it imports anywhere, and the names of what it calls."""
    imported, called = set[str](), set[str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imported.add(node.module.partition(".")[0])
        elif isinstance(node, ast.Call):
            called.add(getattr(node.func, "attr", getattr(node.func, "id", "")))
    return imported, called


def _releases(names: list[str]) -> str:
    """The versions of these installed distributions, and of all that they require."""
    versions, waiting = dict[str, str](), set(names)
    while waiting := waiting - versions.keys():
        name = waiting.pop()
        try:
            installed = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            versions[name] = "absent"
            continue
        versions[name] = installed.version
        # One that was installed from a folder or a repository can change under the same version.
        if installed.read_text("direct_url.json"):
            files = [each for each in installed.files or () if each.suffix in (".py", ".so")]
            versions[name] += repr(sorted(each.hash.value for each in files if each.hash))
        required = (each for each in installed.requires or () if "extra" not in each)
        waiting |= {re.split(r"[^\w.-]", each)[0] for each in required}
    return hashlib.sha256(repr(sorted(versions.items())).encode()).hexdigest()
