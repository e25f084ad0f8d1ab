"""Measure, and rewrite the tables of docs/performance.md. Name sections to run only those."""

import importlib
import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info, threadpool_limits

sys.path.append(str(Path(__file__).parents[1] / "docs"))
from generate import fill

SECTIONS = {
    "lasso": "lasso.section",
    "puffer": "lasso.puffer_section",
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
PACKAGES = ["numpy", "scipy", "numba", "scikit-learn"]
PEERS = ["python-glmnet", "adelie", "celer", "pycasso", "skglm", "abess", "fastsparsegams"]


def machine():
    blas = {
        f"{b['internal_api']}, {b['architecture']} kernels"
        for b in threadpool_info()
        if "architecture" in b
    }
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES + PEERS)
    return (
        f"Measured on {os.cpu_count()} {platform.machine()} cores with Python"
        f" {platform.python_version()} and {'; '.join(blas)}: {versions}."
    )


def measure(name):
    module, function = SECTIONS[name].split(".")
    section = getattr(importlib.import_module(module), function)
    with threadpool_limits(1):
        text = section()
    print(f"\n{name}\n{text}", flush=True)
    fill("performance.md", name, text)


if __name__ == "__main__":
    names = sys.argv[1:] or list(SECTIONS)
    if len(names) == 1:
        measure(names[0])
        fill("performance.md", "machine", machine())
    else:
        # A process for each: importing adelie pins a process and its children to one core.
        for name in names:
            subprocess.run([sys.executable, __file__, name], check=True)
