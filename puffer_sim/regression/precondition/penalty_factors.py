"""A problem in which column j is penalised at lambda times its own factor."""

from functools import cached_property

import numpy as np

from puffer_sim.regression.arrays import Floats, Indices, reciprocal, row_lengths
from puffer_sim.regression.data import joined
from puffer_sim.regression.matrix.row_space import RowSpace
from puffer_sim.regression.precondition.problem import Problem


class FactoredProblem(Problem):
    """Each column of A is divided by its factor, so that all enter at the same lambda.

    Columns with the factor 0 are projected out instead, after F, as the objective asks.
    """

    def __init__(self, base: Problem, factors: Floats) -> None:
        super().__init__(base.data)
        self._base, self._free = base, np.flatnonzero(factors == 0)
        self._stretches = reciprocal(factors)
        self._factors = np.where(factors > 0, factors, 1.0)
        self.Z, self.units = base.Z.rescaled(self._stretches), base.units * self._stretches
        free_columns = base.take(self._free) if len(self._free) else None
        self._space = RowSpace(len(base.response), None, False, free_columns)
        self.has_safe_cross_products = base.has_safe_cross_products and not len(self._free)
        self.response = self._space.embed(base.response[None])[0]
        self.response_scale = base.response_scale

    @cached_property
    def column_scale(self) -> float:
        return self._base.column_scale

    @cached_property
    def lengths(self) -> Floats:
        return self._measured_lengths()

    def take(self, indices: Indices) -> Floats:
        return self._space.embed(self._base.take(indices)) * self._stretches[indices, None]

    def pull_back(self, vectors: Floats) -> Floats:
        return self._base.pull_back(self._space.project(vectors))

    def gross_lengths(self, indices: Indices, lengths: Floats) -> Floats:
        unprojected = row_lengths(self._base.take(indices))
        return self._base.gross_lengths(indices, unprojected) * self._stretches[indices]

    def factors_of(self, indices: Indices) -> Floats:
        return self._factors[indices]

    @property
    def unpenalized(self) -> Indices:
        return np.union1d(self._free, self._base.unpenalized)

    def in_units_of_x(self, indices: Indices, coefs: Floats) -> tuple[Indices, Floats]:
        coefs = coefs * self._stretches[indices]
        regressed = self._space.covariate_coefs(
            np.vstack([self._base.response, self._base.take(indices)])
        )
        free_coefs = regressed[0] - coefs @ regressed[1:]
        return self._base.in_units_of_x(*joined(indices, coefs, self._free, free_coefs))
