"""Lists in a config become grids of settings."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

from puffer_sim.errors import InputError, unknown
from puffer_sim.regression.component import Component, Settings
from puffer_sim.study.config.maths import label_text
from puffer_sim.study.config.schema import as_number, model_for
from puffer_sim.study.config.source import Text, assign, guess_type, locate
from puffer_sim.trees import map_leaves, unchanged

MAX_CELLS = 20_000
Key = tuple[str, ...]


class Variant(NamedTuple):
    """A tree without sweeps. `swept` has the key of each choice, with a label if it is a part."""

    tree: Any
    swept: dict[Key, str | None]


def expand(tree: Any, annotation: Any, key: Key = (), where: str = "") -> list[Variant]:
    """Every combination of the lists in a tree; a field that is itself a vector keeps its list."""
    if _is_vector(annotation):
        depth = _is_vector(get_args(annotation)[0]) if get_origin(annotation) is tuple else False
        inner = tree[0] if depth and isinstance(tree, list) and tree else tree
        if not (isinstance(inner, list) and inner and isinstance(inner[0], list)):
            return [Variant([tree] if isinstance(tree, str) else tree, {})]
    if isinstance(tree, list) and annotation is Any and tree and isinstance(tree[0], list):
        # With no schema to say that a value is a vector, a second pair of brackets does.
        return [Variant(map_leaves(item, guess_type), {key: None}) for item in tree]
    if isinstance(tree, list):
        if not tree:
            raise InputError(f"{where}: {'.'.join(key)}: the list is empty")
        return [
            Variant(variant.tree, {**chosen, **variant.swept})
            for item, chosen in zip(tree, _choices(tree, annotation, key), strict=True)
            for variant in expand(item, annotation, key, where)
        ]
    if not isinstance(tree, Mapping) or "same_as" in tree:
        if annotation is Path and isinstance(tree, Text):
            tree = Text(str(tree.folder / tree), tree.where)
        return [Variant(guess_type(tree) if annotation is Any else tree, {})]
    model = model_for(annotation, tree)
    if _has_label(tree, model):
        unlabelled = {name: value for name, value in tree.items() if name != "label"}
        variants, label = expand(unlabelled, annotation, key, where), label_text(tree["label"])
        if not isinstance(label, str | int | float) or label == "":
            raise InputError(f"{locate(tree, ['label'])}: {'.'.join(key)}.label: must be text")
        return [Variant(each.tree, {key: str(label), **each.swept}) for each in variants]
    fields = {name: each.annotation for name, each in model.model_fields.items()} if model else {}
    fallback = Any if annotation is Any or get_origin(annotation) is dict else None
    if isinstance(tree.get("kind"), list) and fallback is None:
        return expand([{**tree, "kind": kind} for kind in tree["kind"]], annotation, key, where)
    options = [
        expand(value, fields.get(name, fallback), (*key, name), getattr(name, "where", where))
        for name, value in tree.items()
    ]
    require_small(math.prod(map(len, options)), where or locate(tree, ["?"]))
    return [
        Variant(
            {name: choice.tree for name, choice in zip(tree, choices, strict=True)},
            {each: label for choice in choices for each, label in choice.swept.items()},
        )
        for choices in product(*options)
    ]


def expand_together(tree: Mapping[str, Any], annotation: Any) -> list[Variant]:
    """Like `expand`, with a list `together` of settings that move as one, under dotted keys."""
    shared = {name: value for name, value in tree.items() if name != "together"}
    if "together" not in tree:
        return expand(shared, annotation)
    cases, where = tree["together"], locate(tree, ["together"])
    if not (isinstance(cases, list) and cases and all(isinstance(each, Mapping) for each in cases)):
        raise InputError(
            f"{where}: together is a list of mappings, such as {{p: 500, signal.s: 50}}"
        )
    variants, taken = [], dict(leaves(shared))
    for case in cases:
        merged, keys = dict(shared), dict[Key, Any]()
        for name, value in case.items():
            steps = [Text(step, getattr(name, "where", where)) for step in name.split(".")]
            if tuple(steps) in taken:
                raise InputError(f"{steps[0].where}: {name} is set both here and outside together")
            assign(merged, steps, value)
            keys.update(leaves(value, tuple(steps)))
        named = {each[:-1] if each[-1] in ("kind", "label") else each: None for each in keys}
        variants += [
            Variant(each.tree, {**named, **each.swept}) for each in expand(merged, annotation)
        ]
        require_small(len(variants), where)
    return variants


def require_small(count: int, where: str) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{where}: the grid has {count:,} cells, above the limit of {MAX_CELLS:,}")


def leaves(tree: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    if isinstance(tree, Mapping) and "same_as" not in tree:
        for name, value in tree.items():
            yield from leaves(value, (*key, str(name)))
    else:
        yield key, tree


def follow(tree: Any, parameters: Mapping[Key, Any]) -> Any:
    """Replace each {same_as: name, times: factor} by that data parameter's value."""
    return map_leaves(
        tree,
        lambda leaf: _value_followed(leaf, parameters) if _follows(leaf) else leaf,
        rename=unchanged,
        is_leaf=lambda branch: _follows(branch) or not isinstance(branch, Mapping),
    )


