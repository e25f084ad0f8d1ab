"""Which rows are separate observations, so that weights and repeated rows give one answer.

A weight could count copies of a row or state its precision. The fit is the same either way, but the
evidence is not: ten copies of a measurement prove no more than one. So rows that are the same in X
and y are merged, and only the ratios of the weights matter. The exception is a table of discrete
values, where separate observations do coincide: there a whole-number weight is that many rows.
"""

from typing import NamedTuple

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.data import Data
from puffer_sim.regression.matrix.duplicates import row_labels
from puffer_sim.regression.matrix.predictors import Predictors

_FEWEST_DISTINCT = 8  # data with fewer different rows than this can only be a table
_MOST_EXPANDED = 1 << 27  # entries of X, once a table of counts is written out: 1 GiB


class Observations(NamedTuple):
    data: Data
    of_row: Indices  # the observation that stands for each original row, or -1 if it has no weight


def observations(data: Data) -> Observations:
    given = data.predictors.weights
    weights = np.ones(data.n) if given is None else given
    rows = np.flatnonzero(weights)
    if len(rows) < 2:
        raise InputError("at least 2 rows (samples) need a positive sample_weight, but 1 has")
    y_values, y_labels = np.unique(data.y[rows], return_inverse=True)
    groups, is_table = np.arange(len(rows)), len(rows) < _FEWEST_DISTINCT
    if len(y_values) < len(rows):
        x_labels = row_labels(data.predictors.matrix())[rows]
        scales = np.zeros(len(rows)) if data.noise_scales is None else data.noise_scales[rows]
        _, first, labels = np.unique(
            np.stack([x_labels, y_labels, scales]), axis=1, return_index=True, return_inverse=True
        )
        groups = np.argsort(np.argsort(first))[labels.ravel()]
        # Rows can coincide by chance only if values of X recur with other y's, and the reverse.
        recurring = max(len(y_values), len(np.unique(x_labels))) < len(first)
        is_table = recurring or len(first) < _FEWEST_DISTINCT
    of_row = np.full(data.n, -1)
    if is_table and given is not None and not (weights % 1).any():
        _require_room(weights, data.p)
        counts = weights.astype(np.intp)
        of_row[rows] = (counts.cumsum() - counts)[rows]
        return Observations(_on_rows(data, np.repeat(np.arange(data.n), counts), None), of_row)
    of_row[rows] = groups = np.arange(len(rows)) if is_table else groups
    if groups.max() == data.n - 1:
        return Observations(data, of_row)
    merged = np.bincount(groups, weights[rows]).astype(float)
    return Observations(
        _on_rows(data, rows[np.unique(groups, return_index=True)[1]], merged), of_row
    )


def _on_rows(data: Data, rows: Indices, weights: Floats | None) -> Data:
    taken = data.rows(rows)
    predictors = Predictors(taken.predictors.storage, weights, data.predictors.covariates)
    return Data(predictors, taken.y, taken.noise_scales)


def _require_room(counts: Floats, p: int) -> None:
    if counts.sum() * (p + 1) > _MOST_EXPANDED:
        raise InputError(
            f"sample_weight counts {counts.sum():,.0f} rows of {p:,} columns, past the limit of"
            f" {_MOST_EXPANDED:,} entries; if the weights are precisions, divide them by their mean"
        )
