"""The designs on which the default estimator is compared with its peers.

The clean ones have equal effects and Gaussian noise. The rough ones have unequal effects, and the
faults of real data. The estimator was settled on those not marked `held_out`.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import PolynomialFeatures, scale

from puffer_sim import Design
from puffer_sim.simulation.sources import rows_from

# Each has a spread of about 1, apart from its tail.
NOISES = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "t": lambda rng, n: rng.standard_t(3, n),
    "t2": lambda rng, n: rng.standard_t(2, n),
    "lognormal": lambda rng, n: rng.lognormal(0, 1, n),
    "exponential": lambda rng, n: rng.exponential(1, n),
    "counts": lambda rng, n: rng.poisson(0.3, n) * 1.0,
    "coin": lambda rng, n: (rng.random(n) < 0.5) * 1.0,
    "rare events": lambda rng, n: (rng.permutation(n) < 0.08 * n) * 1.0,
}


class Draw(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    beta: np.ndarray


class Case(NamedTuple):
    design: object  # a design's settings, a name in COLUMNS, or a data set that scikit-learn ships
    n: int
    p: int
    s: int
    value: float  # the largest effect
    signs: str = "mixed"
    spread: float = 1.0  # the largest effect over the smallest, in geometric steps
    noise: str = "normal"
    outliers: int = 0  # responses that are off by 15 to 40
    background: float = 0.0  # the variance due to tiny effects of every column
    confounding: float = 0.0  # the sd of each hidden factor's effect on y
    held_out: bool = False

    def draw(self, seed):
        rng = np.random.default_rng(seed)
        X, hidden = self._columns(rng)
        beta = np.zeros(self.p)
        support = rng.choice(np.flatnonzero(X.std(axis=0)), self.s, replace=False)
        signs = rng.choice([-1, 1], self.s) if self.signs == "mixed" else np.ones(self.s)
        beta[support] = self.value * signs * np.geomspace(1, 1 / self.spread, self.s)
        y = X @ beta + NOISES[self.noise](rng, self.n)
        if self.background:
            dense = scale(X) @ rng.standard_normal(self.p)
            y += dense * (self.background / self.p) ** 0.5
        if self.confounding:
            y += hidden @ rng.normal(0, self.confounding, hidden.shape[1])
        rows = rng.choice(self.n, self.outliers, replace=False)
        y[rows] += rng.choice([-1, 1], self.outliers) * rng.uniform(15, 40, self.outliers)
        return Draw(np.ascontiguousarray(X), y, beta)

    def _columns(self, rng):
        if isinstance(self.design, dict):
            return rows_from(Design.parse(self.design), rng, self.n, self.p)[:2]
        if self.design in COLUMNS:
            return COLUMNS[self.design](rng, self.n, self.p)
        X = real_design(self.design)
        return scale(X[rng.choice(len(X), self.n, replace=False)]), None


def markers(rng, n, p):
    """Genotypes in six families. Each chromosome is a mosaic of its family's four founders."""
    family = rng.integers(0, 6, n)
    founders = rng.random((6, 4, p)) < rng.uniform(0.15, 0.5, p)
    copied = np.cumsum((rng.random((2, n, p)) < 0.05) * rng.integers(1, 4, (2, n, p)), axis=2)
    copied = (copied + rng.integers(0, 4, (2, n, 1))) % 4
    return founders[family[:, None], copied, np.arange(p)].sum(axis=0) * 1.0, np.eye(6)[family]


def expression(rng, n, p):
    """Skewed abundances that share three batch effects."""
    batches = rng.standard_normal((n, 3))
    logs = batches @ rng.normal(0, 0.3, (3, p)) + rng.normal(0, 0.6, (n, p))
    return scale(np.exp(logs)), batches


COLUMNS = {
    "markers": markers,
    "expression": expression,
    "rare": lambda rng, n, p: ((rng.random((n, p)) < 0.02) * 1.0, None),
    "uncommon": lambda rng, n, p: ((rng.random((n, p)) < rng.uniform(0.01, 0.15, p)) * 1.0, None),
    "skewed": lambda rng, n, p: (scale(rng.lognormal(0, 1, (n, p))), None),
}


