"""The classifier's peers."""

from typing import NamedTuple

import numpy as np
import selection_peers
from r_session import in_r
from selection_peers import cap, l0learn
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale
from stopwatch import timed


class Answer(NamedTuple):
    chosen: np.ndarray  # a mask
    seconds: float
    log_odds: np.ndarray | None = None  # on the test rows


def glmnet(X, y, beta, test_X):
    """It chooses by the one-standard-error rule, and predicts from the best lambda."""
    seconds, numbers = in_r("binomial", X, y, cap(X))
    simple, best = np.reshape(numbers, (2, -1))
    return Answer(simple[1:] != 0, seconds, best[0] + test_X @ best[1:])


def abess(X, y, beta, test_X):
    return Answer(*selection_peers.abess(X, y, beta, "LogisticRegression"))


def l0learn_ebic(X, y, beta, test_X):
    (n, p), (seconds, masks) = X.shape, l0learn(X, 2 * y - 1, beta, loss="Logistic")

    def ebic(mask):
        fitted = np.full(n, y.mean())
        if mask.any():
            columns, model = (
                scale(X[:, mask]),
                LogisticRegression(alpha=0.01, solver="newton-cholesky"),
            )
            fitted = model.fit(columns, y).predict_proba(columns)
        return 2 * n * log_loss(y, fitted) + mask.sum() * (np.log(n) + 2 * np.log(p))

    return Answer(timed(lambda: min(np.unique(masks, axis=0), key=ebic))[1], seconds)


PEERS = {"glmnet": glmnet, "abess": abess, "L0Learn": l0learn_ebic}
