"""A study from a file, a shipped name or a mapping, with overrides."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from puffer_sim.study.config.source import find_config, override, read_config
from puffer_sim.trees import map_leaves, unchanged

if TYPE_CHECKING:
    from puffer_sim.study.config.plan import Study


def load_study(
    config: str | Path | Mapping[str, Any],
    *,
    replicates: int | None = None,
    seed: int | None = None,
    timeout: float | None = None,
    overrides: Sequence[str] = (),
    name: str | None = None,
) -> "Study":
    if isinstance(config, Mapping):
        tree, ancestors, stem, path = _copied(config), list[str](), "study", None
    else:
        path = find_config(config)
        (tree, ancestors), stem = read_config(path), path.stem
    options = {"replicates": replicates, "seed": seed, "timeout": timeout}
    for assignment in [*overrides, *(f"{k}={v}" for k, v in options.items() if v is not None)]:
        override(tree, assignment)
    # Only now the numerical code, so that a file past a limit is refused at once.
    from puffer_sim.study.config.plan import plan

    strict = all(each.startswith("plot") for each in overrides)
    return plan(tree, name or stem, ancestors, path, strict=strict)


def _copied(tree: Any) -> Any:
    """Tuples, ranges and NumPy's values, as the lists and numbers that YAML would give."""
    return map_leaves(
        tree, lambda leaf: leaf.tolist() if hasattr(leaf, "tolist") else leaf, rename=unchanged
    )
