"""Numbers that score one method on one draw. S is the true support, and A = F X."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from puffer_sim.errors import InputError
from puffer_sim.regression.component import Component
from puffer_sim.regression.default import method  # noqa: F401  (registers the kind `auto`)
from puffer_sim.regression.precondition.problem import Problem
from puffer_sim.regression.select.refits import Refits
from puffer_sim.simulation.trial import Trial

PROPORTIONS = ("support_recovery", "sign_recovery", "selected_signs", "theorem1_bound")


class Metric(Component):
    """Define `measure`, from `trial.coef`, `trial.beta`, `trial.draw` and `trial.fit`."""

    family = "metric"
    needs_path: ClassVar[bool] = False  # if so, other methods are not measured by it
    better: ClassVar[Literal["lower", "higher"] | None] = None  # a table marks the best method

    @property
    def name(self) -> str:
        """The kind, followed by any parameters that are not at their defaults."""
        return "_".join(map(str, self.identity().values()))

    def measure(self, trial: Trial) -> float:
        raise InputError(f"{type(self).__name__} must define `measure`")

    def early_stop(self, trial: Trial) -> str | None:
        """Why the value just measured rests on a fit that was cut short, if it does."""
        return trial.early_stop


class _OfProblem(Metric):
    """It describes the preconditioned data, and fits nothing."""

    needs_path = True

    def early_stop(self, trial: Trial) -> None:
        return None


class _Recovery(Metric):
    signed: ClassVar[bool]

    def measure(self, trial: Trial) -> float:
        return trial.recovers(signed=self.signed)

    def early_stop(self, trial: Trial) -> str | None:
        return trial.early_stop_of_recovery(signed=self.signed)


class Irrepresentable(_OfProblem):
    """Equation (7): max |A_Sc' A_S (A_S' A_S)^-1 sign(beta_S)|."""

    kind = "ic"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return trial.conditions.irrepresentable


class SupportRecovery(_Recovery):
    """1 if some lambda gives exactly the true support."""

    kind = "support_recovery"
    better = "higher"
    signed = False


class SignRecovery(_Recovery):
    """1 if some lambda gives exactly the true signs."""

    kind = "sign_recovery"
    better = "higher"
    signed = True


class SelectedSigns(Metric):
    """1 if the selected model has exactly the true signs."""

    kind = "selected_signs"
    better = "higher"

    def measure(self, trial: Trial) -> float:
        return np.array_equal(np.sign(trial.coef), np.sign(trial.beta))


class LambdaRatio(_OfProblem):
    """Section 2.1.1: lambda_u / lambda_l, the ends of the range where the Lasso's signs are right.

    It is below 1 if there is no such range, and infinite if the range reaches 0.
    """

    kind = "lambda_ratio"
    better = "higher"

    def measure(self, trial: Trial) -> float:
        low, high = trial.conditions.sign_interval
        return high / low if low else np.inf if high else 0.0


class FalseNegatives(Metric):
    """The number of true variables that the selected model leaves out."""

    kind = "false_negatives"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return float(np.count_nonzero(trial.coef[trial.draw.truth.support] == 0))


class FalsePositives(Metric):
    """The number of variables in the selected model that are not true."""

    kind = "false_positives"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return float(np.count_nonzero(trial.beta[trial.fit.model.support] == 0))


class SelectionErrors(Metric):
    """False negatives plus false positives."""

    kind = "selection_errors"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return FalseNegatives().measure(trial) + FalsePositives().measure(trial)


class BrierScore(Metric):
    """The sum over columns of (probability of inclusion - 1 if true, else 0)^2.

    A method with no probabilities is taken to be certain, and then this is its number of errors.
    """

    kind = "brier_score"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return float(np.sum((trial.fit.doubt.inclusion - (trial.beta != 0)) ** 2))


class ExpectedFalsePositives(Metric):
    """How many of its chosen variables the method itself expects to be false.

    If its probabilities are calibrated, this has the same mean as `false_positives`.
    """

    kind = "expected_false_positives"

    def measure(self, trial: Trial) -> float:
        return float(np.sum(1 - np.asarray(trial.fit.doubt.inclusion)[trial.fit.model.support]))


class IntervalCoverage(Metric):
    """The share of the chosen variables whose 95% interval holds the truth; 1 if none is chosen.

    A method with no intervals gets those of its least-squares refit.
    """

    kind = "interval_coverage"

    def measure(self, trial: Trial) -> float:
        support = trial.fit.model.support
        (low, high), truth = np.asarray(trial.fit.doubt.intervals)[support].T, trial.beta[support]
        return float(np.mean((low <= truth) & (truth <= high))) if len(support) else 1.0


class SetCoverage(Metric):
    """The share of the credible sets that hold a true variable; 1 if there are none.

    For a method with no sets, each chosen variable is one.
    """

    kind = "set_coverage"

    def measure(self, trial: Trial) -> float:
        covered = [trial.beta[each].any() for each in trial.fit.doubt.credible_sets]
        return float(np.mean(covered)) if covered else 1.0


class L2Error(Metric):
    """|b - beta|_2 for the selected estimate: on a path, the penalised one."""

    kind = "l2_error"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return float(np.linalg.norm(trial.coef - trial.beta))


class PredictionError(Metric):
    """|fitted - X beta|^2 for the selected model's least-squares refit, on the draw's own rows.

    It is divided by |X beta|^2, centred, so the empty model scores about 1.
    """

    kind = "prediction_error"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        data, mean = trial.draw.data, trial.draw.mean
        model, intercept = Refits(data, trial.fit.model.support).fit_all()
        fitted = model.values @ data.predictors.storage.entries(model.support) + intercept
        return float(np.mean((fitted - mean) ** 2) / (mean.var() or 1.0))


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


class Coefficient(Metric):
    """The selected estimate of coefficient j, counting from 1."""

    kind = "coefficient"
    j: int = Field(ge=1)

    def measure(self, trial: Trial) -> float:
        return float(trial.coef[self.j - 1])


class Gram(_OfProblem):
    """Entry (i, j) of A'A, counting from 1. With j = 0, entry i of A'Fy."""

    kind = "gram"
    i: int = Field(ge=1)
    j: int = Field(ge=0)

    def measure(self, trial: Trial) -> float:
        problem = trial.fit.problem
        first, second = problem.take(np.array([self.i - 1, max(self.j - 1, 0)]))
        return float(first @ (second if self.j else problem.response))
