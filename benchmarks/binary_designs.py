"""The designs on which the classifier is compared with its peers.

The classifier was settled on those not marked `held_out`, and on seeds below 100.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from selection_designs import INDEPENDENT, Case, autoregressive, blocks, equicorrelated, factors

TEST_ROWS = 2000


class Draw(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    beta: np.ndarray
    test_X: np.ndarray
    test_y: np.ndarray


class Binary(NamedTuple):
    design: object
    n: int
    p: int
    s: int
    value: float  # the largest effect on the log odds
    prevalence: float = 0.5
    held_out: bool = False
    more: tuple = ()  # further settings of a `Case`, as pairs

    def draw(self, seed):
        # A real design has only so many rows.
        extra = {"breast_cancer": 569 - self.n, "digit pairs": 1797 - self.n}
        rows = self.n + (extra[self.design] if self.design in [*extra] else TEST_ROWS)
        case = Case(self.design, rows, self.p, self.s, self.value, noise="none", **dict(self.more))
        X, odds, beta = case.draw(seed)
        shift = brentq(lambda a: expit(odds + a).mean() - self.prevalence, -200, 200)
        y = (np.random.default_rng([seed, 1]).random(rows) < expit(odds + shift)) * 1.0
        return Draw(X[: self.n], y[: self.n], beta, X[self.n :], y[self.n :])


def case(design, n, p, s, value, prevalence=0.5, **more):
    return Binary(design, n, p, s, value, prevalence, more=tuple(more.items()))


def held_out(cases):
    return {name: each._replace(held_out=True) for name, each in cases.items()}


CLEAN = {
    "independent": case(INDEPENDENT, 300, 1000, 6, 1.5),
    "equicorrelated": case(equicorrelated(0.5), 400, 1000, 6, 1.5, signs="same"),
    "autoregressive, unequal": case(autoregressive(0.8), 400, 500, 8, 2, spread=3.0),
    "tall, weak": case(INDEPENDENT, 1000, 100, 15, 0.35),
    "rare cases": case(blocks(0.5), 800, 800, 5, 1.3, 0.07),
    "rare columns": case("rare", 1000, 500, 6, 3.5, 0.3),
    "nearly separable": case(INDEPENDENT, 150, 1000, 4, 5),
} | held_out({
    "factors": case(factors(5), 400, 1500, 8, 1.2),
    "many effects": case(equicorrelated(0.3), 1000, 1000, 25, 1),
    "very wide": case(autoregressive(0.5), 200, 5000, 4, 2),
    "uncommon columns, rare cases": case("uncommon", 1200, 600, 6, 2.2, 0.1),
    "markers": case("markers", 600, 1500, 6, 1.8, spread=1.5),
    "few columns": case(equicorrelated(0.4), 200, 20, 5, 1),
    "breast cancer": case("breast_cancer", 400, 465, 4, 2.5),
})  # fmt: skip
CONFOUNDED = {
    "four factors": case(factors(4), 400, 600, 5, 1.5, confounding=2),
    "batches": case("expression", 300, 1500, 4, 2, confounding=2),
    "families": case("markers", 600, 1000, 5, 2, confounding=2),
} | held_out({
    "ten factors": case(factors(10), 600, 1500, 6, 1.5, confounding=1),
    "three factors, rare cases": case(factors(3), 1000, 500, 5, 1.5, 0.1, confounding=2),
    "factors and a background": case(factors(5), 500, 1000, 5, 2, confounding=1.5, background=1),
})  # fmt: skip
GROUPS = {"clean": CLEAN, "confounded": CONFOUNDED}
NULL = {
    "equicorrelated": case(equicorrelated(0.5), 150, 500, 0, 0),
    "30 rows": case(INDEPENDENT, 30, 100, 0, 0),
    "rare columns": case("rare", 300, 1000, 0, 0),
    "rare columns, rare cases": case("rare", 300, 1000, 0, 0, 0.08),
    "confounding": case(factors(4), 300, 600, 0, 0, confounding=2),
} | held_out({
    "few columns": case(equicorrelated(0.3), 200, 8, 0, 0),
    "skewed columns, rare cases": case("skewed", 200, 800, 0, 0, 0.1),
    "uncommon columns, rare cases": case("uncommon", 500, 1000, 0, 0, 0.04),
    "markers, background": case("markers", 400, 1000, 0, 0, background=1.5),
    "batches": case("expression", 120, 2000, 0, 0, confounding=2),
})  # fmt: skip
