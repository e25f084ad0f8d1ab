"""The designs on which the default estimator is compared with its peers.

Those in TUNING were used while developing it. Those in HELD_OUT were first run afterwards.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import PolynomialFeatures, scale

from puffer_sim import Design
from puffer_sim.simulation.designs import WithFactors


class Case(NamedTuple):
    design: object  # a design's settings, or the name of a data set that scikit-learn ships
    n: int
    p: int
    s: int
    value: float
    signs: str = "mixed"
    is_strong: bool = True

    def draw(self, seed):
        rng = np.random.default_rng(seed)
        if isinstance(self.design, str):
            X = real_design(self.design)
            X = scale(X[rng.choice(len(X), self.n, replace=False)])
        else:
            X = Design.parse(self.design).sample(rng, self.n, self.p)
            X = X.X if isinstance(X, WithFactors) else X
        support = rng.choice(np.flatnonzero(X.std(axis=0)), self.s, replace=False)
        signs = rng.choice([-1, 1], self.s) if self.signs == "mixed" else np.ones(self.s)
        y = X[:, support] @ (self.value * signs) + rng.standard_normal(self.n)
        return np.ascontiguousarray(X), y, support


@cache
def real_design(name):
    if name == "digits":
        X = datasets.load_digits().data
        return X[:, (X > 0).mean(axis=0) > 0.05]
    X = scale(getattr(datasets, f"load_{name}")().data)
    return PolynomialFeatures(2, interaction_only=True, include_bias=False).fit_transform(X)


def equicorrelated(rho):
    return {"kind": "equicorrelated", "rho": rho}


INDEPENDENT = {"kind": "independent"}
AUTOREGRESSIVE = {"kind": "autoregressive", "rho": 0.9}
FACTOR = {"kind": "factor", "factors": 5}

TUNING = {
    "independent": Case(INDEPENDENT, 200, 2000, 20, 1.0),
    "independent, crowded": Case(INDEPENDENT, 100, 1000, 16, 2.0),
    "equicorrelated, p near n": Case(equicorrelated(0.85), 250, 256, 20, 3.0, "same"),
    "equicorrelated, wide": Case(equicorrelated(0.85), 250, 8192, 20, 3.0, "same"),
    "autoregressive": Case(AUTOREGRESSIVE, 200, 1000, 15, 1.5),
    "factor": Case(FACTOR, 200, 2000, 15, 1.0),
    "block": Case({"kind": "block", "rho": 0.8, "size": 20}, 200, 1000, 15, 1.5),
    "breast cancer, interactions": Case("breast_cancer", 300, 465, 10, 2.0),
    "independent, weak": Case(INDEPENDENT, 200, 1000, 10, 0.3, is_strong=False),
    "equicorrelated, weak": Case(equicorrelated(0.5), 200, 1000, 10, 0.45, "same", False),
    "autoregressive, weak": Case(AUTOREGRESSIVE, 200, 1000, 10, 0.4, is_strong=False),
    "tall, weak": Case(INDEPENDENT, 500, 100, 20, 0.15, is_strong=False),
    "square, weak": Case(INDEPENDENT, 300, 300, 15, 0.25, is_strong=False),
    "few columns, weak": Case(equicorrelated(0.3), 100, 20, 8, 0.35, "same", False),
}
HELD_OUT = {
    "equicorrelated, very wide": Case(equicorrelated(0.5), 150, 10000, 12, 2.0, "same"),
    "sixty variables": Case(equicorrelated(0.5), 1000, 2000, 60, 1.0, "same"),
    "tall": Case(AUTOREGRESSIVE, 1000, 100, 15, 0.6),
    "heavy tails": Case({"kind": "heavy_tailed", "rho": 0.5}, 150, 1500, 12, 1.5),
    "many factors": Case({"kind": "factor", "factors": 20}, 150, 1500, 12, 1.5, "same"),
    "small": Case(equicorrelated(0.6), 60, 200, 6, 2.0, "same"),
    "diabetes, interactions": Case("diabetes", 300, 55, 8, 1.5),
    "digits": Case("digits", 100, 48, 8, 1.5),
    "factor, weak": Case(FACTOR, 150, 1000, 8, 0.4, is_strong=False),
    "block, weak": Case({"kind": "block", "rho": 0.5}, 300, 600, 12, 0.28, is_strong=False),
}
