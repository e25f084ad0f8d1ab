"""Compute the rows that a folder lacks."""

import logging
from pathlib import Path

import numpy as np
import polars as pl

from puffer_sim.errors import InputError
from puffer_sim.regression.arrays import Mask
from puffer_sim.study.config.plan import Study
from puffer_sim.study.run import memory
from puffer_sim.study.run.backends import Backend
from puffer_sim.study.run.dispatch import Dispatcher, Progress
from puffer_sim.study.store import manifest, parts
from puffer_sim.study.store.results import Results, places
from puffer_sim.study.store.version import code_version

_log = logging.getLogger("puffer_sim")


def run(
    study: Study,
    folder: Path,
    backend: Backend,
    *,
    shard: tuple[int, int] | None = None,
    retry_failed: bool = False,
    progress: Progress = lambda share: None,
) -> Results:
    """`shard` (I, N) keeps to every N-th replicate. `progress` is told the share that is done."""
    most_workers = memory.workers_that_fit(study.cells) if backend.is_local else 1 << 30
    _explain_unwatched(study, is_shard=bool(shard))
    layout, code, writer = study.layout, code_version(), parts.Writer(folder)
    results = Results.read(layout, folder, code, sets_aside=True)
    _inherit_rows(study, results, writer)
    pending = results.is_missing | (results.is_failed & retry_failed)
    if shard:
        pending &= in_shard(study, *shard)
    if not pending.any() and not writer.has_rows:
        manifest.write(folder, study, layout, code, results.provenance)
        return results

    def record(*, is_finished: bool) -> None:
        provenance = manifest.provenance(writer.started, is_finished=is_finished)
        manifest.write(folder, study, layout, code, provenance, writer.run)

    record(is_finished=False)
    keys = results.keys
    del results  # it is read afresh below, with whatever other runs have added meanwhile
    if pending.any():
        if most_workers < (slots := backend.slots()):
            _log.warning("memory is short, so %d of %d workers will run", most_workers, slots)
        try:
            Dispatcher(study, backend, most_workers, writer, keys).run(pending, progress)
        finally:
            writer.save()
    record(is_finished=True)
    return Results.read(layout, folder, code)


def in_shard(study: Study, index: int, count: int) -> Mask:
    """By the cell's key and the replicate alone, so shards agree whatever is already stored."""
    own = np.array([(index - int(each.cell_key, 16)) % count for each in study.layout.series])
    return own[:, None] == np.arange(study.layout.replicates, dtype=np.int32) % count


def _explain_unwatched(study: Study, *, is_shard: bool) -> None:
    remedy = "list any files that it depends on under `watch`, which may be []"
    for kind, cause in study.unwatched.items():
        if is_shard:
            raise InputError(f"shards cannot tell that '{kind}' is the same: {cause}; {remedy}")
        _log.warning(
            "every row that uses '%s' is computed afresh, since %s; to reuse them, %s",
            kind, cause, remedy,
        )  # fmt: skip


def _inherit_rows(study: Study, results: Results, writer: parts.Writer) -> None:
    """Copy in what the folders of the studies that this one extends already hold."""
    is_missing = results.is_missing
    for name in study.ancestors if is_missing.any() else ():
        for _, stored in parts.read(results.folder.resolve().parent / name):
            rows = results.matching(stored).filter(pl.col("code") == results.code)
            rows = rows.filter(is_missing[places(rows)])
            if len(rows):
                results.include(rows)
                writer.add(rows)
    writer.save()
