"""The manual's examples run, and what it generates is current."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import equicorrelated
from sklearn.linear_model import ElasticNet, Lasso
from sklearn.preprocessing import scale

from puffer_sim import fit_path

ROOT = Path(__file__).parents[1]


def words_of(output):
    """Digits depend on the libraries, but what is read and chosen must not."""
    return re.sub(r"[-\d.%<>\s]+", " ", output).strip()


def anchors_of(page):
    text = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize(
    "page", ["README.md", "docs/tutorial.md", "docs/python-api.md", "docs/your-data.md"]
)
def test_the_examples_run(page, command, write, shared_workers):
    X, y, _ = equicorrelated(0, 40, 20)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("data.csv", index=False)
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    script, printed = [], ""
    for language, code in blocks:
        if named := re.match(r"# (\w+\.\w+)\n", code):
            write(named[1], code)
            if f"`python {named[1]}`" in (ROOT / page).read_text("utf-8"):
                subprocess.run([sys.executable, named[1]], check=True)
        elif language == "text":
            assert words_of(code) in words_of(printed)
        elif language == "python":
            script.append(code)
        else:
            lines = [shlex.split(line, comments=True) for line in code.splitlines()]
            outputs = [command(*words[1:]).stdout for words in lines if words[0] != "make"]
            assert all(outputs)
            printed = "".join(outputs)
    subprocess.run([sys.executable, write("script.py", "\n".join(script))], check=True)


def test_explain_prints_what_the_manual_shows(command):
    page = (ROOT / "docs/figures.md").read_text("utf-8")
    line, shown = re.search(
        r"```sh\npuffer-sim (explain .*)\n```\s+```text\n([^`]*)", page
    ).groups()
    assert words_of(shown) == words_of(command(*line.split()).stdout)


def test_generated_references_are_current():
    generate = runpy.run_path(str(ROOT / "docs/generate.py"))
    for page, name, text in generate["references"]():
        assert generate["filled"](page, name, text) == (ROOT / "docs" / page).read_text("utf-8")


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "reference/README.md"]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            assert not anchor or anchor in anchors_of(linked), f"{page.name}: {target}#{anchor}"


def test_the_conversions_to_scikit_learn():
    (X, y, _), lam, root = equicorrelated(1, 50, 20), 2.0, 50**0.5
    exact = {"tol": 1e-14, "max_iter": 100_000}
    raw = fit_path(X, y, standardize=False).coef_at(lam)
    assert_allclose(Lasso(lam / 50, **exact).fit(X, y).coef_, raw, atol=1e-8)
    lasso = fit_path(X, y).coef_at(lam) * X.std(axis=0)
    assert_allclose(Lasso(lam / root, **exact).fit(scale(X), y).coef_, lasso, atol=1e-8)
    l1, l2 = lam / root, lam / np.linalg.norm(y - y.mean())
    theirs = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), **exact).fit(scale(X), y).coef_
    assert_allclose(theirs, fit_path(X, y, penalty="enet").coef_at(lam) * X.std(axis=0), atol=1e-8)
