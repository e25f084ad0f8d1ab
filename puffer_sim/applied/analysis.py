"""What `puffer-sim fit` finds out about a data set."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from puffer_sim.applied.estimate import Estimate, estimate, half_sample_supports
from puffer_sim.applied.outcome import outcome_of
from puffer_sim.regression.arrays import Indices, Mask
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.method import Auto
from puffer_sim.regression.default.sampler import Progress
from puffer_sim.regression.matrix.predictors import Predictors
from puffer_sim.regression.path.solvers import Family
from puffer_sim.regression.select.methods import PathMethod
from puffer_sim.tables import sentinels
from puffer_sim.tables.dataset import Dataset

HALF_SAMPLES = 100
_WORTH_LISTING = 0.1  # the probability, or the share of half-samples, from which a column is shown
_FEWEST_RUNNERS_UP, _MOST_RUNNERS_UP = 5, 15
# Past this many entries of X, the Lasso that is shown for comparison stops at a few dozen columns.
_LARGE, _FEW = 2e8, 40
_LARGEST_EXPONENT = 700


@dataclass(frozen=True, eq=False)
class Analysis:
    dataset: Dataset
    data: Data  # with a row for each of the dataset's
    method: Auto | PathMethod
    chosen: Estimate
    lasso: Estimate  # with no preconditioner, and the same selector or else extended BIC
    first_twin: Indices
    stability: dict[int, float] | None
    is_coded: Mask  # the rows whose response looks like a code for a missing value
    classes: tuple[str, str] | None  # of a logistic fit, which is of the odds of the second

    def twins(self, column: int) -> list[str]:
        """The other columns that are the same as this one, up to scale and sign."""
        same = np.flatnonzero(self.first_twin == self.first_twin[column])
        return [self.dataset.names[j] for j in same if j != column]

    def listed(self) -> list[int]:
        """The chosen columns, then the runners-up, the plain Lasso's, and any that are stable."""
        stable = [j for j, share in (self.stability or {}).items() if share >= _WORTH_LISTING]
        chosen, lasso = self.chosen.support.tolist(), self.lasso.support.tolist()
        return list(dict.fromkeys([*chosen, *self.runners_up(), *lasso, *stable]))

    def runners_up(self) -> list[int]:
        """The likeliest columns outside the model; if it is empty, a few however unlikely."""
        if self.chosen.posterior is None:
            return []
        inclusion = self.chosen.posterior.doubt.inclusion
        is_outside = (self.chosen.coef == 0) & (self.first_twin == np.arange(len(inclusion)))
        chances = np.where(is_outside, inclusion, 0.0)
        is_empty = len(self.chosen.support) <= len(self.dataset.kept)
        count = max(np.count_nonzero(chances >= _WORTH_LISTING), _FEWEST_RUNNERS_UP * is_empty)
        likeliest = np.argsort(-chances, kind="stable")[: min(count, _MOST_RUNNERS_UP)]
        return likeliest[chances[likeliest] > 0].tolist()

    def table(self) -> dict[str, list[Any]]:
        """A row for the intercept and for each listed column. None is an empty cell."""
        listed, found = self.listed(), self.chosen.posterior
        table: dict[str, list[Any]] = {"column": ["(intercept)", *self._names(listed)]}
        for title, each in (("coefficient", self.chosen), ("plain Lasso", self.lasso)):
            table[title] = [each.intercept, *(float(each.coef[j]) or None for j in listed)]
        if self.stability is not None:
            shares = (self.stability.get(int(self.first_twin[j]), 0.0) for j in listed)
            table["stability"] = [None, *shares]
        if found:
            table["probability"] = [None, *found.doubt.inclusion[listed].tolist()]
            for title, ends in zip(
                ("lower 95%", "upper 95%"), found.doubt.intervals[listed].T, strict=True
            ):
                table[title] = [None, *(None if np.isnan(end) else float(end) for end in ends)]
        if self.classes:
            table["odds ratio"] = [None, *map(odds_ratio, table["coefficient"][1:])]
        return table

    @property
    def is_outlier(self) -> Mask:
        found = self.chosen.posterior
        return self.is_coded | found.outliers if found else self.is_coded

    def outliers(self) -> list[str]:
        return self.dataset.table.places(self.dataset.rows[self.is_outlier])

    def _names(self, columns: Iterable[Any]) -> list[str]:
        return [self.dataset.names[j] for j in columns]

    def _doubt_json(self) -> dict[str, Any]:
        """One path states no doubt, so then each of these is null."""
        names, found = self.dataset.names, self.chosen.posterior
        return {
            "inclusion": found and dict(zip(names, found.doubt.inclusion.tolist(), strict=True)),
            "credible_sets": found and list(map(self._names, found.doubt.credible_sets)),
            "intervals": found
            and {names[j]: found.doubt.intervals[j].tolist() for j in self.chosen.support},
            "outliers": found and self.outliers(),
            "background_share": found and found.background_share,
            "exact": found and found.is_exact,
        }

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
            **self._doubt_json(),
            "family": self.method.family,
            "classes": self.classes,
            "odds_ratios": self.classes
            and {names[j]: odds_ratio(self.chosen.coef[j]) for j in self.chosen.support},
            "kept": [names[j] for j in dataset.kept],
            "identical": {names[j]: twins for j in self.chosen.support if (twins := self.twins(j))},
            "preconditioner": self.chosen.preconditioner,
            "hit_cap": self.chosen.hit_cap,
            "lasso": model(self.lasso),
            "stability": None if self.stability is None else stability,
            "response": dataset.response,
            "rows": self.data.n,
            "columns": len(names),
            "notes": self.notes(),
            "method": self.method.settings(),
        }

    def notes(self) -> list[str]:
        constant = np.count_nonzero(self.first_twin < 0)
        repeated = np.count_nonzero(self.first_twin != np.arange(len(self.first_twin))) - constant
        copies = max(np.count_nonzero(~self.is_coded) - self.chosen.data.n, 0)
        return [
            *self.dataset.notes,
            *[f"{constant} constant columns can never be chosen"] * bool(constant),
            *[f"{repeated} columns repeat an earlier one"] * bool(repeated),
            *[f"{copies} rows repeat another, and only add to its weight"] * bool(copies),
            *filter(None, [self.chosen.early_stop]),
        ]


