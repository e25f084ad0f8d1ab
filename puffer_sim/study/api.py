"""Studies from Python."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from puffer_sim.study.config.loading import load_study
from puffer_sim.study.run.backends import open_backend
from puffer_sim.study.run.runner import run
from puffer_sim.study.store import manifest
from puffer_sim.study.store.results import Results


def run_study(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    scheduler: str | None = None,
) -> pl.DataFrame:
    """Run a study and return its rows: parameters, method, metric, replicate, value and error.

    Parameters
    ----------
    config : path, shipped name or mapping
        A mapping has the keys of a YAML config, and may hold component objects.
    out : path, optional
        Where rows are kept and reused. By default nothing is kept.
    jobs : int, optional
        Worker processes; by default one for each core.
    replicates, seed, overrides
        As --replicates, --seed and --set, such as overrides=["data.n=100"].
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    """
    study = load_study(config, replicates=replicates, seed=seed, overrides=overrides)
    if out:
        manifest.require_own_folder(study.source, Path(out), was_chosen=True)
    with TemporaryDirectory() as scratch, closing(open_backend(jobs, scheduler)) as backend:
        return run(study, Path(out or scratch), backend).rows


def load_results(folder: str | Path) -> Results:
    """The results in a folder. Its `rows` and `summary` are Polars data frames."""
    return Results.open(Path(folder))
