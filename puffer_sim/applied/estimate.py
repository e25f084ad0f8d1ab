"""One model for one data set: select, then refit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from puffer_sim.applied.observations import observations
from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.method import Auto, SearchFit
from puffer_sim.regression.select.fit import PathFit
from puffer_sim.regression.select.methods import PathMethod
from puffer_sim.regression.select.refits import Refits

# An exact SCAD or MCP path can wander for thousands of steps. A study stops where R's plus does,
# but an analyst needs the end of it.
_PATIENT_STEPS = 20_000


@dataclass(frozen=True, eq=False)
class Estimate:
    coef: Floats
    intercept: float
    fit: PathFit | SearchFit

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self.coef)

    @property
    def chosen(self) -> Indices:
        """The support without the kept columns."""
        return np.setdiff1d(self.support, self.fit.data.predictors.covariates)

    @property
    def preconditioner(self) -> str:
        if isinstance(self.fit, SearchFit):
            return self.fit.found.source
        return self.fit.method.preconditioner.kind

    @property
    def hit_cap(self) -> bool:
        """Whether a larger model was ruled out only by the limit on its size."""
        fit = self.fit
        caps: list[int | None]
        if isinstance(fit, SearchFit):
            caps = [fit.cap]
        else:
            caps = [fit.method.max_features, fit.method.selector.limits(fit.data).max_features]
        size = len(self.chosen)
        return (
            any(cap is not None and cap <= size for cap in caps) and len(self.support) < fit.data.p
        )

    @property
    def early_stop(self) -> str | None:
        """A sentence, if the path ended before the selector had all that it asked for."""
        if not isinstance(self.fit, PathFit):
            return None
        path = self.fit.path
        causes = {
            "max_steps": f"after {len(path.lambdas) - 1:,} steps (max_steps)",
            "ill_conditioned": "where its columns are nearly dependent (ill_conditioned)",
        }
        if path.stop_reason not in causes:
            return None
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
) -> Auto | PathMethod:
    """The default estimator if all three parts are "auto"; otherwise one path, as in a config."""
    parts = {"preconditioner": preconditioner, "penalty": penalty, "selector": selector}
    given = {name: part for name, part in parts.items() if part != "auto"}
    shared = {"fit_intercept": fit_intercept, "max_features": max_features}
    if not given:
        return Auto.parse(shared)
    method = PathMethod.parse({**given, **shared, "standardize": standardize})
    changes: dict[str, object] = {}
    if any(piece.v > 0 for piece in method.penalty.pieces()):
        changes["max_steps"] = _PATIENT_STEPS
    if max_features and "max_features" in type(method.selector).model_fields:
        changes["selector"] = method.selector.model_copy(
            update={"max_features": method.max_features}
        )
    return method.model_copy(update=changes)


def estimate(data: Data, method: Auto | PathMethod) -> Estimate:
    """The predictors' covariates are always in the model, and projected out before selection."""
    data = observations(data).data
    kept = data.predictors.covariates
    if len(kept) and data.effective_n < 3:
        raise InputError(f"{len(kept)} kept columns leave nothing to fit in {data.n} rows")
    is_gls = isinstance(method, PathMethod) and method.preconditioner.weights_by_noise
    if data.noise_scales is not None and not is_gls:
        data = data.weighted_by_noise()
    fit = method.apply(data)
    columns = np.concatenate([kept, np.setdiff1d(fit.model.support, kept)])
    refit_data = fit.refit_data if isinstance(fit, PathFit) else data
    model, intercept = Refits(refit_data, columns, method.fit_intercept).fit_all()
    return Estimate(model.dense(data.p), intercept, fit)


def half_sample_supports(
    data: Data, method: Auto | PathMethod, count: int, seed: int
) -> Iterator[Indices]:
    """The support chosen on each of `count` half-samples, drawn as complementary pairs."""
    if data.n < 8:
        raise InputError(f"stability needs at least 8 rows; there are {data.n}")
    rng = np.random.default_rng(seed)
    for _ in range(count // 2):
        order = rng.permutation(data.n)
        for half in (order, order[::-1]):
            yield estimate(data.rows(half[: data.n // 2]), method).support
