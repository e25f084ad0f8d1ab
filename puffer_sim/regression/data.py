"""One regression's inputs, and the work on them that every method shares."""

from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import EPS, Floats, as_matrix, as_vector
from puffer_sim.regression.columns import Columns
from puffer_sim.regression.spectrum import Factorisation


class Data:
    """X and y, checked. `noise_scales` is side information that only GLS uses.

    `n_covariates` counts unpenalised columns that have already been projected out of both.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        noise_scales: ArrayLike | None = None,
        n_covariates: int = 0,
    ) -> None:
        self.n_covariates = n_covariates
        self.X = as_matrix(X)
        self.n, self.p = self.X.shape
        self.y = as_vector(y, "y", self.n)
        self.noise_scales: Floats | None = None
        if noise_scales is not None:
            self.noise_scales = as_vector(noise_scales, "noise_scales", self.n)
            if self.noise_scales.min() < 0:
                raise InputError("noise_scales cannot be negative")
        # Data sets with the same X may be given one dictionary, to factorise it once.
        self.factorisations: dict[tuple[bool, bool], Factorisation] = {}
        self._standardized: dict[tuple[bool, bool], Standardized] = {}

    @property
    def effective_n(self) -> int:
        """The sample size that is left after the covariates."""
        return self.n - self.n_covariates

    @cached_property
    def centered_y(self) -> Floats:
        """Exactly zero if y is constant to within its own rounding."""
        mean = self.y.mean()
        centered = self.y - mean
        centered -= centered.mean()
        return centered * (np.abs(centered).max() > 2 * EPS * abs(mean))

    def standardized(self, fit_intercept: bool = True, standardize: bool = True) -> "Standardized":
        key = (fit_intercept, standardize)
        if key not in self._standardized:
            self._standardized[key] = Standardized(self, *key)
        return self._standardized[key]

    def rows(self, indices: ArrayLike) -> "Data":
        rows = np.asarray(indices)
        scales = None if self.noise_scales is None else self.noise_scales[rows]
        return Data(self.X[rows], self.y[rows], scales, self.n_covariates)


class Standardized:
    """The data after centring and scaling: what a preconditioner is computed from."""

    def __init__(self, data: Data, fit_intercept: bool, standardize: bool) -> None:
        # No reference back to `data`: a cycle would keep X alive after its replicate.
        self.n, self.p = data.n, data.p
        self.raw_y, self.noise_scales = data.y, data.noise_scales
        self.fit_intercept = fit_intercept
        self._factorisations, self._key = data.factorisations, (fit_intercept, standardize)
        self.y_center = float(data.y.mean()) if fit_intercept else 0.0
        self.y = data.centered_y if fit_intercept else data.y
        self.columns, self.correlations = Columns.measure(
            data.X, self.y, centered=fit_intercept, unit_length=standardize
        )

    @property
    def factorisation(self) -> Factorisation:
        if self._key not in self._factorisations:
            self._factorisations[self._key] = Factorisation(
                self.columns, centered=self.fit_intercept
            )
        return self._factorisations[self._key]

    def rescaled(self, weights: Floats) -> "Standardized":
        """The same data with Z's columns times `weights`."""
        data = copy(self)
        data.columns, data.correlations = (
            self.columns.rescaled(weights),
            self.correlations * weights,
        )
        data._factorisations = {}
        return data
