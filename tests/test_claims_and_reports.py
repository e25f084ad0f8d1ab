import csv
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import SMALL_STUDY
from numpy.testing import assert_allclose
from scipy import stats

from puffer_sim import load_results
from puffer_sim.report import intervals
from puffer_sim.report.claims import judge
from puffer_sim.study.config.loading import load_study
from puffer_sim.study.config.schema import Claim
from puffer_sim.study.run import runner

pytestmark = pytest.mark.usefixtures("shared_workers")

REFERENCE = Path(__file__).parents[1] / "reference"
SMALL_FIGURE_3 = ["--set", "data.design.rho=[0.9]"]


@pytest.fixture(scope="module")
def small(tmp_path_factory, backend):
    folder = tmp_path_factory.mktemp("small")
    (folder / "small.yaml").write_text(SMALL_STUDY, "utf-8")
    runner.run(load_study(folder / "small.yaml", replicates=30), folder, backend)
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
    se = results.summary.filter(p=50, method="lasso", metric="ic")["se"][0]
    for margin, expected in [(-3, "reproduced"), (2, "inconclusive"), (4, "not reproduced")]:
        one_cell = {"method": "lasso", "by": margin * se, "where": {"p": 50}}
        assert verdict(above=mean, **one_cell)[0] == verdict(below=mean, **one_cell)[0] == expected
    assert verdict(below=1, where={"p": 7}) == ("missing", True)
    assert verdict(below="laso") == ("missing", True)


def test_check_fails_for_another_preconditioner_or_missing_replicates(command, drawn):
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
def test_every_mean_is_drawn_inside_its_panel(command, small, drawn, plot):
    shutil.copytree(small, "out")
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


def options(*settings):
    return [word for each in settings for word in ("--set", each)]


@pytest.mark.parametrize(
    "settings",
    [
        ["data.design=[independent, {kind: equicorrelated, rho: [0.3, 0.6]}]", "plot.x=rho"],
        ["data.design=[independent, {kind: equicorrelated, rho: [0.3, 0.6]}]", "data.p=10"],
        [
            "data.design=[{kind: factor, factors: [1, 2]}, {kind: block, rho: [0.3, 0.6]}]",
            "plot=[{x: rho}, {x: factors}]",
        ],
        ["data.n=[20, 21, 22, 23, 24, 25, 26, 27, 28]", "plot={x: p, columns: n}"],
    ],
)
def test_a_figure_shows_every_cell_once(command, study, drawn, settings):
    command("run", study, *options("metrics=[l2_error]", *settings))
    shown = [y for panel in drawn[0].axes for line in panel.lines for y in line.get_ydata()]
    assert sorted(shown) == sorted(load_results("results/small").summary["mean"])


def test_a_heat_map_puts_each_mean_in_its_place(command, study, drawn):
    design = "data.design=[{kind: equicorrelated, rho: [0.6, 0.3]}, independent]"
    plot = "plot={kind: heatmap, x: p, y: rho, methods: lasso, metrics: l2_error}"
    command("run", study, *options(design, plot))
    summary = load_results("results/small").summary.filter(method="lasso", metric="l2_error")
    found = {}
    for panel in (each for each in drawn[0].axes if each.images):
        xs, ys = ([t.get_text() for t in a.get_ticklabels()] for a in (panel.xaxis, panel.yaxis))
        cells = np.ma.ndenumerate(panel.images[0].get_array())
        found |= {(xs[j], ys[i]): mean for (i, j), mean in cells}
    rows = summary.select("p", "rho", "mean").rows()
    assert found == {(str(p), str(rho or "n/a")): mean for p, rho, mean in rows}


def test_early_stops_are_counted_in_the_summary_and_the_table(command, study, drawn):
    output = command("run", study, *options("selector=ebic", "methods.lasso.max_steps=1")).stdout
    summary = pl.read_csv("results/small/summary.csv").filter(method="lasso")
    assert summary["stopped_early"].to_list() == [0, 4, 0, 4]
    assert "[4 stopped early]" in output and re.search(r"lasso +max_steps .* 8\n", output)


# In the figures with few cells, it is 1.5 standard errors of a difference, and not of one mean.
@pytest.mark.parametrize(("figure", "bias"), [("fig4", 1.5), ("fig3", 2.12), ("fig7", 2.12)])
def test_compare_fails_on_a_steady_bias_that_no_single_mean_shows(command, figure, bias):
    reference = pl.read_csv(REFERENCE / f"{figure}.csv", infer_schema_length=None)
    reference.with_columns(mean=pl.col("mean") + bias * pl.col("se")).write_csv("biased.csv")
    output = command("compare", "biased.csv", REFERENCE / f"{figure}.csv", "--monte-carlo", code=1)
    assert f"{len(reference)} of {len(reference)} means agree" in output.stdout
    assert "standard errors above the reference" in output.stdout


def test_a_few_equal_draws_prove_little():
    assert intervals.interval(np.zeros((1, 3)), None, 0.05, may_be_proportion=False)[1] > 2
    assert intervals.interval(np.full((1, 3), 0.25), None, 0.05)[1] > 0.5
    low, high = intervals.interval(np.zeros((1, 100)), None, 0.05, may_be_proportion=False)
    assert -low == high == pytest.approx(stats.binomtest(0, 100).proportion_ci().high, rel=0.15)


def test_a_strict_check_fails_on_an_inconclusive_claim(command, small):
    mean = load_results(small).summary.filter(p=50, method="lasso", metric="ic")["mean"][0]
    claim = f"claims=[{{statement: A, metric: ic, method: lasso, above: {mean}, where: {{p: 50}}}}]"
    arguments = [small / "small.yaml", "--out", small, "--replicates", 30, "--set", claim]
    assert "1 inconclusive; 0 problems" in command("check", *arguments).stdout
    assert "1 inconclusive; 1 problems" in command("check", *arguments, "--strict", code=1).stdout


@pytest.mark.parametrize(("band", "column"), [("se", "se"), ("sd", "sd_of_replicates")])
def test_a_band_is_the_spread_that_was_asked_for(command, study, drawn, band, column):
    command("run", study, *options(f"plot={{band: {band}, methods: lasso, metrics: l2_error}}"))
    own = load_results("results/small").summary.filter(method="lasso", metric="l2_error")
    heights = drawn[0].axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert heights.max() == pytest.approx((own["mean"] + own[column]).max())
