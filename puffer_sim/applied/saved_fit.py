"""A fit's folder: its record in JSON, its table, its pictures and its page."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from puffer_sim import __version__
from puffer_sim.applied.analysis import Analysis
from puffer_sim.applied.recipe import FORMAT_VERSION, Recipe
from puffer_sim.report.tables import as_csv
from puffer_sim.study.store.files import write_whole
lazy from puffer_sim.applied import page, pictures

FILES = ("coefficients.csv", "path.png", "fit.json", "inclusion.png", "report.html")


def save(
    analysis: Analysis, folder: Path, digests: list[tuple[str, str]], options: dict[str, Any]
) -> list[Path]:
    """`digests` are those of the files that were read, the predictors' first."""
    record = {
        "format_version": FORMAT_VERSION,
        **analysis.to_json(),
        "file": digests[0][0],
        "sha256": digests[0][1],
        "other_files": dict(digests[1:]),
        "options": {k: v.name if isinstance(v, Path) else v for k, v in options.items()},
        "version": __version__,
        "recipe": _recipe(analysis, options).model_dump(),
    }
    table = analysis.table()
    files = {
        "coefficients.csv": as_csv(list(table), zip(*table.values(), strict=True)),
        "path.png": pictures.path_plot(analysis),
        "fit.json": json.dumps(record, indent=2).encode(),
    }
    if analysis.chosen.posterior:
        files["inclusion.png"] = pictures.inclusion_plot(analysis)
    else:
        (folder / "inclusion.png").unlink(missing_ok=True)  # it would be another fit's
    check = pictures.calibration_plot if analysis.classes else pictures.residual_plot
    drawn = {"check.png": check(analysis), **files}
    files["report.html"] = page.render(analysis, record, drawn).encode()
    for name, content in files.items():
        write_whole(folder / name, content)
    return [folder / name for name in files]


def subfolder(response: str, taken: Iterable[Path]) -> str:
    """A name for one of several responses' folders that any file system can hold."""
    name = re.sub(r"[^\w-]+", "_", response)[:80]
    used = {path.name.casefold() for path in taken}
    numbered = (f"{name}-{number}" for number in range(2, len(used) + 3))
    return next(each for each in (name, *numbered) if each.casefold() not in used)


def name_and_digest(path: Path) -> tuple[str, str]:
    with path.open("rb") as file:
        return path.name, hashlib.file_digest(file, "sha256").hexdigest()


def _recipe(analysis: Analysis, options: dict[str, Any]) -> Recipe:
    dataset, chosen = analysis.dataset, analysis.chosen
    storage, alleles = analysis.data.predictors.storage, dataset.alleles or []
    n, p = storage.shape
    coefs, intercept = chosen.predictive
    return Recipe(
        sources=dataset.encoding.sources,
        factors=dataset.encoding.factors,
        alleles=dict(zip(dataset.names[p - len(alleles) :], alleles, strict=True)),
        means=storage.inner(np.full((1, n), 1 / n), np.zeros(p), True)[0].tolist(),
        coefficients=coefs.tolist(),
        intercept=intercept,
        chosen={dataset.names[j]: float(chosen.coef[j]) for j in chosen.support},
        chosen_intercept=chosen.intercept,
        classes=analysis.classes,
        **{name: options[name] for name in ("missing", "na", "id")},
    )
