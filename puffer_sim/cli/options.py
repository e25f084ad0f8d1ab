"""Options that several commands share, and how a config and --out become a folder."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from puffer_sim.errors import InputError
lazy from puffer_sim.study.config.loading import load_study
lazy from puffer_sim.study.config.plan import Study
lazy from puffer_sim.study.store import manifest
lazy from puffer_sim.study.store.finding import results_of
lazy from puffer_sim.study.store.results import Results
lazy from puffer_sim.study.store.version import code_version

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
RESULTS = Path("results")


def several(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _parse_where(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise InputError("write --where as NAME=VALUE, such as --where rho=0.5")
    return dict(each.split("=", 1) for each in given)


configs = click.argument("configs", metavar="CONFIG...", nargs=-1, required=True)
out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The results folder; with several configs, their parent.  [default: results/NAME]",
)
jobs = click.option(
    "--jobs", type=click.IntRange(1), help="Worker processes.  [default: all cores]"
)
replicates = click.option("--replicates", type=click.IntRange(1), help="Draws for each cell.")
seed = click.option("--seed", type=click.IntRange(0), help="Another seed.")
overrides = click.option(
    "--set", "overrides", metavar="KEY=VALUE", multiple=True, help="Override a dotted key."
)
replicate = click.option(
    "--replicate", type=click.IntRange(0), default=0, help="Its index, from 0."
)
where = click.option(
    "--where", metavar="NAME=VALUE", multiple=True, callback=_parse_where, help="Pick the cell."
)
method = click.option("--method", help="Only this method.")
one_draw = several(click.argument("config"), replicate, where, method)
study_options = several(configs, out, replicates, seed, overrides)


def folder_for(name: str, out: Path | None, *, is_alone: bool) -> Path:
    if out is None:
        return RESULTS / name
    is_parent = (out / name / "manifest.json").exists() and not (out / "manifest.json").exists()
    return out if is_alone and not is_parent else out / name


def load_studies(
    configs: Sequence[str], out: Path | None, **changes: Any
) -> list[tuple[Study, Path]]:
    studies = [load_study(config, **changes) for config in configs]
    names = [study.layout.name for study in studies]
    if len(set(names)) < len(names):
        raise InputError(f"two configs are named '{max(names, key=names.count)}'; run them apart")
    return [
        (each, folder_for(each.layout.name, out, is_alone=len(studies) == 1)) for each in studies
    ]


def require_own_folder(study: Study, folder: Path, out: Path | None) -> None:
    manifest.require_own_folder(study.source, folder, was_chosen=folder == out)


def load_results(
    configs: Sequence[str], out: Path | None, **changes: Any
) -> Iterator[tuple[Results, Study | None]]:
    """Each argument is a config, or a results folder, whose manifest stands in for one."""
    folders = {each for each in configs if (Path(each) / "manifest.json").is_file()}
    if folders and any(value not in (None, ()) for value in changes.values()):
        raise InputError("--set, --seed and --replicates need a config, not a results folder")
    studies = iter(load_studies([each for each in configs if each not in folders], out, **changes))
    for config in configs:
        study, folder = (None, Path(config)) if config in folders else next(studies)
        results = results_of(study, folder) if study else Results.open(folder)
        if results.code != code_version():
            note = f"{folder} is from other numerical code; `run` would compute it afresh"
            click.echo(f"Note: {note}", err=True)
        yield results, study
