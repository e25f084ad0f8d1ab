"""Measure, and rewrite the tables of docs/performance.md. Name sections to run only those."""

import importlib
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info, threadpool_limits

sys.path.append(str(Path(__file__).parents[1] / "docs"))
from generate import fill

SECTIONS = {
    "lasso": "lasso.section",
    "puffer": "lasso.puffer_section",
    "scaling": "lasso.scaling_section",
    "penalties": "penalties.section",
    "selection": "selection.section",
    "components": "components.section",
    "figures": "commands.figures_section",
    "runner": "commands.runner_section",
    "commands": "commands.commands_section",
}
PACKAGES = ["numpy", "scipy", "numba", "scikit-learn", "python-glmnet", "adelie", "celer", "pycasso", "skglm", "abess"]


def machine():
    blas = {
        f"{b['internal_api']}, {b['architecture']} kernels"
        for b in threadpool_info()
        if "architecture" in b
    }
    return (
        f"Measured on {os.cpu_count()} {platform.machine()} cores with Python {platform.python_version()}"
        f" and {'; '.join(blas)}: {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        module, function = SECTIONS[name].split(".")
        measure = getattr(importlib.import_module(module), function)
        with threadpool_limits(1):
            text = measure()
        print(f"\n{name}\n{text}", flush=True)
        fill("performance.md", name, text)
    fill("performance.md", "machine", machine())
