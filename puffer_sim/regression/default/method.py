"""The default estimator as a method."""

from functools import cached_property

import numpy as np
from pydantic import Field

from puffer_sim.regression.data import Data
from puffer_sim.regression.default import search
from puffer_sim.regression.path.path import Model
from puffer_sim.regression.select.fit import Fit
from puffer_sim.regression.select.methods import Method
from puffer_sim.regression.select.refits import Refits


class SearchFit(Fit):
    def __init__(self, data: Data, method: "Auto") -> None:
        self.data, self.method = data, method
        self.cap = min(search.size_cap(data), method.max_features or data.n)

    @cached_property
    def found(self) -> search.Found:
        return search.search(self.data, self.method.fit_intercept, self.cap)

    @cached_property
    def model(self) -> Model:
        columns = np.concatenate([self.data.predictors.covariates, self.found.support])
        return Refits(self.data, columns, self.method.fit_intercept).fit_all()[0]


class Auto(Method):
    """This package's default estimator, not the paper's: a search that starts from several paths.

    The estimate is the least-squares refit. It has at most n / 2 variables.
    """

    kind = "auto"
    fit_intercept: bool = True
    max_features: int | None = Field(None, ge=1)

    def apply(self, data: Data) -> SearchFit:
        return SearchFit(data, self)
