"""Ways to draw y around its mean."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.component import Component, invalid
from puffer_sim.simulation.designs import gamma_scales
from puffer_sim.simulation.sources import Rows


class Errors(NamedTuple):
    values: Floats
    scales: Floats  # each row's standard deviation, which GLS is told


class Response(NamedTuple):
    """y itself, from a noise that is not simply added to the mean."""

    y: Floats


class Effects(NamedTuple):
    """What y owes to X and to the hidden factors, apart from beta. Fresh rows share it."""

    on_columns: Floats | None = None
    on_factors: Floats | None = None

    def of(self, rows: Rows) -> Floats:
        total = np.zeros(len(rows.X)) if self.on_columns is None else rows.X @ self.on_columns
        if self.on_factors is not None and rows.factors is not None:
            total += rows.factors @ self.on_factors
        return total


class Noise(Component):
    """Define `sample`, which returns errors to add to `mean` = X beta, or else a `Response`."""

    family = "noise"
    default_kind = "gaussian"
    is_binary: ClassVar[bool] = False  # if so, y is 1 where the sum is positive, and otherwise 0

    def sample(
        self, rng: Generator, mean: Floats, factors: Floats | None
    ) -> Floats | Errors | Response:
        raise InputError(f"{type(self).__name__} must define `sample`")

    def calibrated(self, mean: Floats, variance: Callable[[], float]) -> Self:
        """This noise with its level settled, given X beta and a way to get beta' Sigma beta."""
        return self

    def effects(self, rng: Generator, rows: Rows) -> Effects:
        return Effects()

    @property
    def needs_factors(self) -> bool:
        return False


class GaussianNoise(Noise):
    """Independent N(0, sigma^2).

    Give `snr` instead, and sigma^2 is the draw's own var(X beta) / snr; give `population_snr`, and
    it is beta' Sigma beta / population_snr.
    """

    kind = "gaussian"
    sigma: float = Field(1.0, ge=0)
    snr: float | None = Field(None, gt=0)
    population_snr: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _has_one_level(self) -> Self:
        given = [name for name in ("sigma", "snr", "population_snr") if name in self.identity()]
        if len(given) > 1:
            raise invalid((given[1],), f"give {given[0]} or {given[1]}, not both")
        return self

    def calibrated(self, mean: Floats, variance: Callable[[], float]) -> Self:
        if not (ratio := self.snr or self.population_snr):
            return self
        sigma = float(np.sqrt((mean.var() if self.snr else variance()) / ratio))
        return self.model_copy(update={"sigma": sigma, "snr": None, "population_snr": None})

    def standard(self, rng: Generator, n: int) -> Floats:
        """The errors for sigma = 1."""
        return rng.standard_normal(n)

    def sample(self, rng: Generator, mean: Floats, factors: Floats | None) -> Errors:
        n = len(mean)
        return Errors(self.sigma * self.standard(rng, n), np.full(n, self.sigma or 1.0))


class Heteroskedastic(GaussianNoise):
    """Section 1.1: row i is N(0, (sigma G_i)^2), with G_i Gamma of mean 1 and the given sd."""

    kind = "heteroskedastic"
    sd: float = Field(ge=0, le=5)

    def sample(self, rng: Generator, mean: Floats, factors: Floats | None) -> Errors:
        errors, scales = super().sample(rng, mean, factors), gamma_scales(rng, len(mean), self.sd)
        return Errors(errors.values * scales, errors.scales * scales)


class StudentNoise(GaussianNoise):
    """Student's t, scaled to the variance sigma^2. Up to df = 2 it has none, and is sigma t."""

    kind = "t"
    df: float = Field(3.0, ge=1)

    def standard(self, rng: Generator, n: int) -> Floats:
        return rng.standard_t(self.df, n) * ((1 - 2 / self.df) ** 0.5 if self.df > 2 else 1.0)


class Skewed(GaussianNoise):
    """A Gamma variable with mean 0, variance sigma^2 and this `skewness`; 2 is the exponential."""

    kind = "skewed"
    skewness: float = Field(2.0, ge=-20, le=20)

    def standard(self, rng: Generator, n: int) -> Floats:
        half = self.skewness / 2
        return (gamma_scales(rng, n, abs(half)) - 1) / half if half else super().standard(rng, n)


class Outliers(GaussianNoise):
    """N(0, sigma^2), with a `share` of the rows shifted up or down by `size` times sigma."""

    kind = "outliers"
    share: float = Field(0.05, ge=0, le=1)
    size: float = Field(20.0, ge=0)

    def standard(self, rng: Generator, n: int) -> Floats:
        errors = super().standard(rng, n)
        rows = rng.choice(n, round(self.share * n), replace=False)
        errors[rows] += self.size * rng.choice((-1, 1), len(rows))
        return errors


class Background(GaussianNoise):
    """X u + N(0, sigma^2): every column has a small effect u_j, of sd `strength` / sqrt(p)."""

    kind = "background"
    strength: float = Field(1.0, ge=0)

    def effects(self, rng: Generator, rows: Rows) -> Effects:
        p = rows.X.shape[1]
        return Effects(on_columns=rng.normal(0, self.strength / p**0.5, p))


class Confounded(GaussianNoise):
    """H d + N(0, sigma^2), with H a `factor` design's hidden columns and d of sd `strength`."""

    kind = "confounded"
    strength: float = Field(1.0, ge=0)

    @property
    def needs_factors(self) -> bool:
        return True

    def effects(self, rng: Generator, rows: Rows) -> Effects:
        return _confounding(rng, rows, self.strength)


class Logistic(Noise):
    """A response of 0 or 1, with the log odds `intercept` + X beta + H d.

    H holds a `factor` design's hidden columns, and d has the sd `strength`.
    """

    kind = "logistic"
    is_binary = True
    intercept: float = 0.0
    strength: float = Field(0.0, ge=0)

    @property
    def needs_factors(self) -> bool:
        return self.strength > 0

    def sample(self, rng: Generator, mean: Floats, factors: Floats | None) -> Floats:
        return rng.logistic(self.intercept, 1.0, len(mean))

    def effects(self, rng: Generator, rows: Rows) -> Effects:
        return _confounding(rng, rows, self.strength) if self.needs_factors else Effects()


def _confounding(rng: Generator, rows: Rows, strength: float) -> Effects:
    if rows.factors is None:
        raise InputError("confounded noise needs a design with hidden factors")
    return Effects(on_factors=strength * rng.standard_normal(len(rows.factors.T)))
