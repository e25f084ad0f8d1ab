"""The manifest, which says what a folder's rows mean and what its summary and figure show."""

import json
import logging
import os
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

from puffer_sim import __version__
from puffer_sim.errors import InputError
from puffer_sim.study.config.layout import Layout
from puffer_sim.study.config.source import shipped_configs
from puffer_sim.study.store.files import require_not_inputs, write_whole
lazy from puffer_sim.study.config.plan import Study

FORMAT_VERSION = 2
Manifest = dict[str, Any]
_BEFORE_LAYOUT = ',\n  "layout": '
_log = logging.getLogger("puffer_sim")


def read(
    folder: Path, name: str = "manifest.json", *, with_layout: bool = False
) -> Manifest | None:
    """The layout can hold half a million series, so it is parsed only for those who need it."""
    path = folder / name
    if not path.is_file():
        return None
    try:
        content = path.read_bytes()
        manifest = json.loads(content if with_layout else _without_layout(content))
        is_newer = manifest["format_version"] > FORMAT_VERSION
    except ValueError, KeyError, TypeError:
        raise InputError(
            f"{path} is not a puffer-sim manifest; move it, or use another folder"
        ) from None
    if is_newer:
        raise InputError(
            f"{folder} has results in format {manifest['format_version']}, and this release reads"
            f" up to {FORMAT_VERSION}; upgrade puffer-sim"
        )
    return manifest


def _without_layout(content: bytes) -> bytes:
    """A manifest that is not arranged as `write` leaves it stays whole."""
    head, _, rest = content.partition(_BEFORE_LAYOUT.encode())
    return head + b"}" if rest.partition(b"\n")[2] == b"}\n" else content


def stored_study(folder: Path) -> tuple[Layout, str]:
    """The layout that the folder was last asked for, and the version of the code behind it."""
    manifest = read(folder, with_layout=True)
    if manifest is None:
        raise InputError(f"{folder} holds no results")
    try:
        layout = Layout.from_json({**manifest["layout"], "config": manifest["config"]})
        return layout, manifest["code"]
    except (KeyError, TypeError, ValueError) as error:
        fault = f"has no {error}" if isinstance(error, KeyError) else "has a damaged layout"
        raise InputError(
            f"{folder / 'manifest.json'} {fault}; the rows are safe, so name the config instead of"
            " the folder, and `run` or `plot` will write it afresh"
        ) from None


def provenance(started: datetime, *, is_finished: bool) -> Manifest:
    """When a run took place, and on what."""
    now = datetime.now(UTC)
    libraries = [each for each in threadpool_info() if each["user_api"] == "blas"]
    blas = {f"{each['internal_api']} {each['version']}" for each in libraries}
    return {
        "times": {
            "started": started.isoformat(timespec="seconds"),
            "finished": now.isoformat(timespec="seconds") if is_finished else None,
            "seconds": round((now - started).total_seconds(), 2),
        },
        "versions": {
            "puffer-sim": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("numpy", "scipy", "numba", "polars")},
            "blas": ", ".join(sorted(blas)) or "the system's",
            "platform": f"{platform.system()} {platform.machine()}",
        },
    }


def provenance_of(folder: Path, run: str | None) -> Manifest:
    """What a past run recorded of itself, if that record is still there."""
    try:
        own = read(folder / "rows", f"{run}.json") or {}
    except InputError:
        own = {}
    return {key: own.get(key, {}) for key in ("times", "versions")}


def write(
    folder: Path,
    study: Study,
    layout: Layout,
    code: str,
    provenance: Manifest,
    run: str | None = None,
) -> None:
    """Make this the folder's study. A `run` keeps its own copy, which explains its rows later."""
    require_not_inputs(outputs(folder, layout.name), study.data_files)
    earlier = read(folder, with_layout=True) or {}
    fields, source = layout.to_json(), study.source
    manifest = {
        "format_version": FORMAT_VERSION,
        "code": code,
        "seed": layout.seed,
        "source": _source_name(source, folder) if source else earlier.get("source"),
        "config": fields.pop("config"),
        **provenance,
    }
    # The long part goes last, on one line, so that the rest can be read without it.
    head = json.dumps(manifest, indent=2, default=str).removesuffix("\n}")
    content = f"{head}{_BEFORE_LAYOUT}{json.dumps(fields)}\n}}\n".encode()
    if earlier and _shown(earlier) != _shown({"code": code, "layout": fields}):
        _remove_outputs(folder, earlier)
    write_whole(folder / "manifest.json", content)
    if run:
        write_whole(folder / "rows" / f"{run}.json", content)


def outputs(folder: Path, name: str) -> list[Path]:
    return [folder / "summary.csv", folder / f"{name}.png", folder / f"{name}.pdf"]


def _shown(manifest: Manifest) -> Any:
    """All that decides the numbers in a summary."""
    layout = manifest.get("layout") or {}
    series = json.dumps(layout.get("series"))
    return manifest.get("code"), layout.get("name"), layout.get("replicates"), series


def _remove_outputs(folder: Path, earlier: Manifest) -> None:
    """They would pass for the new study's. `plot` can draw them again from the rows."""
    name = Path(str((earlier.get("layout") or {}).get("name"))).name
    for path in outputs(folder, name):
        path.unlink(missing_ok=True)


def _source_name(source: Path, folder: Path) -> str:
    """Relative, so that a project can be moved. A shipped config has only its name."""
    if source in shipped_configs().values():
        return source.stem
    try:
        return Path(os.path.relpath(source.resolve(), folder.resolve())).as_posix()
    except ValueError:  # they are on different drives
        return source.resolve().as_posix()


def require_own_folder(source: Path | None, folder: Path, *, was_chosen: bool) -> None:
    """Two configs with one file name have one default folder, and must not share it unawares."""
    earlier = (read(folder) or {}).get("source")
    if source is None or earlier in (None, _source_name(source, folder)):
        return
    other = Path(os.path.normpath(folder / earlier))
    if other.is_file() and not was_chosen and source not in shipped_configs().values():
        raise InputError(
            f"{folder} holds the results of {other}; rename {source}, or give it a folder of its"
            " own with --out"
        )
    _log.warning(
        "%s was last used for %s; its rows are kept, and its summary and figure are replaced",
        folder,
        other if "/" in earlier or other.is_file() else earlier,
    )
