"""An analysis in words and a table, as `fit` prints them and as its page shows them."""

from collections.abc import Iterator
from typing import Any

from puffer_sim.applied.analysis import Analysis
from puffer_sim.regression.default.posterior import Posterior
from puffer_sim.report.tables import Table
from puffer_sim.tables.request import listed

_MOST_NAMED = 12  # in one sentence; the JSON has them all


def choice(analysis: Analysis) -> str:
    return f"Chose {len(analysis.chosen.support)} by {_how(analysis.method.settings())}."


def _how(method: dict[str, Any]) -> str:
    if method["kind"] == "path":
        parts = ("preconditioner", "penalty", "selector")
        return ", ".join(f"{part} {method[part]['kind']}" for part in parts)
    limit = (
        f", expecting at most {100 * method['fdr']:g}% of them to be false" if method["fdr"] else ""
    )
    return f"the default model{limit}"


def table(analysis: Analysis) -> Table:
    numbers = analysis.table()
    shown = {"column": numbers["column"]}
    if "probability" in numbers:
        shown["probability"] = [""] + [
            "kept" if j in analysis.dataset.kept else _chance(chance)
            for j, chance in zip(analysis.listed(), numbers["probability"][1:], strict=True)
        ]
    shown["coefficient"] = list(map(_number, numbers["coefficient"]))
    if "probability" in numbers:
        ends = zip(numbers["lower 95%"], numbers["upper 95%"], strict=True)
        shown["95% interval"] = ["" if a is None else f"{a:.4g} to {b:.4g}" for a, b in ends]
    shown["plain Lasso"] = list(map(_number, numbers["plain Lasso"]))
    if "stability" in numbers:
        shown["stability"] = list(map(_number, numbers["stability"]))
    return Table(list(shown), [list(row) for row in zip(*shown.values(), strict=True)], 1)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.5g}"


def _chance(value: float) -> str:
    return "<1%" if value < 0.005 else ">99%" if value >= 0.995 else f"{value:.0%}"


def sentences(analysis: Analysis) -> Iterator[str]:
    chosen, names = analysis.chosen, analysis.dataset.names
    if chosen.posterior:
        yield from _about_the_model(analysis, chosen.posterior)
    elif chosen.path_fit and chosen.path_fit.is_tuned:
        yield "Coefficients are those that predicted held-out rows, in the data's units."
    else:
        yield "Coefficients are least-squares refits in the data's units."
    for j in chosen.support:
        if twins := analysis.twins(j):
            yield f"{names[j]} stands for a group; identical to it: {listed(twins, _MOST_NAMED)}."
    if chosen.hit_cap:
        yield "The model has the largest size allowed; the true one may be larger."


def _about_the_model(analysis: Analysis, found: Posterior) -> Iterator[str]:
    dataset = analysis.dataset
    yield (
        "Each probability is the chance that the column has an effect of its own. The chosen"
        " columns have a coefficient, in the data's units. The plain Lasso's choice is beside them."
    )
    if dataset.alleles:
        yield "A variant's coefficient is for each copy of the first allele in the .bim file."
    if found.is_exact:
        yield (
            f"The fit is exact: the chosen columns reproduce {dataset.response}. If one of them was"
            " computed from it, pass that column to --exclude."
        )
    if len(analysis.chosen.support) <= len(dataset.kept):
        yield "No column is more likely than not to have an effect, so the runners-up are shown."
    for columns in found.doubt.credible_sets:
        if len(set(analysis.first_twin[columns])) > 1:
            group = listed([dataset.names[j] for j in columns], _MOST_NAMED)
            yield f"Hard to tell apart, but 95% likely to hold an effect among them: {group}."
    if found.background_share:
        yield (
            f"A background of many small effects, or of hidden factors, accounts for"
            f" {_chance(found.background_share)} of the variance. It is allowed for, and credited"
            " to no one column."
        )
    if outliers := analysis.outliers():
        places = listed(outliers, _MOST_NAMED)
        where = f"{places} of {dataset.table.path.name}"
        yield f"Outlying responses were given little weight ({len(outliers)}): {where}."
