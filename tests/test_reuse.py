"""A stored row is reused only if all the code behind it is unchanged."""

import importlib
import io
import subprocess
import sys
import textwrap
import tokenize
from pathlib import Path

import numpy as np
import pytest
from conftest import stored

from puffer_sim import InputError, load_results
from puffer_sim.study.config.loading import load_study
from puffer_sim.study.run import runner
from puffer_sim.study.store.version import numerical_files, without_prose

NOTEBOOK = """
import dataclasses, enum, functools, re
import numba
import numpy as np
from puffer_sim import Method

SCALE = 1
TABLE = np.arange(5000.0)
OPTIONS = {"names": {"a", "b", "c"}, "pattern": re.compile("x"), "shift": [2]}
UNUSED = 3

def helper(y, power=4):
    return y**power + deeper()

@functools.cache
def deeper():
    return 5

@numba.njit
def compiled():
    return 6

def closure(k):
    return lambda: k

class Side(enum.Enum):
    LEFT = 7

@dataclasses.dataclass
class Held:
    amount: int = 8

    @property
    def more(self):
        return 9

class Base(Method):
    level: int = 10

    def inherited(self):
        return 11

made, held, partial = closure(12), Held(), functools.partial(helper, power=13)

class Mine(Base):
    kind = "mine"

    def fit(self, X, y):
        terms = [14 * each for each in (SCALE, TABLE[0], OPTIONS["shift"][0], compiled(), made())]
        return X.T @ helper(y) + sum(terms) + Side.LEFT.value + held.more + partial(0)
"""
DATA = {"n": 20, "p": 5, "signal": {"s": 1}}


def study_of(method, **more):
    return load_study({"data": DATA, "methods": {"m": method}, "metrics": ["l2_error"], **more})


def key_in_notebook(source):
    cell = {"__name__": "__main__"}
    exec(source, cell)
    study = study_of(cell["Mine"]())
    assert not study.unwatched
    return study.layout.series[0].method_key


@pytest.mark.parametrize(
    "edit",
    [
        "SCALE = 1", "arange(5000.0", '"shift": [2', "power=4", "return 5", "return 6", "LEFT = 7",
        "int = 8", "return 9", "int = 10", "return 11", "closure(12", "power=13", "[14",
    ],
)  # fmt: skip
def test_any_change_behind_a_notebooks_part_changes_its_key(edit):
    assert NOTEBOOK.count(edit) == 1
    edited = NOTEBOOK.replace(edit, edit.replace(".0", "") + "1")
    assert key_in_notebook(edited) != key_in_notebook(NOTEBOOK)


def test_a_key_survives_comments_other_cells_and_a_new_process():
    key = key_in_notebook(NOTEBOOK)
    assert key_in_notebook("# A comment\n" + NOTEBOOK.replace("UNUSED = 3", "UNUSED = 4")) == key
    code = "import test_reuse as t; print(t.key_in_notebook(t.NOTEBOOK))"
    line = [sys.executable, "-c", code]
    assert subprocess.check_output(line, cwd=Path(__file__).parent, text=True).strip() == key


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Write an importable module, which is forgotten when the test ends."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    names = []

    def module(name, text):
        names.append(name)
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(text), "utf-8")
        importlib.invalidate_caches()

    yield module
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("method", ["{kind: sklearn, estimator: rival.Rival}", "wrapped"])
def test_an_edit_to_an_imported_module_recomputes(command, study, write, module, drawn, method):
    rival = """
        class Rival:
            def fit(self, X, y):
                import constants
                self.coef_ = constants.SIZE + 0 * X[0]
                return self
    """
    plugin = """
        import rival
        from puffer_sim import Method
        class Wrapped(Method):
            kind = "wrapped"
            def fit(self, X, y):
                return rival.Rival().fit(X, y)
    """
    module("rival", rival)
    changes = [f"plugins={write('parts.py', plugin)}", f"methods={{m: {method}}}", "data.p=10"]
    options = [word for each in changes for word in ("--set", each)]
    for size, error, rows in [(0, 27**0.5, 4), (0, 27**0.5, 4), (3, 63**0.5, 8)]:
        module("constants", f"SIZE = {size}")
        command("run", study, "--out", "out", "--jobs", 1, *options)
        assert load_results("out").summary["mean"][0] == pytest.approx(error) and stored() == rows


LAZY_PLUGIN = """
    lazy from constants import SIZE
    from puffer_sim import Metric
    class Size(Metric):
        kind = "size"
        def measure(self, trial):
            return SIZE
"""


def test_a_lazy_import_in_a_plugin_is_followed(command, study, write, module):
    changes = [f"plugins={write('parts.py', LAZY_PLUGIN)}", "metrics=[size]", "plot=[]"]
    options = [word for each in changes for word in ("--set", each)]
    for size, rows in [(1, 16), (1, 16), (3, 32)]:
        module("constants", f"SIZE = {size}")
        sys.modules.pop("constants", None)
        command("run", study, "--out", "out", "--jobs", 1, *options)
        assert load_results("out").summary["mean"][0] == size and stored() == rows


def test_a_lazy_import_that_fails_is_named(run, write):
    plugin = write("parts.py", LAZY_PLUGIN.replace("constants", "not_installed"))
    with pytest.raises(InputError, match="No module named 'not_installed'"):
        run(f"plugins={plugin}", "metrics=[size]", "plot=[]")


