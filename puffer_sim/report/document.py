"""A report on any set of studies, as HTML, Markdown or LaTeX."""

import base64
import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
import yaml

from puffer_sim.errors import InputError
from puffer_sim.report.claims import Judgement, judge
from puffer_sim.report.latex import floats
from puffer_sim.report.latex.text import UNSET
from puffer_sim.report.pairing import differences_in
from puffer_sim.report.tables import Table, difference_table, failure_table, summary_table
from puffer_sim.report.wording import Wording
from puffer_sim.study.store.results import Results
lazy from puffer_sim.report.figures import draw

_log = logging.getLogger("puffer_sim")


def escape_markdown(value: object) -> str:
    text = " ".join(str(value).split())
    return re.sub(r"[\\`*|<>\[\]$&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


# HTML has Jinja's own escaping; in the others, every value passes through `finalize`.
_ESCAPES: dict[str, Callable[[Any], str] | None] = {
    ".html": None,
    ".md": escape_markdown,
    ".tex": floats.escape,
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
    sections = [_section(results, suffix) for results in studies]
    report = environment(suffix).get_template(f"report{suffix}.jinja").render(studies=sections)
    if suffix == ".tex" and (codes := list(dict.fromkeys(UNSET.findall(report)))):
        _log.warning(
            "pdfTeX's fonts lack %d of the report's characters; each is written like [%s]",
            len(codes), codes[0],
        )  # fmt: skip
    return report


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


def _section(results: Results, suffix: str) -> dict[str, Any]:
    layout, figure = results.layout, ""
    verdicts: dict[str, Any] = {
        "claims": claim_table([judge(results, claim) for claim in layout.claims]),
        "failures": failure_table(results),
    }
    if suffix == ".tex":
        return verdicts | {
            "title": floats.prose(Wording(layout, {}).markup(layout.title)),
            "floats": list(floats.floats_of(results)),
            "has_maths": bool(layout.maths),
        }
    if suffix == ".html":
        figure = base64.b64encode(draw(results, "png")[0]).decode()
    provenance = {
        "seed": layout.seed,
        "replicates": layout.replicates,
        "numerical code": results.code,
    }
    provenance |= {k: v for part in results.provenance.values() for k, v in part.items()}
    return verdicts | {
        "name": layout.name,
        "title": layout.title,
        "replicates": layout.replicates,
        "figure": figure,
        "summary": summary_table(results),
        "differences": [
            (layout.labels[str(plot.baseline)], difference_table(found))
            for plot, found in differences_in(results)
        ],
        "missing": results.missing_fits,
        "config": yaml.safe_dump(
            layout.config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
        ),
        "provenance": provenance,
    }
