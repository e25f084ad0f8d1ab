"""The words for a study's parameters, values, methods and metrics, as markup.

Markup is Matplotlib's notation: `$...$` is a checked formula, and `\\$` is a dollar sign.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from puffer_sim.study.config.layout import Layout, show
from puffer_sim.study.config.maths import FORMULA, normalised

_WORDS = {
    "rho": "Correlation \u03c1",
    "theta": "\u03b8 = n / (2 s log(p \u2212 s))",
    "tau": "Threshold \u03c4",
    "p": "Number of predictors p",
    "n": "Sample size n",
    "s": "True variables s",
    "sigma": "Noise level \u03c3",
    "population_snr": "Signal-to-noise ratio",
    "rank": "Rank of the sketch",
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
    "relative_test_error": "Relative test error",
    "pve": "Proportion of variance explained",
    "l1_error": "\u2113\u2081 error",
    "tpr": "True positive rate",
    "fdr": "False discovery rate",
    "f_score": "F-score",
    "model_size": "Model size",
    "seconds": "Time (seconds)",
    "deviance": "Deviance",
    "auc": "Area under the ROC curve",
}
_SYMBOLS = {
    "beta": "\u03b2",
    "rho": "\u03c1",
    "tau": "\u03c4",
    "theta": "\u03b8",
    "sigma": "\u03c3",
    "population_snr": "SNR",
}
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
        return self.markup(self._labels.get(name) or default or _WORDS.get(name, name))

    def symbol(self, name: str) -> str:
        """A parameter's short name."""
        return self.word(name, _SYMBOLS.get(name, name))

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
                prefix = "" if is_name else f"{self.symbol(name)} = "
                parts.append(prefix + self.value(name, value))
        return ", ".join(parts)
