"""One table as tabulars that each fit a column of the page. Sizes are in ems of the table's type.

A method has two columns that meet at the decimal point, so bold numbers line up with the others.
"""

import math
import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from puffer_sim.report.latex.entries import DAGGER, Entry
from puffer_sim.report.latex.pivot import Pivot
from puffer_sim.report.latex.text import n_lines, typeset, widest_word, width

# An em of 8-point Computer Modern is 8.5 pt. The narrowest column of `article` is 221 pt, on A4.
COLUMN = 25.8
GAP = 0.7  # between two methods
_BOLD = 1.16  # how much wider bold type is
_ITALIC = 1.1
_WIDEST_LABELS, _WIDEST_HEADER = 9.0, 9.0  # past these, words are broken
_HEADER_LINES = 3  # a long label widens its column, to keep to about this many
_LEAST_LINES = 10  # of rows in one part, however long its caption and header are


class _Column(NamedTuple):
    method: str
    whole: float  # the widths before and after the decimal point
    rest: float
    width: float


class Tabular(NamedTuple):
    columns: str
    header: str
    lines: list[str]


class Arrangement:
    """The methods in groups that fit, with each doubt beside its mean or else below it."""

    def __init__(self, pivot: Pivot, entries: list[dict[str, Entry]]) -> None:
        self._pivot, self._entries = pivot, entries
        widest = max(width(row.label) for row in pivot.rows)
        self._label_width = min(max(widest, _header_width(pivot.corner)), _WIDEST_LABELS)
        beside, below = (self._groups(is_stacked) for is_stacked in (False, True))
        self._is_stacked = len(below) < len(beside) or any(map(self._is_too_wide, beside))
        self.groups = below if self._is_stacked else beside

    def _groups(self, is_stacked: bool) -> list[list[_Column]]:
        """As few as fit, and as even in size as can be."""
        columns = [self._column(method, is_stacked) for method in self._pivot.methods]
        for count in range(1, len(columns) + 1):
            ends = [math.ceil(len(columns) * place / count) for place in range(count + 1)]
            groups = [columns[start:end] for start, end in pairwise(ends)]
            if not any(map(self._is_too_wide, groups)):
                break
        return groups

    def _is_too_wide(self, group: list[_Column]) -> bool:
        return self._label_width + sum(GAP + column.width for column in group) > COLUMN

    def _column(self, method: str, is_stacked: bool) -> _Column:
        whole = rest = centred = 0.0
        for entry in (row[method] for row in self._entries):
            scale, (before, after) = _BOLD if entry.is_bold else 1.0, _split(entry.mean)
            tail = width(DAGGER) * entry.is_incomplete
            if entry.doubt and not is_stacked:
                tail += width(f". {entry.doubt}") - width(".")
            elif _is_interval(entry.doubt):
                centred = max(centred, width(entry.doubt))
            else:
                below = [width(part) for part in _split(entry.doubt)]
                whole, rest = max(whole, below[0]), max(rest, below[1])
            whole, rest = max(whole, scale * width(before)), max(rest, scale * width(after) + tail)
        full = max(whole + rest, centred, _header_width(self._pivot.methods[method]))
        spare = (full - whole - rest) / 2
        return _Column(method, whole + spare, rest + spare, full)

    def tabulars(self, group: list[_Column], most_lines: float) -> Iterator[Tabular]:
        """The rows in parts of limited height. A heading's rows stay together if they can."""
        pivot, numbers = self._pivot, sum(GAP + column.width for column in group)
        # The labels of rows, and the headings above them, may use any room that is left.
        wanted = max(
            max(width(row.label), _ITALIC * width(row.heading) - numbers) for row in pivot.rows
        )
        labels = max(self._label_width, min(wanted, COLUMN - numbers))
        full = labels + numbers
        headers = [(pivot.corner, labels), *((pivot.methods[c.method], c.width) for c in group)]
        room = max(most_lines - max(n_lines(*each) for each in headers), _LEAST_LINES)
        columns = rf">{{\raggedright}}p{{{_em(labels)}}}" + "".join(
            f"w{{r}}{{{_em(GAP + c.whole)}}}w{{l}}{{{_em(c.rest)}}}" for c in group
        )
        header = " &\n".join(
            [_box(*headers[0], r"\raggedright")]
            + [_spanning(_box(*each, r"\centering")) for each in headers[1:]]
        )
        for part in self._parts(room, labels, full):
            lines, heading = list[str](), ""
            for index in part:
                row = pivot.rows[index]
                if row.heading != heading:
                    heading = row.heading
                    lines += [r"\addlinespace"] * bool(lines)
                    lines.append(_heading_line(heading, full, 1 + 2 * len(group)))
                entries = [self._entries[index][column.method] for column in group]
                lines += self._row_lines(typeset(row.label, labels), entries)
            yield Tabular(columns, header, lines)

    def _parts(self, room: float, labels: float, full: float) -> Iterator[list[int]]:
        part, used = list[int](), 0.0
        numbered = enumerate(self._pivot.rows)
        for heading, members in groupby(numbered, lambda each: each[1].heading):
            above = n_lines(heading, full / _ITALIC) + 0.5 if heading else 0.0
            below = 1.2 * self._is_stacked
            heights = {index: n_lines(row.label, labels) + below for index, row in members}
            if part and used + above + sum(heights.values()) > room:
                yield part
                part, used = [], 0.0
            used += above
            for index, height in heights.items():
                if part and used + height > room:
                    yield part
                    part, used = [], above
                part.append(index)
                used += height
        yield part

    def _row_lines(self, label: str, entries: list[Entry]) -> list[str]:
        means, doubts = [label], [""]
        for entry in entries:
            parts = [typeset(part, COLUMN) for part in _split(entry.mean)]
            whole, rest = (rf"\textbf{{{p}}}" if entry.is_bold and p else p for p in parts)
            rest += rf"\textsuperscript{{{typeset(DAGGER, COLUMN)}}}" * entry.is_incomplete
            doubt = typeset(entry.doubt, COLUMN)
            means.append(
                f"{whole}&{rest}" + (f"~{doubt}" if doubt and not self._is_stacked else "")
            )
            if _is_interval(entry.doubt):
                doubts.append(_spanning(doubt))
            else:
                doubts.append("&".join(typeset(part, COLUMN) for part in _split(entry.doubt)))
        if not self._is_stacked:
            return [" & ".join(means) + r" \\"]
        return [" & ".join(means) + r" \\", " & ".join(doubts) + r" \\[0.2em]"]


def _split(number: str) -> tuple[str, str]:
    """Before its decimal point, and from there on."""
    whole = re.match(r"[^.e)]*", number)
    assert whole is not None
    return whole[0], number[whole.end() :]


def _is_interval(doubt: str) -> bool:
    return doubt.startswith("[")


def _header_width(label: str) -> float:
    return min(max(widest_word(label), width(label) / _HEADER_LINES), _WIDEST_HEADER)


def _em(size: float) -> str:
    return f"{size:.2f}em"


def _box(markup: str, room: float, alignment: str) -> str:
    return rf"\parbox[b]{{{_em(room)}}}{{{alignment}\strut {typeset(markup, room)}}}"


def _heading_line(heading: str, room: float, n_columns: int) -> str:
    column = rf">{{\raggedright\itshape}}p{{{_em(room)}}}"
    return rf"\multicolumn{{{n_columns}}}{{{column}}}{{{typeset(heading, room / _ITALIC)}}} \\"


def _spanning(content: str) -> str:
    """Centred over a method's two columns, the first of which includes the gap."""
    return rf"\multicolumn{{2}}{{c}}{{\hspace{{{_em(GAP)}}}{content}}}"
