"""Ways to draw the errors."""

from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.component import Component, invalid
from puffer_sim.simulation.designs import gamma_scales


class Errors(NamedTuple):
    values: Floats
    scales: Floats  # each row's standard deviation, which GLS is told


class Noise(Component):
    """Define `sample`, which returns a vector like `mean` = X beta, or that and its scales."""

    family = "noise"
    default_kind = "gaussian"

    def sample(self, rng: Generator, mean: Floats, factors: Floats | None) -> Floats | Errors:
        raise InputError(f"{type(self).__name__} must define `sample`")


class GaussianNoise(Noise):
    """Independent N(0, sigma^2). Give `snr` instead, and sigma^2 is var(X beta) / snr."""

    kind = "gaussian"
    sigma: float = Field(1.0, ge=0)
    snr: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _has_one_level(self) -> Self:
        if self.snr is not None and self.sigma != 1:
            raise invalid(("snr",), "give sigma or snr, not both")
        return self

    def level(self, mean: Floats) -> float:
        return self.sigma if self.snr is None else float(np.sqrt(mean.var() / self.snr))

    def sample(self, rng: Generator, mean: Floats, factors: Floats | None) -> Errors:
        sigma = self.level(mean)
        return Errors(rng.normal(0, sigma, len(mean)), np.full(len(mean), sigma or 1.0))


class Heteroskedastic(GaussianNoise):
    """Section 1.1: row i is N(0, (sigma G_i)^2), with G_i Gamma of mean 1 and the given sd."""

    kind = "heteroskedastic"
    sd: float = Field(ge=0, le=5)

    def sample(self, rng: Generator, mean: Floats, factors: Floats | None) -> Errors:
        errors, scales = super().sample(rng, mean, factors), gamma_scales(rng, len(mean), self.sd)
        return Errors(errors.values * scales, errors.scales * scales)


class Outliers(GaussianNoise):
    """N(0, sigma^2), with a `share` of the rows shifted up or down by `size` times sigma."""

    kind = "outliers"
    share: float = Field(0.05, ge=0, le=1)
    size: float = Field(20.0, ge=0)

    def sample(self, rng: Generator, mean: Floats, factors: Floats | None) -> Errors:
        errors = super().sample(rng, mean, factors)
        rows = rng.choice(len(mean), round(self.share * len(mean)), replace=False)
        errors.values[rows] += self.size * self.level(mean) * rng.choice((-1, 1), len(rows))
        return errors


class Confounded(GaussianNoise):
    """H d + N(0, sigma^2), with H a `factor` design's hidden columns and d of sd `strength`."""

    kind = "confounded"
    strength: float = Field(1.0, ge=0)

    def sample(self, rng: Generator, mean: Floats, factors: Floats | None) -> Errors:
        if factors is None:
            raise InputError("confounded noise needs a design with hidden factors")
        errors = super().sample(rng, mean, factors)
        hidden = factors @ rng.normal(0, self.strength, factors.shape[1])
        return Errors(errors.values + hidden, errors.scales)