@cache
def real_design(name):
    if name == "digits":
        X = datasets.load_digits().data
        return X[:, (X > 0).mean(axis=0) > 0.05]
    if name == "digit pairs":
        X = scale(real_design("digits")[:, ::2])
    else:
        X = scale(getattr(datasets, f"load_{name}")().data)
    return PolynomialFeatures(2, interaction_only=True, include_bias=False).fit_transform(X)


def equicorrelated(rho):
    return {"kind": "equicorrelated", "rho": rho}


def factors(count):
    return {"kind": "factor", "factors": count}


def blocks(rho, size=10):
    return {"kind": "block", "rho": rho, "size": size}


def autoregressive(rho):
    return {"kind": "autoregressive", "rho": rho}


def held_out(cases):
    return {name: case._replace(held_out=True) for name, case in cases.items()}


INDEPENDENT = {"kind": "independent"}
HEAVY_ROWS = {"kind": "heavy_tailed", "rho": 0.5}

STRONG = {
    "independent": Case(INDEPENDENT, 200, 2000, 20, 1.0),
    "independent, crowded": Case(INDEPENDENT, 100, 1000, 16, 2.0),
    "equicorrelated, p near n": Case(equicorrelated(0.85), 250, 256, 20, 3.0, "same"),
    "equicorrelated, wide": Case(equicorrelated(0.85), 250, 8192, 20, 3.0, "same"),
    "autoregressive": Case(autoregressive(0.9), 200, 1000, 15, 1.5),
    "factor": Case(factors(5), 200, 2000, 15, 1.0),
    "block": Case(blocks(0.8, 20), 200, 1000, 15, 1.5),
    "breast cancer": Case("breast_cancer", 300, 465, 10, 2.0),
} | held_out({
    "equicorrelated, very wide": Case(equicorrelated(0.5), 150, 10000, 12, 2.0, "same"),
    "sixty variables": Case(equicorrelated(0.5), 1000, 2000, 60, 1.0, "same"),
    "tall": Case(autoregressive(0.9), 1000, 100, 15, 0.6),
    "heavy-tailed rows": Case(HEAVY_ROWS, 150, 1500, 12, 1.5),
    "many factors": Case(factors(20), 150, 1500, 12, 1.5, "same"),
    "small": Case(equicorrelated(0.6), 60, 200, 6, 2.0, "same"),
    "diabetes": Case("diabetes", 300, 55, 8, 1.5),
    "digits": Case("digits", 100, 50, 8, 1.5),
})  # fmt: skip
WEAK = {
    "independent": Case(INDEPENDENT, 200, 1000, 10, 0.3),
    "equicorrelated": Case(equicorrelated(0.5), 200, 1000, 10, 0.45, "same"),
    "autoregressive": Case(autoregressive(0.9), 200, 1000, 10, 0.4),
    "tall": Case(INDEPENDENT, 500, 100, 20, 0.15),
    "square": Case(INDEPENDENT, 300, 300, 15, 0.25),
    "few columns": Case(equicorrelated(0.3), 100, 20, 8, 0.35, "same"),
} | held_out({
    "factor": Case(factors(5), 150, 1000, 8, 0.4),
    "block": Case(blocks(0.5), 300, 600, 12, 0.28),
})  # fmt: skip


def rough(design, n, p, s, value, **faults):
    return Case(design, n, p, s, value, **{"spread": 3.0, **faults})


