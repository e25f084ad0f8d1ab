"""Saved fits applied to new files, and the files that hold a matrix of predictors."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import io as matrix_market
from scipy import sparse

from puffer_sim import PufferRegressor, fit_path
from puffer_sim.applied import pictures
from puffer_sim.regression.matrix.genotypes import GenotypeStorage


@pytest.fixture(autouse=True)
def _no_pictures(monkeypatch):
    """A saved fit's pictures play no part in a prediction. They are built, but not rendered."""
    monkeypatch.setattr(pictures, "render", lambda *_: [b""])


@pytest.fixture
def frame(command):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((80, 4)), columns=list("abcd"))
    frame["site"], frame["sign"] = np.tile(["North", "East", "West", "South"], 20), "+"
    frame.loc[::3, "sign"] = "-"
    frame["y"] = 2 * frame["a"] + 3 * (frame["site"] == "North") + rng.standard_normal(80)
    frame["id"], frame.loc[5, "a"] = [f"{i:03}" for i in range(80)], np.nan
    frame.to_csv("old.csv", index=False)
    command("fit", "old.csv", "--response", "y", "--id", "id", "--missing", "mean", "--out", "fit")
    return frame


def predicted(command, frame, *options, code=0):
    frame.to_csv("new.csv", index=False)
    result = command("predict", "fit", "new.csv", *options, code=code)
    return result.stderr if code else pd.read_csv(io.StringIO(result.stdout), dtype={"id": str})


def test_predictions_are_the_estimators_in_any_order_of_columns(command, frame):
    levels = [frame["site"] == each for each in ("North", "East", "West", "South")]
    X = np.column_stack(
        [frame[list("abcd")].fillna(frame["a"].mean()), *levels, frame["sign"] == "+"]
    )
    model, rows = PufferRegressor().fit(X, frame["y"]), [6, 3, 5]
    new = frame.loc[rows, ["sign", "site", "d", "c", "b", "a", "id"]].assign(extra="?!")
    found = predicted(command, new.assign(site=new["site"].str.upper()).rename(columns={"a": "A"}))
    assert found["id"].tolist() == ["006", "003", "005"]
    assert_allclose(found["prediction"], model.predict(X[rows]), rtol=1e-8)
    assert_allclose(predicted(command, new[:1])["prediction"], model.predict(X[[6]]), rtol=1e-8)
    found = predicted(command, new[["a", "site"]], "--chosen", "--missing", "drop")["prediction"]
    assert_allclose(found, [*(X[[6, 3]] @ model.coef_ + model.intercept_), np.nan], rtol=1e-8)


def test_what_a_fit_cannot_use_is_named(command, frame):
    assert "no column 'c'" in predicted(command, frame.drop(columns="c"), code=2)
    unseen = predicted(command, frame.replace("West", "Moon"), code=2)
    assert "line 4, column 'site'" in unseen and "'Moon'" in unseen
    assert "line 7, column 'a'" in predicted(command, frame, "--missing", "error", code=2)
    assert "column 'b': 'high'" in predicted(command, frame.assign(b="high"), code=2)
    record = json.loads(Path("fit/fit.json").read_text("utf-8"))
    for change, words in [({"format_version": 99}, "upgrade"), ({"recipe": {}}, "damaged")]:
        Path("fit/fit.json").write_text(json.dumps(record | change), "utf-8")
        assert words in predicted(command, frame, code=2)


def genotypes(n=200, p=300):
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.3, (n, p)).astype(np.int8)
    calls[rng.random((n, p)) < 0.03] = -127
    filled = np.where(calls < 0, np.ma.masked_less(calls, 0).mean(axis=0).data, calls)
    return calls, filled, rng.standard_normal(n), rng.standard_normal(n)


@pytest.mark.parametrize("shape", [(60, 150), (1100, 20)])
@pytest.mark.parametrize("preconditioner", ["none", "puffer", "sketched"])
def test_genotypes_equal_their_filled_matrix(shape, preconditioner):
    calls, filled, age, noise = genotypes(*shape)
    y, options = filled[:, :3].sum(axis=1) + age + noise, {"preconditioner": preconditioner}
    options |= {"max_features": 12, "sample_weight": 1 + np.arange(len(y)) % 3}
    found = fit_path(GenotypeStorage(calls, age[:, None]), y, **options)
    expected = fit_path(np.column_stack([age, filled]), y, **options)
    assert_allclose(found.coefs.toarray(), expected.coefs.toarray(), atol=1e-8)


