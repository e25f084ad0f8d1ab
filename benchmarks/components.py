"""Each component beside the Puffer Lasso on the same data."""

import numpy as np
from stopwatch import fastest
from timing import ms, simulated, table

from puffer_sim import Design, Method, Metric
from puffer_sim.regression.data import Data
from puffer_sim.simulation.draw import DataSettings
from puffer_sim.simulation.trial import Trial

N, P = 250, 4000
SIZE_40 = {"kind": "fixed_size", "size": 40}
PUFFER = {"preconditioner": "puffer", "selector": SIZE_40}
METHODS = {
    **{kind: {**PUFFER, "preconditioner": kind} for kind in ("trim", "ridge", "hard", "bounded")},
    **{kind: {**PUFFER, "penalty": kind} for kind in ("adaptive_lasso", "holp")},
    **{kind: {**PUFFER, "selector": kind} for kind in ("ols_bic", "ebic", "cv")},
    "auto": {"kind": "auto"},
}
DESIGNS = [
    {"kind": "autoregressive", "rho": 0.5},
    {"kind": "block", "rho": 0.5},
    {"kind": "factor"},
    {"kind": "heavy_tailed"},
    {"kind": "haar"},
    {"kind": "rotated_gaussian", "condition": 10},
]


def fit_time(settings, X, y):
    method = Method.parse(settings)
    return fastest(lambda: method.apply(Data(X, y)).model, 0.3)[0]


def section():
    X, y = simulated(N, P, 0.5)
    base, times = (
        fit_time(PUFFER, X, y),
        {name: fit_time(each, X, y) for name, each in METHODS.items()},
    )
    rng, puffer = np.random.default_rng(0), Method.parse(PUFFER)
    for design in map(Design.parse, DESIGNS):
        times[f"drawing {design.kind}"] = fastest(lambda d=design: d.sample(rng, N, P), 0.3)[0]
    draw = DataSettings(n=N, p=P, signal={"s": 20}).draw(np.random.SeedSequence(0))
    for metric in map(Metric.parse, ["lambda_ratio", "prediction_error", "noise_inflation"]):
        times[f"Puffer with {metric.kind}"] = fastest(
            lambda m=metric: m.measure(Trial(draw, puffer, Data(draw.data.X, draw.data.y))),
            0.3,
        )[0]
    rows = [[name, ms(seconds), f"{seconds / base:.1f}"] for name, seconds in times.items()]
    tall = simulated(P, N, 0.5)
    scaled = fit_time({**PUFFER, "preconditioner": "scaled_puffer"}, *tall)
    rows.append(
        [f"scaled_puffer, at {P:,} x {N}", ms(scaled), f"{scaled / fit_time(PUFFER, *tall):.1f}"]
    )
    return table(["Component", "ms", f"Over Puffer Lasso's {ms(base)} ms"], rows)
