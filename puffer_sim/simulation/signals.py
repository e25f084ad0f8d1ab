"""Ways to choose the true coefficients."""

from abc import abstractmethod
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.component import Component, invalid


class Signal(Component):
    """Define `sample`, which returns beta as a vector of length p."""

    role = "signal"
    default_kind = "constant"

    def sample(self, rng: Generator, p: int) -> Floats:
        raise InputError(f"{type(self).__name__} must define `sample`")

    def require_columns(self, p: int) -> None:
        """Raise if it cannot be drawn with p columns."""


class _Sparse(Signal):
    """s nonzero coefficients, whose `sizes` are put in the columns in order."""

    s: int = Field(ge=0)
    value: float = 1.0
    signs: Literal["same", "mixed", "alternating"] = "same"
    positions: Literal["first", "random", "spaced"] = "first"

    @model_validator(mode="after")
    def _is_not_zero(self) -> Self:
        if not self.value:
            raise invalid(("value",), "cannot be 0; for no signal, set s to 0")
        return self

    def require_columns(self, p: int) -> None:
        if self.s > p:
            raise invalid(("signal", "s"), f"got {self.s}, but it should be between 0 and p = {p}")

    @abstractmethod
    def sizes(self, rng: Generator) -> Floats:
        """As multiples of `value`."""

    def sample(self, rng: Generator, p: int) -> Floats:
        beta, places = np.zeros(p), self._places(rng, p)
        signs: Indices | int = rng.choice((-1, 1), self.s) if self.signs == "mixed" else 1
        if self.signs == "alternating":
            signs = (-1) ** places.argsort().argsort()
        beta[places] = self.value * signs * self.sizes(rng)
        return beta

    def _places(self, rng: Generator, p: int) -> Indices:
        if self.positions == "random":
            return rng.choice(p, self.s, replace=False)
        last = p - 1 if self.positions == "spaced" else self.s - 1
        return np.linspace(0, last, self.s).round().astype(np.intp)


class Constant(_Sparse):
    """s coefficients equal to `value`; with `signs: mixed`, each is negated with probability 1/2.

    `positions` puts them in the first s columns, in any s, or evenly from the first to the last.
    """

    kind = "constant"

    def sizes(self, rng: Generator) -> Floats:
        return np.ones(self.s)


class Linear(_Sparse):
    """s coefficients that fall in equal steps from `value` to `last`; by default to value / s."""

    kind = "linear"
    last: float | None = None

    @model_validator(mode="after")
    def _does_not_reach_zero(self) -> Self:
        if self.last is not None and self.last * self.value <= 0:
            raise invalid(("last",), "must have the sign of value; for both signs, set `signs`")
        return self

    def sizes(self, rng: Generator) -> Floats:
        return np.linspace(1, self.last / self.value if self.last else 1 / max(self.s, 1), self.s)


class Geometric(_Sparse):
    """s coefficients: the first `flat` equal `value`, and each later one is `ratio` of the last."""

    kind = "geometric"
    ratio: float = Field(0.5, gt=0, le=1)
    flat: int = Field(1, ge=1)

    def sizes(self, rng: Generator) -> Floats:
        return self.ratio ** np.maximum(np.arange(1.0, self.s + 1) - self.flat, 0)


class RandomSizes(_Sparse):
    """s coefficients, each `value` times a draw: uniform on 0.5 to 1.5, normal or exponential."""

    kind = "random"
    distribution: Literal["uniform", "normal", "exponential"] = "uniform"

    def sizes(self, rng: Generator) -> Floats:
        if self.distribution == "uniform":
            return rng.uniform(0.5, 1.5, self.s)
        draw = rng.standard_normal if self.distribution == "normal" else rng.standard_exponential
        return draw(self.s)


class Fixed(Signal):
    """The vector `beta`, followed by zeros if p is larger."""

    kind = "fixed"
    beta: tuple[float, ...] = Field(min_length=1)

    @property
    def s(self) -> int:
        return int(np.count_nonzero(self.beta))

    def require_columns(self, p: int) -> None:
        if len(self.beta) > p:
            raise invalid(("signal", "beta"), f"has {len(self.beta)} entries, but p is {p}")

    def sample(self, rng: Generator, p: int) -> Floats:
        beta = np.zeros(p)
        beta[: len(self.beta)] = self.beta
        return beta
