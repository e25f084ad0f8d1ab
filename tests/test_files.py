import bz2
import gzip
import json
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from puffer_sim import InputError
from puffer_sim.tables import delimited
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
        CLEAN.replace("\n", ",\n").replace("mg,", "mg,unused"),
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
    assert_clean(read(write, frame.assign(Total=frame.sum(axis=1)).T.to_csv(), transpose=True))
    np.savez("data.npz", X=frame.to_numpy()[:, 1:], y=frame["y"])
    np.save("data.npy", frame.to_numpy())
    for dataset in (read_dataset(Path("data.npz"), "y"), read_dataset(Path("data.npy"), "x1")):
        assert_array_equal(np.column_stack([dataset.y, dataset.X]), NUMBERS)


def test_factors_become_indicators_and_labels_are_left_out(write):
    dataset = read(write, "id,y,site\na,1,North\nb,2,south\nc,3,north\nd,4,East\n", keep=["site"])
    assert (dataset.names, dataset.kept) == (["site=south", "site=East"], [0, 1])
    assert_array_equal(dataset.X, [[0, 0], [1, 0], [0, 0], [0, 1]])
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
        ("party,v,w\nd,y,n\nr,n,y\nd,y,y\nr,n,n\n", ["unknown column 'y'"]),
        ("y,a\nNA,1\n,2\n3,4\n", ["only 1 usable", "2 rows with no response"]),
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


def test_each_column_has_its_own_decimal_mark(write):
    rows = ["1,5;1.25;1.200,5;0,5", "2,5;2.125;950,25;1,200", "3,5;3;1.100;7"]
    dataset = read(write, "\n".join(["y;a;b;c", *rows]))
    assert_array_equal(dataset.X.T, [[1.25, 2.125, 3], [1200.5, 950.25, 1100], [0.5, 1.2, 7]])


@pytest.mark.parametrize("separator", ["\t", ";", ","])
@pytest.mark.parametrize("mark", [".", ","])
def test_no_cell_changes_scale_because_of_another_column(write, separator, mark):
    readings = set()
    for other in ["7", "0.5", '"0,5"', "text"]:
        rows = [f'{i}{separator}"{i}{mark}250"{separator}{other}' for i in (1, 2, 3)]
        text = "\n".join([separator.join("yab"), *rows])
        for exclude in ([], ["b"]):
            try:
                readings.add((len(exclude), read(write, text, exclude=exclude).X[0, 0]))
            except InputError as error:
                assert "--decimal" in str(error)
                readings.add((len(exclude), None))
    assert len({value for _, value in readings} - {None}) <= 1
    assert len({value for is_excluded, value in readings if is_excluded}) == 1


def test_an_excluded_column_can_hold_anything(write):
    junk = ["junk", "inf", '"1,200"', "#DIV/0!", ""]
    lines = [f"{line},{cell}" for line, cell in zip(CLEAN.split("\n"), junk, strict=False)]
    assert_clean(read(write, "\n".join(lines), exclude=["junk"]))


def workbook(rows):
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            sheet.write_row(i, 0, row)
        if len(rows) == 5:
            sheet.write_formula(4, 1, "=1/0", None, "#DIV/0!")
    return Path("data.xlsx")


def test_typed_cells_are_not_parsed_again(write):
    rows = [["y", "a"], [1, 1.752], [2, "1,8"], [3, 2.5]]
    assert read_dataset(workbook(rows), "y").X.ravel().tolist() == [1.752, 1.8, 2.5]
    with pytest.raises(InputError, match="row 5, column 'a': '#DIV/0!'"):
        read_dataset(workbook([*rows, [4, 0]]), "y", missing="mean")
    codes = pl.Series(["1", "2", "3", "1"])
    frame = pl.DataFrame({"y": [1, 2, 3, 4], "site": codes.cast(pl.Categorical), "zip": codes})
    frame.write_parquet("data.parquet")
    dataset = read_dataset(Path("data.parquet"), "y", exclude=["zip"])
    assert dataset.names == ["site=1", "site=2", "site=3"]
    with pytest.raises(InputError, match="stored as text"):
        read_dataset(Path("data.parquet"), "y")


@pytest.mark.parametrize("last", [3, 4])
def test_no_row_vanishes_between_paired_quotes(write, last):
    notes = ["note", "ok", '"cloudy', "ok", "ok"]
    notes[last] = 'rain"'
    lines = [f"{line},{note}" for line, note in zip(CLEAN.split("\n"), notes, strict=False)]
    with pytest.raises(InputError, match="line 3 opens a quote"):
        read(write, "\n".join(lines), exclude=["note"])
    lines[2], lines[last] = lines[2] + ',\nthen sun"', lines[last].replace('rain"', '5" of rain')
    assert_clean(read(write, "\n".join(lines), exclude=["note"]))


@pytest.mark.parametrize(
    ("foot", "rows"),
    [
        ("Total,36,8,204\nMean,4.5,1,25.5\nSD,2.4,0,22\nn,8,8,8", 8),
        ("Max,8,1,64\nMin,1,1,1", 8),
        (",36,8,204", 8),
        ("Max,3,1,7", 9),
        ("Mean Machine,3,1,7", 9),
        ("Source: a survey", 8),
    ],
)
def test_summary_rows_go_and_a_person_called_max_stays(write, foot, rows):
    body = "".join(f"s{i},{i},1,{i * i}\n" for i in range(1, 9))
    assert len(read(write, f"id,y,a,b\n{body}{foot}", id="id").y) == rows


