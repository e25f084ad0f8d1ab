"""Colours and line styles, the same in every figure, and the files that a figure becomes."""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogFormatter
lazy from fontTools.subset import Options

# Okabe and Ito's palette, with Tol's wine and indigo: all safe for colour-blind readers.
BLACK, ORANGE, SKY, GREEN = "#000000", "#E69F00", "#56B4E9", "#009E73"
BLUE, RED, PINK = "#0072B2", "#D55E00", "#CC79A7"
WINE, INDIGO, GREY = "#882255", "#332288", "#777777"
_DASH, _DOT, _DASH_DOT, _LONG = (0, (4, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (8, 2))
_MOST_GLYPHS = 12  # named in a note
_DPI = 170
# They choose and place glyphs, which Matplotlib has already done by the time it writes a PDF.
_FONT_LAYOUT_TABLES = ["GDEF", "GPOS", "GSUB", "MATH"]
_log = logging.getLogger("puffer_sim")


class Style(NamedTuple):
    color: str
    linestyle: Any
    marker: str

    def line(self, **changes: Any) -> dict[str, Any]:
        """The keywords for Matplotlib's `plot`."""
        return self._asdict() | changes


_STYLES = {
    "puffer": Style(BLACK, "-", "o"),
    "lasso": Style(ORANGE, _DASH, "s"),
    "none": Style(ORANGE, _DASH, "s"),
    "enet": Style(SKY, _DOT, "^"),
    "scad": Style(GREEN, _DASH_DOT, "v"),
    "mcp": Style(PINK, _LONG, "D"),
    "gls": Style(INDIGO, _DASH_DOT, "^"),
    "bounded": Style(BLUE, _LONG, "D"),
    "hard": Style(WINE, _DOT, "v"),
    "trim": Style(GREEN, _LONG, "P"),
    "ridge": Style(PINK, _DASH_DOT, "X"),
    "row_normalization": Style(SKY, _DASH_DOT, "v"),
    "correlation_sifting": Style(BLUE, _DOT, "^"),
    "latent_model": Style(WINE, _LONG, "D"),
    "auto": Style(RED, "-", "*"),
}
FONT_SIZE = 9.0  # points
_SETTINGS: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "grid.color": "#ECECEC",
    "legend.frameon": False,
    "legend.handlelength": 3.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.2,
    "pdf.fonttype": 42,
    "text.usetex": False,
}


def styles_for(names: Iterable[str]) -> dict[str, Style]:
    """A known method's own style; for the others, colours that are not yet in use."""
    names, styles = list(names), dict[str, Style]()
    for name in names:
        if name in _STYLES and _STYLES[name] not in styles.values():
            styles[name] = _STYLES[name]
    used = {style.color for style in styles.values()}
    palette = sorted(
        (BLUE, GREEN, PINK, WINE, SKY, INDIGO, RED, ORANGE, GREY), key=used.__contains__
    )
    lines, markers = ("-", _DASH, _DASH_DOT, _DOT, _LONG), "os^vDPX"
    others = [name for name in dict.fromkeys(names) if name not in styles]
    styles |= zip(others, map(Style, cycle(palette), cycle(lines), cycle(markers)), strict=False)
    return {name: styles[name] for name in names}


@contextmanager
def house_style(font_size: float = FONT_SIZE, *, is_markup: bool = False) -> Iterator[None]:
    """Text is text, whatever dollar signs it has, unless it is markup from `Wording`."""
    own = {"font.size": font_size, "axes.titlesize": 1.05 * font_size, "text.parse_math": is_markup}
    with matplotlib.rc_context(_SETTINGS | own), no_glyph_warnings():
        yield


@contextmanager
def no_glyph_warnings() -> Iterator[None]:
    """Matplotlib warns each time that it measures or draws one. `render` gives a single note."""

    def is_other(record: logging.LogRecord) -> bool:
        return "does not have a glyph" not in str(record.msg)

    maths_log = logging.getLogger("matplotlib.mathtext")
    maths_log.addFilter(is_other)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Glyph \d+ |Matplotlib currently does not support")
            yield
    finally:
        maths_log.removeFilter(is_other)


class _MinorNumbers(LogFormatter):
    """Matplotlib's choice of the minor ticks to label, on an axis with too few major ones."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def plain_numbers(axis: Axis) -> None:
    """Logarithmic axes would otherwise write their ticks as mathematics."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(_MinorNumbers(minor_thresholds=(1, 0.4)))


def render(figure: Figure, *formats: str) -> list[bytes]:
    """The figure's file in each format. Call it inside `house_style`."""
    _settle_layout(figure)
    files = []
    for extension in formats:
        buffer = io.BytesIO()
        metadata = {"CreationDate": None} if extension == "pdf" else {"Software": None}
        with _lean_fonts() if extension == "pdf" else nullcontext():
            figure.savefig(buffer, format=extension, dpi=_DPI, metadata=metadata)
        files.append(buffer.getvalue())
    note_missing_glyphs(figure)
    return files


def _settle_layout(figure: Figure) -> None:
    """While a figure has a layout engine, even an idle one, each `savefig` draws it twice."""
    if engine := figure.get_layout_engine():
        FigureCanvasAgg(figure)
        figure.set_dpi(_DPI)
        engine.execute(figure)
        figure.set_layout_engine(None)


@contextmanager
def _lean_fonts() -> Iterator[None]:
    """Embed fonts without their layout tables, which take longer to subset than all the rest.

    Matplotlib passes no options on to fontTools, so this extends fontTools' own default. If a
    release renames that, the tables are embedded as usual.
    """
    dropped: list[str] = getattr(Options, "_drop_tables_default", [])
    usual = dropped.copy()
    dropped += _FONT_LAYOUT_TABLES
    try:
        yield
    finally:
        dropped[:] = usual


def note_missing_glyphs(figure: Figure) -> None:
    missing = {
        character: None
        for text in figure.findobj(Text)
        for character in text.get_text()
        if not (character.isascii() and character.isprintable()) and character != "\n"
        if not _has_glyph(text.get_fontproperties(), character)
    }
    if missing:
        named = [f"{c if c.isprintable() else ''} (U+{ord(c):04X})".strip() for c in missing]
        _log.warning(
            "the figure shows a box for each character that its font lacks: %s; to use another"
            " font, set font.family in a matplotlibrc file",
            ", ".join(named[:_MOST_GLYPHS] + ["..."] * (len(named) > _MOST_GLYPHS)),
        )


def _has_glyph(font: FontProperties, character: str) -> bool:
    """Matplotlib tries each family in turn."""
    single = font.copy()
    for family in font.get_family():
        single.set_family(family)
        if get_font(findfont(single)).get_char_index(ord(character)):
            return True
    return False
