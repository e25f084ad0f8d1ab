"""The distribution of (x, y) behind one draw: its moments, and fresh rows from it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator, SeedSequence

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, as_vector
from puffer_sim.regression.data import Data
from puffer_sim.regression.path.path import Model
from puffer_sim.simulation.noise import Errors, GaussianNoise, Noise, Response
from puffer_sim.simulation.sources import FactorSource, Rows, rows_from

# The streams of random numbers that branch from a replicate's seed.
DRAW_STREAM, FIT_STREAM, METRIC_STREAM, _MOMENTS, _VALIDATION, _TEST, _ON_REQUEST = range(7)
# A mean square on this many rows is off by 3%, which a few replicates average away.
_TEST_ROWS = 2000
_MOST_TEST_ENTRIES = 1 << 23  # 64 MiB; beyond it there are only as many test rows as X has


class Sample(NamedTuple):
    X: Floats
    y: Floats
    errors: Floats  # y - X beta
    scales: Floats


class Population:
    """It completes the draw's own rows first, since those may settle the noise's level."""

    def __init__(
        self, rows: Rows, beta: Floats, noise: Noise, rng: Generator, seed: SeedSequence
    ) -> None:
        assert rows.source is not None
        self._source, self._shape, self._seed = rows.source, rows.X.shape, seed
        self._beta, self._truth = beta.copy(), Model.of(beta)
        self._is_ours = type(rows.source).__module__.startswith("puffer_sim.")
        self._is_ours &= noise.is_built_in()
        self._validation_samples: dict[int, Sample] = {}
        mean = self.signal(rows.X)
        self._noise = noise.calibrated(mean, lambda: self.variance(self._beta))
        errors = self._noise.sample(rng, mean.copy(), rows.factors)
        self._effects = self._noise.effects(rng, rows)
        self.own_sample = self._observed(rows, mean, errors)

    def __deepcopy__(self, memo: object) -> Self:
        """Copies of a draw share it, and the rows that it has drawn."""
        return self

    def signal(self, X: Floats) -> Floats:
        """X beta."""
        return X[:, self._truth.support] @ self._truth.values

    @cached_property
    def sigma(self) -> float:
        """The noise's `sigma`; for a noise without one, the root-mean-square of y - X beta."""
        if isinstance(self._noise, GaussianNoise):
            return self._noise.sigma
        return float(np.mean(self._test.errors**2) ** 0.5)

    def variance(self, b: Floats) -> float:
        """b' Sigma b."""
        if (known := self._source.variance(b)) is not None:
            return float(known)
        return float(np.var([rows.X @ b for rows in self._unlabelled], ddof=1))

    def test_error(self, b: Floats, intercept: float = 0.0) -> float:
        """E (y - intercept - x'b)^2 on a fresh row; a built-in noise counts as N(0, sigma^2)."""
        mean, variance = self._misses(b)
        return variance + (mean - intercept) ** 2

    @property
    def response_variance(self) -> float:
        return self._misses(np.zeros(len(self._beta)))[1]

    def _misses(self, b: Floats) -> tuple[float, float]:
        """The mean and variance of y - x'b: in closed form if there is one, else on fresh rows."""
        if not isinstance(self._noise, GaussianNoise):
            misses = self._test.y - self._test.X @ b
            return float(misses.mean()), float(misses.var())
        source, (on_columns, on_factors), variance = self._source, self._effects, None
        gap = self._beta - b + (0.0 if on_columns is None else on_columns)
        if on_factors is None:
            variance = source.variance(gap)
        elif isinstance(source, FactorSource):
            variance = source.variance(gap, on_factors)
        if variance is not None:
            return source.mean(gap), variance + self.sigma**2
        gaps = [rows.X @ (self._beta - b) + self._effects.of(rows) for rows in self._unlabelled]
        return float(np.mean(gaps)), float(np.var(gaps)) + self.sigma**2

    def fresh(self, n: int, stream: int = 0) -> Data:
        if n < 2:
            raise InputError(f"at least 2 fresh rows must be drawn, not {n}")
        return _as_data(self._fresh(n, _ON_REQUEST, stream))

    def validation(self, n: int) -> Data:
        """Every method that asks for this many is given the same rows."""
        if n not in self._validation_samples:
            self._validation_samples[n] = self._fresh(n, _VALIDATION)
        return _as_data(self._validation_samples[n])

    def test(self) -> Data:
        return _as_data(self._test)

    @cached_property
    def _test(self) -> Sample:
        return self._fresh(self._n_test, _TEST)

    @property
    def _n_test(self) -> int:
        n, p = self._shape
        return max(min(_TEST_ROWS, _MOST_TEST_ENTRIES // p), n)

    @cached_property
    def _unlabelled(self) -> list[Rows]:
        """Rows without y, whose level may depend on them."""
        with self._stream(_MOMENTS) as rng:
            return list(self._batches(rng, self._n_test))

    def _fresh(self, n: int, *stream: int) -> Sample:
        samples = []
        with self._stream(*stream) as rng:
            for rows in self._batches(rng, n):
                mean = self.signal(rows.X)
                errors = self._noise.sample(rng, mean.copy(), rows.factors)
                samples.append(self._observed(rows, mean, errors))
        return Sample(*(np.concatenate(parts)[:n] for parts in zip(*samples, strict=True)))

    def _batches(self, rng: Generator, n: int) -> Iterator[Rows]:
        """Each has the draw's own shape, which is the only one that a design has promised."""
        for _ in range(0, n, self._shape[0]):
            yield rows_from(self._source, rng, *self._shape)

    def _observed(self, rows: Rows, mean: Floats, noise: Any) -> Sample:
        n = len(mean)
        if isinstance(noise, Response):
            y = as_vector(noise.y, "the noise's response", n)
            return Sample(rows.X, y, y - mean, np.ones(n))
        errors, scales = noise if isinstance(noise, Errors) else (noise, np.ones(n))
        errors = as_vector(errors, "the noise", n) + self._effects.of(rows)
        if self._noise.is_binary:
            y = (mean + errors > 0).astype(float)
            return Sample(rows.X, y, y - mean, scales)
        return Sample(rows.X, mean + errors, errors, scales)

    @contextmanager
    def _stream(self, *stream: int) -> Iterator[Generator]:
        seed = SeedSequence(self._seed.entropy, spawn_key=(*self._seed.spawn_key, *stream))
        with nullcontext() if self._is_ours else _borrowed_global_generators(seed):
            yield np.random.Generator(np.random.SFC64(seed))


def seed_global_generators(seed: SeedSequence) -> None:
    """Users' code may call np.random or random directly, and must be as repeatable as ours."""
    state = seed.generate_state(4)
    np.random.seed(state)  # noqa: NPY002
    random.seed(state.tobytes())


@contextmanager
def _borrowed_global_generators(seed: SeedSequence) -> Iterator[None]:
    """Whichever method or metric first asks for rows must not have its own numbers moved."""
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    seed_global_generators(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


def _as_data(sample: Sample) -> Data:
    return Data(sample.X, sample.y, sample.scales)
