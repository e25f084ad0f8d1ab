"""The words for a study's parameters, values, methods and metrics, as markup.

Markup is Matplotlib's notation: `$...$` is a checked formula, and `\\$` is a dollar sign.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from puffer_sim.report.style import SYMBOLS, WORDS
from puffer_sim.study.config.layout import Layout, show
from puffer_sim.study.config.maths import FORMULA, normalised

_WORD = re.compile(rf"(?:{FORMULA.pattern}|\S)+")


def literal(text: str) -> str:
    """The markup that shows this text as it is."""
    return text.replace("$", r"\$")


def words_of(markup: str) -> list[str]:
    """Split at spaces, but never inside a formula."""
    return [match[0] for match in _WORD.finditer(markup)]


class Wording:
    """`labels` are a plot's, and come before the package's own words."""

    def __init__(self, layout: Layout, labels: Mapping[str, str]) -> None:
        self._layout, self._labels = layout, labels

    def markup(self, label: str) -> str:
        return normalised(label) if label in self._layout.maths else literal(label)

    def word(self, name: str, default: str | None = None) -> str:
        """For a parameter or a metric."""
        return self.markup(self._labels.get(name) or default or WORDS.get(name, name))

    def method(self, name: str) -> str:
        return self.markup(self._layout.labels[name])

    def value(self, name: str, value: Any) -> str:
        if name == "method":
            return self.method(value)
        if name == "metric":
            return self.word(value)
        return self.word(value, value) if isinstance(value, str) else show(value)

    def caption(self, names: Sequence[str], values: Sequence[Any]) -> str:
        """A name speaks for itself, but a number or a vector needs its parameter beside it."""
        parts = []
        for name, value in zip(names, values, strict=True):
            if value is not None:
                is_name = isinstance(value, str) and value[:1] + value[-1:] != "()"
                prefix = "" if is_name else f"{self.word(name, SYMBOLS.get(name, name))} = "
                parts.append(prefix + self.value(name, value))
        return ", ".join(parts)
