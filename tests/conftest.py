import os
import subprocess
import sys
import textwrap
from contextlib import closing
from copy import copy
from pathlib import Path

import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

from puffer_sim.cli import cli
from puffer_sim.report import figures
from puffer_sim.study.config.loading import load_study
from puffer_sim.study.run import backends, runner
from puffer_sim.study.run.backends import LocalBackend
from puffer_sim.study.store import parts

SMALL_STUDY = """\
title: A small study
seed: 3
replicates: 4
data:
  n: 30
  p: [10, 50]
  design: {kind: equicorrelated, rho: 0.5}
  signal: {kind: constant, s: 3, value: 3}
methods:
  puffer: {preconditioner: puffer}
  lasso: {penalty: lasso}
selector: ols_bic
metrics: [ic, l2_error]
"""


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file into a fresh working directory."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return name

    return write


@pytest.fixture
def study(write):
    return write("small.yaml", SMALL_STUDY)


@pytest.fixture(scope="module")
def backend():
    with closing(LocalBackend(2)) as shared:
        yield shared


@pytest.fixture
def run(study, backend):
    def run(*overrides, folder="out", config=study, **options):
        loaded = load_study(config, overrides=overrides)
        return runner.run(loaded, Path(folder).resolve(), backend, **options)

    return run


@pytest.fixture
def shared_workers(backend, monkeypatch):
    """Commands use the module's workers, since new ones take longer to start than to finish."""
    lent = copy(backend)
    lent.close = lambda: None
    monkeypatch.setattr(backends, "open_backend", lambda jobs, scheduler: lent)


@pytest.fixture
def drawn(monkeypatch):
    """The figures of studies that commands build, which are then not rendered."""
    found = []
    monkeypatch.setattr(figures, "render", lambda figure, *_: found.append(figure) or [b"", b""])
    return found


def stored(folder="out"):
    return sum(len(rows) for _, rows in parts.read(Path(folder)))


@pytest.fixture
def command(write):
    """Run the command line in this process, and require an exit code."""

    def command(*arguments, code=0):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return command


@pytest.fixture
def spawn(write):
    """Start a real process, which is killed when the test ends."""
    started = []

    def spawn(*arguments, module="puffer_sim", env=None, **options):
        line = [sys.executable, "-m", module, *map(str, arguments)]
        started.append(subprocess.Popen(line, env={**os.environ, **(env or {})}, **options))
        return started[-1]

    yield spawn
    for process in started:
        process.kill()
        process.wait()
