import json
import re
import signal
import sys
import time
from contextlib import closing
from pathlib import Path
from subprocess import PIPE

import numpy as np
import polars as pl
import psutil
import pytest
from conftest import stored
from polars.testing import assert_frame_equal

from puffer_sim import InputError, Method, load_results, run_study
from puffer_sim.study.config.loading import load_study
from puffer_sim.study.run import dispatch, memory, runner, worker
from puffer_sim.study.run.backends import LocalBackend
from puffer_sim.study.store import files, results

PARTS = """
    import os, time
    import numpy as np
    from puffer_sim import Method, Metric

    class Slow(Method):
        kind = "slow"
        def fit(self, X, y):
            time.sleep(0.05)
            return X.T @ y + np.random.random()

    class Fragile(Method):
        kind = "fragile"
        crash: bool = False
        def fit(self, X, y):
            if y[3] > 0:
                os._exit(1) if self.crash else 1 / 0
            return X.T @ y

    class Hanging(Method):
        kind = "hanging"
        def fit(self, X, y):
            print("this must not reach the worker's pipe")
            sum(range(10**14 * bool(y[3] > 0)))  # no signal handler or thread can run meanwhile
            return X.T @ y

    class Flaky(Method):
        kind = "flaky"
        needs: str
        def fit(self, X, y):
            return X.T @ y * os.stat(self.needs).st_size

    class Process(Metric):
        kind = "process"
        def measure(self, trial):
            return os.getpid()
"""
SLOW = ["--set", "plugins=parts.py", "--set", "methods.slow=slow", "--replicates", 40]


@pytest.fixture(autouse=True)
def _parts(write):
    write("parts.py", PARTS)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_run_writes_its_files(command, study):
    command("run", study, "--jobs", 1)
    folder = Path("results/small")
    summary, rows = pl.read_csv(folder / "summary.csv"), load_results(folder).rows
    assert summary.columns == [
        "p", "method", "metric", "mean", "sd_of_replicates", "se", "replicates", "failed",
        "stopped_early",
    ]  # fmt: skip
    values = rows.filter(p=10, method="puffer", metric="l2_error")["value"]
    assert summary.row(1)[3:8] == pytest.approx(
        (values.mean(), values.std(), values.std() / 2, 4, 0)
    )
    assert (folder / "small.pdf").read_bytes().startswith(b"%PDF")
    manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
    assert manifest["config"]["data"]["n"] == 30 and manifest["versions"]["blas"]
    (folder / "small.png").unlink()
    command("plot", study, "--set", "title=Another")
    assert (folder / "small.png").exists() and stored(folder) == 32
    assert "no results" in command("plot", study, "--seed", 4, code=2).stderr


def test_only_what_is_new_is_computed(run):
    run()
    run("data.p=[50, 10]", "title=Other", "methods.puffer.label=New", "replicates=2")
    run("methods.renamed={penalty: lasso}", "methods.lasso=")
    assert stored() == 32
    more = [
        "replicates=5",
        "data.p=[10, 20, 50]",
        "methods.mcp={penalty: mcp}",
        "metrics=[ic, snr, l2_error]",
    ]
    extended = run(*more)
    assert stored() == 5 * 3 * 3 * 3
    assert_frame_equal(extended.rows, run(*more, folder="fresh").rows, check_exact=True)


def test_rows_from_other_settings_or_code_are_kept_but_not_mixed(run, monkeypatch, study):
    first = run()
    assert run("data.n=31").other_rows == 32
    assert_frame_equal(run().summary, first.summary)
    monkeypatch.setattr(results, "code_version", lambda: "later")
    layout = load_study(study, replicates=4).layout
    assert results.Results.read(layout, Path("out"), "later").is_missing.all()
    assert_frame_equal(results.Results.read(layout, Path("out")).summary, first.summary)
    with pytest.raises(InputError, match="other versions"):
        worker.run_batch(worker.Job(0, "", "later", (), b"", (), [], None), None)


def test_editing_a_plugin_recomputes_only_its_method(run, write):
    run("plugins=parts.py", "methods.slow=slow")
    write("parts.py", PARTS.replace("X.T @ y +", "X.T @ y -"))
    run("plugins=parts.py", "methods.slow=slow")
    assert stored() == 32 + 8 + 8


def test_a_study_reuses_the_rows_of_the_one_it_extends(run, write):
    run(folder="results/small")
    child = load_study(write("child.yaml", "extends: small\nmetrics: [l2_error]"))
    with closing(LocalBackend(1)) as idle:
        idle.submit = None
        assert not runner.run(child, Path("results/child"), idle).is_missing.any()


