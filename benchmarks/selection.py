"""The default estimator beside its peers: errors, honesty about doubt, and time."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from selection_designs import GROUPS, NULL, ROUGH
from selection_peers import PEERS, Answer
from stopwatch import fastest, timed
from timing import Measured, ms, on_all_cores, peak_bytes, span, table

from puffer_sim import PufferRegressor
from puffer_sim.regression.data import Data
from puffer_sim.regression.default.answer import Request
from puffer_sim.regression.default.posterior import posterior

SEEDS = range(100, 110)  # the estimator was settled on seeds below 100
NULL_SEEDS = range(100, 300)
DOUBT_SEEDS = range(100, 140)
OURS, UNCONDITIONED = "puffer-sim", "not preconditioned"


def ours(X, y, beta):
    seconds, model = timed(lambda: PufferRegressor().fit(X, y))
    return Answer(model.support_, seconds, model.inclusion_)


def unconditioned(X, y, beta):
    """The same estimator with no background, and so with no preconditioner at any stage."""
    seconds, found = timed(lambda: posterior(Data(X, y), Request(has_background=False)))
    return Answer(found.coef != 0, seconds, found.doubt.inclusion)


METHODS = {OURS: ours, UNCONDITIONED: unconditioned, **PEERS}
# On the wide ones among these designs, one fit takes minutes.
LEFT_OUT = {("susieR", "strong"), ("L0Learn, CV", "strong")}


class Score(NamedTuple):
    """Means over the draws of one design, or their sums over designs."""

    false_positives: float
    false_negatives: float
    brier: float

    @property
    def errors(self):
        return self.false_positives + self.false_negatives


def score_draw(group, name, seed):
    """A row for each method."""
    X, y, beta = GROUPS[group][name].draw(seed)
    rows = np.full((len(METHODS), 3), np.nan)
    for row, (method, fit) in zip(rows, METHODS.items(), strict=True):
        if (method, group) not in LEFT_OUT:
            chosen, _, inclusion = fit(X, y, beta)
            brier = np.nan if inclusion is None else np.sum((inclusion - (beta != 0)) ** 2)
            row[:] = np.sum(chosen > (beta != 0)), np.sum(chosen < (beta != 0)), brier
    return rows


def mean_by_design(job, groups, seeds):
    """The mean of job(group, name, seed) over the seeds, for each (group, name)."""
    designs = [(group, name) for group, cases in groups.items() for name in cases]
    found = np.array(on_all_cores(job, [(*each, seed) for each in designs for seed in seeds]))
    means = found.reshape(len(designs), len(seeds), *found.shape[1:]).mean(axis=1)
    return dict(zip(designs, means, strict=True))


@cache
def _scores():
    return mean_by_design(score_draw, GROUPS, SEEDS)


def score(method, group, name):
    return Score(*_scores()[group, name][list(METHODS).index(method)])


def total(method, group, only_held_out=False):
    names = [name for name, case in GROUPS[group].items() if case.held_out >= only_held_out]
    return Score(*np.sum([score(method, group, name) for name in names], axis=0))


def label(name, case):
    return name + "\\*" * case.held_out


def cell(number):
    return "" if np.isnan(number) else f"{number:.1f}"


def by_design():
    rows = [
        [f"{group}: {label(name, case)}", f"{case.n} x {case.p}"]
        + [cell(score(method, group, name).errors) for method in METHODS]
        for group, cases in GROUPS.items()
        for name, case in cases.items()
    ]
    return table(["Design", "n x p", *METHODS], rows)


def section():
    columns = {
        "Rough": lambda method: total(method, "rough").errors,
        "of which false positives": lambda method: total(method, "rough").false_positives,
        "Rough, held out": lambda method: total(method, "rough", True).errors,
        "Strong": lambda method: total(method, "strong").errors,
        "Weak": lambda method: total(method, "weak").errors,
        "Brier score, rough": lambda method: total(method, "rough").brier,
    }
    rows = [[method, *(cell(each(method)) for each in columns.values())] for method in METHODS]
    best = {group: np.nanmin([total(peer, group).errors for peer in PEERS]) for group in GROUPS}
    verdicts = (
        f"{total(OURS, group).errors:.0f} to {best[group]:.0f} on {len(cases)} {group}"
        for group, cases in GROUPS.items()
    )
    return Measured(
        f"{table(['Method', *columns], rows)}\n\n{by_design()}",
        f"our errors to the best peer's: {', '.join(verdicts)} designs",
    )


def speed_section():
    ours(*ROUGH["outliers"].draw(0))  # so that no timing includes compiling
    rows, over_glmnet = [], []
    for group, cases in GROUPS.items():
        methods = [m for m in (OURS, "glmnet", "susieR") if (m, group) not in LEFT_OUT]
        seconds = np.median([
            [[METHODS[m](*draw).seconds for m in methods] for draw in map(case.draw, SEEDS[:3])]
            for case in cases.values()
        ], axis=1)  # fmt: skip
        ratios = (seconds[:, 1:] / seconds[:, :1]).T
        over_glmnet += list(ratios[0])
        rows.append([group, ms(np.median(seconds[:, 0])), *map(median_and_span, ratios), ""][:4])
    return Measured(
        table(["Designs", "Our ms", "cv.glmnet over ours", "susieR over ours"], rows),
        f"a median of {np.median(over_glmnet):.1f} times the speed of ten-fold glmnet on those"
        f" designs, and from {span(over_glmnet)}",
    )


def median_and_span(ratios):
    return f"**{np.median(ratios):.1f}x** ({span(ratios)})"


def null_section():
    return null_table(PufferRegressor, NULL)


def is_empty(estimator, case, seed):
    return not estimator().fit(*case.draw(seed)[:2]).support_.any()


def null_table(estimator, cases):
    rows = []
    for name, case in cases.items():
        found = on_all_cores(is_empty, [(estimator, case, seed) for seed in NULL_SEEDS])
        rows.append([label(name, case), f"{case.n} x {case.p}", np.mean(found)])
    rows.append(["**mean**", "", np.mean([row[2] for row in rows])])
    return table(["Design", "n x p", "Empty model"], [[*row[:2], f"{row[2]:.1%}"] for row in rows])


def doubt_section():
    return doubt_table(PufferRegressor, GROUPS, DOUBT_SEEDS)


def doubt_of(estimator, case, seed):
    """The probabilities and the truth; whether each set and interval holds; the false share."""
    X, y, beta, *_ = case.draw(seed)
    model, listed = estimator().fit(X, y), estimator(fdr=0.1).fit(X, y)
    (low, high), effects = model.intervals_[model.support_].T, beta[model.support_]
    return (
        model.inclusion_,
        beta != 0,
        [beta[each].any() for each in model.credible_sets_],
        (low <= effects) & (effects <= high),
        [np.sum(beta[listed.support_] == 0) / max(listed.support_.sum(), 1)],
    )


def doubt_table(estimator, groups, seeds):
    """For each group of designs, what was stated beside what was true."""
    rows, fifths = [], np.linspace(0, 1, 6)
    for group, cases in groups.items():
        found = on_all_cores(doubt_of, product([estimator], cases.values(), seeds))
        stated, true, covered, held, false_shares = map(np.concatenate, zip(*found, strict=True))
        fifth = np.digitize(stated, fifths[1:-1])
        pairs = (
            f"{stated[fifth == k].mean():.2f}, {true[fifth == k].mean():.2f}" for k in range(5)
        )
        rows.append([group, *pairs, *(f"{np.mean(x):.1%}" for x in (covered, held, false_shares))])
    ranges = [f"{low:g} to {low + 0.2:g}" for low in fifths[:-1]]
    return table(["Designs", *ranges, "Sets", "Intervals", "False share"], rows)


def large_section():
    rng = np.random.default_rng(101)
    X = rng.standard_normal((10_000, 10_000))
    y = X[:, :10].sum(axis=1) + rng.standard_normal(len(X))
    models = {
        "the default": PufferRegressor(),
        "the plain Lasso with extended BIC": PufferRegressor("none", "lasso", "ebic"),
    }
    rows = []
    for name, model in models.items():
        seconds, _ = fastest(lambda model=model: model.fit(X, y))
        memory = peak_bytes(lambda model=model: model.fit(X, y)) / X.nbytes
        errors = np.sum(model.support_ != (np.arange(X.shape[1]) < 10))
        rows.append([name, f"{seconds:.1f}", f"{memory:.0%}", errors])
    return table(["Estimator", "Seconds", "Extra memory / X", "Errors"], rows)
