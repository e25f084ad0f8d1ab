"""What is stored stays true: damage is seen, outputs match their manifest, and old formats open."""

import json
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import SMALL_STUDY, stored
from polars.testing import assert_frame_equal

from puffer_sim import InputError, load_results
from puffer_sim.study.config.loading import load_study
from puffer_sim.study.store import manifest, parts, results

pytestmark = pytest.mark.usefixtures("shared_workers", "drawn")

DATA = Path(__file__).parent / "data"


def flipped(content, place):
    changed = bytearray(content)
    changed[place] ^= 1 << place % 8
    return bytes(changed)


def test_every_flipped_bit_is_detected_and_the_rows_are_recomputed(run):
    expected = run().rows
    (part,) = parts.paths(Path("out"))
    assert len(pl.read_parquet(part)) == 32
    sound = part.read_bytes()
    for place in range(len(sound)):
        with pytest.raises(parts.DamagedError):
            next(parts.slices(part, flipped(sound, place)))
    part.write_bytes(flipped(sound, 700))
    assert load_results("out").is_missing.all()
    assert_frame_equal(run().rows, expected)
    assert not part.exists() and part.with_suffix(".damaged").exists()


def test_a_damaged_part_in_format_1_never_raises(write):
    shutil.copytree(DATA / "format-1", "old")
    (part,), counts = parts.paths(Path("old")), set()
    sound = part.read_bytes()
    for place in range(0, len(sound), 7):
        part.write_bytes(flipped(sound, place))
        counts.add(stored("old"))
    assert 0 in counts


def test_a_truncated_part_is_neither_merged_nor_kept(run, command):
    expected = run().rows
    (part,) = parts.paths(Path("out"))
    shutil.copytree("out", "cut")
    Path("cut/rows", part.name).write_bytes(part.read_bytes()[:-99])
    assert "still missing" in command("merge", "cut", "--out", "merged").stdout
    for target in ("merged", "cut"):
        command("merge", "out", "--out", target)
        assert_frame_equal(load_results(target).rows, expected)


def test_the_summary_and_the_manifest_are_always_of_one_seed(command, study):
    def is_consistent():
        written = pl.read_csv("results/small/summary.csv")["mean"]
        return np.allclose(written, load_results("results/small").summary["mean"])

    command("run", study)
    first = json.loads(Path("results/small/manifest.json").read_text("utf-8"))
    command("run", study, "--seed", 5)
    assert is_consistent()
    command("plot", study)
    assert is_consistent()
    assert json.loads(Path("results/small/manifest.json").read_text("utf-8")) == first
    command("run", study, "--seed", 6, "--shard", "1/2")
    assert sorted(each.name for each in Path("results/small").iterdir()) == [
        "manifest.json",
        "rows",
    ]


def test_two_configs_with_one_name_do_not_share_a_folder_unawares(command, study, write, caplog):
    Path("other").mkdir()
    twin = write("other/small.yaml", SMALL_STUDY.replace("n: 30", "n: 31"))
    command("run", study)
    summary = Path("results/small/summary.csv").read_bytes()
    assert "holds the results of small.yaml" in command("run", twin, code=2).stderr
    assert Path("results/small/summary.csv").read_bytes() == summary
    command("run", twin, "--out", "results/small")
    assert "was last used for small.yaml" in caplog.text


def test_a_manifest_with_no_layout_is_explained_and_mended(run, command, study):
    run()
    content = json.loads(Path("out/manifest.json").read_text("utf-8"))
    del content["layout"]
    Path("out/manifest.json").write_text(json.dumps(content), "utf-8")
    for name in ("status", "plot", "check", "report"):
        assert "has no 'layout'" in command(name, "out", code=2).stderr
    command("plot", study, "--out", "out")
    assert len(load_results("out").rows) == 32


def test_a_manifest_is_read_alike_however_it_is_arranged(write):
    shutil.copytree(DATA / "format-2", "old")
    path = Path("old/manifest.json")
    content, whole = path.read_text("utf-8"), manifest.read(path.parent, with_layout=True)
    assert manifest.read(path.parent) == {k: v for k, v in whole.items() if k != "layout"}
    for indent in (None, 2):
        path.write_text(json.dumps(whole, indent=indent, sort_keys=True) + "\n", "utf-8")
        assert manifest.read(path.parent) == whole
    path.write_text(content[:-50], "utf-8")
    with pytest.raises(InputError, match="not a puffer-sim manifest"):
        manifest.read(path.parent)


