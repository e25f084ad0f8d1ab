"""The files that `run` and `plot` leave beside the rows."""

from pathlib import Path

from puffer_sim.errors import InputError
from puffer_sim.report.tables import summary_csv
from puffer_sim.study.store import manifest
from puffer_sim.study.store.files import write_whole
from puffer_sim.study.store.results import Results
lazy from puffer_sim.report.figures import draw


def require_rows(results: Results) -> None:
    if results.is_missing.all():
        count, name = results.other_rows, results.layout.name
        others = f" (its {count:,} rows are from other settings)" if count else ""
        raise InputError(f"{results.folder} has no results for {name}{others}; run it first")


def write_outputs(results: Results) -> list[Path]:
    """The folder's manifest must already describe these results."""
    summary, *pictures = manifest.outputs(results.folder, results.layout.name)
    write_whole(summary, summary_csv(results))
    for path, content in zip(pictures, draw(results, "png", "pdf"), strict=True):
        write_whole(path, content)
    return [summary, *pictures]
