"""Metrics of the preconditioned data, and of the theory. S is the true support, and A = F X."""

import numpy as np
from pydantic import Field

from puffer_sim.regression.precondition.problem import Problem
from puffer_sim.simulation.metrics.base import Metric
from puffer_sim.simulation.trial import Trial


class _OfProblem(Metric):
    """It describes the preconditioned data, and fits nothing."""

    needs_path = True

    def early_stop(self, trial: Trial) -> None:
        return None


class Irrepresentable(_OfProblem):
    """Equation (7): max |A_Sc' A_S (A_S' A_S)^-1 sign(beta_S)|."""

    kind = "ic"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return trial.conditions.irrepresentable


class LambdaRatio(_OfProblem):
    """Section 2.1.1: lambda_u / lambda_l, the ends of the range where the Lasso's signs are right.

    It is below 1 if there is no such range, and infinite if the range reaches 0.
    """

    kind = "lambda_ratio"
    better = "higher"

    def measure(self, trial: Trial) -> float:
        low, high = trial.conditions.sign_interval
        return high / low if low else np.inf if high else 0.0


class SignalToNoise(_OfProblem):
    """Equation (9): log10(|F X beta| / |F e|)."""

    kind = "snr"
    better = "higher"

    def measure(self, trial: Trial) -> float:
        with np.errstate(divide="ignore"):
            return float(np.log10(trial.signal_to_noise(trial.fit.problem)))


class NoiseInflation(_OfProblem):
    """The factor by which F raises the noise relative to the signal.

    Only noise within the span of the columns counts, since the rest moves no coefficient.
    """

    kind = "noise_inflation"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        problem = trial.fit.problem
        plain = Problem(trial.draw.data.standardized(problem.data.Z.space.centered, True))
        before, after = (trial.signal_to_noise(each, within_span=True) for each in (plain, problem))
        return before / after


class CorrelationMean(_OfProblem):
    """The mean pairwise correlation of A's columns, on up to 500 evenly spaced ones."""

    kind = "corr_mean"

    def measure(self, trial: Trial) -> float:
        return float(trial.correlations.mean())


class CorrelationSd(_OfProblem):
    """The standard deviation of those correlations."""

    kind = "corr_sd"

    def measure(self, trial: Trial) -> float:
        return float(trial.correlations.std())


class Theorem1Bound(Metric):
    """Theorem 1's lower bound on the chance of the right signs at the selected lambda.

    It is 1 - 2 p exp(-lambda^2 d_min^2 / (2 sigma^2)), or 0 where that is negative or the theorem
    does not apply.
    """

    kind = "theorem1_bound"
    needs_path = True

    def measure(self, trial: Trial) -> float:
        data, lam = trial.draw.data, trial.fit.model.lam
        if lam is None or data.n < data.p or (np.abs(trial.draw.truth.values) < 2 * lam).any():
            return 0.0
        assert data.noise_scales is not None
        smallest = trial.fit.problem.data.Z.factorisation.spectrum().values[-1]
        exponent = (lam * smallest / data.noise_scales.max()) ** 2 / 2
        return max(1 - 2 * data.p * float(np.exp(-exponent)), 0.0)


class Gram(_OfProblem):
    """Entry (i, j) of A'A, counting from 1. With j = 0, entry i of A'Fy."""

    kind = "gram"
    i: int = Field(ge=1)
    j: int = Field(ge=0)

    def measure(self, trial: Trial) -> float:
        problem = trial.fit.problem
        first, second = problem.take(np.array([self.i - 1, max(self.j - 1, 0)]))
        return float(first @ (second if self.j else problem.response))
