"""From a config to the cells to compute and the layout of their results."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from puffer_sim.errors import InputError, unknown
from puffer_sim.regression.component import Component, Settings
from puffer_sim.regression.select.methods import Method, PathMethod, as_settings
from puffer_sim.simulation.cell import Cell, Measurement
from puffer_sim.simulation.draw import DataSettings
from puffer_sim.simulation.metrics import Metric
from puffer_sim.simulation.real_designs import File
from puffer_sim.study.config import sweep
from puffer_sim.study.config.keys import Keys, digest, name_of
from puffer_sim.study.config.layout import STATISTICS, Layout, Series, Value, show
from puffer_sim.study.config.maths import label_text, maths_labels
from puffer_sim.study.config.plugins import load_plugin
from puffer_sim.study.config.schema import Config, Page, Selection, model_for, validate
from puffer_sim.study.config.source import guess_type, locate, plain
from puffer_sim.study.config.sweep import Key, Variant
from puffer_sim.trees import map_leaves

MAX_SERIES = 500_000
MAX_ROWS = 50_000_000
_RESERVED = ("method", "metric", *STATISTICS)


@dataclass(frozen=True)
class Study:
    """`cells[i]` yields the series from `starts[i]` on, one for each of its measurements."""

    layout: Layout
    cells: list[Cell]
    starts: list[int]
    ancestors: list[str]  # the studies that it extends, whose rows it may reuse
    source: Path | None  # the config's file
    timeout: float | None
    modules: dict[str, str]  # the digest of each module that users' parts import
    unwatched: dict[str, str]  # the parts whose rows cannot be reused, and why

    @property
    def data_files(self) -> list[Path]:
        designs = (cell.data.design for cell in self.cells)
        return list({each.path for each in designs if isinstance(each, File)})

    def pick(self, where: Mapping[str, str], method: str | None) -> tuple[Cell, dict[int, Series]]:
        """The one cell with these parameter values, and the series of its chosen measurements."""
        layout = self.layout
        for name in where.keys() - layout.parameters:
            raise InputError(unknown("parameter", name, layout.axes))
        if method is not None and method not in layout.labels:
            raise InputError(unknown("method", method, layout.labels))
        selections = {name: Selection(values=(value,)) for name, value in where.items()}
        found = []
        for cell, start in zip(self.cells, self.starts, strict=True):
            own = enumerate(layout.series[start : start + len(cell.measurements)])
            own_wanted = {
                index: series
                for index, series in own
                if layout.admits(series, selections) and method in (None, series.method)
            }
            found += [(cell, own_wanted)] if own_wanted else []
        if len(found) != 1:
            hint = " ".join(f"--where {axis}=..." for axis in layout.data_axes)
            raise InputError(f"{len(found)} cells match; pick one with {hint}")
        return found[0]


class _Entry(NamedTuple):
    """One method of the config, at one value of each parameter that it sweeps."""

    name: str
    variant: Variant
    metrics: dict[str, Metric]  # by their keys


class _Arm(NamedTuple):
    entry: _Entry
    method: Method
    key: str
    parameters: dict[Key, Value]


def plan(
    tree: dict[str, Any],
    name: str,
    ancestors: Sequence[str] = (),
    source: Path | None = None,
    *,
    strict: bool = True,
) -> Study:
    """With `strict`, the plot may name only what the study has; overrides can remove some."""
    config = validate(Config, tree, anchor=name)
    for plugin in _files(tree.get("plugins")):
        load_plugin(plugin)
    keys = Keys(None if config.watch is None else _files(tree["watch"]))
    variants, entries = sweep.expand_together(tree["data"], DataSettings), _entries(tree, keys)
    count = len(variants) * sum(len(entry.metrics) for entry in entries)
    if count > MAX_SERIES or count * config.replicates > MAX_ROWS:
        raise InputError(
            f"{name}: the grid has {count:,} means of {config.replicates:,} replicates; the limits"
            f" are {MAX_SERIES:,} means and {MAX_ROWS:,} values"
        )

    grid, arms_by_tree = [], dict[str, _Arm]()
    for variant in variants:
        resolved = sweep.follow(variant.tree, dict(sweep.leaves(variant.tree)))
        data = validate(DataSettings, resolved, "data", locate(tree, ["data"]))
        known = _parameters(data)
        arms = [_arm(entry, known, keys, arms_by_tree) for entry in entries]
        grid.append((data, _swept(data, variant), arms))
    data_keys = list(dict.fromkeys(key for _, swept, _ in grid for key in swept))
    method_keys = list(dict.fromkeys(k for arm in arms_by_tree.values() for k in arm.parameters))
    data_names = _column_names(data_keys, _RESERVED)
    method_names = _column_names(method_keys, [*_RESERVED, *data_names.values()])

    cells, starts, series = [], [], list[Series]()
    for data, swept, arms in grid:
        starts.append(len(series))
        cell_key, measurements = keys.of(data, config.seed), []
        for index, arm in enumerate(arms):
            parameters = {data_names[key]: value for key, value in swept.items()}
            parameters |= {method_names[key]: value for key, value in arm.parameters.items()}
            for key, metric in arm.entry.metrics.items():
                metric.require_suited(data.noise)
                measurements.append(Measurement(index, arm.method, metric))
                series.append(
                    Series(parameters, arm.entry.name, metric.name, cell_key, arm.key, key)
                )
        entropy = config.seed, int(digest(data.identity()), 16)
        cells.append(Cell(data, entropy, tuple(measurements)))
    _require_distinct(series, tree)

    layout = Layout(
        name=name,
        title=config.title or name,
        seed=config.seed,
        replicates=config.replicates,
        data_axes=list(data_names.values()),
        method_axes=list(dict.fromkeys(method_names.values())),
        constants=_constants([data for data, _, _ in grid], [*data_names.values()]),
        labels={str(key): _label(key, entry) for key, entry in tree["methods"].items()},
        plots=list(config.plot),
        claims=list(config.claims),
        config=_resolved(tree, config),
        series=series,
        page=config.figure or Page(),
        maths=maths_labels(tree),
        better={m.name: m.better for each in entries for m in each.metrics.values() if m.better},
    )
    if strict:
        _require_known_names(layout, tree)
    return Study(
        layout, cells, starts, list(ancestors), source, config.timeout, keys.modules, keys.unwatched
    )


def _files(given: Any) -> list[Path]:
    """One or more names, each relative to the config that gives it."""
    names = given if isinstance(given, list) else [given] * bool(given)
    return [getattr(name, "folder", Path()) / name for name in names]


def _entries(tree: Mapping[str, Any], keys: Keys) -> list[_Entry]:
    entries = []
    for name, given in tree["methods"].items():
        metrics = tree["metrics"]
        if not isinstance(given, Method):
            given = as_settings(given)
            given.pop("label", None)
            metrics = given.pop("metrics", metrics)
            if model_for(Method, given) is PathMethod:
                given |= {
                    k: tree[k] for k in ("selector", "engine") if k in tree and k not in given
                }
        listed = sweep.expand(metrics, Metric, ("metrics",), locate(tree, ["metrics"]))
        parsed = [validate(Metric, each.tree, "metrics") for each in listed]
        keyed = {
            each.name if each.is_built_in() else f"{each.name}@{keys.of(each)}": each
            for each in parsed
        }
        for variant in sweep.expand(given, Method):
            is_path = isinstance(given, PathMethod) or model_for(Method, variant.tree) is PathMethod
            own = {key: each for key, each in keyed.items() if is_path or not each.needs_path}
            if not own:
                validate(Method, variant.tree, f"methods.{name}")  # a misspelt kind comes first
                raise InputError(
                    f"{locate(tree, ['methods', name]) or 'methods'}: {name} follows no path, so"
                    f" it has no {', '.join(keyed)}; give it other metrics"
                )
            entries.append(_Entry(str(name), variant, own))
    return entries


def _arm(entry: _Entry, known: Mapping[Key, Any], keys: Keys, cache: dict[str, _Arm]) -> _Arm:
    tree = sweep.follow(entry.variant.tree, known)
    identity = repr((id(entry), tree))
    if identity not in cache:
        method = validate(Method, tree, f"methods.{entry.name}")
        cache[identity] = _Arm(entry, method, keys.of(method), _swept(method, entry.variant))
    return cache[identity]


def _label(name: str, entry: Any) -> str:
    return str(label_text(entry.get("label")) or name) if isinstance(entry, Mapping) else str(name)


def _swept(settings: Settings, variant: Variant) -> dict[Key, Value]:
    """The value, now typed, behind each choice that a variant made."""
    values = {}
    for key, label in variant.swept.items():
        value: Any = settings
        for step in key:
            value = value[step] if isinstance(value, Mapping) else getattr(value, step)
        value = label or (value.kind if isinstance(value, Component) else value)
        if isinstance(value, tuple):
            value = f"({', '.join(map(show, value))})"
        values[key] = value if isinstance(value, Value) else str(value)
    return values


def _parameters(data: DataSettings) -> dict[Key, Any]:
    known = dict(sweep.leaves(data.settings()))
    known["n",], known["p",] = data.shape
    if hasattr(data.signal, "s"):
        known["signal", "s"] = data.signal.s
    return known


def _constants(cells: list[DataSettings], swept: list[str]) -> dict[str, Value]:
    first, last = _parameters(cells[0]), _parameters(cells[-1])
    named = {key[-2] if key[-1] == "kind" else key[-1]: key for key in first}
    return {
        name: first[key]
        for name, key in named.items()
        if name not in swept and isinstance(first[key], Value) and first[key] == last.get(key)
    }


def _column_names(keys: list[Key], taken: Iterable[str]) -> dict[Key, str]:
    """A parameter's own name, with its part in front where two would clash."""
    counts = Counter([*taken, *(key[-1] for key in keys)])
    return {
        key: key[-1] if counts[key[-1]] == 1 else ".".join(("method", *key)[-2:]) for key in keys
    }


