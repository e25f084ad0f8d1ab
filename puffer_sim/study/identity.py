"""The keys under which rows are stored, and the seeds that they are drawn from."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy
import scipy

from puffer_sim.regression.component import Settings
from puffer_sim.study.plugins import code_of


def digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def key_of(settings: Settings, *more: Any) -> str:
    """Changes with the settings, and with any user's code, file or package that they name."""
    outside = [
        ("" if part.is_built_in() else code_of(type(part))) + part.outside_inputs()
        for part in settings.parts()
    ]
    return digest(settings.identity(), list(filter(None, outside)), *more)


@cache
def code_version() -> str:
    """Changes with the code that computes rows, and with the libraries that it runs on."""
    package = Path(__file__).parents[1]
    files = [*package.glob("regression/**/*.py"), *package.glob("simulation/*.py")]
    sources = sorted(
        path.read_text(encoding="utf-8") for path in [*files, package / "study/cell.py"]
    )
    return digest(sources, numpy.__version__, scipy.__version__, numba.__version__)
