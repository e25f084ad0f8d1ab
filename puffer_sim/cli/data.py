"""Commands on a user's own data file."""

import re
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from puffer_sim.cli import options
from puffer_sim.cli.terminal import echo_failures, echo_table, progress_bar
from puffer_sim.errors import InputError
lazy from puffer_sim.applied import diagnosis, prediction
lazy from puffer_sim.applied.analysis import analyses
lazy from puffer_sim.applied.diagnosis_picture import spectrum_plot
lazy from puffer_sim.applied.estimate import choose_method
lazy from puffer_sim.applied.recipe import load_recipe
lazy from puffer_sim.cli.fit_output import Output
lazy from puffer_sim.regression.default.method import Auto
lazy from puffer_sim.regression.path.solvers import Family
lazy from puffer_sim.regression.select.methods import PathMethod
lazy from puffer_sim.report.outputs import write_outputs
lazy from puffer_sim.report.tables import as_csv
lazy from puffer_sim.simulation.real_designs import File
lazy from puffer_sim.study.config.loading import load_study
lazy from puffer_sim.study.config.source import parse, plain
lazy from puffer_sim.study.run import backends, runner
lazy from puffer_sim.study.store import files
lazy from puffer_sim.tables.dataset import read_datasets
lazy from puffer_sim.tables.request import Request

_PART = "The {}'s kind, or a YAML mapping with one. With it, one path replaces the default model."
_FILE = click.Path(dir_okay=False, path_type=Path)
_MISSING = click.Choice(["error", "drop", "mean"])


def _line_numbers(ctx: click.Context, param: click.Parameter, text: str) -> tuple[int, ...]:
    numbers: list[int] = []
    for span in filter(None, text.split(",")):
        ends = re.fullmatch(r"\s*(\d{1,9})(?:-(\d{1,6}))?\s*", span)
        lines = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else ()
        if not lines:
            raise click.BadParameter("write line numbers, such as 2 or 1-3,7")
        numbers += lines
    return tuple(numbers)


layout_options = options.several(
    click.argument("path", metavar="DATA", type=_FILE),
    click.option("--transpose", is_flag=True, help="The file has a row for each variable."),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether it names its columns, if that is unclear.",
    ),
    click.option(
        "--skip-lines",
        metavar="N,M",
        default="",
        callback=_line_numbers,
        help="Ignore these lines.",
    ),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option(
        "--encoding", default="utf-8-sig", help="A text file's encoding.  [default: UTF-8]"
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is unclear."
    ),
    click.option(
        "--na",
        metavar="TEXT",
        multiple=True,
        help="The codes for a missing value, in place of NA and the like.",
    ),
)
column_options = options.several(
    click.option("--exclude", metavar="NAME", multiple=True, help="Leave these columns out."),
    click.option(
        "--factor",
        metavar="NAME",
        multiple=True,
        help="These columns hold levels, exactly as written.",
    ),
    click.option(
        "--missing",
        type=_MISSING,
        default="error",
        help="For a missing predictor: stop, drop its row, or use the column's mean.",
    ),
)


@click.command()
@click.option(
    "--response",
    metavar="NAME",
    required=True,
    multiple=True,
    help="The column to explain, or several.",
)
@click.option("--response-file", type=_FILE, help="The file of the responses, if it is not DATA.")
@click.option("--id", metavar="NAME", help="The column that identifies a row, and joins two files.")
@click.option("--weights", metavar="NAME", help="The column of weights.")
@click.option(
    "--family",
    type=click.Choice(["gaussian", "binomial"], case_sensitive=False),
    help="Least squares or logistic.  [default: binomial if the response has two values]",
)
@click.option(
    "--positive",
    metavar="VALUE",
    help="The class whose odds are modelled. By default it is the one that sorts last.",
)
@layout_options
@column_options
@click.option("--keep", metavar="NAME", multiple=True, help="Keep these columns in, unpenalised.")
@click.option("--preconditioner", default="auto", help=_PART.format("preconditioner"))
@click.option("--penalty", default="auto", help=_PART.format("penalty"))
@click.option("--selector", default="auto", help=_PART.format("selector"))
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
    help="A folder for report.html, coefficients.csv, the pictures, and fit.json for `predict`.",
)
def fit(path: Path, as_json: bool, out: Path | None, **given: Any) -> None:
    """Choose the columns of a data file that explain a response."""
    reading = dict(given)
    parts = [
        plain(parse(reading.pop(name), f"--{name}", has_lines=False))
        for name in ("preconditioner", "penalty", "selector")
    ]
    flags = ("fit_intercept", "standardize", "max_features", "fdr", "seed")
    settings = {name: reading.pop(name) for name in flags}
    family, positive = reading.pop("family"), reading.pop("positive")

    def method_for(own_family: Family) -> Auto | PathMethod:
        try:
            return choose_method(*parts, **settings, family=own_family)
        except InputError as error:
            was_guessed = own_family == "binomial" and not family
            raise InputError(f"{error}" + "; or pass --family gaussian" * was_guessed) from None

    method = method_for(family or "gaussian")  # a mistake shows before any file is read
    stability_seed = given["seed"] if reading.pop("stability") else None
    with progress_bar("fitting") as progress:
        responses, groups = read_datasets(
            path, reading.pop("response"), has_intercept=method.fit_intercept, **reading
        )
        inputs = [path, *filter(None, [given["response_file"]])]
        output = Output(responses, out, inputs, given, as_json=as_json)

        def overall(share: float) -> None:
            progress((len(output.done) + share) / len(responses))

        for group in groups:
            for analysis in analyses(group, method_for, stability_seed, overall, family, positive):
                output.add(analysis)
            del group, analysis  # or this X would stay in memory while the next is built
    output.echo()


