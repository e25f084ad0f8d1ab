"""The command that draws one replicate, before and after preconditioning."""

from pathlib import Path
from typing import Any

import click

from puffer_sim.cli import options
from puffer_sim.cli.terminal import echo_table
lazy from puffer_sim.applied import explanation
lazy from puffer_sim.applied.explanation_picture import draw
lazy from puffer_sim.study.config.layout import describe
lazy from puffer_sim.study.config.loading import load_study
lazy from puffer_sim.study.store.files import write_whole


@click.command()
@options.one_draw
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the PNG and the PDF.  [default: results/NAME]",
)
@options.several(options.seed, options.overrides)
def explain(
    config: str,
    replicate: int,
    where: dict[str, str],
    method: str | None,
    out: Path | None,
    **changes: Any,
) -> None:
    """Draw one replicate before and after preconditioning, for a lecture.

    It shows the Lasso's path, the spectrum, the correlations and the irrepresentable condition. A
    parameter that --where leaves open takes its middle value.
    """
    study = load_study(config, **changes)
    found, name = explanation.explain(study, where, method, replicate), study.layout.name
    setting = describe(found.parameters) or "the only cell"
    click.echo(f"{study.layout.title}: replicate {replicate} at {setting}")
    if found.defaulted:
        click.echo(f"Took the middle value of {', '.join(found.defaulted)}; --where picks another.")
    echo_table(explanation.table(found))
    folder = options.folder_for(name, out, is_alone=True)
    paths = [folder / f"{name}-explain.{extension}" for extension in ("png", "pdf")]
    for path, content in zip(paths, draw(found, "png", "pdf"), strict=True):
        write_whole(path, content)
    click.echo(f"Wrote {', '.join(map(str, paths))}")