def _follows(tree: Any) -> bool:
    return isinstance(tree, Mapping) and "same_as" in tree


def _value_followed(tree: Mapping[str, Any], parameters: Mapping[Key, Any]) -> Text:
    name, where = str(tree["same_as"]), locate(tree, ["same_as"])
    steps = tuple(name.split("."))
    found = [value for key, value in parameters.items() if key[-len(steps) :] == steps]
    if len(found) != 1:
        absent = unknown("parameter", name, (key[-1] for key in parameters))
        ambiguous = f"'{name}' is ambiguous; add its part, as in design.{name}"
        raise InputError(f"{where}: {ambiguous if found else absent}")
    value, factor = as_number(found[0]), as_number(tree.get("times", 1))
    if value is None or factor is None or set(tree) - {"same_as", "times"}:
        raise InputError(
            f"{where}: same_as takes the name of a number, and optionally times: NUMBER"
        )
    return Text(f"{value * factor:.15g}", where)


def _has_label(tree: Any, model: type[Settings] | None) -> bool:
    """A metric is labelled by the plot, and a user's part may have a parameter of that name."""
    if model is None or not issubclass(model, Component):
        return False
    return "label" in tree and "label" not in model.model_fields and model.role != "metric"


def _is_vector(annotation: Any) -> bool:
    return get_origin(annotation) in (tuple, list)


def _choices(items: list[Any], annotation: Any, key: Key) -> list[dict[Key, str | None]]:
    """The parameters that tell each item of a list from the others, with a label for a part."""
    if not (isinstance(annotation, type) and issubclass(annotation, Component)):
        return [{each: None for each, _ in leaves(item, key)} for item in items]
    trees = [
        {"kind": item.kind, **Settings.identity(item)} if isinstance(item, Component)
        else item if isinstance(item, Mapping)
        else {"kind": item}
        for item in items
    ]  # fmt: skip
    kinds = [str(tree.get("kind") or annotation.default_kind) for tree in trees]
    counts, choices = Counter(kinds), list[dict[Key, str | None]]()
    for kind, tree in zip(kinds, trees, strict=True):
        given = _fixed_settings(tree, model_for(annotation, tree)) if counts[kind] > 1 else []
        choices.append({key: f"{kind}({', '.join(given)})" if given else kind})
    return choices


def _fixed_settings(tree: Mapping[str, Any], model: type[Settings] | None) -> list[str]:
    """Each of a part's settings that is not itself swept, as name=value."""
    fields = model.model_fields if model else {}
    settings = []
    for name, value in tree.items():
        if isinstance(value, list):
            if name in fields and len(expand(value, fields[name].annotation)) == 1:
                settings.append(f"{name}=[{', '.join(map(str, value))}]")
        elif name != "kind":
            settings.append(f"{name}={value}")
    return settings
