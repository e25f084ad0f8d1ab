"""The compiled kernels' cache, and the digest of the numerical code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import puffer_sim
from puffer_sim.study.store.version import numerical_files

PACKAGE = Path(puffer_sim.__file__).parent
CALLER = """
from puffer_sim.regression.callee import value
from puffer_sim.regression.jit import kernel
@kernel
def twice():
    return 2 * value()
"""
CALLEE = """
from puffer_sim.regression.jit import kernel
@kernel
def value():
    return {}
"""


def installed_copy(folder):
    shutil.copytree(PACKAGE, folder / "puffer_sim", ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "puffer_sim/regression/caller.py").write_text(CALLER, "utf-8")
    return folder / "puffer_sim/regression"


def python(code, folder, **variables):
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    line = [sys.executable, "-B", "-c", code]
    done = subprocess.run(line, cwd=folder, env=env | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_an_upgrade_of_a_callee_alone_reaches_its_callers(tmp_path):
    regression = installed_copy(tmp_path)
    for value in (1, 21):
        (regression / "callee.py").write_text(CALLEE.format(value), "utf-8")
        code = "from puffer_sim.regression.caller import twice; print(twice())"
        assert python(code, tmp_path) == str(2 * value)
    assert list(regression.glob("__pycache__/caller.*.nbc"))


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    regression = installed_copy(tmp_path)
    (regression / "callee.py").write_text(CALLEE.format(4), "utf-8")
    # A file where each folder should be stops even root from writing.
    for blocked in (regression / "__pycache__", tmp_path / "home"):
        blocked.touch()
    home = str(tmp_path / "home")
    code = "from puffer_sim.regression.caller import twice; print(twice())"
    assert python(code, tmp_path, HOME=home, XDG_CACHE_HOME=home) == "8"


def test_the_digest_covers_every_module_that_computes_a_row():
    code = (
        "import sys, puffer_sim.simulation.cell, puffer_sim.regression.matrix.sparse;"
        "print(*(m.__file__ for n, m in sys.modules.items() if 'puffer_sim' in n), sep='|')"
    )
    loaded = set(map(Path, python(code, PACKAGE.parent).split("|")))
    assert len(loaded) > 30 and loaded <= set(numerical_files())
