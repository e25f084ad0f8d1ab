import jsonschema
import pytest
import yaml
from conftest import SMALL_STUDY

from puffer_sim.study.config.catalogue import json_schema
from puffer_sim.study.config.loading import load_study
from puffer_sim.study.config.source import shipped_configs

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
)


def changed(write, old, new):
    assert old in SMALL_STUDY
    return write("changed.yaml", SMALL_STUDY.replace(old, new))


def test_the_schema_not_yaml_decides_types(write):
    text = SMALL_STUDY.replace("seed: 3", "seed: 010").replace("  lasso:", "  no:")
    text = text.replace("  puffer:", "  off:").replace("  n: 30", "  n: 30\n  noise: {sigma: 1e-3}")
    study = load_study(write("typed.yaml", text))
    assert study.layout.seed == 10
    assert list(study.layout.labels) == ["off", "no"]
    assert study.cells[0].data.noise.sigma == 0.001


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("s: 3", "s: 1:40", ["line 8", "data.signal.s", "1:40"]),
        ("[10, 50]", "[10,000]", ["line 6", "thousands separator"]),
        ("[10, 50]", "[1,500, 2,500]", ["thousands separator"]),
        ("[10, 50]", "10,000", ["line 6", "thousands separator"]),
        ("s: 3,", "s: 1,000,", ["thousands separator"]),
        ("replicates: 4", "replicates: 4\nseed: 4", ["line 4", "line 2", "twice"]),
        ("replicates:", "replicatse:", ["line 3", "did you mean 'replicates'"]),
        ("preconditioner: puffer", "preconditioner: {kind: pufer}", ["line 10", "mean 'puffer'"]),
        (
            "rho: 0.5",
            "rho: [0.5,\n    1.5]",
            ["line 8", "data.design.rho", "1.5", "at least 0 and below 1"],
        ),
        ("s: 3", "s: 20", ["line 8", "data.signal.s", "20", "p = 10"]),
        ("rho: 0.5", "rh: 0.5", ["line 7", "did you mean 'rho'"]),
        (", rho: 0.5", "", ["line 7", "data.design.rho", "required"]),
        ("rho: 0.5", "rho: nan", ["line 7", "finite"]),
        ("l2_error", "l2_eror", ["line 13", "did you mean 'l2_error'"]),
        ("[10, 50]", "[]", ["line 6", "empty"]),
        ("[10, 50]", "[10, 10]", ["p = 10 twice"]),
        ("  n: 30", "\tn: 30", ["line 5", "tabs"]),
        ("  n: 30", "  n: 1", ["line 5", "data.n"]),
        ("  n: 30\n", "", ["data.n", "required"]),
        ("title: A small study", "plot: {x: pp}", ["line 1", "plot.x", "'p'"]),
        ("title: A small study", "plugins: absent.py", ["absent.py", "no such"]),
        ("title: A small study", "extends: changed", ["extends itself"]),
        ("title: A small study", BOMB, ["aliases"]),
        ("title: A small study", "title: " + "[" * 5000, ["nest"]),
        ("title: A small study", "#" * 2**20, ["1 MiB"]),
        ("[10, 50]", str(list(range(10, 20_020))), ["20,000"]),
        ("replicates: 4", "replicates: 1000000000", ["limits"]),
        ("[10, 50]", "100000000000", ["memory", "GiB"]),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_config_exits_2_with_the_cause(write, command, tmp_path, old, new, words):
    message = command("run", changed(write, old, new), code=2).stderr
    assert all(word in message for word in words), message
    assert not (tmp_path / "results").exists()


def test_overrides_reach_any_key(study):
    overrides = [
        "methods.puffer.penalty=mcp",
        "selector.max_features=5",
        "data.p=[20]",
        "methods.lasso=",
    ]
    (cell,) = load_study(study, overrides=overrides, seed=9).cells
    (method,) = {each.method for each in cell.measurements}
    assert (method.penalty.kind, method.selector.max_features) == ("mcp", 5)
    assert (cell.data.p, cell.entropy[0]) == (20, 9)
    with pytest.raises(ValueError, match="did you mean 'puffer'"):
        load_study(study, overrides=["methods.pufer.penalty=mcp"])


def test_settings_move_together_and_follow_each_other():
    study = load_study("fig7")
    assert study.layout.axes == ["p", "s", "rho"]
    latent = [(cell.data.p, cell.measurements[-1].method.preconditioner.q) for cell in study.cells]
    assert set(latent) == {(10_000, 10), (500, 50)}


def test_method_parameters_and_whole_parts_can_be_swept(study):
    overrides = [
        "methods.puffer.preconditioner={kind: bounded, tau: [1, 2]}",
        "data.design=[independent, {kind: block, rho: [0.1, 0.2]}]",
    ]
    layout = load_study(study, overrides=overrides).layout
    assert layout.axes == ["p", "design", "rho", "tau"]
    assert len(layout.series) == 2 * 3 * (2 + 1) * 2


