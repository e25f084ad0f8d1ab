"""The keys under which rows are stored, and the seeds that they are drawn from."""

import hashlib
import json
from typing import Any

from puffer_sim.regression.component import Settings
from puffer_sim.study.config.plugins import code_of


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
