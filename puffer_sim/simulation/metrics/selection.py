"""Metrics of which variables were chosen, and of how honest the stated doubt is."""

from typing import ClassVar

import numpy as np

from puffer_sim.simulation.metrics.base import Metric
from puffer_sim.simulation.trial import Trial


class _Recovery(Metric):
    signed: ClassVar[bool]

    def measure(self, trial: Trial) -> float:
        return trial.recovers(signed=self.signed)

    def early_stop(self, trial: Trial) -> str | None:
        return trial.early_stop_of_recovery(signed=self.signed)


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


class ModelSize(Metric):
    """The number of variables in the selected model."""

    kind = "model_size"

    def measure(self, trial: Trial) -> float:
        return len(trial.fit.model.support)


class TruePositiveRate(Metric):
    """The share of the true variables that are selected; 1 if there are none."""

    kind = "tpr"
    better = "higher"

    def measure(self, trial: Trial) -> float:
        return 1 - FalseNegatives().measure(trial) / max(len(trial.draw.truth.support), 1)


class FalseDiscoveryRate(Metric):
    """The share of the selected variables that are not true; 0 if none is selected."""

    kind = "fdr"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return FalsePositives().measure(trial) / max(len(trial.fit.model.support), 1)


class FScore(Metric):
    """2 (true variables selected) / (selected + true): the harmonic mean of tpr and 1 - fdr."""

    kind = "f_score"
    better = "higher"

    def measure(self, trial: Trial) -> float:
        sizes = len(trial.fit.model.support) + len(trial.draw.truth.support)
        return 1 - SelectionErrors().measure(trial) / max(sizes, 1)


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
