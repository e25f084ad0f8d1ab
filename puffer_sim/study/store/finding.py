"""The stored results that a config refers to, for commands that only read."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from puffer_sim.study.config.layout import Layout, Series
from puffer_sim.study.store import manifest
from puffer_sim.study.store.results import Results
from puffer_sim.study.store.version import code_version
lazy from puffer_sim.study.config.plan import Study

_DECIDE_ROWS = ("seed", "data", "methods", "selector", "engine", "metrics")
_log = logging.getLogger("puffer_sim")


def results_of(study: Study, folder: Path) -> Results:
    """By the study's keys, or where those cannot find rows, by the keys of the folder's last run.

    A key cannot find rows if its code is unwatched, or if another release gave users' parts theirs.
    """
    layout, stored = study.layout, manifest.read(folder) or {}
    is_same_study = _settings(stored.get("config") or {}) == _settings(layout.config)
    is_older = stored.get("code") != code_version()
    results = Results.read(layout, folder)
    has_other_keys = study.unwatched or (is_older and results.is_missing.all(axis=1).any())
    if not (is_same_study and has_other_keys):
        return results
    del results
    last, code = manifest.stored_study(folder)
    if study.unwatched:
        _log.warning("these are the last run's rows, whether or not your code has changed since")
    return Results.read(_with_keys_of(last, layout), folder, code)


def _settings(config: dict[str, Any]) -> str:
    return json.dumps([config.get(key) for key in _DECIDE_ROWS], sort_keys=True, default=str)


def _with_keys_of(last: Layout, layout: Layout) -> Layout:
    def name(series: Series) -> str:
        return repr((series.parameters, series.method, series.metric))

    stored = {name(each): each for each in last.series}
    return replace(layout, series=[stored.get(name(each), each) for each in layout.series])
