"""Single passes over X that centre it on the fly.

With only a few vectors a product is limited by memory, and BLAS takes two or three times as long
because it first repacks X. Each pass comes in two forms: `by_row` takes a C-ordered X, and
`by_column` the transpose of a Fortran-ordered one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.kernels import kernel

GROUP = 4  # vectors that share one load of X
_STRIP = 4096  # columns whose running sums stay in cache


@kernel
def moments_by_row(X: NDArray[Any], shift: Floats, y: Floats, out: Floats) -> None:
    """Add the sums of x, x^2 and x y to the rows of `out`, for each column x of X - shift."""
    n, p = X.shape
    total, square, cross = out[0], out[1], out[2]
    for i in range(0, n - 1, 2):
        upper, lower, y_upper, y_lower = X[i], X[i + 1], y[i], y[i + 1]
        for j in range(p):
            a, b = upper[j] - shift[j], lower[j] - shift[j]
            total[j] += a + b
            square[j] += a * a + b * b
            cross[j] += a * y_upper + b * y_lower
    for j in range(p * (n % 2)):
        a = X[n - 1, j] - shift[j]
        total[j] += a
        square[j] += a * a
        cross[j] += a * y[n - 1]


@kernel
def moments_by_column(Xt: NDArray[Any], shift: Floats, y: Floats, out: Floats) -> None:
    for j in range(len(Xt)):
        column, offset = Xt[j], shift[j]
        total = square = cross = 0.0
        for i in range(len(y)):
            a = column[i] - offset
            total += a
            square += a * a
            cross += a * y[i]
        out[0, j], out[1, j], out[2, j] = total, square, cross


@kernel
def products_by_row(X: NDArray[Any], center: Floats, V: Floats, out: Floats) -> None:
    """Add V (X - center) to `out`. V has a multiple of GROUP rows."""
    n, p = X.shape
    for start in range(0, p, _STRIP):
        stop = min(start + _STRIP, p)
        middle = center[start:stop]
        for i in range(0, n, 4):
            # Past the last row, read it again with weight zero.
            i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
            x0, x1 = X[i][start:stop], X[i1][start:stop]
            x2, x3 = X[i2][start:stop], X[i3][start:stop]
            for m in range(0, len(V), 2):
                u0, u1 = V[m, i], V[m, i1] * (i + 1 < n)
                u2, u3 = V[m, i2] * (i + 2 < n), V[m, i3] * (i + 3 < n)
                v0, v1 = V[m + 1, i], V[m + 1, i1] * (i + 1 < n)
                v2, v3 = V[m + 1, i2] * (i + 2 < n), V[m + 1, i3] * (i + 3 < n)
                first, second = out[m][start:stop], out[m + 1][start:stop]
                for j in range(len(middle)):
                    mean = middle[j]
                    a, b, c, d = x0[j] - mean, x1[j] - mean, x2[j] - mean, x3[j] - mean
                    first[j] += a * u0 + b * u1 + c * u2 + d * u3
                    second[j] += a * v0 + b * v1 + c * v2 + d * v3


@kernel
def products_by_column(Xt: NDArray[Any], center: Floats, V: Floats, out: Floats) -> None:
    for j in range(len(Xt)):
        column, mean = Xt[j], center[j]
        for m in range(0, len(V), GROUP):
            v0, v1, v2, v3 = V[m], V[m + 1], V[m + 2], V[m + 3]
            s0 = s1 = s2 = s3 = 0.0
            for i in range(len(column)):
                a = column[i] - mean
                s0 += a * v0[i]
                s1 += a * v1[i]
                s2 += a * v2[i]
                s3 += a * v3[i]
            out[m, j], out[m + 1, j], out[m + 2, j], out[m + 3, j] = s0, s1, s2, s3


@kernel
def gather_by_row(X: NDArray[Any], indices: Indices, center: Floats, scale: Floats) -> Floats:
    """(X[:, indices] - center) * scale; `center` and `scale` belong to those columns."""
    out = np.empty((len(X), len(indices)))
    for i in range(len(X)):
        for m in range(len(indices)):
            out[i, m] = (X[i, np.uintp(indices[m])] - center[m]) * scale[m]
    return out
