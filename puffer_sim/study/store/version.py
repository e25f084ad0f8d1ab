"""The version of the code that computes rows. Rows of two versions are never mixed."""

import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from puffer_sim.study.config.keys import digest

_PACKAGE = Path(__file__).parents[2]
# Every other file counts, wherever it is moved to. The import rules keep a cell's work out of these
# folders, except for `tables`, whose output is itself part of a cell's key.
_NOT_NUMERICAL = {"applied", "cli", "report", "study", "tables"}
# A docstring, a string (which is kept), or a comment. Parsing the package would add a fifth of a
# second to every command, so a test holds this pattern to what the parser finds.
_PROSE = re.compile(r'''^ *"""(?s:.*?)"""|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|#.*''', re.M)


def numerical_files() -> list[Path]:
    return [
        path
        for path in _PACKAGE.rglob("*.py")
        if path.relative_to(_PACKAGE).parts[0] not in _NOT_NUMERICAL
    ]


def without_prose(source: str) -> str:
    lines = (line.rstrip() for line in _PROSE.sub(r"\1", source).splitlines())
    return "\n".join(filter(None, lines))


@cache
def code_version() -> str:
    """Changes with the code that computes rows, and with the libraries that it runs on."""
    sources = sorted(without_prose(path.read_text(encoding="utf-8")) for path in numerical_files())
    # From their metadata, since a command that only reads results need not import them.
    return digest(sources, *map(version, ("numpy", "scipy", "numba")))
