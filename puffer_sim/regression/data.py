"""A response beside its predictors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices, as_nonnegative, as_vector
from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.matrix.predictors import Predictors
from puffer_sim.regression.matrix.row_space import RowSpace
from puffer_sim.regression.matrix.threads import borrowed_from_blas


class Data:
    """X and y, checked. `noise_scales` is side information that only GLS uses.

    Give several responses the same `Predictors`, and X is measured and factorised once.
    """

    def __init__(
        self,
        X: ArrayLike | Predictors,
        y: ArrayLike,
        noise_scales: ArrayLike | None = None,
        validation: Callable[[int], Data] | None = None,
    ) -> None:
        self.validation = validation  # in a study, it draws so many fresh rows
        self.predictors = X if isinstance(X, Predictors) else Predictors.of(X)
        self.n, self.p = self.predictors.n, self.predictors.p
        self.y = as_vector(y, "y", self.n)
        self.noise_scales: Floats | None = None
        if noise_scales is not None:
            self.noise_scales = as_nonnegative(noise_scales, "noise_scales", self.n)
        self._standardized: dict[tuple[bool, bool], Standardized] = {}

    @property
    def X(self) -> Any:
        """As it was given, for users' own parts. The package itself goes through `predictors`."""
        return self.predictors.storage.array

    @property
    def effective_n(self) -> int:
        """The number of rows that have any weight, less one for each covariate."""
        space = self.predictors.space(True)
        return space.n_rows - space.n_covariates

    def standardized(self, fit_intercept: bool = True, standardize: bool = True) -> Standardized:
        key = (fit_intercept, standardize)
        if key not in self._standardized:
            with borrowed_from_blas():
                y = self.predictors.space(fit_intercept).embed(self.y[None])[0]
                Z, correlations = self.predictors.matrix_and_products(*key, y)
            self._standardized[key] = Standardized(
                Z,
                y,
                correlations,
                self.y,
                self.noise_scales,
                self.predictors.covariates,
                self.predictors.n_repeated,
            )
        return self._standardized[key]

    def rows(self, indices: Indices) -> Data:
        scales = None if self.noise_scales is None else self.noise_scales[indices]
        return Data(self.predictors.rows(indices), self.y[indices], scales)

    def weighted_by_noise(self) -> Data:
        """The data with each row's weight divided by its noise variance, relative to the median."""
        scales = positive_scales(self.noise_scales)
        return Data(self.predictors.reweighted((np.median(scales) / scales) ** 2), self.y)


@dataclass(frozen=True, eq=False)
class Standardized:
    """The data after weighting, centring and scaling: what a preconditioner is computed from."""

    Z: Matrix
    y: Floats
    correlations: Floats  # Z'y
    raw_y: Floats
    noise_scales: Floats | None
    covariates: Indices
    n_repeated: int  # the n of any rule that must treat weights as it would repeated rows

    @property
    def n(self) -> int:
        return self.Z.shape[0]

    @property
    def p(self) -> int:
        return self.Z.shape[1]

    def rescaled(self, factors: Floats) -> Standardized:
        """The same data with Z's columns times `factors`."""
        return replace(self, Z=self.Z.rescaled(factors), correlations=self.correlations * factors)

    def in_space(self, space: RowSpace) -> Standardized:
        """The data under other weights or centring. The columns keep their scales."""
        y = space.embed(self.raw_y[None])[0]
        Z, correlations = Matrix.measure(self.Z.storage, space, False, y)
        return replace(self, Z=Z, y=y, correlations=correlations).rescaled(self.Z.scale)

    def with_covariates(self, columns: Indices, coefs: Floats) -> tuple[Indices, Floats]:
        """Each row of coefficients, in X's units, joined by the covariates' that go with it."""
        if not len(self.covariates):
            return columns, coefs
        regressed = self.Z.space.covariate_coefs(
            np.vstack([self.raw_y, self.Z.storage.entries(columns)])
        )
        return joined(columns, coefs, self.covariates, regressed[0] - coefs @ regressed[1:])

    def intercepts(self, columns: Indices, coefs: Floats) -> Floats:
        """The intercept for each row of coefficients, in X's units, covariates included."""
        return self.Z.space.means(self.raw_y[None])[0] - coefs @ self.Z.center[columns]


def joined(
    columns: Indices, coefs: Floats, more_columns: Indices, more_coefs: Floats
) -> tuple[Indices, Floats]:
    """Two tables of coefficients as one, with its columns in order."""
    both = np.concatenate([columns, more_columns])
    order = np.argsort(both)
    return both[order], np.hstack([coefs, more_coefs])[:, order]


def positive_scales(noise_scales: Floats | None) -> Floats:
    if noise_scales is None or not noise_scales.all():
        raise InputError("weighting by the noise needs `noise_scales`: a positive sd for each row")
    return noise_scales
