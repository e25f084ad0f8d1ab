"""The penalties in 1/2 |y - X b|^2 + sum_j pen(|b_j|; lambda).

c is the root-mean-square length of the columns that the solver sees: 1 after standardising.
"""

from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.component import Component


class Piece(NamedTuple):
    """pen'(b) = lambda u - v b while b <= lambda end, for columns of length 1."""

    end: float
    u: float
    v: float


class Penalty(Component):
    """Define `pieces`, and the homotopy gives the exact path."""

    role = "penalty"
    default_kind = "lasso"
    is_piecewise_linear: ClassVar[bool] = True

    def pieces(self) -> list[Piece]:
        return [Piece(np.inf, 1, 0)]

    def table(self) -> Floats:
        """The pieces as the rows of an array, checked."""
        pieces = [Piece(*each) for each in self.pieces()]
        jumps = (b.u - a.u - a.end * (b.v - a.v) for a, b in pairwise(pieces))
        if pieces[0].u != 1 or pieces[-1].end != np.inf or any(abs(j) > 1e-12 for j in jumps):
            raise InputError(
                f"{type(self).__name__}: the derivative must start at lambda (u = 1), be"
                " continuous, and end with a piece that runs to infinity"
            )
        return np.array(pieces, float)


class Lasso(Penalty):
    """pen(b) = lambda b, equation (3)."""

    kind = "lasso"


class Mcp(Penalty):
    """Zhang's minimax concave penalty: pen'(b) = max(lambda - c^2 b / gamma, 0)."""

    kind = "mcp"
    gamma: float = Field(3.7, gt=1)

    def pieces(self) -> list[Piece]:
        return [Piece(self.gamma, 1, 1 / self.gamma), Piece(np.inf, 0, 0)]


class Scad(Penalty):
    """Fan and Li's SCAD: pen'(b) = min(lambda, max(gamma lambda - c^2 b, 0) / (gamma - 1))."""

    kind = "scad"
    gamma: float = Field(3.7, gt=2)

    def pieces(self) -> list[Piece]:
        falling = Piece(self.gamma, self.gamma / (self.gamma - 1), 1 / (self.gamma - 1))
        return [Piece(1, 1, 0), falling, Piece(np.inf, 0, 0)]


class ElasticNet(Penalty):
    """glmnet's elastic net: pen(b) = lambda b + lambda c (1 - a) / (2 a |y|) b^2, a = l1_ratio.

    The grid is glmnet's: n_lambdas values down to min_ratio of the largest (0.01, or 0.0001 when
    n >= p). `refine` bisects it until the support changes by one variable at a time.
    `stop_early` ends it where glmnet does: once R^2 passes 0.999, or gains under 1e-5 of itself.
    """

    kind = "enet"
    is_piecewise_linear = False
    l1_ratio: float = Field(0.5, gt=0, le=1)
    n_lambdas: int = Field(100, ge=2, le=100_000)
    min_ratio: float | None = Field(None, gt=0, lt=1)
    refine: bool = True
    stop_early: bool = False

    def ridge(self, column_scale: float, response_scale: float) -> float:
        """The derivative is lambda (1 + ridge b)."""
        return column_scale * (1 - self.l1_ratio) / (self.l1_ratio * response_scale)

    def grid_ratios(self, n: int, p: int) -> Floats:
        """Each lambda of the grid over the largest."""
        return (self.min_ratio or (1e-2 if n < p else 1e-4)) ** np.linspace(0, 1, self.n_lambdas)


class AdaptiveLasso(Penalty):
    """Zou's adaptive Lasso: pen(b_j) = lambda b_j (m / |first_j|)^power, m the largest |first_j|.

    The first estimate is least squares if p <= n / 2, else the Lasso with n / log(n) variables.
    """

    kind = "adaptive_lasso"
    power: float = Field(1.0, gt=0, le=4)


class Screening(Penalty):
    """Rank columns by |(F X)' F y|, as if they were orthogonal: b = soft(X'y, lambda) / c^2.

    After `puffer` this is HOLP; with no preconditioner, sure independence screening. Without a
    limit the path ends at n variables.
    """

    kind = "holp"


class ForwardStepwise(Penalty):
    """Least squares that adds, at each step, the column which most lowers the RSS.

    A knot's lambda is the root of what the next step would gain. Tuning chooses the step.
    """

    kind = "forward_stepwise"
    is_piecewise_linear = False
