"""Tables on stdout and progress on stderr."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

lazy from puffer_sim.report.tables import Table, early_stop_table, failure_table
lazy from puffer_sim.study.store.results import Results

_LOG_SECONDS = 15


def echo_table(table: Table) -> None:
    """Never cut or wrapped, so that it can be piped."""
    lines = [[" ".join(cell.split()) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = [
            cell.ljust(width) if place < table.n_labels else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(line, widths, strict=True))
        ]
        click.secho("  ".join(cells).rstrip(), bold=number == 0)


def echo_failures(results: Results) -> bool:
    if failed := results.failed_fits:
        click.echo(f"{failed:,} fits of {results.layout.name} failed, and are not in the means:")
        echo_table(failure_table(results))
    return bool(failed)


def echo_early_stops(results: Results) -> None:
    if stopped := results.stopped_fits:
        click.echo(f"{stopped:,} fits stopped early, and are in the means as they stood:")
        echo_table(early_stop_table(results))


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float], None]]:
    """A bar with the time left on a terminal; in a log, a line now and then."""
    console, logged = Console(stderr=True), time.monotonic()
    bar = Progress(
        console=console, transient=True, refresh_per_second=3, disable=not console.is_terminal
    )
    task = bar.add_task(escape(name), total=1.0)

    def update(share: float) -> None:
        nonlocal logged
        bar.update(task, completed=share)
        if not console.is_terminal and time.monotonic() - logged > _LOG_SECONDS:
            logged, left = time.monotonic(), bar.tasks[0].time_remaining
            click.echo(f"{name}: {share:.0%}" + (f", {left:.0f} s left" if left else ""), err=True)

    with bar:
        yield update
