"""What the LaTeX template needs of a study: its floats, and any other text escaped."""

from collections.abc import Iterator
from typing import NamedTuple

from puffer_sim.report.latex.entries import DAGGER, Entry, better_of, entries
from puffer_sim.report.latex.pivot import Pivot, pivots
from puffer_sim.report.latex.tabular import COLUMN, Arrangement, Tabular
from puffer_sim.report.latex.text import n_lines, typeset
from puffer_sim.report.pairing import Differences, differences_in
from puffer_sim.report.wording import Wording, literal
from puffer_sim.study.store.results import Results

# The column in ems of the paper's own type, which may be 12 points, and bold or indented.
_PROSE_COLUMN = 15.0
# A column of `article` holds 57 lines of a table. The rest is for the rules and the space around.
_MOST_LINES = 52
_CAPTION_LINE = 1.3  # in lines of the table


class Float(NamedTuple):
    caption: str
    tabular: Tabular
    note: str


def prose(markup: str) -> str:
    return typeset(markup, _PROSE_COLUMN)


def escape(value: object) -> str:
    """Any text as itself, unless a template has marked it as LaTeX with `safe`."""
    return str(value) if hasattr(value, "__html__") else prose(literal(str(value)))


def floats_of(results: Results) -> Iterator[Float]:
    """The means, and then the differences that the config's plots ask for."""
    layout, wording = results.layout, Wording(results.layout, {})
    title = wording.markup(layout.title)
    for pivot in pivots(layout, layout.plots):
        yield from _floats(results, pivot, title, "")
    for plot, differences in differences_in(results):
        against = f"Each method minus {wording.method(str(plot.baseline))}"
        for pivot in pivots(differences.layout, [plot, *layout.plots]):
            yield from _floats(differences, pivot, title, against)


def _floats(results: Results, pivot: Pivot, title: str, against: str) -> Iterator[Float]:
    numbers = entries(results, pivot)
    arrangement = Arrangement(pivot, numbers)
    caption = " ".join(_sentence(each) for each in (title, pivot.subject, against) if each)
    note = _note(results, pivot, numbers, is_split=len(arrangement.groups) > 1)
    room: float = _MOST_LINES - n_lines(note, COLUMN)
    room -= _CAPTION_LINE * n_lines(f"Table 100: {caption} Part 10 of 10.", _PROSE_COLUMN)
    parts = [each for group in arrangement.groups for each in arrangement.tabulars(group, room)]
    for number, tabular in enumerate(parts, 1):
        which = f" Part {number} of {len(parts)}." if len(parts) > 1 else ""
        yield Float(prose(caption + which), tabular, typeset(note, COLUMN))


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def _note(
    results: Results, pivot: Pivot, numbers: list[dict[str, Entry]], *, is_split: bool
) -> str:
    cells, count = [entry for row in numbers for entry in row.values()], results.layout.replicates
    if isinstance(results, Differences):
        note = f"Mean differences [paired 95% intervals] of {count:,} replicates."
        bold = "the interval excludes 0"
    else:
        note = f"Means (standard errors) of {count:,} replicates."
        directions = {better_of(results.layout, row.metric) for row in pivot.rows} - {None}
        best = "best" if len(directions) != 1 else "lowest" if "lower" in directions else "highest"
        bold = f"the {best} in its row" + ", among the methods of all parts" * is_split
    note = note if count > 1 else "One replicate."
    note += f" Bold: {bold}." * any(entry.is_bold for entry in cells)
    shown = [index for row in pivot.rows for index in row.series.values()]
    faults = {
        "failed": results.is_failed,
        "are missing": results.is_missing,
        "stopped early or at a size cap": results.is_stopped,
    }
    found = " or ".join(fault for fault, marked in faults.items() if marked[shown].any())
    return note + f" {DAGGER}Some fits {found}." * bool(found)
