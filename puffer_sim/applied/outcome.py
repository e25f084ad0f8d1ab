"""Whether a response is a yes or a no, and which of its two values is the yes."""

from typing import NamedTuple

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Mask
from puffer_sim.regression.path.solvers import Family
from puffer_sim.tables.dataset import Dataset
from puffer_sim.tables.request import matches


class Outcome(NamedTuple):
    y: Floats
    classes: tuple[str, str] | None  # the labels of 0 and 1, if the fit is logistic

    @property
    def family(self) -> Family:
        return "binomial" if self.classes else "gaussian"


def outcome_of(
    dataset: Dataset, is_used: Mask, family: Family | None, positive: str | None
) -> Outcome:
    """With no `family`, two values are two classes. The yes is `positive`, or else the later."""
    assert dataset.y is not None
    values, where = np.unique(dataset.y[is_used]), f"{dataset.table.path}: {dataset.response}"
    if family == "binomial" and len(values) != 2:
        raise InputError(f"{where} has {len(values):,} values, and --family binomial needs two")
    if family == "gaussian" or len(values) != 2:
        if positive is not None and len(values) == 2:
            raise InputError("--positive is for a logistic fit, and --family gaussian is not one")
        return Outcome(dataset.y, None)
    first, second = dataset.words or (f"{value:.15g}" for value in values)
    is_yes = dataset.y == values[1]
    if positive is None or matches([first, second], positive) == [1]:
        return Outcome(is_yes.astype(float), (first, second))
    if not matches([first], positive):
        raise InputError(f"{where} is {first} or {second}, so --positive cannot be {positive}")
    return Outcome((~is_yes).astype(float), (second, first))
