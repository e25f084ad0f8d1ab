import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import SMALL_STUDY
from numpy.testing import assert_allclose
from scipy import stats

from puffer_sim import load_results, run_study
from puffer_sim.report import figures, intervals
from puffer_sim.report.claims import judge
from puffer_sim.study.config.schema import Claim

REFERENCE = Path(__file__).parents[1] / "reference"
SMALL_FIGURE_3 = ["--set", "data.design.rho=[0.9]"]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    (folder / "small.yaml").write_text(SMALL_STUDY, "utf-8")
    run_study(folder / "small.yaml", folder, replicates=30, jobs=1)
    return folder


def test_intervals_match_scipy():
    rng = np.random.default_rng(0)
    a, b, successes = rng.normal(size=(1, 12)), rng.normal(size=(1, 12)), np.arange(20.0)[None] < 3
    paired = stats.ttest_rel(a[0], b[0]).confidence_interval(0.95)
    assert_allclose(intervals.interval(a, b, 0.05), paired)
    wilson = stats.binomtest(3, 20).proportion_ci(0.95, "wilson")
    assert_allclose(intervals.interval(successes * 1.0, None, 0.05), wilson)
    welch = stats.ttest_ind(a[0], -b[0], equal_var=False).confidence_interval(0.95)
    assert_allclose(intervals.student(np.vstack([a, b]), 0.05), np.divide(welch, 2))


def test_the_interval_for_paired_proportions_covers_the_truth():
    uniform = np.random.default_rng(0).random((1000, 1, 40))
    bounds = np.array([intervals.interval(1.0 * (u < 0.9), 1.0 * (u < 0.7), 0.05) for u in uniform])
    assert 0.94 < np.mean((bounds[:, 0] < 0.2) & (bounds[:, 1] > 0.2)) < 0.999


def test_each_verdict(small):
    results = load_results(small)
    mean = results.summary.filter(p=50, method="lasso", metric="ic")["mean"][0]

    def verdict(**comparison):
        claim = {"statement": "", "metric": "ic", "method": "puffer", **comparison}
        judgement = judge(results, Claim.model_validate(claim))
        return judgement.verdict, judgement.fails

    assert verdict(below="lasso") == ("reproduced", False)
    assert verdict(below="lasso", not_reproduced="Why.") == ("reproduced", True)
    assert verdict(above="lasso") == ("not reproduced", True)
    assert verdict(above="lasso", not_reproduced="Why.") == ("not reproduced", False)
    assert verdict(method="lasso", above=mean, where={"p": 50}) == ("inconclusive", False)
    assert verdict(method="lasso", above=mean, where={"p": 50}, over="each_draw")[1]
    assert verdict(near=0, within=1e-9, where={"p": {"max": 20}, "n": 30}) == ("reproduced", False)
    assert verdict(below=1, where={"p": 7}) == ("missing", True)
    assert verdict(below="laso") == ("missing", True)


def test_check_fails_for_another_preconditioner_or_missing_replicates(command):
    command("run", "fig3", *SMALL_FIGURE_3)
    assert "6 reproduced" in command("check", "fig3", *SMALL_FIGURE_3).stdout
    assert "missing" in command("check", "fig3", *SMALL_FIGURE_3, "--replicates", 31, code=1).stdout
    swapped = [*SMALL_FIGURE_3, "--set", "methods.puffer.preconditioner=row_normalization"]
    command("run", "fig3", *swapped)
    assert "not reproduced" in command("check", "fig3", *swapped, code=1).stdout


def test_check_fails_without_claims(command, small):
    assert "no claims" in command("check", small, code=1).stdout


def test_compare_allows_monte_carlo_error_but_not_swapped_methods(command, write):
    reference = REFERENCE / "fig1.csv"
    text = reference.read_text("utf-8")
    nudged = write("nudged.csv", text.replace("0.32,", "0.36,"))
    command("compare", nudged, reference, "--monte-carlo")
    assert "17 of 18" in command("compare", nudged, reference, code=1).stdout
    swapped = re.sub("gls|lasso", lambda m: "gls" if m[0] == "lasso" else "lasso", text)
    command("compare", write("swapped.csv", swapped), reference, "--monte-carlo", code=1)


def test_labels_stay_text_everywhere(command, write, small):
    shutil.copytree(small, "out")
    text = SMALL_STUDY.replace("  lasso:", '  "=A1":').replace(
        "A small study", '"$x^{$ <b> 50%_a | &"'
    )
    config = write(
        "odd.yaml", text.replace("{preconditioner", '{label: "_$\\\\bad$", preconditioner')
    )
    command("plot", config, "--out", "out")
    rows = list(csv.DictReader(Path("out/summary.csv").read_text("utf-8").splitlines()))
    assert {row["method"] for row in rows} == {"puffer", "'=A1"}
    expected = {
        "html": "$x^{$ &lt;b&gt; 50%_a | &amp;",
        "md": r"\$x^{\$ \<b\> 50%\_a \| \&",
        "tex": r"\$x\textasciicircum{}\{\$ \textless{}b\textgreater{} 50\%\_a \textbar{} \&",
    }
    for suffix, title in expected.items():
        command("report", config, "--out", "out", "--to", f"report.{suffix}")
        assert title in Path(f"report.{suffix}").read_text("utf-8")
    page = Path("report.html").read_text("utf-8")
    assert "<b>" not in page and not re.search(r'(src|href)="(?!data:|#)', page)


@pytest.mark.parametrize(
    "plot",
    [
        "{}",
        "{x: method, points: true}",
        "{x: p, rows: metric, columns: method, yscale: log}",
        "{x: p, overlay: true, band: sd}",
    ],
)
def test_every_mean_is_drawn_inside_its_panel(command, small, monkeypatch, plot):
    shutil.copytree(small, "out")
    drawn = []
    monkeypatch.setattr(figures, "render", lambda figure, *_: drawn.append(figure) or [b"", b""])
    command(
        "plot", small / "small.yaml", "--replicates", 30, "--out", "out", "--set", f"plot={plot}"
    )
    visible = {
        y
        for panel in drawn[0].axes
        for line in panel.lines
        for y in line.get_ydata()
        if y == 0 or panel.get_ylim()[0] <= y <= panel.get_ylim()[1]
    }
    assert set(load_results(small).summary["mean"]) <= visible
