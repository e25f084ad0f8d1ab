import hashlib
import json
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from oracles import equicorrelated

from puffer_sim import PufferRegressor
from puffer_sim.tables.dataset import read_dataset

CLEAN = "y,age,dose mg\n1.5,30,0.25\n-2.25,41,1200.5\n3,52,0.125\n4.75,63,7\n"
NUMBERS = [[1.5, 30, 0.25], [-2.25, 41, 1200.5], [3, 52, 0.125], [4.75, 63, 7]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(write, text, name="data.csv", response="y", **options):
    return read_dataset(Path(write(name, text)), response, **options)


def assert_clean(dataset):
    assert dataset.names == ["age", "dose mg"]
    assert_array_equal(np.column_stack([dataset.y, dataset.X]), NUMBERS)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        EUROPEAN,
        EUROPEAN.replace("1200,5", "1.200,5"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " | "),
        CLEAN.replace("dose mg", '"dose mg"').replace(",", "   "),
        CLEAN.replace("y,", " Y ,").replace("\n", "\n\n,,\n"),
        "Trial 7, second export; y values\n\n" + CLEAN,
        "y\n" + EUROPEAN,
        CLEAN.replace("\n", ",,\n"),
        "".join(
            f"{label},{line}\n"
            for label, line in zip(["", 4, 3, 2, 1], CLEAN.split("\n"), strict=False)
        ),
        "y,age,dose mg\n"
        + "".join(f"r{i},{line}\n" for i, line in enumerate(CLEAN.split("\n")[1:5])),
        CLEAN.replace("1200.5", "1\u00a0200.5"),
        ",y,age,dose mg\na,1.5,30,0.25\nb,-2.25,41,1200.5\n"
        "c,3,52,0.125\nd,4.75,63,7\nTotal,7,186,1\n",
        CLEAN + "NA,1,2\n,3,\n",
    ],
)
def test_files_as_people_save_them(write, text):
    assert_clean(read(write, text))


def test_other_formats(write):
    frame = pd.DataFrame(NUMBERS, columns=["y", "age", "dose mg"])
    with pd.ExcelWriter("data.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"notes": ["see the next sheet"]}).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    assert_clean(read_dataset(Path("data.xlsx"), "y"))
    pl.DataFrame(frame.to_dict("list")).write_parquet("data.parquet")
    assert_clean(read_dataset(Path("data.parquet"), "y"))
    assert_clean(read(write, frame.T.to_csv(), transpose=True))
    np.savez("data.npz", X=frame.to_numpy()[:, 1:], y=frame["y"])
    np.save("data.npy", frame.to_numpy())
    for dataset in (read_dataset(Path("data.npz"), "y"), read_dataset(Path("data.npy"), "x1")):
        assert_array_equal(np.column_stack([dataset.y, dataset.X]), NUMBERS)


def test_factors_become_indicators_and_labels_are_left_out(write):
    dataset = read(write, "id,y,site\na,1,North\nb,2,south\nc,3,north\nd,4,East\n", keep=["site"])
    assert (dataset.names, dataset.kept) == (["site=North", "site=south"], [0, 1])
    assert_array_equal(dataset.X, [[1, 0], [0, 1], [1, 0], [0, 0]])
    assert any("id" in note for note in dataset.notes)


def test_missing_predictors_need_a_policy(write):
    text = CLEAN.replace("41", "NA")
    assert_array_equal(read(write, text, missing="drop").y, [1.5, 3, 4.75])
    assert read(write, text, missing="mean").X[1, 0] == pytest.approx(145 / 3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("41", "4l"), ["line 3", "'age'", "'4l'"]),
        (CLEAN.replace("41", ""), ["line 3", "'age'", "--missing"]),
        (CLEAN.replace("41", "inf"), ["line 3", "infinite"]),
        (CLEAN.replace("41,", ""), ["line 3", "2 cells"]),
        (CLEAN.replace("41", "4,1"), ["line 3", "4 cells"]),
        (CLEAN.replace("3,52", "high,52"), ["line 4", "response"]),
        (CLEAN.replace("dose mg", "age"), ["2 columns are named 'age'"]),
        (CLEAN.replace("y,", "yy,"), ["did you mean 'yy'"]),
        ('y,a\n1,"1,200"\n2,"3,400"\n3,5\n', ["--decimal"]),
        ("y;a\n1;1.200\n2;3.400\n3;5\n", ["--decimal"]),
        ("y,a\n1,5%\n2,7%\n3,9%\n", ["line 2", "'5%'"]),
        ("y,a\n", ["no table"]),
        ("", ["no table"]),
    ],
)
def test_a_bad_file_exits_2_with_the_cause(write, command, text, words):
    message = command("fit", write("data.csv", text), "--response", "y", code=2).stderr
    assert all(word in message for word in words), message


def test_another_encoding_is_named_not_guessed(write, command):
    Path("data.csv").write_bytes(CLEAN.replace("age", "âge").encode("cp1252"))
    assert "--encoding" in command("fit", "data.csv", "--response", "y", code=2).stderr
    assert read_dataset(Path("data.csv"), "y", encoding="cp1252").names[0] == "âge"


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


def test_diagnose_sees_that_correlated_columns_need_preconditioning(command, planted):
    output = command("diagnose", "data.csv", "--response", "y", "--signals", 6).stdout
    assert "150 distinct predictors, of rank 59" in output
    assert "Verdict: Preconditioning helps" in output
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
