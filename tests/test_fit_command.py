"""`fit` and `diagnose`, once a file has been read."""

import hashlib
import json
import re
import weakref
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pandas as pd
import pytest
from oracles import equicorrelated

from puffer_sim import PufferRegressor
from puffer_sim.applied import pictures
from puffer_sim.regression.matrix.spectrum import Factorisation
from puffer_sim.tables import dataset


@pytest.fixture
def planted(write):
    X, y, _ = equicorrelated(0, 60, 150, rho=0.8, s=3)
    frame = pd.DataFrame(X).add_prefix("g").rename(columns={"g0": "=$g0$"})
    frame.assign(twin=1 - 2 * X[:, 1], y=y).to_csv("data.csv", index=False)
    return X, y


def test_fit_reports_the_estimators_answer(command, planted):
    model = PufferRegressor().fit(*planted)
    options = ["--response", "Y", "--json", "--out", "out", "--stability"]
    answer = json.loads(command("fit", "data.csv", *options).stdout)
    assert answer["selected"] == ["=$g0$", "g1", "g2"]
    assert list(answer["coefficients"].values()) == pytest.approx(model.coef_[:3])
    assert answer["intercept"] == pytest.approx(model.intercept_)
    assert answer["identical"] == {"g1": ["twin"]}
    assert set(list(answer["stability"])[:3]) == set(answer["selected"])
    record = json.loads(Path("out/fit.json").read_text("utf-8"))
    assert record["sha256"] == hashlib.sha256(Path("data.csv").read_bytes()).hexdigest()
    assert "\n'=$g0$," in Path("out/coefficients.csv").read_text("utf-8")
    assert Path("out/path.png").read_bytes().startswith(b"\x89PNG")


def test_fit_runs_any_one_path(command, planted):
    options = [
        "--preconditioner",
        "{kind: ridge, tau: 2}",
        "--selector",
        "{kind: fixed_size, size: 2}",
    ]
    output = command("fit", "data.csv", "--response", "y", "--keep", "g7,g8", *options).stdout
    assert "Chose 4 by preconditioner ridge" in output


def test_diagnose_sees_that_correlated_columns_need_help(command, planted, shared_workers):
    output = command("diagnose", "data.csv", "--response", "y", "--signals", 6).stdout
    assert "150 distinct predictors, of rank 59" in output
    assert "Verdict: Preconditioning helps" in output
    gains = re.findall(r"misses ([\d.]+), against ([\d.]+?)[.;]\s", output)
    assert gains and all(float(best) < float(plain) for best, plain in gains)
    assert Path("results/diagnose-data/spectrum.png").exists()


def test_fit_says_how_sure_it_is(command, write):
    X, y, _ = equicorrelated(0, 80, 30, s=2)
    frame = pd.DataFrame(X).add_prefix("g").assign(near=X[:, 1] + 1e-3 * np.sin(np.arange(80)))
    frame.assign(y=np.where(np.arange(80) == 2, np.nan, y + 50 * (np.arange(80) == 9))).to_csv(
        "data.csv", index=False
    )
    output = command("fit", "data.csv", "--response", "y", "--out", "out").stdout
    assert ">99%" in output and "Hard to tell apart" in output and "line 11" in output
    answer = json.loads(Path("out/fit.json").read_text("utf-8"))
    assert len(answer["inclusion"]) == 31 and answer["inclusion"]["g0"] > 0.99
    assert sorted(map(sorted, answer["credible_sets"])) == [["g0"], ["g1", "near"]]
    low, high = answer["intervals"]["g0"]
    assert low < answer["coefficients"]["g0"] < high and not answer["exact"]
    assert Path("out/inclusion.png").read_bytes().startswith(b"\x89PNG")
    assert (
        Path("out/coefficients.csv")
        .read_text("utf-8")
        .startswith("column,coefficient,plain Lasso,probability")
    )
    listed = json.loads(
        command("fit", "data.csv", "--response", "y", "--fdr", 0.4, "--json").stdout
    )
    assert listed["selected"] == ["g0", "g1", "near"]