def test_plink_files_from_fit_to_prediction(command):
    bed_reader = pytest.importorskip("bed_reader")
    calls, filled, age, noise = genotypes()
    y = 1.5 * filled[:, 7] - filled[:, 99] + 2 * age + noise
    about = {"iid": [f"{i:03}" for i in range(200)], "sid": [f"rs{j}" for j in range(300)]}
    alleles = {"allele_1": ["A"] * 300, "allele_2": ["G"] * 300}
    bed_reader.to_bed("study.bed", calls, properties=about | alleles | {"pheno": y.astype(str)})
    pd.DataFrame({"IID": about["iid"], "y": y, "age": age})[::-1].to_csv("y.csv", index=False)
    files = ["study.bed", "--response-file", "y.csv", "--id", "IID", "--response", "y"]
    found = json.loads(command("fit", *files, "--keep", "age", "--json", "--out", "fit").stdout)
    X = np.column_stack([age, filled])
    model = PufferRegressor(keep=[0]).fit(X, y)
    assert found["selected"] == ["age", "rs7", "rs99"]
    assert_allclose(list(found["coefficients"].values()), model.coef_[model.support_])
    assert "rs7 " in command("fit", "study.bed", "--response", "phenotype").stdout
    # A new cohort, with the variants in another order and the other allele counted.
    swapped = {"iid": about["iid"][:9], "sid": about["sid"][::-1]}
    swapped |= {"allele_1": ["G"] * 300, "allele_2": ["A"] * 300}
    others = np.where(calls < 0, -127, 2 - calls.astype(int))[:9, ::-1].astype(np.int8)
    bed_reader.to_bed("new.bed", np.ascontiguousarray(others), properties=swapped)
    output = command("predict", "fit", "new.bed", "--join", "y.csv").stdout
    assert_allclose(pd.read_csv(io.StringIO(output))["prediction"], model.predict(X[:9]), rtol=1e-6)
    Path("new.bim").unlink()
    assert "new.bim must" in command("predict", "fit", "new.bed", code=2).stderr


@pytest.mark.parametrize("name", ["x.npz", "x.mtx", "X.MTX"])
def test_sparse_files(command, name):
    X = sparse.random(150, 400, 0.15, "csr", random_state=0)
    y = 9 * X[:, [4]].toarray().ravel() + np.random.default_rng(0).normal(0, 0.3, 150)
    with Path(name).open("wb") as file:
        (sparse.save_npz if name == "x.npz" else matrix_market.mmwrite)(file, X)
    pd.DataFrame({"y": y}).to_csv("y.csv", index=False)
    arguments = [name, "--response-file", "y.csv", "--response", "y"]
    assert json.loads(command("fit", *arguments, "--json", "--out", "fit").stdout)["selected"] == [
        "x5"
    ]
    found = pd.read_csv(io.StringIO(command("predict", "fit", name).stdout))["prediction"]
    assert_allclose(found, PufferRegressor().fit(X, y).predict(X), atol=1e-7)
    pd.DataFrame({"y": y[1:]}).to_csv("y.csv", index=False)
    assert "150 rows and y.csv has 149" in command("fit", *arguments, code=2).stderr


def test_the_decimal_mark_applies_to_a_second_file(command, frame):
    new = frame.drop(columns="y").head(3).assign(a=[1.125, 2.375, 3.625])
    expected = predicted(command, new)
    new.drop(columns="a").to_csv("rest.csv", index=False, sep=";", decimal=",")
    new[["id", "a"]].to_csv("more.csv", index=False, sep="\t", decimal=",")
    result = command("predict", "fit", "rest.csv", "--join", "more.csv", "--decimal", ",")
    assert_allclose(pd.read_csv(io.StringIO(result.stdout)).iloc[:, -1], expected.iloc[:, -1])


def test_a_short_last_row_with_an_empty_first_cell_is_no_remark(command, frame):
    Path("new.csv").write_text(Path("old.csv").read_text() + ",1.5,2.5\n")
    assert "line 82 has 3 cells" in command("predict", "fit", "new.csv", code=2).stderr


def test_a_kept_column_from_the_file_of_responses_can_be_joined(command, frame):
    frame[["id", "c", "d"]].to_csv("x.csv", index=False)
    frame[["id", "b", "y"]].to_csv("y.csv", index=False)
    frame[["id", "c", "d", "b"]].to_csv("both.csv", index=False)
    files = ["x.csv", "--response-file", "y.csv", "--id", "id", "--response", "y"]
    command("fit", *files, "--keep", "b", "--out", "kept")
    joined = command("predict", "kept", "x.csv", "--join", "y.csv").stdout
    assert joined == command("predict", "kept", "both.csv").stdout
