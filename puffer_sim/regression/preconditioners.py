"""The matrices F that left-multiply X and y. Below, X = U D V' after any centring and scaling."""

from abc import abstractmethod
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, largest, reciprocal, row_lengths
from puffer_sim.regression.component import Component
from puffer_sim.regression.data import Standardized
from puffer_sim.regression.problem import (
    CompressedProblem,
    DenseProblem,
    Problem,
    ProjectedProblem,
    WeightedProblem,
    WhitenedContrastsProblem,
    WhitenedProblem,
    spectral_problem,
)
from puffer_sim.regression.spectrum import Factorisation


class Preconditioner(Component):
    """Define `gain` for F = U diag(gain(d)) U', or `matrix` for any other F."""

    family = "preconditioner"
    default_kind = "none"

    def gain(self, d: Floats, p: int) -> Floats:
        """The factor on each of the nonzero singular values d, which come largest first."""
        raise InputError(f"{type(self).__name__} must define `gain` or `matrix`")

    def matrix(self, Z: Floats) -> Floats | None:
        """F itself, from the centred and scaled X. It needs a column for each row of Z."""
        return None

    def apply(self, data: Standardized) -> Problem:
        if type(self).matrix is not Preconditioner.matrix:
            F = np.asarray(self.matrix(data.columns.take(np.arange(data.p)).T), float)
            if F.ndim != 2 or F.shape[1] != data.n or not np.isfinite(F).all():
                raise InputError(f"{self.kind}: F must be a finite matrix with {data.n} columns")
            return DenseProblem(data, F)
        spectrum = data.factorisation.spectrum()
        gains = np.zeros(len(spectrum.values))
        if spectrum.rank:
            gains[: spectrum.rank] = self.gain(spectrum.values[: spectrum.rank], data.p)
        return spectral_problem(data, spectrum, gains)


class NoPreconditioner(Preconditioner):
    """F = I."""

    kind = "none"

    def gain(self, d: Floats, p: int) -> Floats:
        return np.ones(len(d))

    def apply(self, data: Standardized) -> Problem:
        return Problem(data)


class Gls(Preconditioner):
    """Generalised least squares, equation (4): F = diag(1 / noise scale of row i)."""

    kind = "gls"

    def apply(self, data: Standardized) -> Problem:
        if data.noise_scales is None or not data.noise_scales.all():
            raise InputError("gls needs `noise_scales`: a positive noise sd for each row")
        return WeightedProblem(data, 1 / data.noise_scales)


class Puffer(Preconditioner):
    """The Puffer transformation, section 2.1: F = U D^-1 U', so F X = U V'."""

    kind = "puffer"

    def gain(self, d: Floats, p: int) -> Floats:
        return 1 / d

    def apply(self, data: Standardized) -> Problem:
        # At full rank, any whitening gives the same regression, and needs no singular vectors.
        whitener = data.factorisation.whitener
        if whitener and data.factorisation.is_tall:
            return CompressedProblem(data, np.diag(np.sign(data.columns.scale)), whitener)
        if whitener:
            return WhitenedProblem(data, whitener)
        if data.fit_intercept and not data.factorisation.is_tall:
            # The mean may have drowned the short rows. The shortest row leaves them as they are.
            origin = int(replace(data.columns, center=np.zeros(data.p)).row_squares().argmin())
            columns = replace(data.columns, center=data.columns.X[origin].astype(float))
            contrasts = Factorisation(columns, centered=False)
            if contrasts.full_rank == data.n - 1 and contrasts.whitener:
                return WhitenedContrastsProblem(data, contrasts.whitener, columns, origin)
        return super().apply(data)


class ScaledPuffer(Preconditioner):
    """Puffer after multiplying column j by sqrt(inv(X'X)[j, j]); needs full column rank.

    Variables then enter in the order of their least-squares p-values.
    """

    kind = "scaled_puffer"

    def apply(self, data: Standardized) -> Problem:
        whitener = data.factorisation.whitener if data.n > data.p else None
        if whitener is None:
            raise InputError("scaled_puffer needs more rows than columns, and no dependent columns")
        standard_errors = row_lengths(whitener.matrix.T)
        return Puffer().apply(data.rescaled(standard_errors))