def test_fit_names_a_leak_and_shows_runners_up(command, write):
    X, y, _ = equicorrelated(0, 60, 20, s=0)
    frame = pd.DataFrame(X).add_prefix("g").assign(y=y, pounds=np.round(2.2046 * y, 4))
    frame.to_csv("data.csv", index=False)
    assert "The fit is exact" in command("fit", "data.csv", "--response", "y").stdout
    output = command(
        "fit", "data.csv", "--response", "y", "--exclude", "pounds", "--out", "o"
    ).stdout
    assert "Chose 0" in output and "runners-up" in output and output.count("\ng") == 5


def test_stability_credits_a_chosen_constant_column(command, write):
    rng = np.random.default_rng(0)
    rows = [f"{5 + 2 * a + e / 4},1,{a},{b}" for a, b, e in rng.standard_normal((40, 3))]
    data = write("ones.csv", "\n".join(["y,ones,a,last", *rows]))
    options = ["--response", "y", "--no-intercept", "--stability", "--json"]
    stability = json.loads(command("fit", data, *options).stdout)["stability"]
    assert stability["ones"] == stability["a"] == 1 and stability.get("last", 0) < 0.2


def test_diagnose_writes_nothing_to_stderr(spawn, write):
    rows = np.random.default_rng(0).standard_normal((30, 4)).round(3).tolist()
    data = write("x.csv", "\n".join(",".join(map(str, row)) for row in ["abcd", *rows]))
    process = spawn("diagnose", data, "--replicates", 3, "--jobs", 2, stdout=PIPE, stderr=PIPE)
    output, errors = process.communicate(timeout=120)
    assert b"Verdict" in output
    assert [line for line in errors.splitlines() if not line.startswith(b"planted")] == []


def answer(command, *arguments):
    return json.loads(command("fit", *arguments, "--json").stdout)


@pytest.mark.parametrize(
    "arguments",
    [
        "diagnose summary.csv --out .",
        "fit coefficients.csv --response y --out .",
        "fit data.csv --response y --response-file coefficients.csv --id g1 --out .",
    ],
)
def test_an_input_is_never_written_over(command, planted, arguments):
    content = Path("data.csv").read_bytes()
    for name in ("summary.csv", "coefficients.csv"):
        Path(name).write_bytes(content)
    assert "is an input" in command(*arguments.split(), code=2).stderr
    assert Path("summary.csv").read_bytes() == Path("coefficients.csv").read_bytes() == content


def test_two_files_are_joined_on_text_and_weighted(command, write):
    X, y, _ = equicorrelated(0, 60, 20, s=3)
    ids, weights = [f"{i:03}" for i in range(60)], np.linspace(0.5, 2, 60)
    pd.DataFrame(X).add_prefix("g").assign(sample=ids).to_csv("x.csv.gz", index=False)
    outcomes = pd.DataFrame({"Sample": ids, "y": y, "w": weights, "other": y + 1})
    outcomes.loc[:1, "Sample"] = ["0", "1"]
    outcomes[::-1].to_csv("y.tsv", sep="\t", index=False)
    files = ["x.csv.gz", "--response", "y", "--response-file", "y.tsv"]
    found = answer(command, *files, "--id", "sample", "--weights", "w")
    expected = PufferRegressor().fit(X[2:], y[2:], sample_weight=weights[2:])
    assert (found["rows"], found["columns"]) == (58, 20)
    assert list(found["coefficients"].values()) == pytest.approx(expected.coef_[:3])
    assert sum("2 unmatched rows" in note for note in found["notes"]) == 2
    assert "pass --id" in command("fit", *files, code=2).stderr
    pd.concat([outcomes, outcomes[5:6]]).to_csv("y.tsv", sep="\t", index=False)
    assert "'005' is also on line 7" in command("fit", *files, "--id", "sample", code=2).stderr