def test_workers_and_shards_give_the_same_rows(run, command, study):
    expected = run().rows
    assert_frame_equal(run_study(study, jobs=1), expected, check_exact=True)
    for index in (1, 2, 3):
        assert run(folder=f"shard{index}", shard=(index, 3)).is_missing.any()
    assert sum(stored(f"shard{index}") for index in (1, 2, 3)) == 32
    command("merge", "shard1", "shard2", "shard3", "--out", "merged")
    assert_frame_equal(load_results("merged").rows, expected, check_exact=True)


@pytest.mark.parametrize(("crash", "error"), [(False, "ZeroDivisionError"), (True, "WorkerDied")])
def test_a_failure_costs_only_its_own_fit(run, command, study, crash, error):
    overrides = ["plugins=parts.py", f"methods.bad={{kind: fragile, crash: {crash}}}", "data.p=10"]
    found = run(*overrides)
    doomed = [r for r in range(4) if load_study(study).cells[0].draw(r).data.y[3] > 0]
    failed = found.rows.filter(pl.col("error").is_not_null(), metric="l2_error")
    assert 0 < len(doomed) < 4
    assert failed.select("method", "replicate").rows() == [("bad", r) for r in doomed]
    assert error in failed["error"][0]
    options = [word for each in overrides for word in ("--set", each)]
    before = stored()
    assert error in command("run", study, "--out", "out", *options, code=1).stdout
    assert stored() == before
    assert pl.read_csv("out/summary.csv")["failed"][-1] == len(doomed)
    assert command("status", "out").stdout.split("\nall")[-1].split()[:3] == [
        str(12 - len(doomed)),
        str(len(doomed)),
        "0",
    ]
    if not crash:
        assert (
            "1 / 0" in command("replay", study, *options, "--replicate", doomed[0], code=1).stderr
        )


def test_replay_reproduces_a_row_and_saves_its_data(run, command, study):
    value = run().rows.filter(p=50, method="lasso", metric="l2_error", replicate=2)["value"][0]
    assert "2 cells match" in command("replay", study, code=2).stderr
    output = command("replay", study, "--where", "p=50", "--replicate", 2, "--save", "d.npz").stdout
    assert f"{value:.10g}" in output
    assert np.load("d.npz")["X"].shape == (30, 50)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_killed_and_simultaneous_runs_end_like_a_clean_one(run, spawn, study):
    for way in (signal.SIGKILL, signal.SIGINT):
        before, process = stored(), spawn("run", study, "--out", "out", "--jobs", 1, *SLOW)
        wait_until(lambda: stored() > before)  # noqa: B023
        workers = psutil.Process(process.pid).children()
        process.send_signal(way)
        assert process.wait() == (130 if way == signal.SIGINT else -way)
        _, alive = psutil.wait_procs(workers, timeout=3)
        assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    assert load_results("out").is_missing.any()
    both = [spawn("run", study, "--out", "out", "--jobs", 1, *SLOW) for _ in range(2)]
    clean = run("plugins=parts.py", "methods.slow=slow", "replicates=40", folder="clean")
    assert [each.wait() for each in both] == [0, 0]
    assert_frame_equal(load_results("out").summary, clean.summary, check_exact=True)


