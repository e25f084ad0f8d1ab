"""Markup as LaTeX that breaks into lines of a given width. Widths are in ems."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from puffer_sim.report.latex.characters import set_character
from puffer_sim.report.wording import words_of
from puffer_sim.study.config.maths import FORMULA, atoms

UNSET = re.compile(r"\{\[\}(U\+[0-9A-F]{4,6})\{\]\}")  # stands for a character that TeX lacks
_SPACE = 0.34
_MATHS_SYMBOL = 0.75
_MATHS_OPERATOR = 1.4  # with the space on both sides
_OPERATOR = re.compile(
    r"[-+=<>]|\\(?:[lgn]eq|approx|sim|in|times|cdot|pm|\w*arrow|log|exp|min|max|sup|lim|arg|det)\b"
)
_TAKES_NO_ROOM = re.compile(r"\\(?:math\w+|text|boldsymbol|(?:wide)?(?:hat|tilde)|bar)\b|[{}_^]")
_LONG_LINE = re.compile(r"(.{1000}\S*) ")  # TeX reads a line of source into a buffer of fixed size


class _Piece(NamedTuple):
    """What cannot be broken."""

    latex: str
    width: float


def width(markup: str) -> float:
    """On one line."""
    words = words_of(markup)
    return sum(map(_word_width, words)) + _SPACE * max(len(words) - 1, 0)


def widest_word(markup: str) -> float:
    return max(map(_word_width, words_of(markup)), default=0.0)


def n_lines(markup: str, room: float) -> int:
    count, used = 1, -_SPACE
    for word in words_of(markup):
        for run in _runs(word, room):
            needed = sum(piece.width for piece in run)
            is_new_line = used > 0 and used + _SPACE + needed > room
            count, used = count + is_new_line, needed if is_new_line else used + _SPACE + needed
    return count


def typeset(markup: str, room: float) -> str:
    """A word that is wider than `room` is given places to break."""
    words = [
        "\\allowbreak%\n".join("".join(piece.latex for piece in run) for run in _runs(word, room))
        for word in words_of(markup)
    ]
    # Two hyphens would become a dash.
    text = " ".join(re.sub(r"(?<!\{)(?<!\{-)-(?=-)", "-{}", word) for word in words)
    return _LONG_LINE.sub("\\1\n", text)


def _word_width(word: str) -> float:
    return sum(piece.width for piece in _pieces(word, False))


def _runs(word: str, room: float) -> list[list[_Piece]]:
    """The word in parts that each fit."""
    if _word_width(word) <= room:
        return [_pieces(word, False)]
    runs, used = list[list[_Piece]]([[]]), 0.0
    for piece in _pieces(word, True):
        if used and used + piece.width > room:
            runs.append([])
            used = 0.0
        runs[-1].append(piece)
        used += piece.width
    return runs


@cache
def _pieces(word: str, splits_formulas: bool) -> list[_Piece]:
    pieces = []
    for place, part in enumerate(FORMULA.split(word)):
        if place % 2 == 0:
            pieces += [_character(each) for each in _characters(part.replace(r"\$", "$"))]
        elif splits_formulas:
            pieces += [_formula(f"{{}}{atom}{{}}") for atom in atoms(part)]
        else:
            pieces.append(_formula(" ".join(atoms(part))))
    return pieces


def _characters(text: str) -> list[str]:
    """Each with its combining marks."""
    found: list[str] = []
    for character in text:
        if found and unicodedata.combining(character):
            found[-1] += character
        else:
            found.append(character)
    return found


def _character(character: str) -> _Piece:
    if known := set_character(character):
        return _Piece(*known)
    if len(character) > 1:
        parts = [_character(each) for each in character]
    else:
        parts = [_character(each) for each in f"[U+{ord(character):04X}]"]
    return _Piece("".join(part.latex for part in parts), sum(part.width for part in parts))


def _formula(formula: str) -> _Piece:
    rest, n_operators = _OPERATOR.subn("", formula)
    n_symbols = len(re.findall(r"\\[a-zA-Z]+|\\?\S", _TAKES_NO_ROOM.sub(" ", rest)))
    return _Piece(f"${formula}$", n_symbols * _MATHS_SYMBOL + n_operators * _MATHS_OPERATOR)
