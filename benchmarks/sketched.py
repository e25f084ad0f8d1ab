"""The sketched preconditioner beside Puffer: its time, and the variables that it misses."""

import numpy as np
from stopwatch import fastest
from timing import ms, table

from puffer_sim import fit_path
from puffer_sim.simulation.draw import DataSettings

DRAWS = 10
DESIGNS = {
    "equicorrelated, rho 0.85": {"kind": "equicorrelated", "rho": 0.85},
    "5 factors": {"kind": "factor", "factors": 5},
    "100 factors": {"kind": "factor", "factors": 100},
}
KINDS = ("none", "puffer", "sketched")


def section():
    rows = []
    for name, design in DESIGNS.items():
        # At this size of effect, Puffer itself misses a few.
        value = 0.25 if design["kind"] == "equicorrelated" else 0.1
        settings = DataSettings(n=2000, p=20_000, design=design, signal={"s": 20, "value": value})
        seconds, missed = np.zeros((2, DRAWS, len(KINDS)))
        for seed in range(DRAWS):
            data = settings.draw(np.random.SeedSequence(seed)).data
            for place, kind in enumerate(KINDS):
                seconds[seed, place], path = fastest(
                    lambda d=data, k=kind: fit_path(d.X, d.y, preconditioner=k, max_features=40),
                    budget=0,
                    patience=0.5,
                )
                missed[seed, place] = 20 - np.count_nonzero(path.model(-1).support < 20)
        _, puffer, sketched = np.median(seconds, axis=0)
        counts = (f"{each:.1f}" for each in missed.mean(axis=0))
        rows.append([name, ms(puffer), ms(sketched), f"**{puffer / sketched:.1f}x**", *counts])
    header = ["Design", "puffer, ms", "sketched, ms", "Ratio"]
    return table([*header, *(f"Missed: {kind}" for kind in KINDS)], rows)