def _require_distinct(series: list[Series], tree: Mapping[str, Any]) -> None:
    counts = Counter((tuple(each.parameters.items()), each.method, each.metric) for each in series)
    (parameters, _, _), count = counts.most_common(1)[0]
    if count > 1:
        listed = ", ".join(f"{name} = {value}" for name, value in parameters)
        raise InputError(f"{locate(tree, ['data'])}: the grid has the cell {listed} twice")


def _require_known_names(layout: Layout, tree: Mapping[str, Any]) -> None:
    parameters, metrics = layout.parameters, layout.metrics
    for metric, better in layout.better.items():
        if better not in ("lower", "higher"):
            raise InputError(f"{metric}: `better` is 'lower', 'higher' or None, not {better!r}")
    for index, plot in enumerate(layout.plots):
        facets, is_tradeoff = [*parameters, "metric", "method"], plot.kind == "tradeoff"
        place = ["plot", index] if isinstance(tree["plot"], list) else ["plot"]
        for key, names, what, known in (
            ("x", [plot.x], *(("metric", metrics) if is_tradeoff else ("parameter", facets))),
            ("y", [plot.y], *(("metric", metrics) if is_tradeoff else ("parameter", parameters))),
            ("along", plot.along, "parameter", parameters),
            ("rows", plot.rows, "parameter", facets),
            ("columns", plot.columns, "parameter", facets),
            ("where", plot.where, "parameter", parameters),
            ("metrics", plot.metrics, "metric", metrics),
            ("lines", plot.lines, "metric", metrics),
            ("limits", plot.limits, "parameter or metric", [*parameters, *metrics, "x", "y"]),
            ("methods", plot.methods, "method", list(layout.labels)),
            ("baseline", [plot.baseline], "method", list(layout.labels)),
        ):
            for name in names:
                if name is not None and name not in known:
                    where = locate(tree, [*place, key])
                    raise InputError(f"{where}: plot.{key}: {unknown(what, name, known)}")
        if lack := layout.lacks_for(plot):
            raise InputError(f"{locate(tree, [*place, 'kind'])}: plot: {lack}")


def _resolved(tree: Any, config: Config) -> dict[str, Any]:
    """The config after `extends` and overrides, as plain data."""

    def typed(leaf: Any) -> Any:
        if isinstance(leaf, Settings):
            return leaf.settings()
        return plain(guess_type(leaf)) if isinstance(leaf, Value | None) else name_of(leaf)

    return {**map_leaves(tree, typed), "seed": config.seed, "replicates": config.replicates}
