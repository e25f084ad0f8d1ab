"""Paths from R 4.4. data/r_paths.json is from lars 1.3, plus 1.0 and glmnet 5.0, and
data/r_weighted_paths.json from glmnet 5.0 with weights and penalty factors. Lambdas are converted
to this package's convention.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from puffer_sim import fit_path


def cases(name):
    problems = json.loads((Path(__file__).parent / "data" / name).read_text("utf-8"))
    return [
        pytest.param(problem["X"], problem["y"], path, id=f"{problem['name']}-{index}")
        for problem in problems
        for index, path in enumerate(problem["paths"])
    ]


@pytest.mark.parametrize(("X", "y", "expected"), cases("r_weighted_paths.json"))
def test_weights_and_penalty_factors_match_glmnet(X, y, expected):
    path, lambdas = fit_path(X, y, **expected["options"]), expected["lambdas"]
    assert_allclose([path.coef_at(lam) for lam in lambdas], expected["coefs"], rtol=0, atol=1e-5)
    intercepts = [path.intercept_at(lam) for lam in lambdas]
    assert_allclose(intercepts, expected["intercepts"], rtol=0, atol=1e-5)


@pytest.mark.parametrize(("X", "y", "expected"), cases("r_paths.json"))
def test_path_matches_r(X, y, expected):
    path, count = fit_path(X, y, **expected["options"]), len(expected["lambdas"])
    if expected["options"]["penalty"] == "enet":
        found = [path.coef_at(lam) for lam in expected["lambdas"]]
        assert_allclose(found, expected["coefs"], rtol=0, atol=1e-5)
    else:
        assert_allclose(path.lambdas[:count], expected["lambdas"], rtol=0, atol=1e-8)
        coefs = path.coefs.toarray()[:count]
        assert_allclose(coefs, expected["coefs"], rtol=0, atol=1e-8)
        assert ((coefs == 0) == (np.abs(expected["coefs"]) < 1e-14)).all()
