"""One R process, which fits the peers in peers.R."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from timing import ONE_THREAD


@cache
def _process():
    line = [os.environ.get("RSCRIPT", "Rscript"), Path(__file__).with_name("peers.R")]
    return subprocess.Popen(
        line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ONE_THREAD, text=True
    )


def in_r(method, X, y, *settings):
    """The seconds that R itself measured, and the method's results."""
    with tempfile.NamedTemporaryFile() as file:
        np.vstack([y, X.T]).tofile(file.name)
        print(method, file.name, *X.shape, *settings, file=_process().stdin, flush=True)
        seconds, *numbers = map(float, _process().stdout.readline().split())
    return seconds, numbers


def glmnet_path(family, X, y, mix, lambdas, tighter=1.0):
    """Its seconds, and a row of intercept and coefficients for each lambda that it reached."""
    seconds, (reached, *numbers) = in_r(f"{family}_path", X, y, mix, 1e-7 * tighter, *lambdas)
    places, values = np.reshape(numbers, (2, -1))
    fits = np.zeros((int(reached), X.shape[1] + 1))
    fits.flat[places.astype(int) - 1] = values
    return seconds, fits
