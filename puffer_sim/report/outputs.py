"""The files that `run` and `plot` leave beside the rows."""

from pathlib import Path

from puffer_sim.report.tables import summary_csv
from puffer_sim.study.store import manifest
from puffer_sim.study.store.files import write_whole
from puffer_sim.study.store.results import Results


def write_outputs(results: Results) -> list[Path]:
    """The folder's manifest must already describe these results."""
    summary, *pictures = manifest.outputs(results.folder, results.layout.name)
    write_whole(summary, summary_csv(results))
    from puffer_sim.report.figures import draw

    for path, content in zip(pictures, draw(results, "png", "pdf"), strict=True):
        write_whole(path, content)
    return [summary, *pictures]
