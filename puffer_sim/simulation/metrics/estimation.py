"""Metrics of the coefficients, of their predictions, and of the time that they took."""

import time

import numpy as np
from pydantic import Field

from puffer_sim.errors import InputError
from puffer_sim.regression.data import Data
from puffer_sim.regression.select.refits import Refits
from puffer_sim.simulation.metrics.base import Metric
from puffer_sim.simulation.trial import Trial


class L1Error(Metric):
    """|b - beta|_1 for the selected estimate: on a path, the penalised or the tuned one."""

    kind = "l1_error"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return float(np.abs(trial.coef - trial.beta).sum())


class L2Error(Metric):
    """|b - beta|_2 for the same estimate."""

    kind = "l2_error"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        return float(np.linalg.norm(trial.coef - trial.beta))


class Coefficient(Metric):
    """The selected estimate of coefficient j, counting from 1."""

    kind = "coefficient"
    j: int = Field(ge=1)

    def measure(self, trial: Trial) -> float:
        return float(trial.coef[self.j - 1])


class PredictionError(Metric):
    """|fitted - X beta|^2 for the selected model's least-squares refit, on the draw's own rows.

    It is divided by |X beta|^2, centred, so the empty model scores about 1. An estimate that `cv`
    or `validation` has tuned is scored as it is.
    """

    kind = "prediction_error"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        data, mean = trial.draw.data, trial.draw.mean
        if trial.fit.is_tuned:
            model, intercept = trial.fit.model, trial.fit.predictor.intercept
        else:
            model, intercept = Refits(data, trial.fit.model.support).fit_all()
        fitted = model.values @ data.predictors.storage.entries(model.support) + intercept
        return float(np.mean((fitted - mean) ** 2) / (mean.var() or 1.0))


class RelativeTestError(Metric):
    """The mean squared error on a fresh row, over that of beta itself.

    With independent noise it is 1 + (intercept^2 + (b - beta)' Sigma (b - beta)) / sigma^2. The
    default estimator is scored by its predictions, which average over models.
    """

    kind = "relative_test_error"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        population = trial.draw.population
        if not (least := population.test_error(trial.beta)):
            raise InputError("relative_test_error needs some noise; without it, use pve")
        return population.test_error(*trial.fit.predictor) / least


class VarianceExplained(Metric):
    """The proportion of variance explained: 1 - (mean squared error on a fresh row) / var(y)."""

    kind = "pve"
    better = "higher"

    def measure(self, trial: Trial) -> float:
        population = trial.draw.population
        return 1 - population.test_error(*trial.fit.predictor) / population.response_variance


class Seconds(Metric):
    """The time of one fit from the raw X and y, on one thread.

    It is that of a second fit, which shares no work with any other, and has nothing left to
    import or compile.
    """

    kind = "seconds"
    better = "lower"

    def measure(self, trial: Trial) -> float:
        _, data = trial.fit.model, trial.draw.data
        started = time.perf_counter()
        _ = trial.method.apply(Data(data.X, data.y, data.noise_scales, data.validation)).model
        return time.perf_counter() - started
