"""Where the rows of X come from, once any random part of that has been drawn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
lazy from scipy.fft import dct, idct
lazy from scipy.linalg import qr
lazy from scipy.linalg.lapack import dormqr

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats


class Source:
    """A distribution of rows x."""

    def sample(self, rng: Generator, n: int, p: int) -> Floats | Rows:
        raise InputError(f"{type(self).__name__} must define `sample`")

    def variance(self, b: Floats) -> float | None:
        """var(x'b) = b' Sigma b. If it is None, fresh rows estimate it."""
        return None

    def mean(self, b: Floats) -> float:
        """E x'b."""
        return 0.0


class Rows(NamedTuple):
    """X, the hidden factors behind it, and its `source` if that was drawn along with it."""

    X: Floats
    factors: Floats | None = None
    source: Source | None = None


def rows_from(source: Source, rng: Generator, n: int, p: int) -> Rows:
    sampled = source.sample(rng, n, p)
    X, factors, own_source = sampled if isinstance(sampled, Rows) else Rows(sampled)
    if np.shape(X) != (n, p):
        raise InputError(f"the design returned the shape {np.shape(X)}, not {(n, p)}")
    return Rows(np.asarray(X), factors, own_source or source)


@dataclass(frozen=True, eq=False)
class FactorSource(Source):
    """x = G'h + e for the given loadings G, with h and e standard normal."""

    loadings: Floats

    def sample(self, rng: Generator, n: int, p: int) -> Rows:
        return self.around(rng, rng.standard_normal((n, len(self.loadings))))

    def around(self, rng: Generator, hidden: Floats) -> Rows:
        X = hidden @ self.loadings
        X += rng.standard_normal(X.shape)
        return Rows(X, hidden, self)

    def variance(self, b: Floats, on_factors: Floats | float = 0.0) -> float:
        """var(x'b + h'on_factors)."""
        return float(np.sum((self.loadings @ b + on_factors) ** 2) + b @ b)


@dataclass(frozen=True, eq=False)
class FiniteSource(Source):
    """The rows of one matrix, drawn with replacement, and cut to some of its columns."""

    matrix: Floats
    columns: Any = None

    @property
    def _kept(self) -> Any:
        return slice(None) if self.columns is None else self.columns

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        return self.matrix[rng.integers(len(self.matrix), size=n)][:, self._kept]

    def variance(self, b: Floats) -> float:
        return float(self._times(b).var())

    def mean(self, b: Floats) -> float:
        return float(self._times(b).mean())

    def _times(self, b: Floats) -> Floats:
        padded = np.zeros(self.matrix.shape[1])
        padded[self._kept] = b
        return self.matrix @ padded


@dataclass(frozen=True, eq=False)
class GaussianSource(Source):
    """Gaussian rows with the covariance root' root."""

    root: Floats

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        return rng.standard_normal((n, len(self.root))) @ self.root

    def variance(self, b: Floats) -> float:
        return float(np.sum((self.root @ b) ** 2))


@dataclass(frozen=True, eq=False)
class RotatedSource(Source):
    """x = R u, where u has independent entries with the given sds, and R is a rotation.

    A draw settles R only on the span of its own rows: it takes the orthonormal columns `before`
    to `after`. The rest of R would be a p x p matrix, so two rounds of random signs, a shuffle and
    a cosine transform stand in for a uniform rotation there.
    """

    sds: Floats
    before: Floats
    after: Floats
    seed: np.random.SeedSequence

    def sample(self, rng: Generator, n: int, p: int) -> Floats:
        unrotated = rng.standard_normal((p, n)) * self.sds[:, None]
        return self._rotate(unrotated, is_inverse=False).T

    def variance(self, b: Floats) -> float:
        return float(np.sum((self._rotate(b[:, None], is_inverse=True)[:, 0] * self.sds) ** 2))

    @cached_property
    def _reflections(self) -> list[tuple[Floats, Floats]]:
        """For each frame, LAPACK's packed form of an orthogonal matrix that begins with it."""
        return [qr(frame, mode="raw")[0] for frame in (self.before, self.after)]

    def _rotate(self, columns: Floats, *, is_inverse: bool) -> Floats:
        start, end = self._reflections[:: -1 if is_inverse else 1]
        room, rank = 64 * columns.shape[1], self.before.shape[1]
        coordinates = dormqr("L", "T", *start, columns, room)[0]
        # Each packed form has its frame's columns up to the signs on its diagonal.
        coordinates[:rank] *= np.sign(start[0].diagonal() * end[0].diagonal())[:, None]
        rest, rng = coordinates[rank:], np.random.default_rng(self.seed)
        rounds = [
            (rng.choice((-1, 1), (len(rest), 1)), rng.permutation(len(rest)))
            for _ in range(2 if len(rest) else 0)
        ]
        for signs, order in rounds[:: -1 if is_inverse else 1]:
            if is_inverse:
                rest[order] = idct(rest, norm="ortho", axis=0) * signs
            else:
                rest[:] = dct(rest[order] * signs, norm="ortho", axis=0)
        return dormqr("L", "N", *end, coordinates, room)[0]
