"""The kinds of plot, the figure's size and labels, and the figure in a user's hands."""

import io
import logging
import re
import shutil
import warnings
import zlib
from itertools import combinations
from pathlib import Path

import jsonschema
import matplotlib
import numpy as np
import pytest
import yaml
from fontTools.subset import Options
from fontTools.ttLib import TTFont
from matplotlib.image import imread
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy import stats

from puffer_sim import InputError, load_results, plot_study, run_study
from puffer_sim.report.pairing import differences
from puffer_sim.study.config.catalogue import json_schema
from puffer_sim.study.config.schema import Plot

STUDY = """\
replicates: 12
data:
  n: 30
  p: 40
  design: {kind: equicorrelated, rho: [0.6, 0.1, 0.3]}
  signal: {kind: constant, s: 4, value: 1}
methods:
  puffer: {label: Puffer, preconditioner: puffer}
  lasso: {label: Lasso}
  sized: {label: Sized, selector: {kind: fixed_size, size: [8, 2, 4]}}
metrics: [l2_error, false_negatives]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plots")
    (folder / "study.yaml").write_text(STUDY, "utf-8")
    run_study(folder / "study.yaml", folder / "out", jobs=1)
    return folder


@pytest.fixture
def replot(command, folder):
    """Run a command on a copy of the stored rows, with some keys of the config changed."""
    shutil.copytree(folder, "copy")

    def replot(*settings, name="plot", options=(), code=0):
        changes = [word for each in settings for word in ("--set", each)]
        return command(name, "copy/study.yaml", "--out", "copy/out", *options, *changes, code=code)

    return replot


@pytest.fixture
def figure(replot, monkeypatch):
    def figure(*settings):
        with monkeypatch.context() as patch:
            patch.setattr(
                "puffer_sim.report.outputs.draw", lambda *_: [b"", b""]
            )  # the test looks at no file
            replot(*settings)
        return plot_study("copy/out")

    return figure


def draws(folder, **where):
    return load_results(folder / "out").rows.filter(**where)["value"].to_numpy()


def texts(figure):
    return [each.get_text() for each in figure.findobj(Text) if each.get_visible()]


def test_run_study_writes_what_the_command_writes(command, folder):
    command("run", folder / "study.yaml", "--out", "again", "--jobs", 1)
    for name in ("summary.csv", "study.png", "study.pdf"):
        assert (folder / "out" / name).read_bytes() == Path("again", name).read_bytes()


@pytest.mark.parametrize(
    ("keys", "method", "settings"),
    [
        ("along: rho, methods: [puffer, lasso]", "Lasso", [{"rho": r} for r in (0.6, 0.1, 0.3)]),
        ("where: {rho: 0.1}", "Sized", [{"rho": 0.1, "size": size} for size in (8, 2, 4)]),
    ],
)
def test_a_tradeoff_follows_the_sweep_and_names_its_points(figure, folder, keys, method, settings):
    drawn = figure(f"plot={{kind: tradeoff, x: false_negatives, y: l2_error, {keys}}}")
    (panel,) = drawn.axes
    points = [
        [
            draws(folder, method=method.lower(), metric=m, **each).mean()
            for m in ("false_negatives", "l2_error")
        ]
        for each in settings
    ]
    assert_allclose(panel.lines[-1].get_xydata(), points)
    for point, setting in zip(points, settings, strict=True):
        (name,) = (each for each in panel.texts if np.allclose(each.xy, point))
        assert name.get_visible() and name.get_text() == str([*setting.values()][-1])
    boxes = [Text.get_window_extent(each) for each in panel.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_box_spans_the_quartiles(figure, folder):
    (panel,) = figure("plot={kind: box, x: rho, methods: lasso, metrics: l2_error}").axes
    assert [each.get_text() for each in panel.get_xticklabels()] == ["0.1", "0.3", "0.6"]
    for box, rho in zip(panel.patches, (0.1, 0.3, 0.6), strict=True):
        values, extent = (
            draws(folder, method="lasso", metric="l2_error", rho=rho),
            box.get_path().get_extents(),
        )
        assert_allclose(extent.intervaly, np.quantile(values, [0.25, 0.75]))


def test_jitter_shows_every_draw_near_its_place(figure, folder):
    plot = "plot={kind: jitter, x: method, methods: [puffer, lasso], where: {rho: 0.3}}"
    panel = figure(plot).axes[0]
    for place, method in enumerate(["puffer", "lasso"]):
        x, y = panel.lines[2 * place].get_data()
        assert_allclose(y, draws(folder, method=method, metric="l2_error", rho=0.3))
        assert len(set(x)) == 12 and np.abs(x - place).max() < 0.5


def paired_interval(folder, **own):
    first = draws(folder, metric="l2_error", rho=0.3, **own)
    second = draws(folder, metric="l2_error", rho=0.3, method="lasso")
    return (first - second).mean(), *stats.ttest_rel(first, second).confidence_interval()


def test_differences_have_paired_intervals_in_the_plot_and_every_report(figure, replot, folder):
    plot = "plot={kind: difference, baseline: lasso, x: method, where: {rho: 0.3}}"
    mean, low, high = paired_interval(folder, method="puffer")
    drawn = figure(plot)
    assert_allclose(drawn.axes[0].collections[0].get_segments()[0][:, 1], [low, high])
    assert_allclose(drawn.axes[0].lines[0].get_ydata(), [mean])
    assert "Each method minus Lasso, with paired 95% intervals" in texts(drawn)
    mean, low, high = paired_interval(folder, method="sized", size=2)
    for suffix in ("html", "md", "tex"):
        replot(plot, name="report", options=["--to", f"report.{suffix}"])
        report = Path(f"report.{suffix}").read_text("utf-8").replace("\\[", "[").replace("\\]", "]")
        assert "Each method minus Lasso" in report
        assert suffix == "tex" or f"{mean:.3g} [{low:.3g}, {high:.3g}]" in report


def test_a_difference_leaves_out_a_draw_that_either_method_lacks(folder):
    results = load_results(folder / "out")
    own, rival = results.values[[0, 2]].copy()
    results.values[0, 0] = results.values[2, 1] = np.nan
    found = differences(results, Plot(kind="difference", baseline="lasso"))
    assert_allclose(found.bounds[0], stats.ttest_rel(own[2:], rival[2:]).confidence_interval())


def test_a_baseline_with_a_sweep_is_paired_at_each_value(folder):
    plot = Plot.model_validate({"kind": "difference", "baseline": "sized", "where": {"size": 2}})
    summary = differences(load_results(folder / "out"), plot).summary
    own = summary.filter(method="lasso", metric="l2_error", rho=0.3)
    assert_allclose(own["mean"], [-paired_interval(folder, method="sized", size=2)[0]])


@pytest.mark.parametrize("width", [3.3, 7.1])
@pytest.mark.parametrize("kind", ["lines", "box"])
def test_long_labels_stay_inside_the_figure(figure, width, kind):
    drawn = figure(
        f"figure={{width: {width}, font_size: 8}}",
        f"plot={{kind: {kind}, x: rho, labels: {{rho: {'A wide label ' * 6}}}}}",
        f"title={'A long title ' * 12}",
        f"methods.lasso.label={'WWW words ' * 9}",
    )
    assert drawn.get_figwidth() == width
    (legend,) = drawn.subfigs[0].legends
    assert {each.get_fontsize() for each in legend.texts} == {8}
    box = drawn.get_tightbbox()
    assert box.x0 >= 0 and box.y0 >= 0 and box.x1 <= width and box.y1 <= drawn.get_figheight()
    assert not any(legend.get_window_extent().overlaps(each.get_tightbbox()) for each in drawn.axes)


def test_limits(figure):
    first, second = figure("plot={x: rho, limits: {rho: [0, 1], l2_error: [0, null]}}").axes
    assert first.get_xlim() == second.get_xlim() == (0, 1)
    assert first.get_ylim()[0] == 0 and first.get_ylim()[1] > first.dataLim.y1
    assert second.get_ylim()[0] != 0


def test_the_figure_keeps_its_look_outside_our_settings(replot):
    replot("figure.font_size=7", "title=From $5 to $x^{", "methods.lasso.label=$a$")
    drawn = plot_study("copy/out")
    buffer = io.BytesIO()
    with matplotlib.rc_context({"font.size": 30, "grid.color": "red", "axes.grid": False}):
        drawn.savefig(buffer, dpi=170)
    buffer.seek(0)
    ours, theirs = imread("copy/out/study.png"), imread(buffer)
    assert ours.shape == theirs.shape and np.abs(ours - theirs).mean() < 0.01
    assert {r"From \$5 to \$x^{", r"\$a\$"} <= set(texts(drawn))
    assert drawn._repr_png_().startswith(b"\x89PNG")
    assert plot_study(load_results("copy/out"), width=4).get_figwidth() == 4
    with pytest.raises(InputError, match=r"width.*at least 2"):
        plot_study("copy/out", width=0)


def test_only_labels_that_ask_for_maths_get_it(replot):
    replot(
        r"methods.puffer.label={math: '$\ell_1$ for \$5'}",
        r"methods.lasso.label=$\ell_1$",
        r"plot={x: rho, labels: {rho: {math: '\rho'}}}",
    )
    drawn = plot_study("copy/out")
    assert {r"$\ell_{1}$ for \$5", r"\$\ell_1\$", r"$\rho$"} <= set(texts(drawn))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (r"methods.lasso.label={math: '$\rhoo$'}", r"did you mean '\rho'"),
        (r"plot.labels.rho={math: '$\input{x}$'}", r"unknown command '\input'"),
        ("title={math: '$x^{2$'}", "a { is not closed"),
        ("plot.title={math: '$x_1_2$'}", "has _ twice"),
        ("title={math: '$5% x$'}", "'%' cannot stand"),
        ("title={math: 'costs $5'}", "a $ is not closed"),
        ("methods.lasso.label={maths: x}", "a label is text, or {math: TEXT}"),
        ("plot={kind: tradeoff, x: l2_error}", "two different metrics"),
        ("plot={kind: tradeoff, x: l2_error, y: rho}", "unknown metric 'rho'"),
        ("plot={kind: difference}", "needs a method as its baseline"),
        ("plot={kind: difference, baseline: laso}", "did you mean 'lasso'"),
        ("plot={baseline: lasso}", "goes with kind: difference"),
        ("plot={limits: {rho: [1, 0]}}", "write [low, high]"),
        ("plot={limits: {roh: [0, 1]}}", "did you mean 'rho'"),
        ("plot={yscale: log, limits: {y: [0, 1]}}", "above 0"),
        ("figure.width=0.5", "at least 2"),
    ],
)
def test_a_mistake_is_named_before_any_work(command, write, setting, cause):
    assert cause in command("run", write("a.yaml", STUDY), "--set", setting, code=2).stderr
    assert not Path("results").exists()


def test_a_pdf_embeds_truetype_without_its_layout_tables(folder):
    pdf = (folder / "out/study.pdf").read_bytes()
    streams = re.findall(rb"/Length1 .*?stream\n(.*?)\nendstream", pdf, re.DOTALL)
    fonts = [TTFont(io.BytesIO(zlib.decompress(each))) for each in streams]
    assert fonts and all("glyf" in each and "GPOS" not in each for each in fonts)
    assert "GPOS" not in Options().drop_tables


def test_missing_glyphs_give_one_note(replot, caplog):
    with warnings.catch_warnings(), caplog.at_level(logging.WARNING):
        warnings.simplefilter("error")
        replot("title=\u5b9f\u9a13", "methods.lasso.label={math: '\u5b9f $x$'}")
    (note,) = caplog.messages
    assert "U+5B9F" in note and "U+9A13" in note


@pytest.mark.parametrize("version", [1, 2])
def test_old_results_can_be_plotted_and_reported(command, version):
    old = Path(__file__).parent / f"data/format-{version}"
    assert plot_study(old).axes
    command("report", old, "--to", "old.tex")
    assert r"\textbf" in Path("old.tex").read_text("utf-8")


def test_the_json_schema_takes_the_keys_of_a_figure():
    config = yaml.safe_load(STUDY) | {
        "title": {"math": "x"},
        "figure": {"width": 3.3},
        "plot": {"kind": "difference", "baseline": "lasso", "limits": {"y": [0, None]}},
    }
    config["methods"]["lasso"]["label"] = {"math": "x"}
    jsonschema.validate(config, json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"figure": {"widht": 3}}, json_schema())
