"""One model for one data set, by the default estimator or from one path."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from puffer_sim.applied.observations import observations
from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.answer import Posterior
from puffer_sim.regression.default.method import Auto
from puffer_sim.regression.default.sampler import Progress
from puffer_sim.regression.path.solvers import Family
from puffer_sim.regression.select.fit import PathFit
from puffer_sim.regression.select.methods import PathMethod

# An exact SCAD or MCP path can wander for thousands of steps. A study stops where R's plus does,
# but an analyst needs the end of it.
_PATIENT_STEPS = 20_000


@dataclass(frozen=True, eq=False)
class Estimate:
    """It has a `posterior` if it is the default estimator's, and otherwise a `path_fit`."""

    data: Data  # with a row for each observation
    coef: Floats
    intercept: float
    preconditioner: str
    hit_cap: bool  # whether a larger model was ruled out only by the limit on its size
    posterior: Posterior | None = None
    path_fit: PathFit | None = None

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self.coef)

    @property
    def predictive(self) -> tuple[Floats, float]:
        """The coefficients and the intercept that predict best."""
        if found := self.posterior:
            return found.predictive_coef, found.predictive_intercept
        return self.coef, self.intercept

    @property
    def early_stop(self) -> str | None:
        """A sentence, if the path ended before the selector had all that it asked for."""
        if self.path_fit is None or not self.path_fit.path.early_stop:
            return None
        path = self.path_fit.path
        causes = {
            "max_steps": f"after {len(path.lambdas) - 1:,} steps (max_steps)",
            "ill_conditioned": "where its columns are nearly dependent (ill_conditioned)",
        }
        return (
            f"the path stopped {causes[path.stop_reason]}, with at most"
            f" {path.penalized_sizes.max()} variables, so a better model may lie beyond it"
        )


def choose_method(
    preconditioner: object = "auto",
    penalty: object = "auto",
    selector: object = "auto",
    *,
    fit_intercept: bool = True,
    standardize: bool = True,
    max_features: int | None = None,
    fdr: float | None = None,
    seed: int = 0,
    family: Family = "gaussian",
) -> Auto | PathMethod:
    """The default estimator if all three parts are "auto"; otherwise one path, as in a config."""
    parts = {"preconditioner": preconditioner, "penalty": penalty, "selector": selector}
    given = {name: part for name, part in parts.items() if part != "auto"}
    shared = {"fit_intercept": fit_intercept, "max_features": max_features, "family": family}
    if not given:
        return Auto.parse({**shared, "fdr": fdr, "seed": seed})
    if fdr is not None:
        raise InputError(
            f"fdr needs the default estimator's probabilities; leave out the {next(iter(given))}"
        )
    method = PathMethod.parse({**given, **shared, "standardize": standardize})
    changes: dict[str, object] = {}
    if any(curvature > 0 for curvature in method.penalty.table()[:, 2]):
        changes["max_steps"] = _PATIENT_STEPS
    if max_features and "max_features" in type(method.selector).model_fields:
        changes["selector"] = method.selector.model_copy(
            update={"max_features": method.max_features}
        )
    return method.model_copy(update=changes)


def estimate(
    data: Data, method: Auto | PathMethod, progress: Progress = lambda share: None
) -> Estimate:
    """The predictors' covariates are always in the model, and projected out before selection."""
    data, of_row = observations(data)
    kept = data.predictors.covariates
    if len(kept) and data.effective_n < 3:
        raise InputError(f"{len(kept)} kept columns leave nothing to fit in {data.n} rows")
    is_gls = isinstance(method, PathMethod) and method.preconditioner.weights_by_noise
    if data.noise_scales is not None and not is_gls:
        data = data.weighted_by_noise()
    if isinstance(method, PathMethod):
        return _from_path(method.apply(data))
    found = method.apply(data, progress).posterior
    found = replace(found, outliers=found.outliers[of_row] & (of_row >= 0))
    preconditioner = "ridge" if found.background_share else "none"
    return Estimate(data, found.coef, found.intercept, preconditioner, found.hit_cap, found)


def _from_path(fit: PathFit) -> Estimate:
    data, method, kept = fit.data, fit.method, fit.data.predictors.covariates
    if fit.is_tuned:
        model, intercept = fit.model, fit.predictor.intercept
    else:
        chosen = np.setdiff1d(fit.model.support, kept)
        model, intercept = fit.refits(np.append(kept, chosen)).fit_all()
    return Estimate(
        data, model.dense(data.p), intercept, method.preconditioner.kind, fit.hit_cap, path_fit=fit
    )


def half_sample_supports(
    data: Data, method: Auto | PathMethod, count: int, seed: int
) -> Iterator[Indices]:
    """The support chosen on each of `count` half-samples, drawn as complementary pairs."""
    if data.n < 8:
        raise InputError(f"stability needs at least 8 rows; there are {data.n}")
    if method.family == "binomial" and min(data.y.sum(), data.n - data.y.sum()) < 2:
        raise InputError("stability needs at least 2 rows of each class")
    rng = np.random.default_rng(seed)
    for _ in range(count // 2):
        order = rng.permutation(data.n)
        halves = [order[: data.n // 2], order[::-1][: data.n // 2]]
        if method.family == "binomial":
            # Each half gets half of each class.
            order = order[np.argsort(data.y[order], kind="stable")]
            halves = [order[::2], order[1::2]]
        for half in halves:
            yield estimate(data.rows(half), method).support