def test_a_worker_with_another_copy_of_a_module_is_refused(run, module):
    module("rival", "class Rival:\n    def fit(self, X, y): ...")
    # These workers were started before the module's folder was on the path.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", sys.path[1:])
        run()
    with pytest.raises(InputError, match="copy of rival"):
        run("methods.m={kind: sklearn, estimator: rival.Rival}")


def test_code_that_cannot_be_followed_is_recomputed_with_the_reason(
    run, command, study, write, caplog, tmp_path, drawn
):
    plugin = f"""
        import numpy as np
        from puffer_sim import Method
        class Reader(Method):
            kind = "reader"
            def fit(self, X, y):
                return np.loadtxt(r"{tmp_path / "size.txt"}") + 0 * X[0]
    """
    changes = [f"plugins={write('parts.py', plugin)}", "methods.m=reader"]
    write("size.txt", "0")
    run(*changes), run(*changes)
    assert stored() == 32 + 16 and "Reader.fit reads a file with `loadtxt`" in caplog.text
    options = [word for each in changes for word in ("--set", each)]
    assert "missing" not in command("plot", study, "--out", "out", *options).stderr
    with pytest.raises(InputError, match="watch"):
        run(*changes, shard=(1, 2))
    watched = [*changes, "watch=size.txt"]
    before = run(*watched).summary["mean"][-1]
    assert run(*watched).summary["mean"][-1] == before and stored() == 32 + 24
    write("size.txt", "1")
    assert run(*watched).summary["mean"][-1] != before


def test_an_object_among_the_settings_is_part_of_the_key():
    def key(function):
        estimator = "sklearn.preprocessing.FunctionTransformer"
        method = {"kind": "sklearn", "estimator": estimator, "params": {"func": function}}
        return study_of(method).layout.series[0].method_key

    assert key(lambda x: x + 1) == key(lambda x: x + 1) != key(lambda x: x + 2)


def test_the_packages_version_sees_all_of_its_code_and_none_of_its_prose():
    def words(source):
        tokens = tokenize.generate_tokens(io.StringIO(source).readline)
        return [each.string for each in tokens if each.string.strip()]

    for path in numerical_files():
        source = path.read_text("utf-8")
        code = [word for word in words(source) if not word.startswith(("#", '"""'))]
        assert words(without_prose(source)) == code, path
        assert without_prose(source.replace("\n\n", "\n\n# A note\n")) == without_prose(source)


MEDDLERS = """
    import random
    import numpy as np
    from puffer_sim import Metric, Selector

    class Meddling(Metric):
        kind = "meddling"
        def measure(self, trial):
            arrays = [trial.coef, trial.beta, trial.fit.model.values, trial.draw.data.y]
            total = sum(np.abs(each).sum() for each in arrays)
            for each in [*arrays, trial.draw.truth.support, trial.fit.path.values]:
                each *= 0
            return total

    class Again(Meddling):
        kind = "again"

    class Noisy(Metric):
        kind = "noisy"
        def measure(self, trial):
            return np.random.random() + random.random()

    class Spoiling(Selector):
        kind = "spoiling"
        def select(self, fit):
            fit.data.y[:] = np.random.random(fit.data.n)
            return fit.path.model(1)
"""


def test_users_parts_cannot_change_what_others_measure(run, write):
    plugins = f"plugins={write('parts.py', MEDDLERS)}"
    clean = run("metrics=[l2_error, false_negatives]", folder="clean").rows
    methods = "methods={first: {selector: spoiling}, lasso: {penalty: lasso}}"
    rows = run(plugins, methods, "metrics=[meddling, again, l2_error, false_negatives]").rows
    assert rows["error"].is_null().all()

    def values(rows, metric):
        return rows.filter(method="lasso", metric=metric)["value"].to_list()

    assert values(rows, "meddling") == values(rows, "again")
    for metric in ("l2_error", "false_negatives"):
        assert values(rows, metric) == values(clean, metric)


def test_users_metrics_are_seeded_whatever_else_is_measured(run, write):
    shared = [f"plugins={write('parts.py', MEDDLERS)}", "methods.lasso.selector=spoiling"]
    alone = run(*shared, "metrics=[noisy]").rows["value"]
    beside = run(*shared, "metrics=[l2_error, noisy]", folder="other").rows.filter(metric="noisy")
    assert alone.to_list() == beside["value"].to_list() and alone.n_unique() == 8


def test_a_method_may_be_an_estimator_or_a_function(tmp_path, backend):
    from sklearn.linear_model import Ridge

    def rows(alpha):
        def by_hand(X, y):
            return np.linalg.solve(X.T @ X + alpha * np.eye(5), X.T @ y)

        estimator = Ridge(alpha, fit_intercept=False)
        methods = {"a": estimator, "b": by_hand, "c": {"estimator": estimator, "label": "C"}}
        data = {"n": 20, "p": 5, "signal": {"s": 2}}
        study = load_study({"data": data, "methods": methods, "metrics": "relative_test_error"})
        assert not hasattr(estimator, "coef_")
        return runner.run(study, tmp_path, backend).values

    weak, strong = rows(1), rows(50)
    assert np.allclose(weak, weak[0]) and np.allclose(strong, strong[0])
    assert not np.allclose(weak, strong)
    count = stored(tmp_path)
    assert np.array_equal(rows(1), weak) and stored(tmp_path) == count