def test_cells_have_their_own_draws_whatever_else_is_in_the_grid(study):
    whole, alone = load_study(study), load_study(study, overrides=["data.p=50", "selector=ebic"])
    assert (whole.cells[1].draw(2).data.y == alone.cells[0].draw(2).data.y).all()
    assert whole.cells[0].draw(2).data.X[0, 0] != whole.cells[1].draw(2).data.X[0, 0]


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_load_and_fit_the_json_schema(name):
    assert load_study(name).layout.claims
    text = (
        shipped_configs()[name]
        .read_text("utf-8")
        .replace("1e12", "1.0e+12")
        .replace("1e4", "1.0e+4")
    )
    jsonschema.validate(yaml.safe_load(text.replace(" 1e-", " 1.0e-")), json_schema())


def test_the_json_schema_rejects_a_misspelt_kind():
    config = yaml.safe_load(SMALL_STUDY.replace("kind: equicorrelated", "kind: equi"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, json_schema())


def test_init_list_and_dry_run(command, tmp_path):
    command("init", "fig5")
    assert "exists" in command("init", "fig5", code=2).stderr
    assert "33 cells x 10 replicates" in command("run", "fig5.yaml", "--dry-run").stdout
    assert not (tmp_path / "results").exists()
    assert "gamma = 3.7 (above 2)" in command("list", "penalties").stdout


def test_a_list_of_mappings_merges_with_the_first_winning(write):
    methods = """
  a: &a {preconditioner: puffer, penalty: mcp}
  b: &b {penalty: scad, standardize: false, max_steps: 5}
  both: {<<: [*a, *b], max_steps: 9}"""
    config = changed(write, "methods:", f"methods:{methods}")
    method = load_study(config).cells[0].measurements[4].method
    assert (method.preconditioner.kind, method.penalty.kind) == ("puffer", "mcp")
    assert (method.standardize, method.max_steps) == (False, 9)


@pytest.mark.parametrize(
    ("setting", "axis", "values"),
    [
        (
            "data.signal=[{kind: fixed, beta: [1, 2]}, {kind: fixed, beta: [1, 3]}]",
            "signal",
            ["fixed(beta=[1, 2])", "fixed(beta=[1, 3])"],
        ),
        ("data.n=[{theta: 1}, {theta: 2}]", "theta", [1, 2]),
    ],
)
def test_settings_that_differ_only_inside_are_different_cells(study, setting, axis, values):
    series = load_study(study, overrides=[setting]).layout.series
    assert list(dict.fromkeys(each.parameters[axis] for each in series)) == values


def test_a_method_with_no_path_is_not_given_a_paths_metrics(study, command):
    series = load_study(study, overrides=["methods.default=auto"]).layout.series
    assert {each.metric for each in series if each.method == "default"} == {"l2_error"}
    only_ic = ["--set", "methods.default=auto", "--set", "metrics=[ic]"]
    assert "default follows no path" in command("run", study, *only_ic, code=2).stderr


def test_sizes_that_follow_other_settings(study):
    def shape(*settings):
        return load_study(study, overrides=settings).cells[0].data.shape

    assert shape("data.p={same_as: n, times: 2.5}") == (30, 75)
    assert shape("data.n={theta: 10}", "data.p=10") == (117, 10)  # 2 x 10 x 3 log 7, rounded up


def test_a_swept_part_takes_a_label_that_changes_no_key():
    def series(first, second):
        designs = [{"kind": "block", "rho": [0.1, 0.2], **first}, {"kind": "factor", **second}]
        data = {"n": 20, "p": 20, "signal": {"s": 2}, "design": designs}
        return load_study({"data": data, "methods": {"a": {}}, "metrics": "tpr"}).layout.series

    labelled, bare = series({"label": "Blocks"}, {"label": "Five factors"}), series({}, {})
    assert [each.parameters for each in labelled] == [
        {"design": "Blocks", "rho": 0.1},
        {"design": "Blocks", "rho": 0.2},
        {"design": "Five factors"},
    ]
    assert [each.cell_key for each in labelled] == [each.cell_key for each in bare]


def test_parts_that_move_together_take_labels():
    cases = [{"noise": {"kind": "t", "label": "Heavy"}, "n": 30}, {"noise.label": "Plain", "n": 20}]
    data = {"p": 20, "signal": {"s": 2}, "together": cases}
    study = load_study({"data": data, "methods": {"a": {}}, "metrics": "tpr"})
    assert [each.parameters["noise"] for each in study.layout.series] == ["Heavy", "Plain"]
