"""What `puffer-sim fit` prints."""

import textwrap
from collections.abc import Iterator
from typing import Any

import click

from puffer_sim.applied.analysis import Analysis
from puffer_sim.cli.terminal import echo_table
from puffer_sim.regression.default.posterior import Posterior
from puffer_sim.report.tables import Table

_MOST_NAMED = 12  # in one sentence; the JSON has them all


def echo_analysis(analysis: Analysis) -> None:
    dataset, chosen = analysis.dataset, analysis.chosen
    n, p = dataset.X.shape
    click.echo(f"Read {n:,} rows and {p:,} predictors; the response is {dataset.response}.")
    for note in analysis.notes():
        click.echo(f"  {note}")
    click.echo(f"Chose {len(chosen.support)} by {_how(analysis.method.settings())}.\n")
    echo_table(_table(analysis))
    click.echo()
    for sentence in _sentences(analysis):
        click.echo(textwrap.fill(sentence, 100, break_long_words=False, break_on_hyphens=False))


def _how(method: dict[str, Any]) -> str:
    if method["kind"] == "path":
        parts = ("preconditioner", "penalty", "selector")
        return ", ".join(f"{part} {method[part]['kind']}" for part in parts)
    limit = (
        f", expecting at most {100 * method['fdr']:g}% of them to be false" if method["fdr"] else ""
    )
    return f"the default model{limit}"


def _table(analysis: Analysis) -> Table:
    table = analysis.table()
    shown = {"column": table["column"]}
    if "probability" in table:
        shown["probability"] = [""] + [
            "kept" if j in analysis.dataset.kept else _chance(chance)
            for j, chance in zip(analysis.listed(), table["probability"][1:], strict=True)
        ]
    shown["coefficient"] = list(map(_number, table["coefficient"]))
    if "probability" in table:
        ends = zip(table["lower 95%"], table["upper 95%"], strict=True)
        shown["95% interval"] = ["" if a is None else f"{a:.4g} to {b:.4g}" for a, b in ends]
    shown["plain Lasso"] = list(map(_number, table["plain Lasso"]))
    if "stability" in table:
        shown["stability"] = list(map(_number, table["stability"]))
    return Table(list(shown), [list(row) for row in zip(*shown.values(), strict=True)], 1)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.5g}"


def _chance(value: float) -> str:
    return "<1%" if value < 0.005 else ">99%" if value >= 0.995 else f"{value:.0%}"


def _sentences(analysis: Analysis) -> Iterator[str]:
    chosen, names = analysis.chosen, analysis.dataset.names
    if chosen.posterior:
        yield from _about_the_model(analysis, chosen.posterior)
    else:
        yield "Coefficients are least-squares refits in the data's units."
    for j in chosen.support:
        if twins := analysis.twins(j):
            yield f"{names[j]} stands for a group; identical to it: {_listed(twins)}."
    if chosen.hit_cap:
        yield "The model has the largest size allowed; the true one may be larger."


def _about_the_model(analysis: Analysis, found: Posterior) -> Iterator[str]:
    dataset = analysis.dataset
    yield (
        "The probability is that a column has an effect of its own. Those with a coefficient are"
        " chosen, and it is in the data's units. The plain Lasso's choice is there to compare."
    )
    if found.is_exact:
        yield (
            f"The fit is exact: the chosen columns reproduce {dataset.response}. If one of them was"
            " computed from it, pass that column to --exclude."
        )
    if len(analysis.chosen.support) <= len(dataset.kept):
        yield "No column is more likely than not to have an effect, so the runners-up are shown."
    for columns in found.doubt.credible_sets:
        if len(set(analysis.first_twin[columns])) > 1:
            group = _listed([dataset.names[j] for j in columns])
            yield f"Hard to tell apart, but 95% likely to hold an effect among them: {group}."
    if found.background_share:
        yield (
            f"A background of many small effects, or of hidden factors, accounts for"
            f" {_chance(found.background_share)} of the variance. It is allowed for, and credited"
            " to no one column."
        )
    if outliers := analysis.outliers():
        yield f"Outlying responses were given little weight ({len(outliers)}): {_listed(outliers)}."


def _listed(items: list[str]) -> str:
    rest = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
