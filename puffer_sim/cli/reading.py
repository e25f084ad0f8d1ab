"""Commands that read stored results and fit nothing."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from puffer_sim.cli import options
from puffer_sim.cli.terminal import echo_early_stops, echo_failures, echo_table
from puffer_sim.errors import InputError
lazy from puffer_sim.report.claims import judge
lazy from puffer_sim.report.compare import compare as compare_summaries
lazy from puffer_sim.report.document import render_report, require_format
lazy from puffer_sim.report.outputs import require_rows, write_outputs
lazy from puffer_sim.report.tables import status_table
lazy from puffer_sim.study.store import manifest
lazy from puffer_sim.study.store.files import write_whole

_COLOURS = {
    "reproduced": "green",
    "not reproduced": "red",
    "inconclusive": "yellow",
    "missing": "red",
}


@click.command()
@options.study_options
def plot(**study_options: Any) -> None:
    """Redraw the figure and summary from stored results."""
    for results, study in options.load_results(**study_options):
        require_rows(results)
        if study:
            folder = results.folder
            options.require_own_folder(study, folder, study_options["out"])
            manifest.write(folder, study, results.layout, results.code, results.provenance)
        click.echo(f"Wrote {', '.join(map(str, write_outputs(results)))}")
        if missing := results.missing_fits:
            click.echo(f"Note: {missing:,} fits are missing", err=True)


@click.command()
@options.study_options
@click.option("--strict", is_flag=True, help="Fail on an inconclusive claim too.")
def check(strict: bool, **study_options: Any) -> None:
    """Judge each config's claims on its stored results.

    Exits 1 if a verdict is the opposite of the recorded one, if results are missing, or if a config
    has no claims. An inconclusive claim fails only with --strict.
    """
    verdicts, problems = Counter[str](), 0
    for results, _ in options.load_results(**study_options):
        click.secho(results.layout.title, bold=True)
        missing, folder = results.missing_fits, results.folder
        faults = [f"{missing:,} fits are missing from {folder}; run it first"] * bool(missing)
        faults += ["the config has no claims"] * (not results.layout.claims)
        for fault in faults:
            click.secho(f"  FAIL: {fault}", fg="red")
        problems += len(faults)
        for claim in results.layout.claims:
            judgement = judge(results, claim)
            verdicts[judgement.verdict] += 1
            fails = judgement.fails or (strict and judgement.verdict == "inconclusive")
            problems += fails
            label = click.style(judgement.verdict.ljust(14), fg=_COLOURS[judgement.verdict])
            click.echo(f"  {label}  {claim.statement}" + ("  FAIL" if fails else ""))
            click.secho(f"{'':18}{judgement.evidence}", dim=True)
            if claim.not_reproduced:
                click.secho(f"{'':18}Recorded as not reproduced: {claim.not_reproduced}", dim=True)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    click.echo(f"{counts or 'No claims'}; {problems} problems.")
    if problems:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("configs", metavar="[CONFIG]...", nargs=-1)
@options.several(options.out, options.replicates, options.seed, options.overrides)
@click.option(
    "--to",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file: .html, or .md or .tex for the tables.  [default: results/report.html]",
)
def report(configs: tuple[str, ...], out: Path | None, to: Path | None, **changes: Any) -> None:
    """Write one page on some studies; with no CONFIG, on all in the results folder."""
    root = out or options.RESULTS
    to = to or root / "report.html"
    require_format(to.suffix.lower())
    loaded = options.load_results(configs or _stored_studies(root), out, **changes)
    studies = [results for results, _ in loaded]
    for results in studies:
        require_rows(results)
    write_whole(to, render_report(studies, to.suffix.lower()).encode())
    click.echo(f"Wrote {to}")


def _stored_studies(root: Path) -> list[str]:
    folders = [str(path.parent) for path in sorted(root.glob("**/manifest.json"))]
    if not folders:
        raise InputError(f"{root} holds no results; name a config, or run one first")
    return folders


@click.command()
@click.argument("configs", metavar="[CONFIG]...", nargs=-1)
@options.several(options.out, options.replicates, options.seed, options.overrides)
def status(configs: tuple[str, ...], out: Path | None, **changes: Any) -> None:
    """Count the fits that are done, failed and missing. A fit is one method on one draw."""
    loaded = options.load_results(
        configs or _stored_studies(out or options.RESULTS), out, **changes
    )
    for results, _ in loaded:
        click.echo(f"{results.layout.title}, in {results.folder}")
        echo_table(status_table(results))
        if results.other_rows:
            click.echo(
                f"{results.other_rows:,} other rows are kept, but are not part of this study."
            )
        echo_early_stops(results)
        echo_failures(results)


@click.command()
@click.argument("summary", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("reference", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--monte-carlo",
    is_flag=True,
    help="Allow for other random numbers: a t test for each mean, and for each method's together.",
)
def compare(summary: Path, reference: Path, monte_carlo: bool) -> None:
    """Compare a summary.csv with another. Exits 1 if a mean differs or is absent."""
    count, differences, biases = compare_summaries(summary, reference, monte_carlo=monte_carlo)
    verdict = f"{count - len(differences)} of {count} means agree with {reference}"
    verdict += f" one by one, but {len(biases)} series differ as a whole" if biases else ""
    click.echo("\n".join([*differences, *biases, verdict]))
    if differences or biases:
        raise click.exceptions.Exit(1)
