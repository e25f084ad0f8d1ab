"""The files that `run` and `plot` leave beside the rows."""

from pathlib import Path

from puffer_sim.report.tables import summary_csv
from puffer_sim.study.store.files import write_whole
from puffer_sim.study.store.results import Results


def write_outputs(results: Results, folder: Path) -> list[Path]:
    write_whole(folder / "summary.csv", summary_csv(results))
    from puffer_sim.report.figures import draw

    paths = [folder / f"{results.layout.name}.{extension}" for extension in ("png", "pdf")]
    for path, content in zip(paths, draw(results, "png", "pdf"), strict=True):
        write_whole(path, content)
    return [folder / "summary.csv", *paths]
