"""The default estimator as a method."""

from functools import cached_property

from pydantic import Field

from puffer_sim.regression.data import Data
from puffer_sim.regression.default.posterior import Posterior, Progress, Request, posterior
from puffer_sim.regression.path.path import Model
from puffer_sim.regression.select.fit import Doubt, Fit, Predictor
from puffer_sim.regression.select.methods import Method


class AutoFit(Fit):
    def __init__(self, data: Data, request: Request, progress: Progress) -> None:
        self.data, self._request, self._progress = data, request, progress

    @cached_property
    def posterior(self) -> Posterior:
        return posterior(self.data, self._request, self._progress)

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

    def apply(self, data: Data, progress: Progress = lambda share: None) -> AutoFit:
        return AutoFit(data, Request(**dict(self)), progress)