def test_reading_takes_little_more_than_the_values(study):
    layout = load_study(study, replicates=125_000).layout
    keys = pl.DataFrame([each._asdict() for each in layout.series]).select(parts.KEYS)
    rows = keys.join(pl.DataFrame({"replicate": np.arange(125_000)}), how="cross")
    blank = pl.lit(None, pl.String)
    rows = rows.with_columns(value=pl.col("replicate") / 2, code=pl.lit("a"), error=blank)
    Path("out/rows").mkdir(parents=True)
    rows.write_parquet("out/rows/large-0.parquet")
    assert max(len(each) for _, each in parts.read(Path("out"))) < len(rows)
    tracemalloc.start()
    summary = results.Results.read(layout, Path("out"), "a").summary
    assert tracemalloc.get_traced_memory()[1] < 30 * len(rows)
    tracemalloc.stop()
    assert summary["mean"].to_list() == [124_999 / 4] * 8
    assert summary["sd_of_replicates"][0] == pytest.approx(np.arange(125_000).std(ddof=1) / 2)


@pytest.mark.parametrize("format", ["format-1", "format-2"])
def test_results_in_each_released_format_open_whole(command, write, format):
    shutil.copytree(DATA / format, "old")
    expected = Path("old/summary.csv").read_bytes()
    old = load_results("old")
    assert len(old.rows) == {"format-1": 48, "format-2": 40}[format]
    assert old.rows["error"].str.starts_with("ZeroDivisionError").any()
    command("plot", "old")
    assert Path("old/summary.csv").read_bytes() == expected
    # Keys are part of the format: the config must still find its rows.
    assert (
        "no results" not in command("plot", write("small.yaml", SMALL_STUDY), "--out", "old").output
    )


def test_a_later_format_is_refused_and_left_alone(command, study):
    Path("out").mkdir()
    Path("out/manifest.json").write_text('{"format_version": 99}', "utf-8")
    assert "upgrade" in command("run", study, "--out", "out", code=2).stderr
    assert [each.name for each in Path("out").iterdir()] == ["manifest.json"]


def test_a_config_finds_the_rows_that_another_release_stored_for_its_plugin(command, write):
    shutil.copytree(DATA / "format-1", "old")
    write("parts.py", "from puffer_sim import Method\nclass Bad(Method):\n    kind = 'fragile'")
    text = SMALL_STUDY.replace("selector:", "  bad: fragile\nplugins: parts.py\nselector:")
    status = command("status", write("small.yaml", text), "--out", "old").stdout
    assert status.split("\nall")[-1].split()[2] == "0"


def test_a_merge_brings_an_earlier_copy_up_to_date(run, command):
    run()
    (part,) = parts.paths(Path("out"))
    shutil.copytree("out", "early")
    Path("early/rows", part.name).write_bytes(parts.sealed(pl.read_parquet(part)[:5]))
    for source in ("early", "out", "early"):
        command("merge", source, "--out", "merged")
    assert stored("merged") == 32


def test_rows_from_other_code_are_not_inherited(run, write):
    expected = run(folder="results/small").summary
    (part,) = parts.paths(Path("results/small"))
    part.write_bytes(
        parts.sealed(pl.read_parquet(part).with_columns(code=pl.lit("old"), value=9.0))
    )
    child = run(folder="results/child", config=write("child.yaml", "extends: small"))
    assert_frame_equal(child.summary, expected)
    assert stored("results/child") == 32


def test_commands_that_only_read_leave_the_engine_unloaded(write):
    shutil.copytree(DATA / "format-2", "old")
    code = """if True:
        import sys, puffer_sim.applied.prediction
        from puffer_sim.cli import cli
        for line in ("status old", "compare old/summary.csv old/summary.csv"):
            cli(line.split(), standalone_mode=False)
        assert not {"numba", "matplotlib"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", code], check=True)
