"""A report on any set of studies, as HTML, Markdown or LaTeX."""

import base64
import re
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
import yaml

from puffer_sim.errors import InputError
from puffer_sim.report.claims import Judgement, judge
from puffer_sim.report.tables import Table, failure_table, summary_table
from puffer_sim.study.store.results import Results

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After \\ these would start an optional argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def escape_latex(value: object) -> str:
    return " ".join(str(value).split()).translate(str.maketrans(_LATEX))


def escape_markdown(value: object) -> str:
    text = " ".join(str(value).split())
    return re.sub(r"[\\`*|<>\[\]$&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


# HTML has Jinja's own escaping; in the others, every value passes through `finalize`.
_ESCAPES: dict[str, Callable[[Any], str] | None] = {
    ".html": None,
    ".md": escape_markdown,
    ".tex": escape_latex,
}


def require_format(suffix: str) -> None:
    if suffix not in _ESCAPES:
        raise InputError(
            f"a report's name must end in one of {', '.join(_ESCAPES)}, not '{suffix}'"
        )


def environment(suffix: str) -> jinja2.Environment:
    """The templates, with the escaping that a format needs."""
    require_format(suffix)
    return jinja2.Environment(
        loader=jinja2.PackageLoader("puffer_sim.report"),
        autoescape=suffix == ".html",
        finalize=_ESCAPES[suffix],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render_report(studies: Sequence[Results], suffix: str) -> str:
    sections = [_section(results, with_figure=suffix == ".html") for results in studies]
    return environment(suffix).get_template(f"report{suffix}.jinja").render(studies=sections)


def claim_table(judgements: Sequence[Judgement]) -> Table:
    rows = [
        [
            each.claim.section,
            each.claim.statement,
            each.verdict,
            each.evidence + (f". {each.claim.not_reproduced}" if each.claim.not_reproduced else ""),
        ]
        for each in judgements
    ]
    return Table(["Section", "Claim", "Verdict", "Evidence: mean [95% interval]"], rows, 4)


def _section(results: Results, *, with_figure: bool) -> dict[str, Any]:
    layout, figure = results.layout, ""
    if with_figure:
        from puffer_sim.report.figures import draw

        figure = base64.b64encode(draw(results, "png")[0]).decode()
    provenance = {
        "seed": layout.seed,
        "replicates": layout.replicates,
        "numerical code": results.code,
    }
    provenance |= {k: v for part in results.provenance.values() for k, v in part.items()}
    return {
        "name": layout.name,
        "title": layout.title,
        "replicates": layout.replicates,
        "figure": figure,
        "claims": claim_table([judge(results, claim) for claim in layout.claims]),
        "summary": summary_table(results),
        "failures": failure_table(results),
        "missing": results.missing_fits,
        "config": yaml.safe_dump(
            layout.config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
        ),
        "provenance": provenance,
    }
