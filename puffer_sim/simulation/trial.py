"""What a metric is given: one fit beside the truth."""

import math
from collections.abc import Hashable
from contextlib import suppress
from copy import deepcopy
from functools import cached_property

import numpy as np
from scipy.linalg import orth

from puffer_sim.regression.arrays import Floats, reciprocal, row_lengths
from puffer_sim.regression.data import Data
from puffer_sim.regression.matrix.predictors import Predictors
from puffer_sim.regression.path.conditions import Conditions, visits
from puffer_sim.regression.path.path import Path
from puffer_sim.regression.path.penalties import Lasso
from puffer_sim.regression.path.solution import Limits
from puffer_sim.regression.precondition.problem import Problem
from puffer_sim.regression.select.fit import Fit, PathFit
from puffer_sim.regression.select.methods import Method
from puffer_sim.simulation.draw import Draw

_CORRELATED_COLUMNS = 500


class Trial:
    """A fit beside the truth. What several metrics need is computed once, and only if asked for."""

    def __init__(self, draw: Draw, method: Method, data: Data | None = None) -> None:
        """`data` stands in for the draw's own, if the method needs a copy."""
        self.draw, self.method, self.beta = draw, method, draw.beta
        self.fit = method.apply(data or draw.data)

    @cached_property
    def coef(self) -> Floats:
        """The selected estimate, in the units of X."""
        return self.fit.model.dense(len(self.beta))

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.fit.problem, self.draw.truth)

    @cached_property
    def correlations(self) -> Floats:
        """Pairwise, among the columns of A: all of them, or up to 500 evenly spaced."""
        problem, key = self.fit.problem, self._key_of_matrix()
        if key is None:
            return _correlations(problem)
        # Every draw from a real design has the same X, so they are found once for all of them.
        shared = self.fit.data.predictors.shared
        if key not in shared:
            shared[key] = _correlations(problem)
        return shared[key].copy()

    def _key_of_matrix(self) -> Hashable:
        """The settings that make A from X; None if A may depend on the rest of the draw too."""
        if not isinstance(self.fit, PathFit):
            return None
        method = self.fit.method
        if method.preconditioner.weights_by_noise or not method.preconditioner.is_built_in():
            return None
        return "correlations", method.preconditioner, method.fit_intercept, method.standardize

    def signal_to_noise(self, problem: Problem, *, within_span: bool = False) -> float:
        """|F X beta| / |F e|. `within_span` counts only the noise that some b could fit."""
        vectors = np.stack([self.draw.mean, self.draw.errors])
        vectors = problem.precondition(problem.data.Z.space.embed(vectors))
        if within_span:
            vectors[1] = _part_in_span(problem, vectors[1], self.draw.data.predictors)
        signal, noise = row_lengths(vectors)
        return float(signal / noise) if noise else np.inf

    def recovers(self, *, signed: bool) -> bool:
        """Whether some lambda gives the true support or signs. Other methods have one model."""
        if not isinstance(self.fit, PathFit):
            if signed:
                return np.array_equal(np.sign(self.coef), np.sign(self.beta))
            return np.array_equal(self.coef != 0, self.beta != 0)
        if self._has_closed_form:
            return self.conditions.recovers_signs if signed else self.conditions.recovers_support
        return visits(self._whole_path, self.draw.truth, signed=signed)

    @cached_property
    def early_stop(self) -> str | None:
        """Why the selected model may not be the one that the method defines."""
        return self.fit.early_stop

    def early_stop_of_recovery(self, *, signed: bool) -> str | None:
        """Why the path might have found the truth, had it gone on."""
        if not isinstance(self.fit, PathFit):
            return self.early_stop
        is_settled = self._has_closed_form or self.recovers(signed=signed)
        return None if is_settled else self._whole_path.early_stop

    @property
    def _has_closed_form(self) -> bool:
        assert isinstance(self.fit, PathFit)
        method = self.fit.method
        return (type(method.penalty), method.engine, method.family) == (Lasso, "exact", "gaussian")

    @cached_property
    def _whole_path(self) -> Path:
        assert isinstance(self.fit, PathFit)
        # A logistic path is on a grid, and only with a limit on its size does it visit each size.
        return self.fit.trace(Limits(self.fit.data.p if self.fit.family == "binomial" else None))


class PrivateTrial(Trial):
    """For a user's metric: copies, made when first used, that it may change as it likes."""

    def __init__(self, shared: Trial) -> None:
        self._shared, self.method, self.beta = shared, shared.method, shared.beta.copy()

    @cached_property
    def coef(self) -> Floats:
        return self._shared.coef.copy()

    @cached_property
    def draw(self) -> Draw:  # type: ignore[override]
        return deepcopy(self._shared.draw)

    @cached_property
    def fit(self) -> Fit:  # type: ignore[override]
        # The shared fit does the work once. If it fails, so will the copy when it is asked.
        with suppress(Exception):
            _ = self._shared.fit.model
        return deepcopy(self._shared.fit)

    @cached_property
    def early_stop(self) -> str | None:
        has_model = "coef" in vars(self) or "model" in vars(vars(self).get("fit", self))
        return self._shared.early_stop if has_model else None


def _correlations(problem: Problem) -> Floats:
    varying = np.flatnonzero(problem.units)
    step = max(math.ceil(len(varying) / _CORRELATED_COLUMNS), 1)
    columns = problem.unrotate(problem.take(varying[::step]))
    columns = columns - columns.mean(axis=1, keepdims=True)
    columns *= reciprocal(row_lengths(columns))[:, None]
    return (columns @ columns.T)[np.tri(len(columns), k=-1, dtype=bool)]


def _part_in_span(problem: Problem, vector: Floats, predictors: Predictors) -> Floats:
    """The projection on the columns of F X."""
    Z = problem.data.Z
    dimension = Z.space.n_rows - len(Z.space.removed)
    if Z.n_varying >= dimension and Z.factorisation.spectrum().rank >= dimension:
        return vector
    # The span of X itself is kept, since every method and every draw of a real design needs it.
    is_plain = type(problem) is Problem and problem.Z is predictors.matrix(Z.space.centered)
    bases, key = predictors.shared if is_plain else {}, ("span", Z.space.centered)
    if key not in bases:
        columns = problem.take(np.flatnonzero(problem.units))
        bases[key] = orth(columns.T * reciprocal(row_lengths(columns)))
    return bases[key] @ (vector @ bases[key])
