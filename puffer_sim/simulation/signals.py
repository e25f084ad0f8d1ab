"""Ways to choose the true coefficients."""

from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.component import Component, invalid


class Signal(Component):
    """Define `sample`, which returns beta as a vector of length p."""

    family = "signal"
    default_kind = "constant"

    def sample(self, rng: Generator, p: int) -> Floats:
        raise InputError(f"{type(self).__name__} must define `sample`")

    def require_columns(self, p: int) -> None:
        """Raise if it cannot be drawn with p columns."""


class Constant(Signal):
    """s coefficients equal to `value`; with `signs: mixed`, each is negated with probability 1/2.

    They are the first s, or with `positions: random` any s.
    """

    kind = "constant"
    s: int = Field(ge=0)
    value: float = 1.0
    signs: Literal["same", "mixed"] = "same"
    positions: Literal["first", "random"] = "first"

    @model_validator(mode="after")
    def _is_not_zero(self) -> Self:
        if not self.value:
            raise invalid(("value",), "cannot be 0; for no signal, set s to 0")
        return self

    def require_columns(self, p: int) -> None:
        if self.s > p:
            raise invalid(("signal", "s"), f"got {self.s}, but it should be between 0 and p = {p}")

    def sample(self, rng: Generator, p: int) -> Floats:
        beta = np.zeros(p)
        places = (
            slice(self.s) if self.positions == "first" else rng.choice(p, self.s, replace=False)
        )
        beta[places] = self.value * (rng.choice((-1, 1), self.s) if self.signs == "mixed" else 1)
        return beta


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
