"""Commands that compute rows or move them."""

import re
import traceback
from contextlib import closing
from pathlib import Path
from typing import Any

import click
lazy import numpy as np
lazy import yaml

from puffer_sim.cli import options
from puffer_sim.cli.terminal import echo_early_stops, echo_failures, echo_table, progress_bar
lazy from puffer_sim.report.outputs import write_outputs
lazy from puffer_sim.report.tables import Table, overview_table, summary_table
lazy from puffer_sim.study.config.layout import describe
lazy from puffer_sim.study.config.loading import load_study
lazy from puffer_sim.study.config.plan import Study
lazy from puffer_sim.study.run import backends, memory, runner
lazy from puffer_sim.study.store.merging import merge_folders
lazy from puffer_sim.study.store.results import Results

_SHORT_TABLE = 16


def _parse_shard(
    ctx: click.Context, param: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not int(match[1]) <= int(match[2]) > 0:
        raise click.BadParameter("write it as I/N, with I from 1 to N or from 0 to N - 1")
    return int(match[1]), int(match[2])


@click.command()
@options.study_options
@options.jobs
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
@click.option("--shard", metavar="I/N", callback=_parse_shard, help="Run only share I of N.")
@click.option("--retry-failed", is_flag=True, help="Try failed fits again, on the same draws.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    help="Store a fit that takes longer as failed.",
)
@click.option("--dry-run", is_flag=True, help="Print the grid and the memory needed; run nothing.")
def run(
    jobs: int | None,
    scheduler: str | None,
    shard: tuple[int, int] | None,
    retry_failed: bool,
    dry_run: bool,
    **study_options: Any,
) -> None:
    """Compute what is not yet stored, then summarise and draw. Exits 1 if any fit failed."""
    studies = options.load_studies(**study_options)
    if dry_run:
        for study, folder in studies:
            _describe(study, folder)
        return
    for study, folder in studies:
        options.require_own_folder(study, folder, study_options["out"])
    has_failures = False
    with closing(backends.open_backend(jobs, scheduler)) as backend:
        for study, folder in studies:
            with progress_bar(study.layout.name) as progress:
                results = runner.run(
                    study,
                    folder,
                    backend,
                    shard=shard,
                    retry_failed=retry_failed,
                    progress=progress,
                )
            if missing := results.missing_fits:
                click.echo(f"This shard is stored in {folder}; {missing:,} fits of others are not.")
            else:
                paths = write_outputs(results)
                _echo_summary(results)
                echo_early_stops(results)
                click.echo(f"Wrote {', '.join(map(str, paths))}\n")
            has_failures |= echo_failures(results)
    if has_failures:
        raise click.exceptions.Exit(1)


def _echo_summary(results: Results) -> None:
    table, layout = summary_table(results), results.layout
    caption = f"mean (standard error) of {layout.replicates:,} replicates"
    if len(table.rows) > _SHORT_TABLE or len(table.header) > 10:
        table, caption = overview_table(results), "means over the whole grid"
    click.echo(f"{layout.title}: {caption}")
    echo_table(table)


def _describe(study: Study, folder: Path) -> None:
    layout, rows = study.layout, []
    for cell, start in zip(study.cells, study.starts, strict=True):
        swept = {k: v for k, v in layout.series[start].parameters.items() if k in layout.data_axes}
        size = memory.in_gib(memory.bytes_needed(cell))
        rows.append([describe(swept) or "(the only cell)", *map(str, cell.data.shape), size])
    click.echo(
        f"{layout.title}: {len(rows):,} cells x {layout.replicates:,} replicates -> {folder}"
    )
    echo_table(Table(["cell", "n", "p", "memory for a worker"], rows, 1))
    click.echo(f"In every cell: {describe(layout.constants)}")
    for series, each in zip(layout.series, study.cells[0].measurements, strict=False):
        if each.metric.name == next(s.metric for s in layout.series if s.method == series.method):
            style: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "width": 1e9}
            click.echo(f"{series.method}: {yaml.dump(each.method.settings(), **style).strip()}")
    click.echo(f"Metrics: {', '.join(dict.fromkeys(each.metric for each in layout.series))}")
    click.echo(f"Memory allows {memory.workers_that_fit(study.cells)} workers.")


@click.command()
@options.one_draw
@click.option(
    "--save", type=click.Path(dir_okay=False, path_type=Path), help="Save X, y and beta (.npz)."
)
@options.seed
@options.overrides
def replay(
    config: str,
    replicate: int,
    where: dict[str, str],
    method: str | None,
    save: Path | None,
    **changes: Any,
) -> None:
    """Rerun one replicate in this process, with the traceback of any failure."""
    study = load_study(config, **changes)
    cell, wanted = study.pick(where, method)
    memory.workers_that_fit([cell])
    rows, errors = [], dict[str, Exception]()
    outcomes = cell.measure(replicate, list(wanted))
    for series, (value, stop, failure) in zip(wanted.values(), outcomes, strict=True):
        if failure:
            errors.setdefault(repr(failure), failure)
        text = "failed" if failure else f"{value:.10g}" + (f" [stopped by {stop}]" if stop else "")
        rows.append([describe(series.parameters), series.method, series.metric, text])
    echo_table(Table(["cell", "method", "metric", "value"], rows, 3))
    for error in errors.values():
        click.echo("".join(traceback.format_exception(error)), err=True)
    if save:
        draw = cell.draw(replicate)
        with save.open("wb") as file:
            np.savez(file, X=draw.data.X, y=draw.data.y, beta=draw.beta)
        click.echo(f"Wrote {save}")
    if errors:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument(
    "folders", metavar="FOLDER...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Where to."
)
def merge(folders: tuple[Path, ...], out: Path) -> None:
    """Gather shards that were stored in separate folders."""
    merge_folders(list(folders), out)
    results = Results.open(out)
    if missing := results.missing_fits:
        click.echo(f"Merged into {out}; {missing:,} fits are still missing.")
    else:
        click.echo(f"Wrote {', '.join(map(str, write_outputs(results)))}")
    if results.other_rows:
        click.echo(
            f"{results.other_rows:,} rows from other settings or code are kept, but not used."
        )
