"""Commands that help to write a config."""

import json
import textwrap
from pathlib import Path

import click

from puffer_sim.errors import InputError, unknown
lazy from puffer_sim.study.config import catalogue
lazy from puffer_sim.study.config.plugins import load_plugin
lazy from puffer_sim.study.config.source import shipped_configs


@click.command()
@click.argument("name")
@click.argument("target", required=False, type=click.Path(path_type=Path))
def init(name: str, target: Path | None) -> None:
    """Copy a shipped config, such as fig4, to NAME.yaml or TARGET for editing."""
    shipped, stem = shipped_configs(), Path(name).stem
    if stem not in shipped:
        raise InputError(unknown("config", name, shipped))
    target = target or Path()
    target = target / f"{stem}.yaml" if target.is_dir() else target
    if target.exists():
        raise InputError(f"{target} exists; name another file")
    target.write_bytes(shipped[stem].read_bytes())
    click.echo(f"Wrote {target}. Edit it, then: puffer-sim run {target}")


@click.command("list")
@click.argument("family", required=False)
@click.option(
    "--plugin", multiple=True, type=click.Path(path_type=Path), help="Include this file's parts."
)
def list_parts(family: str | None, plugin: tuple[Path, ...]) -> None:
    """Show every component with its parameters, and the shipped configs."""
    families = [*catalogue.ORDER, "config"]
    wanted = family and family.replace("ies", "y").removesuffix("s")
    if wanted and wanted not in families:
        raise InputError(unknown("family", family, families))
    for path in plugin:
        load_plugin(path)
    for each in [wanted] if wanted else families:
        click.secho(each, bold=True)
        if each == "config":
            click.echo(textwrap.indent(textwrap.fill(", ".join(shipped_configs()), 96), "  "))
            continue
        for kind, parameters, description in catalogue.entries(each):
            click.echo(f"  {click.style(kind, fg='cyan')}  {', '.join(parameters)}".rstrip())
            click.echo(textwrap.indent(textwrap.fill(description, 92), " " * 6))


@click.command()
def schema() -> None:
    """Print a JSON Schema for configs, which gives editors completion."""
    click.echo(json.dumps(catalogue.json_schema(), indent=1))
