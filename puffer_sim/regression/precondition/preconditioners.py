"""The matrices F that left-multiply X and y. Below, U D V' is the weighted, standardised X."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, largest, reciprocal, row_lengths
from puffer_sim.regression.component import Component
from puffer_sim.regression.data import Standardized, positive_scales
from puffer_sim.regression.matrix.sketch import sketch
from puffer_sim.regression.precondition.problem import (
    CompressedProblem,
    DenseProblem,
    Problem,
    ShrunkProblem,
    WhitenedContrastsProblem,
    WhitenedProblem,
    spectral_problem,
)


class Preconditioner(Component):
    """Define `gain` for F = U diag(gain(d)) U', or `matrix` for any other F."""

    role = "preconditioner"
    default_kind = "none"
    weights_by_noise: ClassVar[bool] = False  # if so, selection and the refit must do the same

    def gain(self, d: Floats, p: int) -> Floats:
        """The factor on each of the nonzero singular values d, which come largest first."""
        raise InputError(f"{type(self).__name__} must define `gain` or `matrix`")

    def matrix(self, Z: Floats) -> Floats | None:
        """F itself, from the centred and scaled X. It needs a column for each row of Z."""
        return None

    @property
    def only_shrinks(self) -> bool:
        """Whether F does no more than rescale the rows, or Z's singular directions."""
        return type(self).matrix is Preconditioner.matrix

    def apply(self, data: Standardized) -> Problem:
        if type(self).matrix is not Preconditioner.matrix:
            data.Z.storage.require_dense(f"the preconditioner {self.kind}")
            F = np.asarray(self.matrix(data.Z.take(np.arange(data.p)).T), float)
            if F.ndim != 2 or F.shape[1] != data.n or not np.isfinite(F).all():
                raise InputError(f"{self.kind}: F must be a finite matrix with {data.n} columns")
            return DenseProblem(data, F)
        spectrum = data.Z.factorisation.spectrum()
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
    weights_by_noise = True

    def apply(self, data: Standardized) -> Problem:
        return _with_rows_scaled(data, 1 / positive_scales(data.noise_scales))


class Puffer(Preconditioner):
    """The Puffer transformation, section 2.1: F = U D^-1 U', so F X = U V'."""

    kind = "puffer"

    def gain(self, d: Floats, p: int) -> Floats:
        return 1 / d

    def apply(self, data: Standardized) -> Problem:
        # At full rank, any whitening gives the same regression, and needs no singular vectors.
        Z, factorisation = data.Z, data.Z.factorisation
        if factorisation.whitener and factorisation.is_tall:
            return CompressedProblem(data, np.diag(np.sign(Z.scale)), factorisation.whitener)
        if factorisation.whitener:
            return WhitenedProblem(data, factorisation.whitener)
        if Z.space.centered and not (factorisation.is_tall or Z.space.n_covariates):
            # The mean may have drowned the short rows. The shortest row leaves them as they are.
            squares = replace(Z, center=np.zeros(data.p), space=Z.space.uncentered()).row_squares()
            origin = int(np.where(Z.space.roots > 0, squares, np.inf).argmin())
            contrasts = Z.measured_from(origin)
            whitener = contrasts.factorisation.whitener
            if whitener and contrasts.factorisation.full_rank == factorisation.full_rank:
                return WhitenedContrastsProblem(data, contrasts, whitener, origin)
        return super().apply(data)


class Sketched(Preconditioner):
    """A fast Puffer: the `rank` largest singular values shrink to the root-mean-square of the rest.

    A randomised range finder finds them in O(n p rank), with no n x n matrix, so it suits large and
    sparse X.
    """

    kind = "sketched"
    rank: int = Field(40, ge=1)
    seed: int = Field(0, ge=0)

    def apply(self, data: Standardized) -> Problem:
        values, vectors, rest = sketch(data.Z, self.rank, self.seed)
        return ShrunkProblem(data, vectors, np.minimum(rest / values, 1.0))


class ScaledPuffer(Preconditioner):
    """Puffer after multiplying column j by sqrt(inv(X'X)[j, j]); needs full column rank.

    Variables then enter in the order of their least-squares p-values.
    """

    kind = "scaled_puffer"

    def apply(self, data: Standardized) -> Problem:
        whitener = data.Z.factorisation.whitener if data.n > data.p else None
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
        return self.gain_at(d, self.threshold(d[d > 0], p)) * (d > 0)

    def apply(self, data: Standardized) -> Problem:
        factorisation = data.Z.factorisation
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
        Z = data.Z
        # A row's weight is no part of its length, or the two would cancel.
        lengths = np.sqrt(Z.row_squares()) * reciprocal(Z.space.roots)
        # A row at the centre has no direction; what centring leaves of it is rounding.
        rounding = 1e-13 * (lengths.max() + np.linalg.norm(Z.center * Z.scale))
        lengths[lengths <= rounding * Z.space.centered] = 0.0
        return _with_rows_scaled(data, reciprocal(lengths)) if lengths.any() else Problem(data)


class RauhutWard(Preconditioner):
    """For the design `legendre`: F = diag((1 - t^2)^(1/4)), which bounds every polynomial."""

    kind = "rauhut_ward"

    def apply(self, data: Standardized) -> Problem:
        if data.p >= 3:
            linear, quadratic = data.Z.storage.entries(np.array([1, 2]))
            squares = linear**2 / 3
            if squares.max() <= 1 and np.allclose(quadratic, 5**0.5 * (3 * squares - 1) / 2):
                return _with_rows_scaled(data, (1 - squares) ** 0.25)
        raise InputError(
            "rauhut_ward needs the columns of the design `legendre`, to degree 2 or more"
        )


class CorrelationSifting(Preconditioner):
    """Section 4.3, after Huang and Jojic: F projects out the k leading left singular vectors."""

    kind = "correlation_sifting"
    k: int = Field(1, ge=1)

    def apply(self, data: Standardized) -> Problem:
        leading = data.Z.factorisation.leading_left_vectors(self.k)
        return ShrunkProblem(data, leading, np.zeros(len(leading)))


class LatentModel(Preconditioner):
    """Section 4.3, after Paul et al.: X is left alone, and y is projected.

    It goes onto the k leading left singular vectors of the q columns most correlated with it.
    """

    kind = "latent_model"
    q: int = Field(10, ge=1)
    k: int = Field(1, ge=1)

    @property
    def only_shrinks(self) -> bool:
        return False

    def apply(self, data: Standardized) -> Problem:
        centered = data if data.Z.space.centered else data.in_space(data.Z.space.recentered())
        screened = largest(np.abs(centered.correlations) * reciprocal(centered.Z.lengths), self.q)
        _, values, vectors = np.linalg.svd(data.Z.take(screened), full_matrices=False)
        leading = vectors[: self.k][values[: self.k] > 1e-12 * values[0]]
        return Problem(data, (leading @ data.y) @ leading)


def _with_rows_scaled(data: Standardized, factors: Floats) -> Problem:
    """A diagonal F is a set of weights, under which the intercept and covariates are fitted too."""
    return Problem(data.in_space(data.Z.space.reweighted(factors)))