@pytest.mark.parametrize(
    ("levels", "names"),
    [
        ("AA Aa aa AA", ["g=AA", "g=Aa", "g=aa"]),
        ("A a a A", ["g=a"]),
        ("no Yes NO yes", ["g=Yes"]),
        ("caf\u00e9 bar cafe\u0301 Bar.", ["g=caf\u00e9"]),
        ("+ - - +", ["g=+"]),
    ],
)
def test_case_and_signs_can_be_levels(write, levels, names):
    rows = [f"{i},{level}" for i, level in enumerate(levels.split())]
    assert read(write, "\n".join(["y,g", *rows])).names == names


def test_na_replaces_the_missing_codes(write):
    text = "y,region,a\n1,NA,1\n2,EU,-9\n3,NA,3\n4,EU,5\n"
    dataset = read(write, text, na=["-9"], missing="mean")
    assert dataset.names == ["region=NA", "a"] and dataset.X[1].tolist() == [0, 3]


def test_the_spelling_of_levels_changes_nothing(write, command):
    rng = np.random.default_rng(0)
    groups = np.append(rng.integers(1, 6, 79), 0)
    y, found = 2 * (groups == 1) + rng.standard_normal(80) + 9 * (groups == 0), []
    for spelling in ("abcdef", "zyxwvu"):
        frame = pd.DataFrame({"y": y, "g": [f"{spelling[k]}1" for k in groups]})
        text = command(
            "fit", write("d.csv", frame.to_csv(index=False)), "--response", "y", "--json"
        )
        found.append(json.loads(text.stdout))
    assert list(found[0]["inclusion"].values()) == list(found[1]["inclusion"].values())
    assert {"g=b1"} <= set(found[0]["selected"]) <= {"g=b1", "g=a1"}


def test_too_few_complete_rows_names_the_columns(write):
    with pytest.raises(InputError, match=r"Most gaps are in b \(3\), a \(1\)"):
        read(write, "y,a,b,c\n1,,2,1\n2,1,,2\n3,2,,4\n4,5,,3\n", missing="drop")


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_text(write, module):
    path = Path("data.csv" + {gzip: ".gz", bz2: ".bz2", lzma: ".xz"}[module])
    path.write_bytes(module.compress(EUROPEAN.encode()))
    assert_clean(read_dataset(path, "y"))
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="decompressed"):
        read_dataset(path, "y")


@pytest.mark.parametrize("widest_typed", [0, 1000])
def test_a_fault_in_any_block_is_found_on_its_line(write, monkeypatch, widest_typed):
    for name, value in [
        ("_BLOCK_BYTES", 300),
        ("_SPLIT_BYTES", 300),
        ("_WIDEST_TYPED", widest_typed),
    ]:
        monkeypatch.setattr(delimited, name, value)
    lines = ["y,g,a", *(f'{i},"{"pq"[i % 2]}",{i / 4}' for i in range(200))]
    dataset = read(write, "\r\n".join([*lines[:99], "", *lines[99:], ",,"]))
    assert_array_equal(dataset.X.T, [np.arange(200) % 2, np.arange(200) / 4])
    for fault in ["7,p", "7,p,1,1", "7,p,1x", '7,"p,1', "7,p,"]:
        with pytest.raises(InputError, match="line 152"):
            read(write, "\n".join([*lines[:151], fault, *lines[151:]]))


FAULTS = Path(__file__).parent / "data/faults"


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("open-quote.csv", "", ["line 9"]),
        ("mixed-decimal-marks.csv", "", ["'ph'", "--decimal"]),
        ("no-header.csv", "--response 3", ["no header", "--no-header"]),
        ("units-in-cells.csv", "", ["'dose'", "without units"]),
        ("constant-response.csv", "", ["constant"]),
        ("units-row.csv", "", ["--skip-lines 2"]),
    ],
)
def test_a_faulty_file_that_is_refused(command, name, options, words):
    message = command("fit", FAULTS / name, *(options or "--response y").split(), code=2).stderr
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("name", "options", "shape", "effects"),
    [
        ("mixed-decimal-marks.csv", "y --decimal .", (24, 2), {"ph": 2}),
        ("total-then-mean.csv", "y", (24, 2), {}),
        ("transpose-drops-first-variable.csv", "y --transpose --missing drop", (22, 3), {"a": 2}),
        ("no-header.csv", "3 --no-header", (24, 2), {"x2": 2}),
        ("baseline-level.csv", "y", (64, 8), {"arm=control": 2}),
        ("minus-as-level.csv", "y", (24, 2), {"a": 2, "status=+": 5}),
        ("sentinel.csv", "y", (24, 2), {"a": 2}),
        ("sentinel.csv", "y --na -200", (19, 2), {"a": 2}),
        ("hash-header.txt", "y", (24, 2), {"a": 2}),
        ("plink-extension.raw", "PHENOTYPE", (24, 2), {}),
        ("geo-matrix.txt", "g0 --transpose", (4, 7), {}),
        ("qtl-csv.csv", "y", (24, 6), {}),
        ("units-row.csv", "y --skip-lines 2", (24, 2), {"a": 2}),
    ],
)
def test_a_faulty_file_that_is_read(command, name, options, shape, effects):
    found = json.loads(
        command("fit", FAULTS / name, "--json", "--response", *options.split()).stdout
    )
    assert (found["rows"], found["columns"]) == shape
    assert found["coefficients"] == pytest.approx(effects, abs=0.55)
    if (name, options) == ("sentinel.csv", "y"):
        assert found["outliers"] == [f"line {line}" for line in (2, 7, 12, 17, 22)]


def test_long_lines_that_are_nearly_one_number_are_read(write):
    # Split at tabs, each line is one cell of digits, points and commas, until its last value.
    values = np.random.default_rng(0).random((8, 6000))
    values[:, -1] *= -1
    pd.DataFrame(values).add_prefix("g").to_csv("data.csv", index=False)
    assert_array_equal(read_dataset(Path("data.csv"), "g0").X, values[:, 1:])
