"""Reading a CSV beside Polars, and a fit on genotypes beside one pass over them."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl
from bed_reader import create_bed, open_bed
from stopwatch import fastest
from timing import table

from puffer_sim.tables.dataset import read_dataset

# Prints how far the process's peak memory rises while it reads, in KiB.
READER = """
import sys, psutil, pathlib
from puffer_sim.tables.dataset import read_dataset
before = psutil.Process().memory_info().rss // 1024
read_dataset(pathlib.Path(sys.argv[1]), "y")
print(int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) - before)
"""


def reading_section():
    rows = []
    for n, p in [(500_000, 50), (500, 50_000), (200, 10_000)]:
        X = np.random.default_rng(0).standard_normal((n, p))
        with TemporaryDirectory() as folder:
            path = Path(folder, "data.csv")
            pl.DataFrame(X).rename({"column_0": "y"}).write_csv(path, float_precision=6)
            theirs, _ = fastest(lambda path=path: pl.read_csv(path), 5)
            ours, _ = fastest(lambda path=path: read_dataset(path, "y"), 5)
            memory = 1024 * int(subprocess.check_output([sys.executable, "-c", READER, path]))
        times = [f"{ours:.2f}", f"{theirs:.2f}", f"**{ours / theirs:.2f}**"]
        rows.append([f"{n:,} x {p:,}", *times, f"{memory / X.nbytes:.1f}"])
    header = ["n x p", "Ours, s", "polars.read_csv, s", "Ratio", "Peak memory over the matrix"]
    return table(header, rows)


def write_families(path, rng, n, p, block=2000):
    """Families of five siblings, in three populations. Each haplotype is a mosaic of founders'."""
    families, population = n // 5, rng.integers(0, 3, 4 * (n // 5), np.int8).reshape(-1, 4)[:, :1]
    with create_bed(path, iid_count=n, sid_count=p) as bed:
        for _ in range(p // block):
            shared = rng.uniform(0.1, 0.5, block)
            founders = rng.random((3, 12, block)) < shared + rng.normal(0, 0.05, (3, 1, block))
            copied = rng.integers(0, 12, (families, 4, block // 20)).repeat(20, axis=2)
            parents = founders[population[:, :, None], copied, np.arange(block)]
            own = [rng.integers(first, first + 2, (families, 5)) for first in (0, 2)]
            calls = sum(parents[np.arange(families)[:, None], each].astype(np.int8) for each in own)
            calls = calls.reshape(n, block)
            calls[rng.random(calls.shape, np.float32) < 0.01] = -127
            for column in np.ascontiguousarray(calls.T):
                bed.write(column)


def standardized(bed, variants):
    X = np.ma.masked_invalid(bed.read(np.s_[:, variants], dtype="float64"))
    return ((X - X.mean(axis=0)) / X.std(axis=0)).filled(0.0)


def genotypes_section():
    """Ten variants explain 2% of the variance each, and 2,000 more explain 30% together."""
    rng, n, p = np.random.default_rng(101), 5000, 200_000
    with TemporaryDirectory() as folder:
        path = Path(folder, "study.bed")
        write_families(path, rng, n, p)
        bed = open_bed(path)
        variants = rng.choice(p, 2010, replace=False)
        effects = np.append(0.02**0.5 * rng.choice([-1, 1], 10), rng.normal(0, 0.00015**0.5, 2000))
        y = standardized(bed, variants) @ effects + rng.normal(0, 0.5**0.5, n)
        pl.DataFrame({"IID": bed.iid, "y": y}).write_csv(Path(folder, "y.csv"))
        line = [sys.executable, "-m", "puffer_sim", "fit", path, "--response", "y", "--json"]
        line += ["--response-file", Path(folder, "y.csv"), "--id", "IID"]
        start, process = perf_counter(), subprocess.Popen(line, stdout=subprocess.PIPE)
        selected = json.load(process.stdout)["selected"]
        peak, seconds = os.wait4(process.pid, 0)[2].ru_maxrss / 2**20, perf_counter() - start
        one_pass, _ = fastest(lambda: np.einsum("i,ij", y, bed.read(dtype="int8")))
        chosen = standardized(bed, np.flatnonzero(np.isin(bed.sid, selected)))
        is_near = np.abs(standardized(bed, variants[:10]).T @ chosen) / n > 0.9
    counts = [f"{is_near.any(axis=1).sum()} of 10", np.sum(~is_near.any(axis=0))]
    row = [*counts, f"{seconds:.0f}", f"{one_pass:.1f}", f"{peak:.1f} GiB"]
    return table(["Found", "Others chosen", "`fit`, s", "One pass, s", "Peak memory"], [row])
