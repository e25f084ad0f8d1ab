"""One self-contained HTML page on a fit, for a reader who has not seen the command line."""

import base64
from typing import Any

from puffer_sim.applied import findings
from puffer_sim.applied.analysis import Analysis
from puffer_sim.report.document import environment


def render(analysis: Analysis, record: dict[str, Any], files: dict[str, bytes]) -> str:
    pictures = {
        name.removesuffix(".png"): base64.b64encode(content).decode()
        for name, content in files.items()
        if name.endswith(".png")
    }
    return (
        environment(".html")
        .get_template("fit.html.jinja")
        .render(
            record=record,
            pictures=pictures,
            choice=findings.choice(analysis),
            findings=findings.table(analysis),
            sentences=list(findings.sentences(analysis)),
            is_weighted=analysis.dataset.weights is not None,
        )
    )
