"""What a way of storing X must offer. Nothing outside this folder sees the entries themselves.

Every operation takes the columns' `center`, so that a storage can subtract it where that costs no
accuracy, and one with missing entries can put them there.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import BLOCK_ENTRIES, Floats, Indices

WHOLE = slice(None)
_NARROWEST_BLOCK = 1024  # BLAS is slow on a product whose inner side is shorter


class Storage(ABC):
    """An n x p matrix, which is never changed. Vectors are the rows of 2-D arrays."""

    array: Any  # as a user's own method is given it
    is_sparse = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def rows(self, indices: Indices) -> Self: ...

    @abstractmethod
    def columns(self, indices: Indices | slice) -> Self: ...

    @abstractmethod
    def row(self, index: int) -> Floats: ...

    @abstractmethod
    def moments(self, center: Floats, roots: Floats, vector: Floats) -> Floats:
        """roots'x, x'x and vector'x, as three rows, for each column x of roots * (X - center)."""

    @abstractmethod
    def take(self, indices: Indices, center: Floats, scale: Floats) -> Floats:
        """((X[:, indices] - center) * scale)', where `center` and `scale` are those columns'."""

    @abstractmethod
    def inner(self, vectors: Floats, center: Floats, has_small_means: bool) -> Floats:
        """vectors @ (X - center). With small means, the centre may be subtracted afterwards."""

    @abstractmethod
    def combine(self, coefs: Floats, center: Floats, has_small_means: bool) -> Floats:
        """coefs @ (X - center)'."""

    @abstractmethod
    def blocks(self, center: Floats, span: slice = WHOLE) -> Iterator[tuple[slice, slice, Floats]]:
        """X - center along a span of its long side, in dense pieces with their rows and columns.

        Each piece lasts until the next.
        """

    def gram(self, center: Floats, roots: Floats, scale: Floats) -> Floats | None:
        """The Gram matrix of the short side of roots * (X - center) * scale.

        None if the storage knows no quicker way than through `blocks`.
        """
        return None

    def row_squares(self, center: Floats, scale: Floats) -> Floats | None:
        """The squared lengths of the rows of (X - center) * scale, or None, as for `gram`."""
        return None

    def entries(self, indices: Indices) -> Floats:
        """X[:, indices]'."""
        return self.take(indices, np.zeros(len(indices)), np.ones(len(indices)))

    def times(self, coefs: Floats) -> Floats:
        """X @ coefs."""
        return self.combine(coefs[None], np.zeros(len(coefs)), True)[0]

    def require_dense(self, user: str) -> None:
        if self.is_sparse:
            raise InputError(f"{user} needs every entry of X, which is sparse; pass X.toarray()")

    def _cuts(self, span: slice) -> Iterator[tuple[slice, slice]]:
        """The rows and columns of each block. The cuts go across the long side."""
        n, p = self.shape
        step = max(BLOCK_ENTRIES // min(n, p), _NARROWEST_BLOCK)
        first, stop, _ = span.indices(max(n, p))
        for start in range(first, stop, step):
            piece = slice(start, min(start + step, stop))
            yield (piece, slice(None)) if n > p else (slice(None), piece)
