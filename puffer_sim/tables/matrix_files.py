"""Predictors that are too many to hold as doubles: PLINK genotypes and sparse matrices."""

import warnings
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
lazy from scipy import io, sparse

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Floats, Indices
from puffer_sim.regression.matrix.storage import Storage
from puffer_sim.tables.grid import Grid
lazy from puffer_sim.regression.matrix.genotypes import GenotypeStorage
lazy from puffer_sim.regression.matrix.sparse import SparseStorage

_MOST_COLUMNS = 20_000_000  # each takes a name and a few numbers, even if it is empty


class MatrixFile(ABC):
    names: list[str]
    n_rows: int
    alleles: list[tuple[str, str]] | None = None  # the counted one and the other, for each variant

    @abstractmethod
    def load(
        self, rows: Indices, columns: Indices, before: Floats, fills: Floats | None
    ) -> Storage:
        """`before` and then these columns. `fills` stands in for missing genotypes' means."""


class SparseFile(MatrixFile):
    def __init__(self, path: Path, transpose: bool) -> None:
        try:
            is_npz = path.suffix.lower() == ".npz"
            read = sparse.load_npz(path) if is_npz else io.mmread(path, spmatrix=False)
        except (ValueError, KeyError, OSError, EOFError, NotImplementedError) as error:
            raise InputError(f"it is not a readable sparse matrix: {error}") from None
        if max(read.shape) > _MOST_COLUMNS:
            raise InputError(f"it is past the limit of {_MOST_COLUMNS:,} rows or columns")
        self.matrix = sparse.csc_array(read.T if transpose else read)
        if self.matrix.dtype.kind not in "fiub" or not np.isfinite(self.matrix.data).all():
            raise InputError("its entries must all be finite real numbers")
        self.n_rows, width = self.matrix.shape
        self.names = [f"x{j + 1}" for j in range(width)]

    def load(
        self, rows: Indices, columns: Indices, before: Floats, fills: Floats | None
    ) -> Storage:
        blocks = [sparse.csc_array(before), self.matrix[:, columns][rows]]
        return SparseStorage(sparse.hstack(blocks, format="csc"))


class PlinkFile(MatrixFile):
    """A .bed file, with its .bim and .fam beside it. It counts the first allele, as PLINK does."""

    def __init__(self, path: Path) -> None:
        try:
            from bed_reader import open_bed
        except ImportError:
            raise InputError(
                ".bed files need puffer-sim installed with the extra [plink]"
            ) from None
        for suffix in (".bim", ".fam"):
            if not path.with_suffix(suffix).is_file():
                raise InputError(f"{path.with_suffix(suffix).name} must lie beside it")
        try:
            with warnings.catch_warnings(action="ignore"):
                self._bed: Any = open_bed(path)
                self.names, self.n_rows = self._variant_names(), self._bed.iid_count
                alleles = self._bed.allele_1.tolist(), self._bed.allele_2.tolist()
        except (ValueError, AssertionError, IndexError) as error:
            raise InputError(f"it is not a readable PLINK file: {error}") from None
        self.alleles = list(zip(*alleles, strict=True))

    def _variant_names(self) -> list[str]:
        """One whose name is absent or shared is named by its position and alleles."""
        bed, names = self._bed, self._bed.sid.tolist()
        counts = Counter(names)
        for j in (j for j, name in enumerate(names) if counts[name] > 1 or name == "."):
            alleles = ":".join(sorted([bed.allele_1[j], bed.allele_2[j]]))
            names[j] = f"{bed.chromosome[j]}:{bed.bp_position[j]}:{alleles}"
        return names

    def samples(self) -> tuple[list[str], Grid]:
        """The .fam file. PLINK writes an unknown sex as 0, and a missing phenotype as -9."""
        bed, names = self._bed, ["FID", "IID", "SEX", "PHENOTYPE"]
        sex = np.where(bed.sex == 0, "", bed.sex.astype(str))
        is_case_control = set(bed.pheno) <= {"-9", "0", "1", "2"}
        phenotype = np.where(np.isin(bed.pheno, ["-9", "0"][: 1 + is_case_control]), "", bed.pheno)
        cells = pl.Series(np.column_stack([bed.fid, bed.iid, sex, phenotype]).ravel().tolist())
        return names, Grid.of_cells(cells, 1 + np.arange(self.n_rows), [True, True, False, False])

    def load(
        self, rows: Indices, columns: Indices, before: Floats, fills: Floats | None
    ) -> Storage:
        try:
            calls = self._bed.read(np.s_[rows, columns], dtype="int8", order="F")
        except ValueError as error:
            raise InputError(f"the .bed file does not match its .bim and .fam: {error}") from None
        return GenotypeStorage(calls, before, fills)
