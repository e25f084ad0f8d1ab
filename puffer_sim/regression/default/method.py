"""The default estimator as a method."""

from functools import cached_property

from pydantic import Field

from puffer_sim.regression.data import Data
from puffer_sim.regression.default.answer import Posterior, Request
from puffer_sim.regression.default.binary.posterior import posterior as binary_posterior
from puffer_sim.regression.default.posterior import posterior
from puffer_sim.regression.default.sampler import Progress
from puffer_sim.regression.path.path import Model
from puffer_sim.regression.path.solvers import Family
from puffer_sim.regression.select.fit import Doubt, Fit, Predictor
from puffer_sim.regression.select.methods import Method

# Users get Method from here, so that its last built-in kind is registered.
__all__ = ["Auto", "AutoFit", "Method"]


class AutoFit(Fit):
    def __init__(self, data: Data, request: Request, family: Family, progress: Progress) -> None:
        self.data, self._request, self.family, self._progress = data, request, family, progress

    @cached_property
    def posterior(self) -> Posterior:
        find = binary_posterior if self.family == "binomial" else posterior
        return find(self.data, self._request, self._progress)

    @cached_property
    def model(self) -> Model:
        return Model.of(self.posterior.coef)

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.posterior.predictive_coef, self.posterior.predictive_intercept)

    @cached_property
    def doubt(self) -> Doubt:
        return self.posterior.doubt

    @property
    def hit_cap(self) -> bool:
        return self.posterior.hit_cap


class Auto(Method):
    """This package's default estimator: sparse effects, a dense background and outlying rows.

    The data choose how much to precondition. The model has at most n / 2 variables; with `fdr`, it
    is the longest list whose expected share of false ones is at most that.
    """

    kind = "auto"
    fit_intercept: bool = True
    max_features: int | None = Field(None, ge=1)
    fdr: float | None = Field(None, gt=0, lt=1)
    seed: int = Field(0, ge=0)
    family: Family = "gaussian"

    def apply(self, data: Data, progress: Progress = lambda share: None) -> AutoFit:
        request = Request(self.fit_intercept, self.max_features, self.fdr, self.seed)
        return AutoFit(data, request, self.family, progress)
