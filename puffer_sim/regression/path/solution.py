"""What a solver is asked for, and what it returns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices

# A knot is refused if its conditions are off by this share of the largest lambda.
KKT_LIMIT = 5e-9


@dataclass(frozen=True)
class Limits:
    """Stop at the first knot to reach one of these. Only penalised variables are counted."""

    max_features: int | None = None
    min_lambda: float = 0.0
    max_steps: int | None = None

    def expected_size(self, n: int, p: int) -> int:
        """The most variables that the path may reach; 0 if that depends on the data."""
        most = min(self.max_features or p, self.max_steps or p, n, p)
        return 0 if self.min_lambda and not self.max_features else most


@dataclass(frozen=True, eq=False)
class Solution:
    """Coefficients of the columns of A with the given `indices`, one row for each lambda."""

    lambdas: Floats
    indices: Indices
    coefs: Floats
    stop_reason: str
    kkt_residual: float

    @classmethod
    def empty(cls) -> Solution:
        """The whole path when no column is correlated with the response."""
        return cls(np.zeros(1), np.empty(0, np.intp), np.zeros((1, 0)), "complete", 0.0)

    def until(self, knot: int, stop_reason: str) -> Self:
        """The path up to and including a knot."""
        lambdas, coefs = self.lambdas[: knot + 1], self.coefs[: knot + 1]
        used = coefs.any(axis=0)
        return replace(
            self,
            lambdas=lambdas,
            indices=self.indices[used],
            coefs=coefs[:, used],
            stop_reason=stop_reason,
        )
