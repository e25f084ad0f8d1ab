"""Colours, line styles and words, the same in every figure."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

# Okabe and Ito's palette, with Tol's wine and indigo: all safe for colour-blind readers.
BLACK, ORANGE, SKY, GREEN = "#000000", "#E69F00", "#56B4E9", "#009E73"
BLUE, RED, PINK, WINE, INDIGO, GREY = (
    "#0072B2",
    "#D55E00",
    "#CC79A7",
    "#882255",
    "#332288",
    "#777777",
)
_DASH, _DOT, _DASH_DOT, _LONG = (0, (4, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (8, 2))


class Style(NamedTuple):
    color: str
    linestyle: Any
    marker: str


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
WORDS = {
    "rho": "Correlation \u03c1",
    "theta": "\u03b8 = n / (2 s log(p \u2212 s))",
    "tau": "Threshold \u03c4",
    "p": "Number of predictors p",
    "n": "Sample size n",
    "s": "True variables s",
    "ic": "Irrepresentable condition (IC)",
    "support_recovery": "P(true support at some \u03bb)",
    "sign_recovery": "P(true signs at some \u03bb)",
    "selected_signs": "P(true signs)",
    "false_negatives": "False negatives",
    "false_positives": "False positives",
    "selection_errors": "False negatives + positives",
    "brier_score": "Brier score",
    "expected_false_positives": "False positives expected",
    "interval_coverage": "Coverage of 95% intervals",
    "set_coverage": "Coverage of credible sets",
    "l2_error": "\u2113\u2082 error",
    "prediction_error": "Relative prediction error",
    "lambda_ratio": "\u03bb upper / \u03bb lower",
    "snr": "Signal to noise",
    "noise_inflation": "Noise inflation",
    "corr_mean": "Mean correlation",
    "corr_sd": "SD of correlations",
}
SYMBOLS = {"beta": "\u03b2", "rho": "\u03c1", "tau": "\u03c4", "theta": "\u03b8", "sigma": "\u03c3"}
_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ECECEC",
    "legend.frameon": False,
    "legend.handlelength": 3.4,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.2,
    "pdf.fonttype": 42,
    # A label is text, whatever dollar signs it has.
    "text.parse_math": False,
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
    for index, name in zip(count(), (name for name in names if name not in styles.copy())):
        styles[name] = Style(palette[index % 9], lines[index % 5], markers[index % 7])
    return {name: styles[name] for name in names}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS):
        yield


def plain_numbers(axis: Axis) -> None:
    """Logarithmic axes would otherwise write their ticks as mathematics."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def render(figure: Figure, *formats: str) -> list[bytes]:
    """The figure's file in each format. Call it inside `house_style`."""
    files = []
    for extension in formats:
        buffer = io.BytesIO()
        metadata = {"CreationDate": None} if extension == "pdf" else {"Software": None}
        figure.savefig(buffer, format=extension, dpi=170, metadata=metadata)
        # The layout is settled now, and is most of the cost of drawing again.
        figure.set_layout_engine("none")
        files.append(buffer.getvalue())
    return files
