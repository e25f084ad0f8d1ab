"""What a user has said about how to read a file."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from puffer_sim.errors import InputError, unknown

MAX_BYTES = 2 << 30
USUAL_MISSING = ("na", "n/a", "#n/a", "nan", "null", "?", ".", "-")


@dataclass(frozen=True)
class Request:
    transpose: bool = False
    sheet: str | None = None
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    header: bool | None = None  # None if the file should show whether it has one
    skip_lines: Sequence[int] = ()
    na: Sequence[str] = ()
    wanted: Sequence[str] = ()  # columns that are known to be there; the first shows the header
    verbatim: Sequence[str] = ()  # columns whose cells are text, whatever they look like

    @property
    def landmark(self) -> str | None:
        return self.wanted[0] if self.wanted and not self.transpose else None

    @property
    def missing_codes(self) -> list[str]:
        return [code.strip().lower() for code in self.na or USUAL_MISSING]

    def for_second_file(self, wanted: Sequence[str] = ()) -> Request:
        """How cells are spelt carries over. The layout is that of the first file alone."""
        return Request(
            encoding=self.encoding,
            decimal=self.decimal,
            na=self.na,
            wanted=wanted,
            verbatim=self.verbatim,
        )

    def is_verbatim(self, names: Sequence[str]) -> list[bool]:
        """A first column with no name holds row labels, and a transposed one holds names."""
        asked = set(map(folded, self.verbatim))
        found = [folded(name) in asked for name in names] if asked else [False] * len(names)
        found[0] |= not names[0] or (self.transpose and self.header is not False)
        return found


def too_large(path: Path) -> InputError:
    return InputError(f"{path.name} is larger than the limit of 2 GiB; use PufferRegressor instead")


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def matches(names: Sequence[str], name: str) -> list[int]:
    """By its exact spelling, or else in any case and spacing."""
    exact = [j for j, each in enumerate(names) if each == name]
    return exact or [j for j, each in enumerate(names) if folded(each) == folded(name)]


def find(names: Sequence[str], name: str) -> int:
    found = matches(names, name)
    if not found:
        raise InputError(unknown("column", name, filter(None, names)))
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named '{name}'; rename all but one")
    return found[0]


def each_name(entries: Iterable[str], names: Sequence[str]) -> list[str]:
    """Each entry is a name, or several with commas between them."""
    return [
        name
        for entry in entries
        for name in ([entry] if matches(names, entry) else entry.split(","))
    ]


def listed(items: Sequence[str], most: int = 8) -> str:
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest:,} more" if rest > 0 else "")
