"""Single passes over X that centre it on the fly.

With only a few vectors a product is limited by memory, and BLAS takes two or three times as long
because it first repacks X. Each pass comes in two forms: `by_row` takes a C-ordered X, and
`by_column` the transpose of a Fortran-ordered one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.jit import kernel

GROUP = 4  # vectors that share one load of X
_STRIP = 4096  # columns whose running sums stay in cache


@kernel
def _four_rows(X: NDArray[Any], i: int, start: int, stop: int) -> tuple[NDArray[Any], ...]:
    """Parts of rows i to i + 3. Past the end, the last row stands in, to be given weight zero."""
    last = len(X) - 1
    second, third, fourth = X[min(i + 1, last)], X[min(i + 2, last)], X[min(i + 3, last)]
    return X[i][start:stop], second[start:stop], third[start:stop], fourth[start:stop]


@kernel
def _four_entries(v: Floats, i: int) -> tuple[float, float, float, float]:
    n = len(v)
    second, third = v[i + 1] if i + 1 < n else 0.0, v[i + 2] if i + 2 < n else 0.0
    return v[i], second, third, v[i + 3] if i + 3 < n else 0.0


@kernel
def moments_by_row(X: NDArray[Any], shift: Floats, roots: Floats, v: Floats, out: Floats) -> None:
    """Add roots'x, x'x and v'x to the rows of `out`, for each column x of roots * (X - shift)."""
    n, p = X.shape
    for start in range(0, p, _STRIP):
        stop = min(start + _STRIP, p)
        middle = shift[start:stop]
        total, square, cross = out[0][start:stop], out[1][start:stop], out[2][start:stop]
        for i in range(0, n, 4):
            x0, x1, x2, x3 = _four_rows(X, i, start, stop)
            r0, r1, r2, r3 = _four_entries(roots, i)
            v0, v1, v2, v3 = _four_entries(v, i)
            for j in range(len(middle)):
                mean = middle[j]
                a, b = (x0[j] - mean) * r0, (x1[j] - mean) * r1
                c, d = (x2[j] - mean) * r2, (x3[j] - mean) * r3
                total[j] += a * r0 + b * r1 + c * r2 + d * r3
                square[j] += a * a + b * b + c * c + d * d
                cross[j] += a * v0 + b * v1 + c * v2 + d * v3


@kernel
def moments_by_column(
    Xt: NDArray[Any], shift: Floats, roots: Floats, v: Floats, out: Floats
) -> None:
    for j in range(len(Xt)):
        column, offset = Xt[j], shift[j]
        total = square = cross = 0.0
        for i in range(len(v)):
            a = (column[i] - offset) * roots[i]
            total += a * roots[i]
            square += a * a
            cross += a * v[i]
        out[0, j], out[1, j], out[2, j] = total, square, cross


@kernel
def products_by_row(X: NDArray[Any], center: Floats, V: Floats, out: Floats) -> None:
    """Add V (X - center) to `out`. V has a multiple of GROUP rows."""
    n, p = X.shape
    for start in range(0, p, _STRIP):
        stop = min(start + _STRIP, p)
        middle = center[start:stop]
        for i in range(0, n, 4):
            x0, x1, x2, x3 = _four_rows(X, i, start, stop)
            for m in range(0, len(V), GROUP):
                s0, s1, s2, s3 = _four_entries(V[m], i)
                t0, t1, t2, t3 = _four_entries(V[m + 1], i)
                u0, u1, u2, u3 = _four_entries(V[m + 2], i)
                v0, v1, v2, v3 = _four_entries(V[m + 3], i)
                first, second, third, fourth = _four_rows(out, m, start, stop)
                for j in range(len(middle)):
                    mean = middle[j]
                    a, b, c, d = x0[j] - mean, x1[j] - mean, x2[j] - mean, x3[j] - mean
                    first[j] += a * s0 + b * s1 + c * s2 + d * s3
                    second[j] += a * t0 + b * t1 + c * t2 + d * t3
                    third[j] += a * u0 + b * u1 + c * u2 + d * u3
                    fourth[j] += a * v0 + b * v1 + c * v2 + d * v3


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
