"""A rectangle of cells: the numbers that a reader has typed, and the text of all the others."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from puffer_sim.regression.arrays import Floats, Indices, Mask


@dataclass(eq=False)
class Grid:
    numbers: Floats  # NaN where a cell is empty or is text
    text: pl.DataFrame  # row, column, cell
    lines: Indices  # where each row is in the file

    @classmethod
    def of_numbers(cls, numbers: Floats, first_line: int = 1) -> Grid:
        return cls(numbers, text_cells([], [], []), first_line + np.arange(len(numbers)))

    @classmethod
    def of_cells(cls, cells: pl.Series, lines: ArrayLike, is_verbatim: ArrayLike) -> Grid:
        """From the text of each row in turn. Only a plain number with a point is typed here."""
        is_verbatim = np.asarray(is_verbatim, bool)
        width = len(is_verbatim)
        parsed = cells.cast(pl.Float64, strict=False)
        is_text = parsed.is_null().to_numpy().reshape(-1, width) | is_verbatim
        numbers, places = parsed.to_numpy(writable=True).reshape(-1, width), np.flatnonzero(is_text)
        numbers.ravel()[places] = np.nan
        text = text_cells(places // width, places % width, cells.gather(places))
        return cls(numbers, text, np.asarray(lines, np.intp))

    @classmethod
    def stacked(cls, pieces: list[Grid]) -> Grid:
        """Each column is contiguous, so that a run of them is X with no copy. Empties `pieces`."""
        lines = np.concatenate([piece.lines for piece in pieces])
        numbers, texts = np.empty((len(lines), pieces[0].numbers.shape[1]), order="F"), []
        end = len(lines)
        while pieces:
            piece = pieces.pop()
            start = end - len(piece.lines)
            numbers[start:end], end = piece.numbers, start
            texts.append(piece.text.with_columns(pl.col("row") + start))
        return cls(numbers, pl.concat(texts[::-1]), lines)

    def transposed(self) -> Grid:
        text = self.text.select(row="column", column="row", cell="cell")
        return Grid(self.numbers.T, text, 1 + np.arange(self.numbers.shape[1]))

    def rows(self, indices: Indices) -> Grid:
        """The indices must increase."""
        new_rows = np.full(len(self.lines), -1, np.int32)
        new_rows[indices] = np.arange(len(indices))
        text = self.text.with_columns(row=new_rows[self.text["row"].to_numpy()])
        return Grid(self.numbers[indices], text.filter(pl.col("row") >= 0), self.lines[indices])

    def filled_rows(self) -> Mask:
        filled = np.asarray(~np.isnan(self.numbers).all(axis=1))
        filled[self.text["row"].to_numpy()] = True
        return filled

    def strings(self, column: int) -> list[str]:
        """One column as text, with "" for an empty cell."""
        cells = [as_text(number) for number in self.numbers[:, column].tolist()]
        for row, _, cell in self.text.filter(column=column).iter_rows():
            cells[row] = cell
        return cells


def text_cells(rows: ArrayLike, columns: ArrayLike, cells: pl.Series | list[str]) -> pl.DataFrame:
    """Stripped of padding, and without the empty ones."""
    cells = pl.Series(cells, dtype=pl.String).str.strip_chars()
    places = {"row": np.asarray(rows, np.int32), "column": np.asarray(columns, np.int32)}
    return pl.DataFrame({**places, "cell": cells}).filter(pl.col("cell") != "")


def as_text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else repr(cell).removesuffix(".0")
    return str(cell)
