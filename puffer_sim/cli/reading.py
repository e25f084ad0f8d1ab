"""Commands that read stored results and fit nothing."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from puffer_sim.cli import options
from puffer_sim.cli.terminal import echo_failures, echo_table
from puffer_sim.errors import InputError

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
    for results, folder in options.load_results(**study_options):
        from puffer_sim.report.outputs import write_outputs

        options.require_rows(results, folder)
        click.echo(f"Wrote {', '.join(map(str, write_outputs(results, folder)))}")
        if missing := results.missing_fits:
            click.echo(f"Note: {missing:,} fits are missing", err=True)


@click.command()
@options.study_options
def check(**study_options: Any) -> None:
    """Judge each config's claims on its stored results.

    Exits 1 if a verdict is the opposite of the recorded one, if results are missing, or if a config
    has no claims. An inconclusive claim does not fail.
    """
    loaded = options.load_results(**study_options)
    from puffer_sim.report.claims import judge

    verdicts, problems = Counter[str](), 0
    for results, folder in loaded:
        click.secho(results.layout.title, bold=True)
        missing = results.missing_fits
        faults = [f"{missing:,} fits are missing from {folder}; run it first"] * bool(missing)
        faults += ["the config has no claims"] * (not results.layout.claims)
        for fault in faults:
            click.secho(f"  FAIL: {fault}", fg="red")
        problems += len(faults)
        for claim in results.layout.claims:
            judgement = judge(results, claim)
            verdicts[judgement.verdict] += 1
            problems += judgement.fails
            label = click.style(judgement.verdict.ljust(14), fg=_COLOURS[judgement.verdict])
            click.echo(f"  {label}  {claim.statement}" + ("  FAIL" if judgement.fails else ""))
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
    from puffer_sim.report.document import render_report, require_format
    from puffer_sim.study.store.files import write_whole

    root = out or options.RESULTS
    to = to or root / "report.html"
    require_format(to.suffix.lower())
    loaded = options.load_results(configs or _stored_studies(root), out, **changes)
    for results, folder in loaded:
        options.require_rows(results, folder)
    write_whole(to, render_report([results for results, _ in loaded], to.suffix.lower()).encode())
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
    from puffer_sim.report.tables import status_table

    for results, folder in loaded:
        click.echo(f"{results.layout.title}, in {folder}")
        echo_table(status_table(results))
        if results.other_rows:
            click.echo(
                f"{results.other_rows:,} other rows are kept, but are not part of this study."
            )
        echo_failures(results)


@click.command()
@click.argument("summary", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("reference", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--monte-carlo", is_flag=True, help="Allow for other random numbers: a t test for each mean."
)
def compare(summary: Path, reference: Path, monte_carlo: bool) -> None:
    """Compare a summary.csv with another. Exits 1 if a mean differs or is absent."""
    from puffer_sim.report.compare import disagreements

    count, lines = disagreements(summary, reference, monte_carlo=monte_carlo)
    click.echo("\n".join([*lines, f"{count - len(lines)} of {count} means agree with {reference}"]))
    if lines:
        raise click.exceptions.Exit(1)