@click.command()
@click.argument("saved", metavar="FIT_FOLDER", type=click.Path(path_type=Path))
@layout_options
@click.option(
    "--missing", type=_MISSING, help="As for `fit`; a dropped row gets an empty prediction."
)
@click.option("--id", "id_name", metavar="NAME", help="A column to print beside the predictions.")
@click.option("--join", type=_FILE, help="A second file, for kept columns that DATA lacks.")
@click.option(
    "--chosen", is_flag=True, help="Use the chosen model alone, and need only its columns."
)
def predict(
    saved: Path,
    path: Path,
    missing: Any,
    id_name: str | None,
    join: Path | None,
    chosen: bool,
    **layout: Any,
) -> None:
    """Apply a fit that was saved with --out to new data, and print the predictions as CSV.

    Those of a logistic fit are probabilities. --missing, --na and --id default to the fit's.
    """
    recipe = load_recipe(saved)
    recipe = recipe.only_chosen() if chosen else recipe
    layout["na"] = layout["na"] or recipe.na
    request, label = Request(**layout), id_name or recipe.id
    paths = [path, *filter(None, [join])]
    values, ids, notes = prediction.predict(
        recipe, paths, request, missing or recipe.missing, label
    )
    if id_name and ids is None:
        raise InputError(f"{path} has no column '{id_name}'")
    for note in notes:
        click.echo(f"Note: {note}", err=True)
    columns: dict[str, list[Any]] = {str(label): ids} if ids else {}
    columns["prediction"] = [None if value != value else value for value in values.tolist()]
    click.echo(as_csv(list(columns), zip(*columns.values(), strict=True)), nl=False)


@click.command()
@click.option("--response", metavar="NAME", help="A column to set aside.")
@click.option("--id", metavar="NAME", help="The column that identifies a row.")
@layout_options
@column_options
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
    design = File(**reading)
    n, p = design.matrix.shape
    if p < 2:
        raise InputError(f"{design.path} needs at least 2 predictors that differ")
    config = diagnosis.study_config(design, design.path.name, signals)
    study = load_study(config, replicates=replicates, seed=seed, name="diagnosis")
    folder = out or options.RESULTS / f"diagnose-{design.path.stem}"
    with (
        closing(backends.open_backend(jobs, None)) as backend,
        progress_bar("planted signals") as progress,
    ):
        results = runner.run(study, folder, backend, progress=progress)
    if echo_failures(results):
        raise click.exceptions.Exit(1)
    spectra = diagnosis.spectra(design.predictors)
    paths = [*write_outputs(results), folder / "spectrum.png"]
    files.write_whole(paths[-1], spectrum_plot(spectra))
    click.echo(
        f"{n:,} rows and {p:,} distinct predictors, of rank {len(spectra['none']):,} once centred."
    )
    click.echo(f"{results.layout.title}, in {results.layout.replicates} draws at each snr.\n")
    echo_table(diagnosis.comparison(results, spectra))
    click.echo(f"\n{diagnosis.LEGEND}\n")
    headline, *details = diagnosis.verdict(results)
    click.secho(f"Verdict: {headline}", bold=True)
    click.echo("\n".join([*details, f"Wrote {', '.join(map(str, paths))}"]))
