"""Measure, and rewrite the tables of docs/performance.md. Name sections to run only those."""

import importlib
import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

import older_peers
from older_session import in_older_python
from threadpoolctl import threadpool_info, threadpool_limits

sys.path.append(str(Path(__file__).parents[1] / "docs"))
from generate import DOCS, fill

SECTIONS = {
    "lasso": "lasso.section",
    "puffer": "lasso.puffer_section",
    "whole": "whole.lasso_section",
    "elastic-net": "whole.elastic_net_section",
    "cores": "cores.section",
    "sketched": "sketched.section",
    "sparse": "sparse.section",
    "scaling": "lasso.scaling_section",
    "penalties": "penalties.section",
    "tuning": "tuning.section",
    "selection": "selection.section",
    "estimator": "selection.speed_section",
    "null": "selection.null_section",
    "doubt": "selection.doubt_section",
    "large": "selection.large_section",
    "logistic": "logistic.section",
    "classifier": "binary.section",
    "classifier-null": "binary.null_section",
    "classifier-doubt": "binary.doubt_section",
    "classifier-speed": "binary.speed_section",
    "reading": "files.reading_section",
    "genotypes": "files.genotypes_section",
    "components": "components.section",
    "figures": "commands.figures_section",
    "runner": "commands.runner_section",
    "commands": "commands.commands_section",
}
# The sections that have a line in the summary, and the link that begins it.
HEADLINES = {
    "lasso": "[Lasso to 40 variables](#the-lasso-path)",
    "puffer": "[Puffer Lasso](#puffer)",
    "whole": "[Whole Lasso path](#whole-paths)",
    "elastic-net": "[Whole elastic net](#the-elastic-net-on-glmnets-lambdas)",
    "penalties": "[All four penalties](#every-penalty-against-the-grid-solvers)",
    "logistic": "[Logistic Lasso](#the-logistic-lasso-path)",
    "selection": "[Default estimator](#selection-by-the-default-estimator)",
    "estimator": "[Its speed](#its-speed)",
    "classifier": "[Classifier](#the-classifier)",
    "figures": "[The paper's figures](#the-papers-figures)",
}
PACKAGES = ["numpy", "scipy", "numba", "scikit-learn"]
PEERS = ["python-glmnet", "celer", "pycasso", "skglm"]
OLDER_PEERS = ["adelie", "abess", "fastsparsegams"]


def machine():
    blas = {
        f"{b['internal_api']}, {b['architecture']} kernels"
        for b in threadpool_info()
        if "architecture" in b
    }
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES + PEERS)
    python, numbers = in_older_python(older_peers.versions, OLDER_PEERS)
    older = ", ".join(map(" ".join, zip(OLDER_PEERS, numbers, strict=True)))
    return (
        f"Measured on {os.cpu_count()} {platform.machine()} cores with Python"
        f" {platform.python_version()} and {'; '.join(sorted(blas))}: {versions}."
        f" Under Python {python}: {older}."
    )


def summary_with(name, headline):
    """The summary as it stands, with this section's line renewed."""
    lines = (DOCS / "performance.md").read_text("utf-8").splitlines()
    lines.insert(0, f"- {HEADLINES[name]}: {headline}.")
    found = (
        next((line for line in lines if line.startswith(f"- {link}: ")), None)
        for link in HEADLINES.values()
    )
    return "\n".join(filter(None, found))


def measure(name):
    module, function = SECTIONS[name].split(".")
    section, start = getattr(importlib.import_module(module), function), perf_counter()
    with threadpool_limits(1):
        text = section()
    if name in HEADLINES:
        text, headline = text
        fill("performance.md", "summary", summary_with(name, headline))
    print(f"\n{name}, in {perf_counter() - start:.0f} s\n{text}", flush=True)
    fill("performance.md", name, text)


if __name__ == "__main__":
    names = sys.argv[1:] or list(SECTIONS)
    if len(names) == 1:
        measure(names[0])
        fill("performance.md", "machine", machine())
    else:
        # A process for each: no section inherits the memory or the threads of another.
        for name in names:
            subprocess.run([sys.executable, __file__, name], check=True)