def test_several_responses_share_a_factorisation_and_match_single_fits(command, write, monkeypatch):
    X, y, _ = equicorrelated(0, 60, 90, s=2)
    noise = np.random.default_rng(1).standard_normal(60)
    gappy = np.where(np.arange(60) < 5, np.nan, 4 * X[:, 9] + noise)
    frame = pd.DataFrame(X).add_prefix("g").assign(twin=X[:, 50], y=y, z=3 * X[:, 5] + noise)
    frame.assign(**{"a/b": gappy}).to_csv("data.csv", index=False)
    built, build = [], Factorisation.__init__
    monkeypatch.setattr(Factorisation, "__init__", lambda *both: built.append(1) or build(*both))
    found = answer(command, "data.csv", "--response", "y,a/b", "--response", "z")["responses"]
    assert len(built) == 2  # one for each set of rows
    assert [each["selected"] for each in found.values()] == [["g0", "g1"], ["g9"], ["g5"]]
    alone = answer(command, "data.csv", "--response", "z", "--exclude", "y,a/b")
    assert found["z"]["inclusion"] == alone["inclusion"]
    output = command("fit", "data.csv", "--response", "y,z,a/b", "--out", "out").stdout
    assert output.count("95% interval") == 1
    assert set(pd.read_csv("out/coefficients.csv")["response"]) == {"y", "z", "a/b"}
    assert "a_b, y, z" in command("predict", "out", "data.csv", code=2).stderr
    assert len(command("predict", "out/a_b", "data.csv").stdout.split()) == 61


@pytest.mark.parametrize("p", [10, 30])
def test_a_replayed_draw_can_be_fitted(command, study, p):
    command("replay", study, "--set", f"data.p={p}", "--save", "draw.npz")
    found = answer(command, "draw.npz", "--response", "y")
    assert found["selected"] == ["X1", "X2", "X3"] and found["columns"] == p


def test_the_page_stands_alone_and_keeps_names_as_text(command, write):
    X, y, _ = equicorrelated(0, 40, 3, s=1)
    pd.DataFrame(X, columns=["<b>a", "b", "c"]).assign(y=y).to_csv("data.csv", index=False)
    command("fit", "data.csv", "--response", "y", "--out", "out")
    page = Path("out/report.html").read_text("utf-8")
    assert "&lt;b&gt;a" in page and "<b>" not in page
    assert page.count('src="') == page.count('src="data:image/png') == 3 and "href=" not in page


def test_diagnose_does_not_recommend_what_does_not_help(command, write, shared_workers, drawn):
    X = np.random.default_rng(0).standard_normal((200, 12))
    pd.DataFrame(X).add_prefix("g").to_csv("data.csv", index=False)
    assert "does not clearly help" in command("diagnose", "data.csv").stdout


def test_one_x_is_let_go_before_the_next_is_built(command, write, monkeypatch):
    X, y, _ = equicorrelated(0, 40, 60, s=2)
    gappy = {f"y{k}": np.where(np.arange(40) == k, np.nan, y) for k in range(3)}
    pd.DataFrame(X).add_prefix("g").assign(**gappy).to_csv("data.csv", index=False)
    built, build = [], dataset._Builder._on_rows

    def watched(*arguments):
        assert not any(each() is not None for each in built)
        found = build(*arguments)
        built.append(weakref.ref(found.X if found.X.base is None else found.X.base))
        return found

    monkeypatch.setattr(dataset._Builder, "_on_rows", watched)
    command("fit", "data.csv", "--response", "y0,y1,y2")
    assert len(built) == 3


def test_the_paths_of_a_fit_without_an_intercept_have_none(command, planted, monkeypatch):
    paths = []
    monkeypatch.setattr(pictures, "draw_path", lambda _, path, *rest: paths.append(path) or {})
    command("fit", "data.csv", "--response", "y", "--no-intercept", "--out", "out")
    assert len(paths) == 2 and not any(path.intercepts.any() for path in paths)


def test_a_backward_range_of_lines_is_refused(command):
    output = command("fit", "data.csv", "--response", "y", "--skip-lines", "5-3", code=2).stderr
    assert "such as 2 or 1-3,7" in output