class _Thresholded(Preconditioner):
    """A gain that changes at one singular value, below which accuracy hardly matters."""

    tau: float | None = Field(None, gt=0)
    unit: Literal["absolute", "sqrt_p", "median"] = "absolute"

    def threshold(self, d: Floats, p: int) -> float:
        if self.tau is None:
            return float(np.median(d)) / 2
        return self.tau * self.unit_size(d, p)

    def unit_size(self, d: Floats, p: int) -> float:
        return float({"absolute": 1.0, "sqrt_p": p**0.5, "median": np.median(d)}[self.unit])

    @abstractmethod
    def gain_at(self, d: Floats, threshold: float) -> Floats: ...

    def gain(self, d: Floats, p: int) -> Floats:
        return self.gain_at(d, self.threshold(d[d > 0], p))

    def apply(self, data: Standardized) -> Problem:
        factorisation = data.factorisation
        if not factorisation.rough.rank:
            return Problem(data)
        # A median needs the rank, and so does least squares on a tall Z.
        needs_rank = self.tau is None or self.unit == "median" or factorisation.is_tall
        matters_above = 0.0 if needs_rank else self.threshold(factorisation.rough.values, data.p)
        spectrum = factorisation.spectrum(matters_above)
        return spectral_problem(data, spectrum, self.gain(spectrum.values, data.p))


class Hard(_Thresholded):
    """Generalised Puffer, equation (8): the gain is 1 / d where d >= tau, else 0.

    `unit` makes tau a multiple of sqrt(p) or of the median d. By default tau is half the median.
    """

    kind = "hard"

    def gain_at(self, d: Floats, threshold: float) -> Floats:
        # Values equal to the threshold must not be split by their rounding errors.
        return reciprocal(d) * (d >= threshold * (1 - 1e-9))


class Bounded(_Thresholded):
    """Generalised Puffer, section 4.2: the gain is min(1 / d, 1 / tau).

    `unit` makes tau a multiple of sqrt(p) or of the median d. By default tau is half the median.
    """

    kind = "bounded"

    def gain_at(self, d: Floats, threshold: float) -> Floats:
        return 1 / np.maximum(d, threshold)


class Ridge(_Thresholded):
    """The gain is 1 / sqrt(d^2 + tau), which is Lava up to scale.

    `unit` makes tau a multiple of p or of the squared median d. By default sqrt(tau) is half the
    median.
    """

    kind = "ridge"

    def threshold(self, d: Floats, p: int) -> float:
        if self.tau is None:
            return super().threshold(d, p)
        return float(self.tau**0.5 * self.unit_size(d, p))

    def gain_at(self, d: Floats, threshold: float) -> Floats:
        return 1 / np.hypot(d, threshold)


class Trim(Preconditioner):
    """The gain is min(1, median(d) / d): large singular values are cut to the median."""

    kind = "trim"

    def gain(self, d: Floats, p: int) -> Floats:
        return np.minimum(1.0, np.median(d) / d)


class RowNormalization(Preconditioner):
    """Section 4.3: F = diag(1 / length of row i)."""

    kind = "row_normalization"

    def apply(self, data: Standardized) -> Problem:
        lengths = np.sqrt(data.columns.row_squares())
        # A row at the centre has no direction; what centring leaves of it is rounding.
        rounding = 1e-13 * (
            lengths.max() + np.linalg.norm(data.columns.center * data.columns.scale)
        )
        lengths[lengths <= rounding * data.fit_intercept] = 0.0
        return WeightedProblem(data, reciprocal(lengths))


class CorrelationSifting(Preconditioner):
    """Section 4.3, after Huang and Jojic: F projects out the k leading left singular vectors."""

    kind = "correlation_sifting"
    k: int = Field(1, ge=1)

    def apply(self, data: Standardized) -> Problem:
        return ProjectedProblem(data, data.factorisation.leading_left_vectors(self.k))


class LatentModel(Preconditioner):
    """Section 4.3, after Paul et al.: X is left alone, and y is projected.

    It goes onto the k leading left singular vectors of the q columns most correlated with it.
    """

    kind = "latent_model"
    q: int = Field(10, ge=1)
    k: int = Field(1, ge=1)

    def apply(self, data: Standardized) -> Problem:
        columns, correlations = data.columns, data.correlations
        if not data.fit_intercept:
            centered_y = data.y - data.y.mean()
            columns, correlations = columns.measure(
                columns.X, centered_y, centered=True, unit_length=True
            )
        screened = largest(np.abs(correlations) * reciprocal(columns.lengths), self.q)
        _, values, vectors = np.linalg.svd(data.columns.take(screened), full_matrices=False)
        leading = vectors[: self.k][values[: self.k] > 1e-12 * values[0]]
        return Problem(data, (leading @ data.y) @ leading)
