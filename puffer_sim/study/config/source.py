"""YAML as a tree of text that remembers its lines. The schema, not YAML, decides the types."""

import re
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import yaml

from puffer_sim.errors import InputError, unknown
from puffer_sim.trees import map_leaves

MAX_BYTES = 1 << 20
MAX_VALUES = 250_000  # after aliases are expanded
_MAX_DEPTH = 20
_NULLS = ("", "~", "null", "Null", "NULL")
_THOUSANDS = "write numbers without a thousands separator, and put a space after a list's commas"
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Text(str):
    """A scalar. `where` names its file and line, and `folder` anchors it if it is a path."""

    where: str
    folder: Path
    is_quoted: bool

    def __new__(
        cls, value: str, where: str = "", folder: Path = Path(), quoted: bool = False
    ) -> Self:
        text = super().__new__(cls, value)
        text.where, text.folder, text.is_quoted = where, folder, quoted
        return text


def shipped_configs() -> dict[str, Path]:
    package = Path(__file__).parents[2]
    # A wheel has them inside the package; a checkout has them beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.rglob("*.yaml"))}


def find_config(name: str | Path, folder: Path = Path()) -> Path:
    """A file, or the name of a config that ships with the package."""
    path = folder / name
    for candidate in (path, Path(f"{path}.yaml")):
        if candidate.is_file():
            return candidate
    shipped, bare = shipped_configs(), Path(name).as_posix().removeprefix("beyond/")
    if bare in shipped:
        return shipped[bare]
    if Path(name).suffix or "/" in bare:
        raise InputError(f"{path}: no such file")
    raise InputError(unknown("config", name, shipped))


def read_config(path: Path, seen: tuple[Path, ...] = ()) -> tuple[dict[str, Any], list[str]]:
    """The tree, with any config that it `extends` merged in, and the names of those."""
    if path.resolve() in seen:
        raise InputError(f"{path}: extends itself")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is larger than the limit of 1 MiB for a config")
    try:
        tree = parse(path.read_text(encoding="utf-8-sig"), str(path), path.parent)
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    if not isinstance(tree, dict):
        raise InputError(f"{path}: a config is a mapping with the keys data, methods and metrics")
    if "extends" not in tree:
        return tree, []
    base_path = find_config(str(tree.pop("extends")), path.parent)
    base, ancestors = read_config(base_path, (*seen, path.resolve()))
    base.pop("claims", None)
    kept = {key: value for key, value in base.items() if key not in tree}
    return {**kept, **tree}, [base_path.stem, *ancestors]


def parse(text: str, name: str, folder: Path = Path(), *, has_lines: bool = True) -> Any:
    def where(mark: Any) -> str:
        return f"{name}, line {mark.line + 1}" if has_lines and mark else name

    budget = MAX_VALUES

    def build(node: yaml.Node, depth: int) -> Any:
        nonlocal budget
        budget -= 1
        if budget < 0 or depth > _MAX_DEPTH:
            raise InputError(
                f"{name}: with its aliases expanded it is past the limit of {MAX_VALUES:,} values"
                f" or {_MAX_DEPTH} levels"
            )
        if isinstance(node, yaml.ScalarNode):
            if not node.style and node.value in _NULLS:
                return None
            return Text(node.value, where(node.start_mark), folder, bool(node.style))
        if isinstance(node, yaml.SequenceNode):
            if split := _split_number(node.value):
                raise InputError(
                    f"{where(node.start_mark)}: '{split}' is read as two; {_THOUSANDS}"
                )
            return [build(item, depth + 1) for item in node.value]
        mapping: dict[Text, Any] = {}
        inherited: dict[Text, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"{where(key_node.start_mark)}: a key must be plain text")
            key = Text(key_node.value, where(key_node.start_mark))
            value = build(value_node, depth + 1)
            if value is None and re.fullmatch(r"\d{3}", key):
                raise InputError(f"{key.where}: ',{key}' is read as a key; {_THOUSANDS}")
            if key in mapping:
                first = next(each for each in mapping if each == key).where.rpartition(", ")[2]
                raise InputError(f"{key.where}: the key '{key}' is given twice; first on {first}")
            merged = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(each, dict) for each in merged):
                # In a list of mappings to merge, YAML lets the earlier ones win.
                inherited = dict(ChainMap(*merged))
            else:
                mapping[key] = value
        return {**inherited, **mapping}

    try:
        # The C parser recurses, so nesting is bounded before a tree is built.
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise InputError(f"{where(event.start_mark)}: is nested past {_MAX_DEPTH} levels")
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        lines = text.splitlines()[error.problem_mark.line :] if error.problem_mark else []
        hint = "; indent with spaces, not tabs" if lines and "\t" in lines[0] else ""
        context = f" {error.context} ({where(error.context_mark)})" if error.context else ""
        raise InputError(f"{where(error.problem_mark)}: {error.problem}{context}{hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{name}: {' '.join(str(error).split())}") from None
    return None if root is None else build(root, 0)


