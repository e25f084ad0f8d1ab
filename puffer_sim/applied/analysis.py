"""What `puffer-sim fit` finds out about a data set."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from puffer_sim import __version__
from puffer_sim.applied.estimate import Estimate, estimate, half_sample_supports
from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Indices
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.method import Auto
from puffer_sim.regression.matrix.duplicates import first_twins
from puffer_sim.regression.matrix.predictors import Predictors
from puffer_sim.regression.select.methods import PathMethod
from puffer_sim.report.tables import as_csv
from puffer_sim.study.store.files import write_whole
from puffer_sim.tables.dataset import Dataset

HALF_SAMPLES = 100


@dataclass(frozen=True, eq=False)
class Analysis:
    dataset: Dataset
    method: Auto | PathMethod
    chosen: Estimate
    lasso: Estimate  # with no preconditioner, and the same selector or else extended BIC
    first_twin: Indices
    stability: dict[int, float] | None

    def twins(self, column: int) -> list[str]:
        """The other columns that are the same as this one, up to scale and sign."""
        same = np.flatnonzero(self.first_twin == self.first_twin[column])
        return [self.dataset.names[j] for j in same if j != column]

    def table(self) -> list[list[Any]]:
        """A header, then the intercept and each column that is chosen, the Lasso's, or stable."""
        stability, models = self.stability or {}, (self.chosen, self.lasso)
        stable = [j for j, share in stability.items() if share >= 0.1]
        rows: list[list[Any]] = [
            ["column", "coefficient", "plain Lasso", "stability"],
            ["(intercept)", *(each.intercept for each in models), None],
        ]
        for j in dict.fromkeys(
            [*self.chosen.support.tolist(), *self.lasso.support.tolist(), *stable]
        ):
            coefs = (float(each.coef[j]) or None for each in models)
            rows.append(
                [self.dataset.names[j], *coefs, stability.get(int(self.first_twin[j]), 0.0)]
            )
        return [row[: 3 if self.stability is None else 4] for row in rows]

    def to_json(self) -> dict[str, Any]:
        dataset, names = self.dataset, self.dataset.names

        def model(result: Estimate) -> dict[str, Any]:
            return {
                "selected": [names[j] for j in result.support],
                "coefficients": {names[j]: float(result.coef[j]) for j in result.support},
                "intercept": result.intercept,
            }

        stability = {names[j]: share for j, share in (self.stability or {}).items()}
        return {
            **model(self.chosen),
            "kept": [names[j] for j in dataset.kept],
            "identical": {names[j]: twins for j in self.chosen.support if (twins := self.twins(j))},
            "preconditioner": self.chosen.preconditioner,
            "hit_cap": self.chosen.hit_cap,
            "lasso": model(self.lasso),
            "stability": None if self.stability is None else stability,
            "response": dataset.response,
            "rows": len(dataset.X),
            "columns": len(names),
            "notes": self.notes(),
            "method": self.method.settings(),
        }

    def notes(self) -> list[str]:
        constant = np.count_nonzero(self.first_twin < 0)
        repeated = np.count_nonzero(self.first_twin != np.arange(len(self.first_twin))) - constant
        return [
            *self.dataset.notes,
            *[f"{constant} constant columns can never be chosen"] * bool(constant),
            *[f"{repeated} columns repeat an earlier one"] * bool(repeated),
            *filter(None, [self.chosen.early_stop]),
        ]

    def save(self, folder: Path, source: Path, options: dict[str, Any]) -> list[Path]:
        """The table, the path plot, and a record of the settings with the data's hash."""
        from puffer_sim.applied.pictures import path_plot

        with source.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        record = {"file": source.name, "sha256": digest, "options": options, "version": __version__}
        header, *rows = self.table()
        files = {
            folder / "coefficients.csv": as_csv(header, rows),
            folder / "path.png": path_plot(self.dataset, self.chosen, self.lasso),
            folder / "fit.json": json.dumps({**self.to_json(), **record}, indent=2).encode(),
        }
        if source.resolve() in (path.resolve() for path in files):
            raise InputError(f"writing to {folder} would replace the data file; use another folder")
        for path, content in files.items():
            write_whole(path, content)
        return list(files)


def analyse(
    dataset: Dataset,
    method: Auto | PathMethod,
    stability_seed: int | None = None,
    track: Callable[[Iterable[Indices]], Iterable[Indices]] = iter,
) -> Analysis:
    assert dataset.y is not None
    predictors = Predictors.of(dataset.X)
    first_twin = first_twins(predictors.matrix())
    if dataset.kept:
        predictors = Predictors(predictors.storage, covariates=dataset.kept)
    data = Data(predictors, dataset.y)
    plain = PathMethod(fit_intercept=method.fit_intercept)
    if isinstance(method, PathMethod):
        shared = {"selector": method.selector, "max_features": method.max_features}
        plain = plain.model_copy(update=shared)
    chosen, lasso = (estimate(data, each) for each in (method, plain))
    stability = None
    if stability_seed is not None:
        counts = np.zeros(data.p, int)
        for support in track(half_sample_supports(data, method, HALF_SAMPLES, stability_seed)):
            counts[np.unique(first_twin[support])] += 1
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        stability = {int(j): float(counts[j] / HALF_SAMPLES) for j in order}
    return Analysis(dataset, method, chosen, lasso, first_twin, stability)
