"""Numbers such as -999 that stand for a missing value."""

from collections.abc import Iterator

import numpy as np

from puffer_sim.regression.arrays import Floats, Mask
from puffer_sim.tables.dataset import Dataset
from puffer_sim.tables.request import listed

_FAR = 3  # times the range of all the other values
_MOST_EXAMINED = 500  # columns; a code that is in any is nearly always in the first of them
_FEWEST_OTHERS = 5  # different values; with fewer, the column may be categories


def in_response(dataset: Dataset) -> tuple[Mask, list[str]]:
    """The rows whose response is a likely code, and a note if there are any.

    A predictor with the same code on the same rows would explain them, so they cannot be left to
    the model's own outliers. With --na, the user has named all the codes.
    """
    assert dataset.y is not None
    code = None if dataset.table.request.na else _sentinel(dataset.y, may_be_binary=True)
    is_coded = dataset.y == (np.nan if code is None else code)
    if code is None:
        return is_coded, []
    places = listed(dataset.table.places(dataset.rows[is_coded]))
    return is_coded, [
        f"{dataset.response} is {code:g} on {places}, far from its other values, so those rows get"
        f" no weight; if that is a code for a missing value, pass --na {code:g}"
    ]


def among_predictors(dataset: Dataset) -> Iterator[str]:
    if not isinstance(dataset.X, np.ndarray) or dataset.table.request.na:
        return
    X, found = dataset.X, dict[float, list[str]]()
    suspects = _may_be_code(X.min(axis=0)) | _may_be_code(X.max(axis=0))
    for j in np.flatnonzero(suspects)[:_MOST_EXAMINED]:
        if (code := _sentinel(X[:, j])) is not None:
            found.setdefault(code, []).append(dataset.names[j])
    for code, names in found.items():
        yield f"{code:g} in {listed(names)} may mean a missing value; if so, pass --na {code:g}"


def _may_be_code(values: Floats) -> Mask:
    """A negative whole number, or one of nines."""
    return ((values < 0) & (values % 1 == 0)) | np.isin(values, 10 ** np.arange(2, 10) - 1)


def _sentinel(column: Floats, *, may_be_binary: bool = False) -> float | None:
    """A likely code that recurs, in fewer than half the rows, far from every other value."""
    ends = np.array([column.min(), column.max()])
    for code in ends[_may_be_code(ends)]:
        others = np.unique(column[column != code])
        count = np.count_nonzero(column == code)
        is_telling = (count > 1 and len(others) >= _FEWEST_OTHERS) or (
            may_be_binary and others.tolist() in ([0, 1], [1, 2], [-1, 1])
        )
        if is_telling and count < len(column) / 2:
            gap = np.abs(others[[0, -1]] - code).min()
            if gap > _FAR * (others[-1] - others[0]):
                return float(code)
    return None