def _split_number(items: list[yaml.Node]) -> str | None:
    """Spot [10,000], and [1,500, 2,500] where other commas have a space; [100,200] is a list."""
    pairs = [(a, b, b.start_mark.index - a.end_mark.index == 1) for a, b in pairwise(items)]
    is_mixed = not all(touching for _, _, touching in pairs)
    for a, b, touching in pairs:
        if touching and isinstance(a.value, str) and isinstance(b.value, str):
            joined = f"{a.value},{b.value}"
            if re.fullmatch(r"\d{1,3},\d{3}", joined) and (is_mixed or b.value[0] == "0"):
                return joined
    return None


def override(tree: dict[str, Any], assignment: str) -> None:
    """Apply KEY=VALUE, where KEY is dotted and VALUE is YAML. A null value removes the key."""
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {assignment}: write it as KEY=VALUE, such as data.n=100")
    where, keys = f"--set {key}", key.strip().split(".")
    methods = tree.get("methods")
    if (
        len(keys) > 2
        and keys[0] == "methods"
        and isinstance(methods, dict)
        and keys[1] not in methods
    ):
        raise InputError(f"{where}: {unknown('method', keys[1], methods)}")
    assign(tree, [Text(part, where) for part in keys], parse(text, where, has_lines=False))


def assign(tree: Any, keys: Sequence[Text], value: Any) -> None:
    key: Any = keys[0]
    if isinstance(tree, list):
        if not (key.isdigit() and int(key) < len(tree)):
            raise InputError(f"{key.where}: '{key}' is inside a list; give an index, from 0")
        key = int(key)
    if len(keys) == 1:
        if value is not None:
            tree[key] = value
        elif isinstance(tree, list) or key in tree:
            del tree[key]
        return
    child = tree[key] if isinstance(tree, list) else tree.get(key)
    if not isinstance(child, dict | list):
        child = {} if child is None else {"kind": child}
    tree[key] = child = child.copy()
    assign(child, keys[1:], value)


def locate(tree: Any, location: Iterable[str | int]) -> str:
    """The file and line of the deepest part of `location` that the tree has."""
    where = ""
    for step in location:
        if isinstance(tree, Mapping) and step in tree:
            where = getattr(next(key for key in tree if key == step), "where", where)
            tree = tree[step]
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = tree[step]
        elif isinstance(tree, Mapping) and not where:
            where = getattr(next(iter(tree), None), "where", where)
        where = getattr(tree, "where", where)
    return where


def plain(tree: Any) -> Any:
    """Without the lines."""
    return map_leaves(tree, lambda leaf: str(leaf) if isinstance(leaf, Text) else leaf)


def guess_type(value: Any) -> Any:
    """A number or boolean from unquoted text, for the places that have no schema."""
    if not isinstance(value, Text) or value.is_quoted:
        return value
    for convert in (int, float):
        try:
            return convert(value)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(value.lower(), value)
