"""Delimited text, read a block at a time.

Polars reads a block if it can show that each line was one whole row. From the first block where it
cannot, Python's csv module takes over, which is slower but knows the line of each fault.
"""

import bz2
import csv
import gzip
import io
import lzma
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from puffer_sim.errors import InputError
from puffer_sim.tables.grid import Grid, text_cells
from puffer_sim.tables.header import TOP_ROWS, Row, Top
from puffer_sim.tables.request import MAX_BYTES, Request, too_large

DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Commas occur inside numbers and spaces inside names, so each wins only if it fits better.
_SEPARATORS = ("\t", ";", ",", "|", " ")
_TOP_BYTES, _FEWEST_TOP_ROWS = 1 << 18, 6  # a few rows of a wide file are enough
_BLOCK_BYTES, _BLOCKS_AHEAD = 1 << 22, 4
_SPLIT_BYTES = 1 << 20  # splitting takes about ten times a block's size in memory
_WIDEST_TYPED = 1000  # columns; each costs Polars' typed reader time and memory of its own
_BATCH_CELLS = 1 << 18


class Delimited(NamedTuple):
    names: list[str]
    grid: Grid
    separator: str
    notes: list[str]


def read_delimited(path: Path, request: Request) -> Delimited:
    try:
        with DECOMPRESSORS.get(path.suffix.lower(), Path.open)(path, "rb") as stream:
            return _read(_as_utf8(stream, path, request.encoding), path, request)
    except UnicodeError:
        raise InputError(
            f"it is not {request.encoding.removesuffix('-sig')} text; save it as UTF-8, or name its"
            " encoding, such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        if getattr(error, "errno", None):
            raise  # the machine's fault, and not the file's
        raise InputError(f"it cannot be decompressed: {error}") from None


def _as_utf8(stream: IO[bytes], path: Path, encoding: str) -> IO[bytes]:
    if encoding == "utf-8-sig":
        return stream
    content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise too_large(path)
    try:
        return io.BytesIO(content.decode(encoding).encode())
    except LookupError:
        raise InputError(f"unknown encoding '{encoding}'") from None


def _read(stream: IO[bytes], path: Path, request: Request) -> Delimited:
    lines, skipped = _top_lines(stream), frozenset(request.skip_lines)
    if any("\0" in line for line in lines):
        raise InputError("it is not plain text; if it is UTF-16, pass --encoding utf-16-le")
    # GEO's series matrices mark their annotations with "!".
    shown = ["\n" if line.startswith("!") else line.removeprefix("\ufeff") for line in lines]
    tops = {each: Top(_top_rows(shown, each, skipped), request) for each in _SEPARATORS}
    separator = max(tops, key=lambda each: (tops[each].start is not None, *tops[each].fit()))
    top = tops[separator]
    names, first_data, titles = top.header()
    sample = [row.cells for row in top.rows[first_data:]]
    body = _Body(names, sample, separator, request)
    line = top.rows[first_data].line
    stream.seek(len("".join(lines[: line - 1]).encode()) or 3 * lines[0].startswith("\ufeff"))
    pieces = list(body.pieces(stream, line, path))
    above = titles + sum(each.startswith("!") for each in lines[:line])
    notes = [f"left out {above} line(s) above the table"] * bool(above) + body.notes
    return Delimited(names, Grid.stacked(pieces), separator, notes)


def _top_lines(stream: IO[bytes]) -> list[str]:
    text, lines, rows, size = io.TextIOWrapper(stream, "utf-8", newline=""), [], 0, 0
    while rows < TOP_ROWS and (rows < _FEWEST_TOP_ROWS or size < _TOP_BYTES):
        if not (line := text.readline(MAX_BYTES)):
            break
        lines.append(line)
        if line.strip(" \t,;|\r\n") and line[0] not in "#!":
            rows, size = rows + 1, size + len(line)
    text.detach()
    return lines


def _top_rows(lines: list[str], separator: str, skipped: frozenset[int]) -> list[Row]:
    rows = []
    with suppress(InputError):
        for row in _rows(lines, 1, separator, skipped):
            rows.append(row)
    return rows


def _rows(
    lines: Iterable[str], first: int, separator: str, skipped: frozenset[int]
) -> Iterator[Row]:
    lines = ("" if number in skipped else line for number, line in enumerate(lines, first))
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), first
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; is a quote left open?") from None


