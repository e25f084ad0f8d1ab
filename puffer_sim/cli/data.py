"""Commands on a user's own data file."""

from __future__ import annotations

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from puffer_sim.cli import options
from puffer_sim.cli.terminal import echo_failures, echo_table, progress_bar
from puffer_sim.errors import InputError

_PART = (
    "A kind, or a YAML mapping with one. Any of these three runs one path, not the default model."
)
file_options = options.several(
    click.argument("path", metavar="DATA", type=click.Path(dir_okay=False, path_type=Path)),
    click.option("--exclude", metavar="NAME", multiple=True, help="Leave these columns out."),
    click.option("--transpose", is_flag=True, help="The file has a row for each variable."),
    click.option(
        "--missing",
        type=click.Choice(["error", "drop", "mean"]),
        default="error",
        help="For a missing predictor: stop, drop its row, or use the column's mean.",
    ),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option("--encoding", default="utf-8-sig", help="Of a text file.  [default: UTF-8]"),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is unclear."
    ),
)


@click.command()
@click.option("--response", metavar="NAME", required=True, help="The column to explain.")
@file_options
@click.option("--keep", metavar="NAME", multiple=True, help="Keep these columns in, unpenalised.")
@click.option("--preconditioner", default="auto", help=_PART)
@click.option("--penalty", default="auto", help="The same for the penalty.")
@click.option("--selector", default="auto", help="The same for the selector.")
@click.option(
    "--fdr",
    metavar="Q",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Choose the longest list whose expected share of false columns is at most Q.",
)
@click.option("--max-features", type=click.IntRange(1), help="The most columns to choose.")
@click.option("--intercept/--no-intercept", "fit_intercept", default=True, help="Centre first.")
@click.option("--standardize/--no-standardize", default=True, help="Scale columns first.")
@click.option("--stability", is_flag=True, help="Add selection frequencies over 100 half-samples.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="For the sampler and the half-samples."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for coefficients.csv, inclusion.png, path.png and fit.json.",
)
def fit(path: Path, as_json: bool, out: Path | None, **given: Any) -> None:
    """Choose the columns of a data file that explain a response."""
    from puffer_sim.applied.analysis import analyse
    from puffer_sim.applied.estimate import choose_method
    from puffer_sim.cli.findings import echo_analysis
    from puffer_sim.study.config.source import parse, plain
    from puffer_sim.tables.dataset import read_dataset

    reading = dict(given)
    parts = [
        plain(parse(reading.pop(name), f"--{name}", has_lines=False))
        for name in ("preconditioner", "penalty", "selector")
    ]
    flags = ("fit_intercept", "standardize", "max_features", "fdr", "seed")
    method = choose_method(*parts, **{name: reading.pop(name) for name in flags})
    stability_seed = given["seed"] if reading.pop("stability") else None
    dataset = read_dataset(path, **reading)
    with progress_bar("fitting") as progress:
        analysis = analyse(dataset, method, stability_seed, progress)
    if as_json:
        click.echo(json.dumps(analysis.to_json(), indent=2))
    else:
        echo_analysis(analysis)
    if out:
        written = analysis.save(out, path, given)
        click.echo(f"Wrote {', '.join(map(str, written))}", err=as_json)


@click.command()
@click.option("--response", metavar="NAME", help="A column to set aside.")
@file_options
@click.option(
    "--signals", type=click.IntRange(1), help="How many to plant.  [default: by the size of X]"
)
@options.several(options.replicates, options.seed, options.jobs)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The results folder.  [default: results/diagnose-NAME]",
)
def diagnose(
    signals: int | None,
    replicates: int | None,
    seed: int | None,
    jobs: int | None,
    out: Path | None,
    **reading: Any,
) -> None:
    """Show whether preconditioning suits the predictors in a data file."""
    from puffer_sim.applied import diagnosis, pictures
    from puffer_sim.report.outputs import write_outputs
    from puffer_sim.simulation.real_designs import File
    from puffer_sim.study.config.loading import load_study
    from puffer_sim.study.run import runner
    from puffer_sim.study.run.backends import open_backend
    from puffer_sim.study.store import files

    design = File(**reading)
    n, p = design.matrix.shape
    if p < 2:
        raise InputError(f"{design.path} needs at least 2 predictors that differ")
    config = diagnosis.study_config(design, design.path.name, signals)
    study = load_study(config, replicates=replicates, seed=seed, name="diagnosis")
    folder = out or options.RESULTS / f"diagnose-{design.path.stem}"
    with closing(open_backend(jobs, None)) as backend, progress_bar("planted signals") as progress:
        results = runner.run(study, folder, backend, progress=progress)
    if echo_failures(results):
        raise click.exceptions.Exit(1)
    spectra = diagnosis.spectra(design.matrix)
    paths = [*write_outputs(results), folder / "spectrum.png"]
    files.write_whole(paths[-1], pictures.spectrum_plot(spectra))
    click.echo(
        f"{n:,} rows and {p:,} distinct predictors, of rank {len(spectra['none']):,} once centred."
    )
    click.echo(f"{results.layout.title}, in {results.layout.replicates} draws at each snr.\n")
    echo_table(diagnosis.comparison(results, spectra))
    click.echo(f"\n{diagnosis.LEGEND}\n")
    headline, *details = diagnosis.verdict(results)
    click.secho(f"Verdict: {headline}", bold=True)
    click.echo("\n".join([*details, f"Wrote {', '.join(map(str, paths))}"]))
