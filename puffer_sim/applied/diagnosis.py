"""Does preconditioning suit this X? A study that plants signals in it, and a verdict."""

from typing import Any

import numpy as np

from puffer_sim.regression.arrays import Floats
from puffer_sim.regression.matrix.predictors import Predictors
from puffer_sim.regression.precondition.preconditioners import Preconditioner
from puffer_sim.report.intervals import student
from puffer_sim.report.tables import Table
from puffer_sim.simulation.real_designs import RealDesign
from puffer_sim.study.store.results import Results

PRECONDITIONERS = ("none", "puffer", "trim", "bounded", "ridge")
SIGNAL_TO_NOISE = (1, 5, 25)
LEGEND = """\
condition  largest singular value over smallest    corr     pairwise correlations of the columns
IC         the Lasso needs it below 1              noise x  how much the noise grows
exact      draws where some lambda is just right   missed   planted, but not among the first"""
_METRICS = ["ic", "noise_inflation", "false_negatives", "support_recovery", "corr_mean", "corr_sd"]


def planted_signals(n: int, p: int) -> int:
    return int(np.clip(min(n // 15, p // 3), 1, 10))


def study_config(design: RealDesign, title: str, signals: int | None) -> dict[str, Any]:
    s = signals or planted_signals(*design.matrix.shape)
    return {
        "title": f"{title}: {s} planted signals",
        "replicates": 20,
        "data": {
            "design": design,
            "signal": {"s": s, "positions": "random", "signs": "mixed"},
            "noise": {"snr": SIGNAL_TO_NOISE},
        },
        "methods": {kind: {"preconditioner": kind} for kind in PRECONDITIONERS},
        "selector": {"kind": "fixed_size", "size": s},
        "metrics": _METRICS,
        "plot": [
            {
                "x": "snr",
                "metrics": ["false_negatives", "support_recovery"],
                "labels": {"false_negatives": f"Missed among the first {s}"},
            },
            {
                "x": "method",
                "where": {"snr": SIGNAL_TO_NOISE[1]},
                "metrics": ["ic", "noise_inflation"],
                "lines": {"ic": 1, "noise_inflation": 1},
            },
        ],
    }


def spectra(predictors: Predictors) -> dict[str, Floats]:
    """The singular values of F X over the largest, for each preconditioner."""
    spectrum = predictors.matrix().factorisation.spectrum()
    values = spectrum.values[: spectrum.rank]
    after = {
        kind: values * Preconditioner.parse(kind).gain(values, predictors.p)
        for kind in PRECONDITIONERS
    }
    return {kind: each / each.max() for kind, each in after.items()}


def _values(results: Results, method: str, metric: str) -> Floats:
    """One row for each signal-to-noise ratio."""
    series = results.layout.series
    return results.values[[(each.method, each.metric) == (method, metric) for each in series]]


def comparison(results: Results, singular_values: dict[str, Floats]) -> Table:
    header = ["preconditioner", "condition", "corr mean", "corr sd", "IC", "noise x", "exact"]
    header += [f"missed, snr {ratio}" for ratio in SIGNAL_TO_NOISE]
    rows = []
    for kind in PRECONDITIONERS:
        numbers = [1 / singular_values[kind].min()]
        numbers += [
            np.median(_values(results, kind, m))
            for m in ("corr_mean", "corr_sd", "ic", "noise_inflation")
        ]
        exact = _values(results, kind, "support_recovery").mean()
        missed = _values(results, kind, "false_negatives").mean(axis=1)
        rows.append(
            [kind, *(f"{x:.3g}" for x in numbers), f"{exact:.0%}", *(f"{x:.1f}" for x in missed)]
        )
    return Table(header, rows, 1)


def verdict(results: Results) -> list[str]:
    """One sentence for each signal-to-noise ratio, from paired differences in variables missed."""
    missed = {kind: _values(results, kind, "false_negatives") for kind in PRECONDITIONERS}
    plain, alpha = missed.pop("none"), 0.05 / len(missed)
    sentences, helped = [], []
    for row, ratio in enumerate(SIGNAL_TO_NOISE):
        bounds = {kind: student((each - plain)[[row]], alpha) for kind, each in missed.items()}
        better = [kind for kind, (_, high) in bounds.items() if high < 0]
        worse = [kind for kind, (low, _) in bounds.items() if low > 0]
        finding = "no preconditioner is clearly better than none"
        if better:
            best = min(better, key=lambda kind: missed[kind][row].mean())
            finding = (
                f"{best} misses {missed[best][row].mean():.1f}, against {plain[row].mean():.1f}"
            )
            helped.append(str(ratio))
        harm = f"; worse than none: {', '.join(worse)}" if worse else ""
        sentences.append(f"At signal-to-noise {ratio}, {finding}{harm}.")
    if max(_values(results, kind, "support_recovery")[-1].mean() for kind in PRECONDITIONERS) < 0.2:
        sentences.append(
            "Even with little noise, no Lasso often finds exactly the planted columns."
        )
    if helped:
        return [
            f"Preconditioning helps on this X at signal-to-noise {', '.join(helped)}.",
            *sentences,
        ]
    return ["Preconditioning does not clearly help on this X.", *sentences]
