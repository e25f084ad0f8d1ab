"""The classifier's peers."""

from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from typing import NamedTuple

import fastsparsegams
import numpy as np
from abess import LogisticRegression as Abess
from r_session import in_r
from selection_peers import cap, l0learn, safe_size, timed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale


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
    search = Abess(support_size=range(safe_size(X, beta) + 1), ic_type="ebic")
    chosen = X.std(axis=0) > 0
    model, seconds = timed(lambda: search.fit(X[:, chosen], y))
    chosen[chosen] = model.coef_ != 0
    return Answer(chosen, seconds)


def _l0learn_path(X, y, beta, most):
    return l0learn(fastsparsegams.fit, X, 2 * y - 1, beta, loss="Logistic", max_support_size=most)[
        1:
    ]


def _surviving_path(X, y, beta):
    """L0Learn's logistic fit now and then crashes its process. It then gets a larger bound."""
    for extra in range(0, 50, 10):
        with suppress(BrokenProcessPool), ProcessPoolExecutor(1, get_context("fork")) as child:
            return child.submit(_l0learn_path, X, y, beta, safe_size(X, beta) + extra).result()
    raise RuntimeError("L0Learn crashed at every bound")


def l0learn_ebic(X, y, beta, test_X):
    (n, p), (masks, seconds) = X.shape, _surviving_path(X, y, beta)

    def ebic(mask):
        fitted = np.full(n, y.mean())
        if mask.any():
            columns, model = scale(X[:, mask]), LogisticRegression(C=100, solver="newton-cholesky")
            fitted = model.fit(columns, y).predict_proba(columns)
        return 2 * n * log_loss(y, fitted) + mask.sum() * (np.log(n) + 2 * np.log(p))

    return Answer(timed(lambda: min(np.unique(masks, axis=0), key=ebic))[0], seconds)


PEERS = {"glmnet": glmnet, "abess": abess, "L0Learn": l0learn_ebic}