@pytest.fixture
def cluster(spawn, tmp_path):
    """A scheduler's address, and the processes: the scheduler, then two workers."""
    pytest.importorskip("distributed")
    (tmp_path / "elsewhere").mkdir()
    shared, file = ["--no-dashboard", "--host", "127.0.0.1"], tmp_path / "scheduler.json"
    options = ["--port", 0, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    processes = [spawn("scheduler", *shared, *options, module="dask")]
    wait_until(lambda: file.exists() and file.read_text("utf-8").endswith("}"))
    address = json.loads(file.read_text("utf-8"))["address"]
    options = ["--nthreads", 1, "--no-nanny", *shared]
    for _ in range(2):
        processes.append(spawn("worker", address, *options, module="dask", cwd="elsewhere"))
    return address, processes


def test_a_cluster_survives_a_killed_worker_and_a_crashing_fit(run, spawn, study, cluster):
    address, (_, killed, survivor) = cluster
    crashing = "methods.bad={kind: fragile, crash: true}"
    process = spawn("run", study, "--out", "out", "--scheduler", address, *SLOW)
    wait_until(lambda: stored() > 0)
    killed.kill()
    assert load_results("out").is_missing.any()
    assert process.wait(120) == 0
    clean = run("plugins=parts.py", "methods.slow=slow", "replicates=40", folder="clean")
    assert_frame_equal(load_results("out").rows, clean.rows, check_exact=True)
    overrides = ["plugins=parts.py", crashing, "data.p=10", "replicates=2"]
    errors = run_study(study, overrides=overrides, scheduler=address)["error"].drop_nulls()
    assert len(errors) and errors.str.starts_with("WorkerDied").all()
    assert survivor.poll() is None
    children = psutil.Process(survivor.pid).children()
    assert not [each for each in children if "puffer_sim" in " ".join(each.cmdline())]


def test_a_lost_scheduler_is_one_line(spawn, study, cluster):
    address, (scheduler, *_) = cluster
    process = spawn("run", study, "--out", "out", "--scheduler", address, *SLOW, stderr=PIPE)
    wait_until(lambda: stored() > 0)
    scheduler.kill()
    lines = process.communicate(timeout=120)[1].decode().splitlines()
    assert process.returncode == 1 and "went away" in lines[-1]
    assert [line for line in lines[:-1] if not line.startswith("small: ")] == []


def test_a_full_disk_or_a_damaged_file_loses_nothing_else(run, monkeypatch):
    run("replicates=2")
    (Path("out/rows") / "cut-short.parquet").write_bytes(b"PAR1")

    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(files.os, "fsync", no_space)
        run()
    assert stored() == 16 and not list(Path("out").rglob("*.tmp"))
    assert_frame_equal(run().rows, run(folder="clean").rows)


def test_fewer_workers_run_when_memory_is_short(run, monkeypatch, study):
    process = ["plugins=parts.py", "metrics=[process]", "replicates=20"]
    assert run(*process).rows["value"].n_unique() == 2
    needed = max(map(memory.bytes_needed, load_study(study).cells))
    monkeypatch.setattr(memory, "bytes_available", lambda: needed + 1)
    assert run(*process, folder="short").rows["value"].n_unique() == 1


@pytest.mark.parametrize(
    ("membership", "root", "limit", "used"),
    [
        ("0::/slurm/job/step", "", "memory.max", "anon"),
        ("5:cpu:/\n4:memory:/slurm/job/step", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_limit_on_any_enclosing_group_counts(
    tmp_path, monkeypatch, membership, root, limit, used
):
    (tmp_path / "cgroup").write_text(membership, "utf-8")
    job = tmp_path / root / "slurm/job"
    (job / "step").mkdir(parents=True)
    (job / "step" / limit).write_text("max" if used == "anon" else str(1 << 62), "utf-8")
    (job / limit).write_text("5000\n", "utf-8")
    (job / "memory.stat").write_text(f"cache 3000\n{used} 1000\n", "utf-8")
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.bytes_available() == 4000


def test_retry_failed_tries_only_the_failures_again(run, tmp_path):
    flaky = ["plugins=parts.py", f"methods.flaky={{kind: flaky, needs: '{tmp_path / 'mended'}'}}"]
    assert run(*flaky).failed_fits == 8
    (tmp_path / "mended").touch()
    assert run(*flaky).failed_fits == 8 and stored() == 40
    mended = run(*flaky, retry_failed=True)
    assert not mended.failed_fits and mended.rows["error"].is_null().all() and stored() == 48


def test_a_hanging_fit_is_named_and_then_timed_out(run, monkeypatch, caplog, study):
    monkeypatch.setattr(dispatch, "_PATIENCE", 0.4)
    monkeypatch.setattr(dispatch, "_FAR_LONGER", 0)
    doomed = [r for r in range(4) if load_study(study).cells[0].draw(r).data.y[3] > 0]
    found = run("plugins=parts.py", "methods.stuck=hanging", "data.p=[10]", "timeout=2")
    assert re.search(rf"fit of stuck at p = 10, replicate = {doomed} has run", caplog.text)
    failed = found.rows.filter(pl.col("error").str.starts_with("Timeout"))
    assert failed.select("method", "replicate").rows() == [("stuck", r) for r in doomed]
    assert found.failed_fits == len(doomed) and not found.missing_fits


def test_a_study_from_python_takes_objects_and_scikit_learn_estimators():
    class Nothing(Method):
        def fit(self, X, y):
            return np.zeros(X.shape[1])

    ols = {
        "kind": "sklearn",
        "estimator": "sklearn.linear_model.Ridge",
        "params": {"alpha": [0, 1e12]},
    }
    data = {"n": 20, "p": np.array([3]), "signal": {"s": 1, "value": 2}, "noise": {"sigma": 0}}
    config = {"data": data, "methods": {"a": Nothing(), "b": ols}, "metrics": ["l2_error"]}
    rows = run_study(config, replicates=1, jobs=1)
    assert rows["alpha"].to_list() == [None, 0, 1e12]
    assert rows["value"].to_list() == pytest.approx([2, 0, 2], abs=1e-8)
