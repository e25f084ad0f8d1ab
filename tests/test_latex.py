"""LaTeX tables: what they hold, and that pdfTeX sets them within one column."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser

from puffer_sim.report.document import render_report
from puffer_sim.report.latex.floats import escape, prose
from puffer_sim.study.config import maths
from puffer_sim.study.config.loading import load_study
from puffer_sim.study.config.source import shipped_configs
from puffer_sim.study.store.results import Results

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
ODD = "\u03c1\u03a3\u0391 \u2113\u2082 \u00e9\u0151\u0105 \u03b2\u0302 \u4e2d\U0001f600\x07"
ODD += ' $5 #&%_{~^\\ "<a>" [*]'
PLUGIN = """
from puffer_sim import Metric

class Gain(Metric):
    kind = "gain"
    better = "higher"

    def measure(self, trial):
        return trial.coef[0]
"""


def made_up(config, values=None):
    """Results with given values, or random ones, in place of a run."""
    layout = replace(load_study(config).layout, replicates=4)
    shape = len(layout.series), 4
    values = np.random.default_rng(0).gamma(2, 5, shape) if values is None else np.array(values)
    return Results(layout, Path(), "", values, np.zeros(shape, np.uint32))


def config(methods, metrics=("l2_error",), **keys):
    data = {"n": 30, "p": [10, 20], "signal": {"s": 2}}
    return {"data": data, "methods": methods, "metrics": list(metrics), **keys}


def body(tex):
    """The first table's rows, with the two halves of each number joined."""
    rows = re.search(r"\\midrule\n(.*?)\\bottomrule", tex, re.DOTALL)[1].splitlines()
    rows = [re.sub(r"\}&\\textbf\{|(?<=\S)&", "", row).removesuffix(r" \\") for row in rows]
    return [row.split(" & ") for row in rows]


def problems(tex, folder, options="", packages=""):
    (folder / "tables.tex").write_text(tex, "ascii")
    (folder / "paper.tex").write_text(
        rf"\documentclass[twocolumn{options}]{{article}}\usepackage{{array,booktabs{packages}}}"
        r"\begin{document}\input{tables}\end{document}"
    )
    line = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    subprocess.run(line, cwd=folder, capture_output=True)
    log = (folder / "paper.log").read_text("latin-1")
    assert "Output written" in log
    return re.findall(r"^(?:!|Overfull|Missing character|.*Float too large).*", log, re.MULTILINE)


def test_methods_are_columns_and_the_best_is_bold():
    spread = np.array([-0.3, 0.3, -0.3, 0.3])  # its standard error is 0.173
    means = np.array([1.0, 12.5, 3.25, 3.251])
    plot = {"labels": {"p": "Columns", "l2_error": {"math": r"$\|b\|_2$"}}}
    study = config({"a": {"label": "First"}, "b": {"penalty": "mcp"}}, plot=plot)
    tex = render_report([made_up(study, means[:, None] + spread)], ".tex")
    assert body(tex) == [
        ["10", r"\textbf{1.00}~(0.17)", "12.50~(0.17)"],
        ["20", r"\textbf{3.25}~(0.17)", r"\textbf{3.25}~(0.17)"],
    ]
    assert "Columns}" in tex and "First}" in tex and r"$\Vert b \Vert_{2}$" in tex


@pytest.mark.parametrize(("metric", "bold"), [("sign_recovery", [2, 2]), ("corr_mean", [])])
def test_bold_follows_the_metric(metric, bold):
    values = np.repeat([[0.25], [0.5], [0.25], [0.75]], 4, axis=1)
    tex = render_report([made_up(config({"a": {}, "b": {}}, [metric]), values)], ".tex")
    assert [i for row in body(tex) for i, cell in enumerate(row) if "textbf" in cell] == bold


def test_a_users_metric_keeps_its_direction_without_its_plugin(command, study, write, spawn, drawn):
    plugin = Path(write("gain.py", PLUGIN))
    command("run", study, "--jobs", 1, "--set", "plugins=gain.py", "--set", "metrics=gain")
    plugin.unlink()
    assert spawn("report", "results/small", "--to", "gain.tex").wait() == 0
    assert "Bold: the highest" in Path("gain.tex").read_text("utf-8")


