"""The default estimator's peers, each tuned as its authors advise."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from older_peers import abess_choice, l0learn_masks
from older_session import PeerCrashed, in_older_python
from r_session import in_r
from sklearn.preprocessing import scale


class Answer(NamedTuple):
    chosen: np.ndarray  # a mask
    seconds: float
    inclusion: np.ndarray | None = None


def cap(X):
    return min(len(X) // 2, np.count_nonzero(X.std(axis=0)))


def safe_size(X, beta):
    """Best-subset searches are slow at large sizes, so they are told a bound with room to spare."""
    return int(min(max(2 * np.count_nonzero(beta), 20), cap(X)))


def abess(X, y, beta, estimator="LinearRegression"):
    chosen = X.std(axis=0) > 0
    seconds, found = in_older_python(abess_choice, estimator, X[:, chosen], y, safe_size(X, beta))
    chosen[chosen] = found
    return Answer(chosen, seconds)


def _surviving_l0learn(X, y, most, options):
    """It now and then crashes its process. It then gets a new one, and after that larger bounds."""
    for extra in (0, 0, 10, 20, 30, 40):
        with suppress(PeerCrashed):
            bounded = options | {"max_support_size": most + extra}
            return in_older_python(l0learn_masks, X, y, bounded)
    raise PeerCrashed("L0Learn crashed at every bound")


def l0learn(X, y, beta, **more):
    """The L0L2 penalty with local swaps: its seconds, and its models as masks."""
    varying = X.std(axis=0) > 0
    options = {"penalty": "L0L2", "algorithm": "CDPSI", "num_gamma": 5, "gamma_max": 0.1}
    seconds, found = _surviving_l0learn(scale(X[:, varying]), y, safe_size(X, beta), options | more)
    masks = np.zeros((len(found), X.shape[1]), bool)
    masks[:, varying] = found
    return seconds, masks


def l0learn_cv(X, y, beta):
    seconds, (best,) = l0learn(X, y, beta, num_folds=5)
    return Answer(best, seconds)


def l0learn_ebic(X, y, beta):
    """Its authors advise cross-validation, but extended BIC often selects better."""
    (n, p), (seconds, masks) = X.shape, l0learn(X, y, beta)

    def ebic(mask):
        columns = np.column_stack([np.ones(n), X[:, mask]])
        residual = y - columns @ np.linalg.lstsq(columns, y, rcond=None)[0]
        return n * np.log(residual @ residual) + mask.sum() * (np.log(n) + 2 * np.log(p))

    return Answer(min((mask for mask in masks if mask.sum() <= cap(X)), key=ebic), seconds)


def _answer_in_r(method, X, y, most):
    seconds, numbers = in_r(method, X, y, most)
    chosen, *rest = np.reshape(numbers, (-1, X.shape[1]))
    return Answer(chosen > 0, seconds, *rest)


def susie(X, y, beta):
    """It needs a bound on the number of effects, and is told a safe one."""
    return _answer_in_r("susie", X, y, min(max(10, int(1.5 * np.count_nonzero(beta))), cap(X)))


def glmnet(X, y, beta):
    return _answer_in_r("glmnet", X, y, cap(X))


PEERS = {
    "susieR": susie,
    "glmnet": glmnet,
    "abess": abess,
    "L0Learn, CV": l0learn_cv,
    "L0Learn, EBIC": l0learn_ebic,
}
