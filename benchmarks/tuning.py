"""The cross-validated Lasso beside scikit-learn's, on five folds each."""

import numpy as np
from sklearn.linear_model import LassoCV
from stopwatch import fastest
from timing import ms, table

from puffer_sim import Method
from puffer_sim.regression.data import Data
from puffer_sim.simulation.draw import DataSettings

DRAWS = 5
CASES = {
    "100 x 1,000, autoregressive": (100, 1000, {"kind": "autoregressive", "rho": 0.35}),
    "200 x 600, factors": (200, 600, "factor"),
    "250 x 8,000, equicorrelated": (250, 8000, {"kind": "equicorrelated", "rho": 0.5}),
    "500 x 500, independent": (500, 500, "independent"),
    "1,000 x 2,000, blocks": (1000, 2000, {"kind": "block", "rho": 0.5}),
    "300 x 50, autoregressive": (300, 50, {"kind": "autoregressive", "rho": 0.7}),
    "5,000 x 200, independent": (5000, 200, "independent"),
}
# LassoCV does not scale its columns, so neither do we.
OURS = Method.parse({"standardize": False, "selector": {"kind": "cv", "one_se": False}})


def compare(draw):
    X, y = draw.data.X, draw.data.y
    ours, model = fastest(lambda: OURS.apply(Data(X, y)).model, 0.1)
    theirs, rival = fastest(lambda: LassoCV().fit(X, y), 0.1, patience=0.5)
    errors = (np.linalg.norm(b - draw.beta) for b in (model.dense(X.shape[1]), rival.coef_))
    return ours, theirs / ours, *errors


def section():
    rows = []
    for name, (n, p, design) in CASES.items():
        signal = {"s": 10, "signs": "mixed", "positions": "random"}
        data = DataSettings(n=n, p=p, design=design, signal=signal)
        found = np.array([compare(data.draw(np.random.SeedSequence(i))) for i in range(DRAWS)])
        (seconds, ratio), errors = np.median(found[:, :2], axis=0), found[:, 2:].mean(axis=0)
        rows.append([name, ms(seconds), f"{ratio:.1f}", *(f"{each:.3f}" for each in errors)])
    return table(["Data", "Our ms", "LassoCV over ours", "Our l2 error", "LassoCV's"], rows)