def odds_ratio(coefficient: float | None) -> float | None:
    """None too if a unit of the column is so large a step that no number can hold its ratio."""
    if coefficient is None or abs(coefficient) > _LARGEST_EXPONENT:
        return None
    return float(np.exp(coefficient))


def analyses(
    datasets: list[Dataset],
    method_for: Callable[[Family], Auto | PathMethod],
    stability_seed: int | None = None,
    progress: Progress = lambda share: None,
    family: Family | None = None,
    positive: str | None = None,
) -> Iterator[Analysis]:
    """The data sets have one X, and share all that is found out about it."""
    first = datasets[0]
    predictors = Predictors.of(first.X, first.weights)
    is_centered = method_for(family or "gaussian").fit_intercept
    first_twin = predictors.first_twins(is_centered)
    if first.kept:
        predictors = Predictors(predictors.storage, predictors.weights, first.kept)
    about_x = list(sentinels.among_predictors(first))
    for dataset in datasets:
        is_coded, about_y = sentinels.in_response(dataset)
        outcome = outcome_of(dataset, ~is_coded, family, positive)
        method = method_for(outcome.family)
        if dataset.words and not outcome.classes:
            about_y.append(f"{dataset.words[0]} counts as 0, and {dataset.words[1]} as 1")
        weighted = (
            predictors.reweighted((~is_coded).astype(float)) if is_coded.any() else predictors
        )
        data = Data(weighted, outcome.y)
        first_share = 1.0 if stability_seed is None else 2 / HALF_SAMPLES
        chosen = estimate(data, method, _within(progress, 0.0, first_share))
        lasso, stability = estimate(data, _plain_lasso(method, chosen)), None
        if stability_seed is not None:
            rest = _within(progress, first_share, 1.0)
            stability = _stability(data, method, first_twin, stability_seed, rest)
        noted = replace(dataset, notes=[*dataset.notes, *about_y, *about_x])
        yield Analysis(
            noted, data, method, chosen, lasso, first_twin, stability, is_coded, outcome.classes
        )


def _within(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + (end - start) * share)


def _plain_lasso(method: Auto | PathMethod, chosen: Estimate) -> PathMethod:
    settings: dict[str, Any] = {"fit_intercept": method.fit_intercept, "family": method.family}
    if isinstance(method, PathMethod):
        settings |= {"selector": method.selector, "max_features": method.max_features}
    elif chosen.data.n * chosen.data.p > _LARGE:
        settings["selector"] = {"kind": "ebic", "max_features": max(_FEW, 2 * len(chosen.support))}
    return PathMethod.parse(settings)


def _stability(
    data: Data, method: Auto | PathMethod, first_twin: Indices, seed: int, progress: Progress
) -> dict[int, float]:
    counts = np.zeros(data.p, int)
    for done, support in enumerate(half_sample_supports(data, method, HALF_SAMPLES, seed), 1):
        counts[np.unique(first_twin[support])] += 1
        progress(done / HALF_SAMPLES)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return {int(j): float(counts[j] / HALF_SAMPLES) for j in order}
