"""Text and legends that fit the room they have. Sizes are measured, and are in inches."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, SubFigure
from matplotlib.legend import Legend
from matplotlib.text import Text

from puffer_sim.report.wording import words_of

MARGIN = 0.06  # kept clear at each side of a figure
# Glyphs are fitted to pixels, so the same text is up to this much wider at another resolution.
_FITTING = 1.03
_HANDLE_EMS = 5.5  # a legend's sample line, with the gaps on both sides of it


@cache
def _ruler() -> Figure:
    """At a fine resolution, so that fitting glyphs to pixels hardly changes their widths."""
    figure = Figure((1, 1), dpi=300)
    FigureCanvasAgg(figure)  # it keeps one renderer, which remembers the texts that it has measured
    return figure


def width_of(text: str, **font: Any) -> float:
    """In the current style."""
    measured = Text(text=text, figure=_ruler(), **font)
    return _FITTING * float(measured.get_window_extent().width / _ruler().dpi)


def height_of(artist: Text | Legend) -> float:
    return float(artist.get_window_extent().height / artist.figure.dpi)


def wrapped(text: str, room: float, **font: Any) -> str:
    """Broken at spaces, and inside a word only if that alone is too wide."""
    if width_of(text, **font) <= room:
        return text
    lines: list[str] = []
    for paragraph in text.split("\n"):
        lines.append("")
        for word in words_of(paragraph):
            for piece in _pieces(word, room, font):
                longer = f"{lines[-1]} {piece}".lstrip()
                if lines[-1] and width_of(longer, **font) > room:
                    lines.append(piece)
                else:
                    lines[-1] = longer
    return "\n".join(lines)


def _pieces(word: str, room: float, font: dict[str, Any]) -> list[str]:
    """A formula or an escaped dollar sign would not survive a break."""
    if len(word) < 2 or "$" in word or width_of(word, **font) <= room:
        return [word]
    half = len(word) // 2
    return _pieces(word[:half], room, font) + _pieces(word[half:], room, font)


def legend_below(
    area: Figure | SubFigure, handles: Sequence[Any], labels: Sequence[str], title: str = ""
) -> Legend:
    """With the fewest rows that fit the area's width."""
    room = area.bbox.width / area.dpi - 2 * MARGIN
    em = float(Text().get_fontsize()) / 72
    labels = [wrapped(label, room - _HANDLE_EMS * em) for label in labels]
    counts = {math.ceil(len(labels) / rows) for rows in range(1, len(labels) + 1)}
    for columns in sorted(counts, reverse=True):
        legend = area.legend(
            handles, labels, loc="outside lower center", ncols=columns, title=wrapped(title, room)
        )
        if columns == 1 or _FITTING * legend.get_window_extent().width / area.dpi <= room:
            break
        legend.remove()
    return legend
