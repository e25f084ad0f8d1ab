"""Single passes over X that centre it on the fly.

With only a few vectors a product is limited by memory, and BLAS takes two or three times as long
because it first repacks X. Each pass comes in two forms: `by_row` takes a C-ordered X, and
`by_column` the transpose of a Fortran-ordered one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.jit import ZERO, kernel

GROUP = 4  # vectors that share one load of X
_STRIP = 4096  # columns whose running sums stay in cache


@kernel
def _four_rows(i: int, n: int) -> tuple[int, int, int, int]:
    """Row i of each quarter of n rows. Past the end, the last stands in, to be given weight zero.

    Rows that lie far apart are four steady streams, which the processor fetches ahead. Neighbouring
    short rows are not, and take three times as long.
    """
    quarter = (n + 3) // 4
    return i, min(i + quarter, n - 1), min(i + 2 * quarter, n - 1), min(i + 3 * quarter, n - 1)


@kernel
def _four_entries(V: Floats, m: int, i: int) -> tuple[float, float, float, float]:
    """The weights in V[m] for those rows."""
    n = V.shape[1]
    quarter = (n + 3) // 4
    second = V[m, i + quarter] if i + quarter < n else 0.0
    third = V[m, i + 2 * quarter] if i + 2 * quarter < n else 0.0
    return V[m, i], second, third, V[m, i + 3 * quarter] if i + 3 * quarter < n else 0.0


@kernel
def _partner(j: int, p: int) -> int:
    """The column of the second half that shares each load of the vectors with column j."""
    return min(j + (p + 1) // 2, p - 1)


@kernel
def moments_by_row(X: NDArray[Any], shift: Floats, V: Floats, out: Floats) -> None:
    """Add r'x, x'x and v'x to the rows of `out`, for each column x of r * (X - shift).

    The rows of V are r and v.
    """
    n, p = X.shape
    for start in range(0, p, _STRIP):
        for i in range((n + 3) // 4):
            i0, i1, i2, i3 = _four_rows(i, n)
            r0, r1, r2, r3 = _four_entries(V, ZERO, i)
            v0, v1, v2, v3 = _four_entries(V, ZERO + 1, i)
            # An unsigned index cannot count from the end, which lets the loop use vector units.
            for j in range(np.uintp(start), np.uintp(min(start + _STRIP, p))):
                mean = shift[j]
                a, b = (X[i0, j] - mean) * r0, (X[i1, j] - mean) * r1
                c, d = (X[i2, j] - mean) * r2, (X[i3, j] - mean) * r3
                out[0, j] += a * r0 + b * r1 + c * r2 + d * r3
                out[1, j] += a * a + b * b + c * c + d * d
                out[2, j] += a * v0 + b * v1 + c * v2 + d * v3


@kernel
def moments_by_column(Xt: NDArray[Any], shift: Floats, V: Floats, out: Floats) -> None:
    for j in range((len(Xt) + 1) // 2):
        k = _partner(j, len(Xt))
        a_total = a_square = a_cross = b_total = b_square = b_cross = 0.0
        for i in range(V.shape[1]):
            root, v = V[0, i], V[1, i]
            a, b = (Xt[j, i] - shift[j]) * root, (Xt[k, i] - shift[k]) * root
            a_total, a_square, a_cross = a_total + a * root, a_square + a * a, a_cross + a * v
            b_total, b_square, b_cross = b_total + b * root, b_square + b * b, b_cross + b * v
        out[0, j], out[1, j], out[2, j] = a_total, a_square, a_cross
        out[0, k], out[1, k], out[2, k] = b_total, b_square, b_cross


@kernel
def products_by_row(X: NDArray[Any], center: Floats, V: Floats, out: Floats) -> None:
    """Add V (X - center) to `out`. V has a multiple of GROUP rows."""
    n, p = X.shape
    for start in range(0, p, _STRIP):
        for i in range((n + 3) // 4):
            i0, i1, i2, i3 = _four_rows(i, n)
            for m in range(0, len(V), GROUP):
                s0, s1, s2, s3 = _four_entries(V, m, i)
                t0, t1, t2, t3 = _four_entries(V, m + 1, i)
                u0, u1, u2, u3 = _four_entries(V, m + 2, i)
                v0, v1, v2, v3 = _four_entries(V, m + 3, i)
                for j in range(np.uintp(start), np.uintp(min(start + _STRIP, p))):
                    mean = center[j]
                    a, b, c, d = X[i0, j] - mean, X[i1, j] - mean, X[i2, j] - mean, X[i3, j] - mean
                    out[m, j] += a * s0 + b * s1 + c * s2 + d * s3
                    out[m + 1, j] += a * t0 + b * t1 + c * t2 + d * t3
                    out[m + 2, j] += a * u0 + b * u1 + c * u2 + d * u3
                    out[m + 3, j] += a * v0 + b * v1 + c * v2 + d * v3


@kernel
def products_by_column(Xt: NDArray[Any], center: Floats, V: Floats, out: Floats) -> None:
    for j in range((len(Xt) + 1) // 2):
        k = _partner(j, len(Xt))
        for m in range(0, len(V), GROUP):
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
            for i in range(V.shape[1]):
                a, b = Xt[j, i] - center[j], Xt[k, i] - center[k]
                v0, v1, v2, v3 = V[m, i], V[m + 1, i], V[m + 2, i], V[m + 3, i]
                s0, s1, s2, s3 = s0 + a * v0, s1 + a * v1, s2 + a * v2, s3 + a * v3
                t0, t1, t2, t3 = t0 + b * v0, t1 + b * v1, t2 + b * v2, t3 + b * v3
            out[m, j], out[m + 1, j], out[m + 2, j], out[m + 3, j] = s0, s1, s2, s3
            out[m, k], out[m + 1, k], out[m + 2, k], out[m + 3, k] = t0, t1, t2, t3


@kernel
def gather_by_row(
    X: NDArray[Any], indices: Indices, center: Floats, scale: Floats, out: Floats
) -> None:
    """out = (X[:, indices] - center) * scale; `center` and `scale` belong to those columns."""
    for i in range(len(X)):
        for m in range(len(indices)):
            out[i, m] = (X[i, np.uintp(indices[m])] - center[m]) * scale[m]
