"""The classifier beside its peers: errors, predictions, honesty about doubt, and time."""

import numpy as np
from binary_designs import GROUPS, NULL
from binary_peers import PEERS, Answer
from selection import (
    DOUBT_SEEDS,
    OURS,
    SEEDS,
    doubt_table,
    label,
    mean_by_design,
    median_and_span,
    null_table,
)
from stopwatch import timed
from timing import Measured, ms, table

from puffer_sim import PufferClassifier


def ours(X, y, beta, test_X):
    seconds, model = timed(lambda: PufferClassifier().fit(X, y))
    return Answer(model.support_, seconds, model.decision_function(test_X))


METHODS = {OURS: ours, **PEERS}


def deviance(answer, y):
    return 2 * np.logaddexp(0, (1 - 2 * y) * answer.log_odds).mean()


def scores(group, name, seed):
    """Each method's errors, and then our deviance and glmnet's."""
    X, y, beta, test_X, test_y = GROUPS[group][name].draw(seed)
    answers = {name: method(X, y, beta, test_X) for name, method in METHODS.items()}
    errors = [np.sum(each.chosen != (beta != 0)) for each in answers.values()]
    return [*errors, *(deviance(answers[name], test_y) for name in (OURS, "glmnet"))]


def cells(numbers):
    return [*(f"{x:.1f}" for x in numbers[:-2]), *(f"{x:.3f}" for x in numbers[-2:])]


def section():
    totals, rows, verdicts = [], [], []
    means = mean_by_design(scores, GROUPS, SEEDS)
    for group, cases in GROUPS.items():
        found = {name: means[group, name] for name in cases}
        own, *theirs = np.sum(list(found.values()), axis=0)[:-2]
        verdicts.append(f"{own:.0f} to {min(theirs):.0f} on {len(cases)} {group}")
        for name, case in cases.items():
            shape = f"{case.n} x {case.p}"
            rows.append([f"{group}: {label(name, case)}", shape, *cells(found[name])])
        for title, least in ((group, False), (f"{group}, held out", True)):
            kept = np.array([found[name] for name in cases if cases[name].held_out >= least])
            summed = [*kept[:, :-2].sum(axis=0), *kept[:, -2:].mean(axis=0)]
            totals.append([title, len(kept), *cells(summed)])
    header = [*METHODS, "Our deviance", "glmnet's"]
    by_group = table(["Designs", "How many", *header], totals)
    return Measured(
        f"{by_group}\n\n{table(['Design', 'n x p', *header], rows)}",
        f"our errors to the best peer's: {', '.join(verdicts)} designs",
    )


def speed_section():
    rows = []
    ours(*NULL["30 rows"].draw(0)[:4])  # so that no timing includes compiling
    for group, cases in {**GROUPS, "no effect": NULL}.items():
        seconds = np.array([
            np.median([
                [METHODS[name](*draw[:4]).seconds for name in (OURS, "glmnet")]
                for draw in map(case.draw, SEEDS[:3])
            ], axis=0)
            for case in cases.values()
        ])  # fmt: skip
        ratios = seconds[:, 1] / seconds[:, 0]
        rows.append([group, ms(np.median(seconds[:, 0])), median_and_span(ratios)])
    return table(["Designs", "Our ms", "cv.glmnet over ours"], rows)


def null_section():
    return null_table(PufferClassifier, NULL)


def doubt_section():
    return doubt_table(PufferClassifier, GROUPS, DOUBT_SEEDS[:20])
