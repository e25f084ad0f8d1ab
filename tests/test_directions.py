"""The bound that lets a path skip most columns, against the products themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from puffer_sim.regression.matrix.matrix import Matrix
from puffer_sim.regression.path.directions import Directions


def excesses(directions, X, residuals):
    """The bound on each column's largest |correlation|, and the truth."""
    zeros, ones = np.zeros(len(residuals)), np.ones(len(residuals))
    return directions.excess(residuals, zeros, zeros, ones), np.abs(residuals @ X).max(axis=0)


@pytest.mark.parametrize("n", [9, 60, 300])
def test_the_bound_holds_as_directions_are_added_and_forgotten(n):
    rng = np.random.default_rng(n)
    X = (rng.standard_normal((n, 500)) + 3 * rng.standard_normal((n, 1))) * np.geomspace(
        1, 1e5, 500
    )
    directions, residual = Directions(Matrix.of(X)), rng.standard_normal(n)
    for stride in np.tile([1e-7, 1e-3, 0.1, 1.0], 5):
        residuals = residual + stride * rng.standard_normal((12, n)).cumsum(axis=0)
        directions.forget_if_many()
        for slack in (1.0, 0.02):
            directions.cover(residuals, slack)
            bound, truth = excesses(directions, X, residuals)
            assert (bound >= truth).all()
        residual = residuals[-1]


def test_residuals_among_earlier_ones_need_no_new_products():
    rng = np.random.default_rng(0)
    X, residuals = rng.standard_normal((200, 500)), rng.standard_normal((8, 200))
    directions, mixed = Directions(Matrix.of(X)), rng.standard_normal((30, 8)) @ residuals
    assert directions.cover(residuals, 0.02)
    assert not directions.cover(mixed, 0.02)
    assert_allclose(*excesses(directions, X, mixed), rtol=0.01)
