"""The peers whose newest builds are for Python 3.12. older_session.py runs this file there.

Each times itself, so that sending it the data costs it nothing.
"""

import os
import pickle
import platform
import sys
from importlib.metadata import version

import numpy as np
from stopwatch import fastest, timed

PICKLE_PROTOCOL = 4  # NumPy 1, which adelie needs, cannot read NumPy 2's arrays in protocol 5


def adelie_path(family, X, y, options, **repeats):
    """Its seconds, and a row of intercept and coefficients for each lambda."""
    import adelie  # here, because importing it pins the process to one core

    options = {"early_exit": False, "progress_bar": False, **options}
    glm = getattr(adelie.glm, family)
    seconds, fit = fastest(lambda: adelie.grpnet(X, glm(y), **options), **repeats)
    return seconds, np.column_stack([fit.intercepts, fit.betas.toarray()])


def abess_choice(estimator, X, y, most):
    """Its seconds, and the mask that it chooses by extended BIC."""
    import abess

    search = getattr(abess, estimator)(support_size=range(most + 1), ic_type="ebic")
    seconds, model = timed(lambda: search.fit(X, y))
    return seconds, model.coef_ != 0


def l0learn_masks(X, y, options):
    """Its seconds, and every model on its paths. With `num_folds`, only the best of them."""
    import fastsparsegams

    fit = fastsparsegams.cvfit if "num_folds" in options else fastsparsegams.fit
    seconds, model = timed(lambda: fit(X, y, **options))
    masks = np.hstack([each.toarray() for each in model.coeffs]).T != 0
    if "num_folds" in options:
        masks = masks[[np.concatenate(model.cv_means).argmin()]]
    return seconds, masks


def versions(names):
    return platform.python_version(), [version(name) for name in names]


def serve():
    # What a peer prints must not land among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while sys.stdin.buffer.peek():
        name, arguments, keywords = pickle.load(sys.stdin.buffer)
        pickle.dump(globals()[name](*arguments, **keywords), answers, PICKLE_PROTOCOL)
        answers.flush()


if __name__ == "__main__":
    serve()
