"""Ways to draw X. None builds a p x p matrix unless it is given one."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.component import Component, invalid
from puffer_sim.simulation.sources import (
    FactorSource,
    FiniteSource,
    GaussianSource,
    RotatedSource,
    Rows,
    Source,
)


class Design(Component, Source):
    """Define `sample`, which returns an n x p matrix, and if you can `variance`."""

    role = "design"

    def own_shape(self) -> tuple[int | None, int | None]:
        """n and p, where the design settles them."""
        return None, None

    def require_shape(self, n: int, p: int) -> None:
        """Raise ValueError if it cannot be drawn at this size."""


class Independent(Design):
    """Independent N(0, 1) entries."""

    kind = "independent"

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        return rng.standard_normal((n, p))

    def variance(self, b: Floats) -> float:
        return float(b @ b)


class Equicorrelated(Design):
    """Gaussian rows with every correlation rho: X = sqrt(1 - rho) Z + sqrt(rho) w 1'."""

    kind = "equicorrelated"
    rho: float = Field(ge=0, lt=1)

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        X, shared = np.empty((n, p)), rng.standard_normal((n, 1))
        # A few rows at a time are still in cache when they are scaled and shifted.
        step = max((1 << 16) // p, 1)
        for start in range(0, n, step):
            rows = rng.standard_normal(out=X[start : start + step])
            rows *= (1 - self.rho) ** 0.5
            rows += self.rho**0.5 * shared[start : start + step]
        return X

    def variance(self, b: Floats) -> float:
        return float((1 - self.rho) * b @ b + self.rho * b.sum() ** 2)


class GammaRows(Design):
    """Section 4.2: X_ij = G_i Z_ij, with G_i Gamma of mean 1 and standard deviation sd."""

    kind = "gamma_rows"
    sd: float = Field(ge=0, le=5)

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        X = rng.standard_normal((n, p))
        X *= gamma_scales(rng, n, self.sd)[:, None]
        return X

    def variance(self, b: Floats) -> float:
        return float((1 + self.sd**2) * b @ b)


class Gaussian(Design):
    """Gaussian rows with the given covariance matrix."""

    kind = "gaussian"
    covariance: tuple[tuple[float, ...], ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_a_covariance(self) -> Self:
        if any(len(row) != len(self.covariance) for row in self.covariance):
            raise invalid(("covariance",), "must be a square matrix")
        matrix = np.array(self.covariance)
        if np.abs(matrix - matrix.T).max() > 1e-12 * np.abs(matrix).max():
            raise invalid(("covariance",), "must be symmetric")
        values = np.linalg.eigvalsh(matrix)
        if values[0] < -1e-12 * values[-1]:
            raise invalid(("covariance",), f"has a negative eigenvalue, {values[0]:.3g}")
        return self

    @cached_property
    def _source(self) -> GaussianSource:
        values, vectors = np.linalg.eigh(np.array(self.covariance))
        return GaussianSource((vectors * np.sqrt(np.maximum(values, 0.0))) @ vectors.T)

    def own_shape(self) -> tuple[None, int]:
        return None, len(self.covariance)

    def require_shape(self, n: int, p: int) -> None:
        if p != len(self.covariance):
            raise ValueError(f"the covariance has {len(self.covariance)} rows, but p is {p}")

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        return self._source.sample(rng, n, p)

    def variance(self, b: Floats) -> float:
        return self._source.variance(b)


class Autoregressive(Design):
    """Gaussian rows in which columns j and k have correlation rho^|j - k|."""

    kind = "autoregressive"
    rho: float = Field(gt=-1, lt=1)

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        columns = rng.standard_normal((p, n))
        columns[1:] *= (1 - self.rho**2) ** 0.5
        for j in range(1, p):
            columns[j] += self.rho * columns[j - 1]
        return columns.T

    def variance(self, b: Floats) -> float:
        places = np.flatnonzero(b)
        decays = self.rho ** np.diff(places, prepend=0)
        # `carried` is the sum of rho^(j - k) b_k over the columns k before j.
        total = carried = 0.0
        for value, decay in zip(b[places].tolist(), decays.tolist(), strict=True):
            carried *= decay
            total += value * (value + 2 * carried)
            carried += value
        return total


class Block(Design):
    """Independent blocks of `size` adjacent columns, with correlation rho inside each."""

    kind = "block"
    rho: float = Field(ge=0, lt=1)
    size: int = Field(10, ge=1)

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        X, shared = rng.standard_normal((n, p)), rng.standard_normal((n, -(-p // self.size)))
        X *= (1 - self.rho) ** 0.5
        X += (self.rho**0.5 * shared)[:, np.arange(p) // self.size]
        return X

    def variance(self, b: Floats) -> float:
        sums = np.add.reduceat(b, np.arange(0, len(b), self.size))
        return float((1 - self.rho) * b @ b + self.rho * sums @ sums)


class Factor(Design):
    """X = H G + E: `factors` hidden columns H, loadings G of sd `loading`; all else N(0, 1).

    With `decay`, the loadings of factor k are divided by k^decay.
    """

    kind = "factor"
    factors: int = Field(5, ge=1, le=1000)
    loading: float = Field(1.0, ge=0)
    decay: float = Field(0.0, ge=0)

    def sample(self, rng: Generator, n: int, p: int) -> Rows:
        hidden = rng.standard_normal((n, self.factors))
        loadings = rng.normal(0, self.loading, (self.factors, p))
        loadings /= np.arange(1.0, self.factors + 1)[:, None] ** self.decay
        return FactorSource(loadings).around(rng, hidden)


class HeavyTailed(Equicorrelated):
    """Multivariate t rows with `df` degrees of freedom, variance 1 and every correlation rho."""

    kind = "heavy_tailed"
    rho: float = Field(0.0, ge=0, lt=1)
    df: float = Field(3.0, gt=2)

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        X = super().sample(rng, n, p)
        X *= np.sqrt((self.df - 2) / rng.chisquare(self.df, (n, 1)))
        return X


class Haar(Design):
    """Theorems 2 and 3: X = U D V' with U and V uniformly distributed.

    The singular values fall from sqrt(max(n, p)) to that over `condition`, in geometric or linear
    steps.
    """

    kind = "haar"
    condition: float = Field(1.0, ge=1)
    decay: Literal["geometric", "linear"] = "geometric"

    def sample(self, rng: Generator, n: int, p: int) -> Rows:
        rank = min(n, p)
        steps = np.geomspace if self.decay == "geometric" else np.linspace
        values = max(n, p) ** 0.5 * steps(1, 1 / self.condition, rank)
        left, right = _uniform_frame(rng, n, rank), _uniform_frame(rng, p, rank).T
        # Fresh rows have the covariance X'X / n.
        source = GaussianSource(values[:, None] / n**0.5 * right)
        return Rows((left * values) @ right, source=source)


class RotatedGaussian(Design):
    """Proposition 2: Gaussian rows whose covariance has uniformly distributed eigenvectors.

    Its eigenvalues fall geometrically by the factor `condition`, and average 1.
    """

    kind = "rotated_gaussian"
    condition: float = Field(ge=1)

    def sample(self, rng: Generator, n: int, p: int) -> Rows:
        variances = np.geomspace(1, 1 / self.condition, p)
        sds = np.sqrt(variances / variances.mean())
        # With the unrotated rows as L Q, a uniform rotation turns Q into a uniform frame.
        before, triangle = np.linalg.qr((rng.standard_normal((n, p)) * sds).T)
        after = _uniform_frame(rng, p, len(triangle))
        # The rest of the rotation is seeded by the frame's signs, and takes nothing from `rng`.
        seed = np.random.SeedSequence(np.packbits(after[:128, 0] > 0).tolist())
        return Rows(triangle.T @ after.T, source=RotatedSource(sds, before, after, seed))


class Steps(Design):
    """Column j is 0 in the first j rows and 1 after them, so beta holds the jumps of a sequence.

    With `standardize: false`, the Lasso on it is the fused Lasso. p must be n - 1.
    """

    kind = "steps"

    def require_shape(self, n: int, p: int) -> None:
        if p != n - 1:
            raise ValueError(f"{n} values have {n - 1} steps between them, but p is {p}")

    def sample(self, rng: Generator, n: int, p: int) -> Rows:
        X = np.tri(n, p, -1)
        return Rows(X, source=FiniteSource(X))


class Legendre(Design):
    """Column j is sqrt(2 j + 1) P_j(t), for the Legendre polynomials of degree 0 to p - 1.

    The `points` t on [-1, 1] are uniform, or have Chebyshev's density 1 / (pi sqrt(1 - t^2)).
    """

    kind = "legendre"
    points: Literal["chebyshev", "uniform"] = "chebyshev"

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        uniform = rng.uniform(-1, 1, n)
        t = uniform if self.points == "uniform" else np.sin(np.pi / 2 * uniform)
        X = np.asarray(np.polynomial.legendre.legvander(t, p - 1), np.float64)
        X *= np.sqrt(2 * np.arange(p) + 1)
        return X


def gamma_scales(rng: Generator, count: int, sd: float) -> Floats:
    """Gamma variables with mean 1 and the given standard deviation."""
    return rng.gamma(sd**-2, sd**2, count) if sd else np.ones(count)


def _uniform_frame(rng: Generator, size: int, count: int) -> Floats:
    frame, triangle = np.linalg.qr(rng.standard_normal((size, count)))
    return frame * np.sign(triangle.diagonal())