class _Body:
    """The rows under the header."""

    def __init__(
        self, names: list[str], sample: list[list[str]], separator: str, request: Request
    ) -> None:
        self._names, self._separator, self._width = names, separator, len(names)
        self._skipped, self.notes = frozenset(request.skip_lines), list[str]()
        # Where commas may be decimal marks, a point may not be, so no cell is typed here.
        has_commas = any(re.search(r"\d,\d", "\0".join(cells)) for cells in sample)
        doubts_points = has_commas or separator == ";" or request.decimal == ","
        self._is_verbatim = np.array(request.is_verbatim(names)) | doubts_points
        self._schema = None
        if self._width <= _WIDEST_TYPED:
            rows = [cells for cells in sample if len(cells) == self._width]
            seen = Grid.of_cells(
                pl.Series(list(chain(*rows)), dtype=pl.String), [], self._is_verbatim
            )
            worded = set(seen.text["column"])
            types = (pl.String if j in worded else pl.Float64 for j in range(self._width))
            self._schema = {str(j): each for j, each in enumerate(types)}
            self._schema |= {str(j): pl.String for j in np.flatnonzero(self._is_verbatim)}

    def pieces(self, stream: IO[bytes], line: int, path: Path) -> Iterator[Grid]:
        # While Polars parses a block, the next is read and the last is copied out.
        with ThreadPoolExecutor(_BLOCKS_AHEAD) as threads:
            started = (
                (offset, first, threads.submit(self._quickly, block, first, n_lines))
                for offset, block, first, n_lines in self._blocks(stream, line, path)
            )
            waiting = deque(islice(started, _BLOCKS_AHEAD))
            while waiting:
                waiting.extend(islice(started, 1))
                offset, first, parsed = waiting.popleft()
                if (piece := parsed.result()) is None:
                    stream.seek(offset)
                    with io.TextIOWrapper(stream, "utf-8") as lines:
                        yield from self._carefully(lines, first, path)
                    return
                yield piece

    def _blocks(
        self, stream: IO[bytes], line: int, path: Path
    ) -> Iterator[tuple[int, bytes, int, int]]:
        """Whole lines, with their offset, the number of the first, and how many there are."""
        while block := stream.read(_BLOCK_BYTES if self._schema else _SPLIT_BYTES):
            block += stream.readline(MAX_BYTES)
            if stream.tell() > MAX_BYTES:
                raise too_large(path)
            n_lines = int(np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n"))) + 1
            yield stream.tell() - len(block), block, line, n_lines
            line += n_lines

    def _quickly(self, block: bytes, line: int, n_lines: int) -> Grid | None:
        return self._typed(block, line, n_lines) or self._split(block, line, n_lines)

    def _typed(self, block: bytes, line: int, n_lines: int) -> Grid | None:
        if not self._schema or any(each >= line for each in self._skipped):
            return None
        try:
            frame = pl.read_csv(
                block, has_header=False, separator=self._separator, schema=self._schema
            )
        except pl.exceptions.PolarsError:
            return None
        # Polars pads a short or an empty line with nulls, and lets a quote run on over lines.
        words = [column for column in frame if column.dtype == pl.String]
        has_gaps = any(
            each.has_nulls() for each in (frame if self._separator == " " else frame[:, -1:])
        )
        if len(frame) != n_lines or has_gaps or (b'"' in block and block.count(b'"') % 2):
            return None
        numbers = frame.with_columns(pl.lit(None, pl.Float64).alias(each.name) for each in words)
        piece = Grid.of_numbers(numbers.to_numpy(), line)
        rows = np.arange(n_lines)
        texts = (text_cells(rows, np.full(n_lines, int(each.name)), each) for each in words)
        piece.text = pl.concat([piece.text, *texts])
        return piece

    def _split(self, block: bytes, line: int, n_lines: int) -> Grid | None:
        lines = pl.Series([block.decode().removesuffix("\n")]).str.split("\n")[0]
        lines, numbers = lines.str.strip_chars_end("\r"), np.arange(line, line + n_lines)
        is_row = (lines.str.strip_chars(f" \t{self._separator}") != "").to_numpy()
        is_row = is_row & ~np.isin(numbers, list(self._skipped))
        rows = lines.filter(is_row).str.split(self._separator)
        if (
            not len(rows)
            or (rows.list.len() != self._width).any()
            or lines.str.contains("\r").any()
        ):
            return None
        cells = rows.to_frame("cell").explode("cell").to_series()
        if b'"' in block:
            cells = cells.str.replace(r'^\s*"([^"]*)"$', "$1")
        is_padded = self._separator == " " and (b"\t" in block or (cells == "").any())
        if is_padded or (b'"' in block and cells.str.contains('"').any()):
            return None
        return Grid.of_cells(cells, numbers[is_row], self._is_verbatim)

    def _carefully(self, lines: Iterable[str], first: int, path: Path) -> Iterator[Grid]:
        rows, size = self._whole(_rows(lines, first, self._separator, self._skipped)), 0
        yield Grid.of_numbers(np.empty((0, self._width)))
        while batch := list(islice(rows, _BATCH_CELLS // self._width + 1)):
            cells = pl.Series([cell for row in batch for cell in row.cells], dtype=pl.String)
            if (size := size + int(cells.str.len_bytes().sum()) + len(cells)) > MAX_BYTES:
                raise too_large(path)
            yield Grid.of_cells(cells, [row.line for row in batch], self._is_verbatim)

    def _whole(self, rows: Iterator[Row]) -> Iterator[Row]:
        """The rows at one width. Only empty cells at the end may be added or dropped."""
        needed = max(j + 1 for j, name in enumerate(self._names) if name or not j)
        remarks: list[InputError] = []
        for line, cells in rows:
            self._require_no_swallowed_rows(line, cells, needed)
            if len(cells) < needed or "".join(cells[self._width :]).strip():
                fault = InputError(
                    f"line {line} has {len(cells)} cells, but the header has {needed}; it starts"
                    f" with {cells[0][:40]!r}. Mend it, or pass --skip-lines {line}"
                )
                is_remark = cells[0].startswith(("#", "!")) or (
                    len(cells) == 1 and re.search(r"[^\W\d]", cells[0])
                )
                if not is_remark:
                    raise fault
                remarks.append(fault)
            elif remarks:
                raise remarks[0]
            else:
                yield Row(line, (cells + [""] * (self._width - len(cells)))[: self._width])
        self.notes += [f"left out {len(remarks)} line(s) of text under the table"] * bool(remarks)

    def _require_no_swallowed_rows(self, line: int, cells: list[str], needed: int) -> None:
        """A quoted cell may hold line breaks, but not whole rows."""
        if "\n" in (record := self._separator.join(cells)):
            counts = [each.count(self._separator) + 1 for each in record.split("\n")]
            if sum(count >= needed for count in counts) > 1:
                raise InputError(
                    f"line {line} opens a quote that takes in the rows after it; remove or close it"
                )