ROUGH = {
    "outliers": rough(INDEPENDENT, 150, 500, 8, 2, outliers=4),
    "outliers, correlated": rough(equicorrelated(0.6), 200, 1000, 10, 3, outliers=12),
    "t noise": rough(autoregressive(0.7), 200, 800, 10, 2, noise="t"),
    "t noise, skewed columns": rough("skewed", 200, 500, 8, 2, noise="t"),
    "skewed noise, rare columns": rough("rare", 200, 500, 5, 15, noise="lognormal"),
    "skewed noise, blocks": rough(blocks(0.7), 150, 600, 8, 2.5, noise="lognormal"),
    "confounding": rough(factors(4), 200, 600, 6, 1.5, confounding=2),
    "confounding, outliers": rough(factors(4), 200, 1000, 8, 2, confounding=1.5, outliers=5),
    "background, markers": rough("markers", 400, 1200, 6, 2, background=1.5),
    "background, correlated": rough(blocks(0.6, 25), 300, 1000, 8, 1.5, background=2),
    "families, t noise": rough("markers", 300, 1500, 6, 3, confounding=2, noise="t"),
    "batches, skewed noise": rough("expression", 120, 2000, 5, 3, confounding=2, noise="lognormal"),
    "breast cancer, outliers": rough("breast_cancer", 400, 465, 5, 3, outliers=6),
    "diabetes, t noise": rough("diabetes", 300, 55, 8, 1.5, noise="t"),
    "very unequal effects": rough(autoregressive(0.5), 200, 1000, 12, 10, spread=30.0),
} | held_out({
    "outliers, small": rough(equicorrelated(0.3), 70, 300, 5, 3, outliers=3),
    "outliers, tall": rough(autoregressive(0.8), 600, 120, 15, 1, outliers=30),
    "outliers, heavy-tailed rows": rough(HEAVY_ROWS, 180, 900, 8, 3, outliers=6),
    "very heavy noise": rough(blocks(0.5), 250, 1500, 10, 2, noise="t2"),
    "t noise, uncommon columns": rough("uncommon", 300, 800, 8, 8, noise="t"),
    "skewed noise and columns": rough("skewed", 150, 1000, 6, 3, noise="lognormal"),
    "outliers, rare columns": rough("rare", 400, 600, 6, 8, outliers=8),
    "confounding, ten factors": rough(factors(10), 250, 2000, 10, 2, confounding=1),
    "confounding, t noise": rough(factors(3), 150, 400, 6, 2.5, confounding=3, noise="t"),
    "background, independent": rough(INDEPENDENT, 400, 800, 8, 1.5, background=2),
    "background, outliers": rough("markers", 500, 2000, 8, 2.5, background=1, outliers=10),
    "batches, outliers": rough("expression", 100, 3000, 4, 3, confounding=1.5, outliers=3),
    "all at once": rough(
        factors(5), 300, 1200, 10, 3, confounding=1, background=1, outliers=6, noise="exponential"
    ),
    "digit pairs, skewed noise": rough("digit pairs", 300, 325, 8, 2, noise="lognormal"),
    "wine, outliers": rough("wine", 178, 91, 6, 2, outliers=5),
})  # fmt: skip
GROUPS = {"rough": ROUGH, "strong": STRONG, "weak": WEAK}


def null(design, n, p, **faults):
    return Case(design, n, p, 0, 0.0, **faults)


NULL = {
    "normal noise": null(equicorrelated(0.5), 100, 500),
    "normal noise, 20 rows": null(INDEPENDENT, 20, 100),
    "normal noise, few columns": null(equicorrelated(0.3), 200, 8),
    "lognormal noise, rare columns": null("rare", 200, 500, noise="lognormal"),
    "t noise, skewed columns": null("skewed", 100, 1000, noise="t"),
    "0/1 noise, rare columns": null("rare", 200, 500, noise="coin"),
    "rare events, rare columns": null("rare", 200, 500, noise="rare events"),
    "outliers": null(INDEPENDENT, 150, 500, outliers=4),
    "background, markers": null("markers", 300, 1000, background=1),
    "confounding": null(factors(4), 200, 600, confounding=2),
} | held_out({
    "lognormal noise, skewed columns": null("skewed", 150, 800, noise="lognormal"),
    "very heavy noise, rare columns": null("rare", 300, 1000, noise="t2"),
    "exponential noise, uncommon columns": null("uncommon", 120, 2000, noise="exponential"),
    "counts, uncommon columns": null("uncommon", 250, 600, noise="counts"),
    "rare events, skewed columns": null("skewed", 150, 400, noise="rare events"),
    "t noise, breast cancer": null("breast_cancer", 300, 465, noise="t"),
    "strong background": null(blocks(0.6, 25), 200, 1000, background=4),
    "background, tall": null(INDEPENDENT, 500, 200, background=0.5),
    "batches, lognormal noise": null("expression", 80, 3000, confounding=2, noise="lognormal"),
    "families, outliers": null("markers", 250, 800, confounding=2, outliers=5),
})  # fmt: skip
