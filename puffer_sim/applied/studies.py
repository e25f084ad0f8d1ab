"""Studies from Python."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
lazy from matplotlib.figure import Figure

from puffer_sim.report.outputs import require_rows, write_outputs
from puffer_sim.study.config.loading import load_study
from puffer_sim.study.config.schema import Page, validate
from puffer_sim.study.run.backends import open_backend
from puffer_sim.study.run.runner import run
from puffer_sim.study.store import manifest
from puffer_sim.study.store.results import Results
lazy from puffer_sim.report.figures import figure_of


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
        Where rows are kept and reused, beside summary.csv and the figure as PNG and PDF. By default
        nothing is kept.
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
        results = run(study, Path(out or scratch), backend)
    if out:
        write_outputs(results)
    return results.rows


def load_results(folder: str | Path) -> Results:
    """The results in a folder. Its `rows` and `summary` are Polars data frames."""
    return Results.open(Path(folder))


def plot_study(
    results: str | Path | Results,
    *,
    width: float | None = None,
    panel_height: float | None = None,
    font_size: float | None = None,
    heading: bool | None = None,
) -> Figure:
    """A study's figure, to restyle, show or save.

    Parameters
    ----------
    results : path, or what `load_results` returns
        The folder of a run.
    width, panel_height, font_size, heading : optional
        In place of the same keys of the config's `figure`. Sizes are in inches, and type in points.
    """
    results = results if isinstance(results, Results) else load_results(results)
    require_rows(results)
    given = {
        "width": width,
        "panel_height": panel_height,
        "font_size": font_size,
        "heading": heading,
    }
    changes = {key: value for key, value in given.items() if value is not None}
    page = validate(Page, results.layout.page.identity() | changes)
    return figure_of(replace(results, layout=replace(results.layout, page=page)))
