"""The default estimator's peers, each tuned as its authors advise."""

import warnings
from time import perf_counter
from typing import NamedTuple

import fastsparsegams
import numpy as np
from abess import LinearRegression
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
    return min(max(2 * np.count_nonzero(beta), 20), cap(X))


def timed(job):
    start = perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        value = job()
    return value, perf_counter() - start


def abess(X, y, beta):
    search = LinearRegression(support_size=range(safe_size(X, beta) + 1), ic_type="ebic")
    chosen = X.std(axis=0) > 0
    model, seconds = timed(lambda: search.fit(X[:, chosen], y))
    chosen[chosen] = model.coef_ != 0
    return Answer(chosen, seconds)


def l0learn(fit, X, y, beta, **more):
    """The L0L2 penalty with local swaps: every model along its paths, as masks."""
    varying = X.std(axis=0) > 0
    options = {"penalty": "L0L2", "algorithm": "CDPSI", "num_gamma": 5, "gamma_max": 0.1}
    options |= {"max_support_size": safe_size(X, beta), **more}
    model, seconds = timed(lambda: fit(scale(X[:, varying]), y, **options))
    found = np.hstack([each.toarray() for each in model.coeffs]).T != 0
    masks = np.zeros((len(found), X.shape[1]), bool)
    masks[:, varying] = found
    return model, masks, seconds


def l0learn_cv(X, y, beta):
    model, masks, seconds = l0learn(fastsparsegams.cvfit, X, y, beta, num_folds=5)
    return Answer(masks[np.concatenate(model.cv_means).argmin()], seconds)


def l0learn_ebic(X, y, beta):
    """Its authors advise cross-validation, but extended BIC often selects better."""
    (n, p), (_, masks, seconds) = X.shape, l0learn(fastsparsegams.fit, X, y, beta)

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
