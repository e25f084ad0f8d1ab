"""data/r_paths.json holds paths from R 4.4: lars 1.3, plus 1.0 and glmnet 5.0."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from puffer_sim import fit_path

PROBLEMS = json.loads((Path(__file__).parent / "data/r_paths.json").read_text("utf-8"))
CASES = [
    pytest.param(problem["X"], problem["y"], path, id=f"{problem['name']}-{index}")
    for problem in PROBLEMS
    for index, path in enumerate(problem["paths"])
]


@pytest.mark.parametrize(("X", "y", "expected"), CASES)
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