def test_differences_are_tabled_with_their_intervals():
    values = [[1, 2, 3, 4], [2, 4, 6, 8], [1, 2, 3, 4], [2, 1, 4, 3]]
    study = config({"a": {}, "b": {}}, plot={"kind": "difference", "baseline": "a"})
    tex = render_report([made_up(study, np.array(values, float))], ".tex")
    # The differences 1, 2, 3, 4 have a standard error of 0.645, and t is 3.18.
    assert body(tex.partition("minus a")[2])[0] == ["10", r"\textbf{2.5}~{[}0.4, 4.6{]}"]


def test_text_stays_text():
    assert escape("\u03c1 = 5% of \u2113\u2082") == r"${\rho}$ = 5\% of ${\ell}$\textsubscript{2}"
    assert escape("Erd\u0151s --where $x$") == r"Erd\H{o}s -{}-where \$x\$"
    assert escape("\u4e2d") == "{[}U+4E2D{]}"


def test_a_split_table_holds_every_mean_once():
    methods = {f"m{i}": {"label": f"Preconditioning number {i}"} for i in range(8)}
    study = config(methods) | {"data": {"n": 30, "p": list(range(10, 70)), "signal": {"s": 2}}}
    values = np.arange(1000.0, 1480)[:, None] + [-9, 9, -9, 9]
    tex = render_report([made_up(study, values)], ".tex")
    assert sorted(re.findall(r"\b1\d{3}\b", tex)) == [str(mean) for mean in range(1000, 1480)]
    assert tex.count(r"\begin{table}") > 2


@needs_tex
def test_every_shipped_study_fits_one_column(tmp_path):
    tex = render_report([made_up(name) for name in shipped_configs()], ".tex")
    assert not problems(tex, tmp_path)


@needs_tex
@pytest.mark.parametrize("options", ["", ",a4paper,12pt"])
def test_awkward_labels_and_numbers_fit_one_column(tmp_path, options):
    formula = {"math": "+".join([r"\hat\beta_{j}^2"] * 12)}
    labels = [
        ODD,
        "W" * 60,
        "A very long label " * 6,
        formula,
        "m" * 9,
        "\u4e2d" * 9,
        "x",
        "%%%%%%",
    ]
    claim = {"statement": f"{ODD} {'W' * 200} " * 20, "metric": "ic", "method": "m0", "below": 1}
    study = config(
        {f"m{i}": {"label": label} for i, label in enumerate(labels)},
        ["l2_error", "ic"],
        title=f"{ODD} {'M' * 70}",
        claims=[claim],
        plot={
            "kind": "difference",
            "baseline": "m1",
            "x": "design",
            "labels": {"independent": ODD, "n": ODD},
        },
    )
    study["data"] |= {"n": [30, 40, 50], "design": ["independent", {"kind": "block", "rho": 0.5}]}
    results = made_up(study)
    scales = np.random.default_rng(1).choice([1e-12, 1e-3, -1, 1e4, -1e30, np.inf, np.nan], 192)
    results.values *= scales[:, None]
    results.values[0, 0], results.notes[0, 0], results.texts[ODD * 9] = np.nan, 1, 1
    assert not problems(render_report([results], ".tex"), tmp_path, options)


@needs_tex
def test_no_character_stops_pdftex(tmp_path):
    codes = [*range(0x3100), *range(0xFB00, 0xFB10), *range(0x1D400, 0x1D800, 7), 0xD800, 0x10FFFF]
    tex = "\n\n".join(escape(f"{chr(code)} a{chr(code)} \u03b2{chr(code)}") for code in codes)
    assert not problems(tex, tmp_path)


@needs_tex
def test_all_maths_that_is_accepted_can_be_set(tmp_path):
    commands = [name + " x" * count for name, count in maths._N_ARGUMENTS.items()]
    commands += [*maths._PLAIN, *(f"{name} x" for name in maths._SYNONYMS), r"\text{a (b), c}"]
    formulas = [maths.normalised(rf"${c} y_{c}^2' \hat {c}$") for c in commands]
    formulas.append(maths.normalised("$" + r"\frac{1}{" * 6 + "x" + "}" * 6 + "$"))
    for formula in formulas:
        MathTextParser("path").parse(formula)
    tex = "\\raggedright\n" + "\n\n".join(map(prose, formulas))
    assert not problems(tex, tmp_path, packages=",amsmath,amssymb")
