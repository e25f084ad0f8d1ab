"""The settings of one cell of a study, and one replicate's data drawn from them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from puffer_sim.regression.arrays import Floats, as_vector
from puffer_sim.regression.component import Settings, invalid
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.path import Model
from puffer_sim.simulation.designs import Design, Factor, Independent
from puffer_sim.simulation.noise import GaussianNoise, Noise
from puffer_sim.simulation.population import Population
from puffer_sim.simulation.real_designs import RealDesign
from puffer_sim.simulation.signals import Signal
from puffer_sim.simulation.sources import rows_from


@dataclass(frozen=True, eq=False)
class Draw:
    """y = mean + errors, where mean = X beta. Methods are given `data` alone."""

    data: Data
    beta: Floats
    truth: Model
    mean: Floats
    errors: Floats
    settings: DataSettings
    population: Population


class Theta(Settings):
    """Wainwright's rescaled sample size: n = 2 theta s log(p - s), rounded up."""

    theta: float = Field(gt=0)


def _form_of_n(value: Any) -> str:
    return "<theta>" if isinstance(value, dict | Theta) else "<count>"


class DataSettings(Settings):
    """n and p may be left out where the design settles them."""

    n: (
        Annotated[
            Annotated[int, Field(ge=2), Tag("<count>")] | Annotated[Theta, Tag("<theta>")],
            Discriminator(_form_of_n),
        ]
        | None
    ) = None
    p: int | None = Field(None, ge=1)
    design: Design = Field(default_factory=Independent)
    signal: Signal
    noise: Noise = Field(default_factory=GaussianNoise)

    @cached_property
    def shape(self) -> tuple[int, int]:
        own_n, own_p = self.design.own_shape()
        n, p = self.n or own_n, self.p or own_p
        if n is None or p is None:
            raise invalid(("n" if n is None else "p",), "is required")
        if isinstance(n, Theta):
            s = getattr(self.signal, "s", 0)
            if not 0 < s < p - 1:
                raise invalid(("n",), "theta needs a signal with s between 1 and p - 2")
            n = max(math.ceil(2 * n.theta * s * math.log(p - s)), 2)
        return n, p

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        n, p = self.shape
        self.signal.require_columns(p)
        try:
            self.design.require_shape(n, p)
        except ValueError as error:
            raise invalid(("design",), str(error)) from None
        has_no_factors = self.design.is_built_in() and not isinstance(self.design, Factor)
        if self.noise.needs_factors and has_no_factors:
            raise invalid(("noise",), "confounded noise needs the design `factor`")
        return self

    def draw(self, seed: np.random.SeedSequence) -> Draw:
        rng, (n, p) = np.random.Generator(np.random.SFC64(seed)), self.shape
        rows = rows_from(self.design, rng, n, p)
        beta = as_vector(self.signal.sample(rng, p), "beta", p, per="columns")
        population = Population(rows, beta, self.noise, rng, seed)
        X, y, errors, scales = population.own_sample
        shared = self.design if isinstance(self.design, RealDesign) else None
        predictors = shared.predictors if shared and X is shared.matrix else X
        data = Data(predictors, y, scales, population.validation)
        return Draw(data, beta, Model.of(beta), population.signal(X), errors, self, population)
