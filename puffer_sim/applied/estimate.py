"""One model for one data set: select, then refit by least squares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices, row_lengths
from puffer_sim.regression.data import Data
from puffer_sim.regression.least_squares import Refits
from puffer_sim.regression.methods import Auto, PathFit, PathMethod, SearchFit


@dataclass(frozen=True, eq=False)
class Estimate:
    coef: Floats
    intercept: float
    fit: PathFit | SearchFit

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self.coef)

    @property
    def preconditioner(self) -> str:
        if isinstance(self.fit, SearchFit):
            return self.fit.found.source
        return self.fit.method.preconditioner.kind

    @property
    def hit_cap(self) -> bool:
        """Whether a larger model was ruled out only by the limit on its size."""
        fit = self.fit
        cap = (
            fit.cap
            if isinstance(fit, SearchFit)
            else fit.method.selector.limits(fit.data).max_features
        )
        return cap is not None and cap <= len(fit.model.support) < fit.data.p


def choose_method(
    preconditioner: object = "auto",
    penalty: object = "auto",
    selector: object = "auto",
    *,
    fit_intercept: bool = True,
    standardize: bool = True,
    max_features: int | None = None,
) -> Auto | PathMethod:
    """The default search if all three parts are "auto"; otherwise one path, as in a config."""
    parts = {"preconditioner": preconditioner, "penalty": penalty, "selector": selector}
    given = {name: part for name, part in parts.items() if part != "auto"}
    if not given:
        return Auto.parse({"fit_intercept": fit_intercept, "max_features": max_features})
    method = PathMethod.parse({**given, "fit_intercept": fit_intercept, "standardize": standardize})
    if max_features is None:
        return method
    capped = {**method.selector.settings(), "max_features": max_features}
    return PathMethod.parse({**dict(method), "selector": capped})


def estimate(data: Data, method: Auto | PathMethod, keep: Sequence[int] = ()) -> Estimate:
    """`keep` lists unpenalised columns; they are projected out of X and y before selection."""
    kept = np.unique(np.array(keep, np.intp))
    fit = method.apply(_adjusted(data, kept, method.fit_intercept) if len(kept) else data)
    columns = np.concatenate([kept, fit.model.support])
    model, intercept = Refits(data, columns, method.fit_intercept).fit_all()
    return Estimate(model.dense(data.p), intercept, fit)


def half_sample_supports(
    data: Data, method: Auto | PathMethod, keep: Sequence[int], count: int, seed: int
) -> Iterator[Indices]:
    """The support chosen on each of `count` half-samples, drawn as complementary pairs."""
    if data.n < 8:
        raise InputError(f"stability needs at least 8 rows; there are {data.n}")
    rng = np.random.default_rng(seed)
    for _ in range(count // 2):
        order = rng.permutation(data.n)
        for half in (order, order[::-1]):
            yield estimate(data.rows(half[: data.n // 2]), method, keep).support


def _adjusted(data: Data, kept: Indices, fit_intercept: bool) -> Data:
    scaled = data.standardized(fit_intercept, True)
    _, values, vectors = np.linalg.svd(scaled.columns.take(kept), full_matrices=False)
    basis = vectors[values > 1e-10]
    if len(basis) > data.n - 3:
        raise InputError(f"{len(kept)} kept columns leave nothing to fit in {data.n} rows")
    columns, y = data.X.T - scaled.columns.center[:, None], scaled.y[None]

    def project_out(rows: Floats) -> Floats:
        left = rows - (rows @ basis.T) @ basis
        # What the covariates explain in full must vanish, not survive as rounding.
        left[row_lengths(left) <= 1e-10 * row_lengths(rows)] = 0.0
        return left

    return Data(project_out(columns).T, project_out(y)[0], data.noise_scales, len(basis))
