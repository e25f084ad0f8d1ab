"""Which of a file's first rows is the header, and which are titles or data."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from puffer_sim.errors import InputError, unknown
from puffer_sim.tables.request import Request, folded

TOP_ROWS = 50  # the header is among this many rows with any content
# Under the wrong separator a whole line is one cell, so this must match in only one way.
_NUMBER = re.compile(r"\s*[-+]?[.,]*\d[\d.,]*([eE][-+]?\d+)?\s*")
_SAMPLED = 100  # columns from each end of a wide row, which are enough to tell names from data
_FEWEST_IN_ORDER = 8  # numbers in order by chance are fewer; more are wavelengths or years


class Row(NamedTuple):
    line: int
    cells: list[str]


class Header(NamedTuple):
    names: list[str]
    first_data: int  # an index into the top rows
    titles: int  # the number of rows above it


class Top:
    """The first rows of a file that have any content."""

    def __init__(self, rows: Sequence[Row], request: Request) -> None:
        self.rows, self._request = rows, request
        later = rows[len(rows) // 2 :]
        self._width = _commonest([len(row.cells) for row in later])
        self._usual = _commonest([_filled(row.cells) for row in later])
        self._full = [i for i in range(len(rows) - 1) if self._is_full(i)]
        self.start = self._locate()

    def fit(self) -> tuple[bool, float]:
        """Whether there are several columns, and the share of rows that fit the first."""
        rows = self.rows[self.start or 0 :]
        first = self._names(self.start or 0) if rows else []
        least = _filled(first)
        fitting = sum(least <= len(row.cells) <= len(first) + 1 for row in rows)
        return len(first) > 1, round(fitting / max(len(rows), 1), 1)

    def header(self) -> Header:
        request, start = self._request, self.start
        if start is None and not self._full:
            raise InputError("it has no table: it needs a header and rows of data")
        first = self._full[0] if start is None else start
        if request.header is False:
            names = [f"x{j + 1}" for j in range(len(self.rows[first].cells))]
            return Header(names, first, first)
        if not request.transpose and not request.header:
            self._require_no_data_through(first)
        if start is None:
            raise self._no_landmark(first)
        return Header(self._with_row_labels(start), start + 1, start)

    def _no_landmark(self, index: int) -> InputError:
        names = filter(None, self._names(index))
        return InputError(unknown("column", self._request.landmark, names))

    def _locate(self) -> int | None:
        landmark = self._request.landmark
        if landmark is None or self._request.header is False:
            plain = [i for i in self._full if not self.rows[i].cells[0].startswith("#")]
            if plain and plain[0] - 1 in self._full and self._request.header is not False:
                # numpy.savetxt writes its header as a comment.
                return plain[0] - self._is_data(plain[0])
            return next(iter(plain or self._full), None)
        # It may be the first of several names, with commas between them.
        spellings = {folded(landmark), folded(landmark.partition(",")[0])}
        named = [
            i
            for i in range(len(self.rows) - 1)
            if spellings.intersection(map(folded, self._names(i)))
            and (self._request.header or not self._is_data(i))
        ]
        return next((i for i in named if i in self._full), next(iter(named), None))

    def _is_full(self, index: int) -> bool:
        """A row of data may have gaps, but a title has no numbers to go with them."""
        cells = self._names(index)
        filled = _filled(cells)
        if len(cells) < self._width - 1 or filled < min(self._usual, 2):
            return False
        numbers = sum(map(_is_number, cells[:_SAMPLED]))
        return filled >= self._usual - 1 or (len(cells) >= self._width and numbers >= 2)

    def _names(self, index: int) -> list[str]:
        first, *rest = (cell.strip() for cell in self.rows[index].cells)
        if first == "#" and len(rest) == self._width:
            return rest
        is_marked = first.startswith("# ") or folded(first[1:]) == folded(
            self._request.landmark or "#"
        )
        return [first.removeprefix("#").strip() if is_marked else first, *rest]

    def _require_no_data_through(self, last: int) -> None:
        for index in (i for i in self._full if i <= last and self._is_data(i)):
            line = self.rows[index].line
            if self._full[0] < index < last:
                raise self._no_landmark(max(i for i in self._full if i < index))
            if index < last:
                raise InputError(
                    f"line {line} looks like data, but the header is below it, on line"
                    f" {self.rows[last].line}; move it, or pass --skip-lines {line}"
                )
            raise InputError(
                f"there is no header: line {line} looks like data. Pass --no-header, which names"
                " the columns x1, x2, ..., or --header if those are their names"
            )

    def _is_data(self, index: int) -> bool:
        """Whether each cell is of the kind that is found under it."""
        cells, below = self._names(index), [row.cells for row in self.rows[index + 1 :][:10]]
        below = [row for row in below if len(row) == len(cells)] or below
        numbers, under_numbers, words_recur = list[str](), list[str](), True
        for j in sorted({*range(len(cells))[:_SAMPLED], *range(len(cells))[-_SAMPLED:]}):
            column = [row[j].strip() for row in below if j < len(row) and row[j].strip()]
            if _is_number(cells[j]):
                numbers, under_numbers = [*numbers, cells[j]], [*under_numbers, *column[:1]]
            elif cells[j] and cells[j].lower() not in self._request.missing_codes:
                if any(map(_is_number, column)):
                    return False
                words_recur &= cells[j] in column
        return not _are_names(numbers, under_numbers) if numbers else words_recur

    def _with_row_labels(self, start: int) -> list[str]:
        """R's write.table leaves out the header of the row labels."""
        names, rows = self._names(start), [row.cells for row in self.rows[start + 1 :][:20]]
        if not all(len(cells) == len(names) + 1 and cells[-1].strip() for cells in rows):
            return names
        labels = [cells[0] for cells in rows]
        are_measured = any(re.fullmatch(r"[-+]?\d*[.,]\d+|-\d+", label) for label in labels)
        return names if are_measured or len(set(labels)) < len(labels) else ["", *names]


def _are_names(numbers: list[str], under: list[str]) -> bool:
    """Column numbers from 0, years, a long run in order, or identifiers above measurements."""
    if len(set(numbers)) < len(numbers) or len(numbers) < 2:
        return False
    first = int(numbers[0]) if re.fullmatch(r"0|(19|20)\d\d", numbers[0]) else None
    if first is not None and numbers == [str(first + j) for j in range(len(numbers))]:
        return True
    keys = [(len(each.partition(".")[0]), each) for each in numbers]
    if len(numbers) >= _FEWEST_IN_ORDER and sorted(keys) in (keys, keys[::-1]):
        return True
    return len(numbers) > 2 and all(map(str.isdigit, numbers)) and not any(map(str.isdigit, under))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _commonest(counts: list[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)
