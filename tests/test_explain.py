"""`explain` against NumPy on the same draw, and its choice of cell and preconditioners."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from puffer_sim.applied.explanation import explain
from puffer_sim.study.config.loading import load_study


@pytest.mark.parametrize("p", [10, 50])
def test_the_numbers_are_those_of_the_preconditioned_matrix(study, p):
    found = explain(load_study(study), {"p": str(p)}, None, 1)
    Z = found.draw.data.X - found.draw.data.X.mean(axis=0)
    Z /= np.linalg.norm(Z, axis=0)
    U, _, Vt = np.linalg.svd(Z, full_matrices=False)
    rank = min(29, p)
    for view, A in zip(found.views, [Z, U[:, :rank] @ Vt[:rank]], strict=True):
        values = np.linalg.svd(A, compute_uv=False)[:rank]
        assert_allclose(view.singular_values, values / values[0])
        assert_allclose(view.correlations, np.corrcoef(A.T)[np.tril_indices(p, -1)], atol=1e-9)
        terms = np.abs(A[:, 3:].T @ A[:, :3] @ np.linalg.solve(A[:, :3].T @ A[:, :3], np.ones(3)))
        assert_allclose(view.terms, [0, 0, 0, *terms], atol=1e-9)


def test_it_says_which_cell_it_took_and_where_it_wrote(command, study):
    output = command("explain", study, "--set", "data.p=[10, 20, 50]").stdout
    assert "replicate 0 at p = 20" in output and "middle value of p" in output
    for extension, start in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        path = Path(f"results/small/small-explain.{extension}")
        assert str(path) in output and path.read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("methods", "kinds"),
    [
        ("{a: auto}", ["none", "puffer"]),
        ("{a: {penalty: mcp}}", ["none", "puffer"]),
        ("{a: {preconditioner: trim}, b: {preconditioner: trim, penalty: mcp}}", ["none", "trim"]),
        (
            "{a: {preconditioner: {kind: hard, tau: [0.1, 0.2]}}, b: {preconditioner: trim}}",
            ["none", "hard (tau = 0.2)", "trim"],
        ),
    ],
)
def test_the_preconditioners_are_the_configs(study, methods, kinds):
    loaded = load_study(study, overrides=[f"methods={methods}", "metrics=l2_error"])
    assert [view.name for view in explain(loaded, {}, None, 0).views] == kinds


def test_cells_with_different_parameters_can_be_told_apart(study):
    design = "data.design=[independent, {kind: block, rho: [0.2, 0.4, 0.6]}]"
    loaded = load_study(study, overrides=[design])
    assert explain(loaded, {"p": "10"}, None, 0).parameters == {
        "p": 10,
        "design": "block",
        "rho": 0.4,
    }
    assert "rho" not in explain(loaded, {"design": "independent"}, None, 0).parameters


@pytest.mark.parametrize(
    "settings",
    [
        ["data.signal.s=0"],
        ["data.p=3"],
        ["data.p=1", "data.signal.s=1"],
        ["data.signal.s=40", "data.p=50"],
    ],
)
def test_extreme_cells_can_be_drawn(command, study, settings):
    command("explain", study, *(word for each in settings for word in ("--set", each)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--where", "p=7"], "no cell has p = 7; choose from 10, 50"),
        (["--where", "n=7"], "no cell has n = 7; choose from 30"),
        (["--where", "q=7"], "unknown parameter 'q'"),
        (["--where", "p"], "NAME=VALUE"),
        (["--method", "pufer"], "did you mean 'puffer'"),
        (["--set", "methods.lasso=auto", "--method", "lasso"], "follows no path"),
        (["--set", "methods.puffer.preconditioner=scaled_puffer"], "preconditioner scaled_puffer"),
    ],
)
def test_mistakes_are_named(command, study, arguments, cause):
    assert cause in command("explain", study, *arguments, code=2).stderr
