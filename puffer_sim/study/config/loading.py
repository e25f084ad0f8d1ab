"""A study from a file, a shipped name or a mapping, with overrides."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from puffer_sim.study.config.source import find_config, override, read_config
from puffer_sim.trees import map_leaves, unchanged
lazy from puffer_sim.study.config.plan import Study, plan


def load_study(
    config: str | Path | Mapping[str, Any],
    *,
    replicates: int | None = None,
    seed: int | None = None,
    timeout: float | None = None,
    overrides: Sequence[str] = (),
    name: str | None = None,
) -> Study:
    if isinstance(config, Mapping):
        tree, ancestors, stem, path = _copied(config), list[str](), "study", None
    else:
        path = find_config(config)
        (tree, ancestors), stem = read_config(path), path.stem
    options = {"replicates": replicates, "seed": seed, "timeout": timeout}
    for assignment in [*overrides, *(f"{k}={v}" for k, v in options.items() if v is not None)]:
        override(tree, assignment)
    strict = all(each.startswith("plot") for each in overrides)
    # Only this loads the numerical code, so a file past a limit is refused at once.
    return plan(tree, name or stem, ancestors, path, strict=strict)


def _copied(tree: Any) -> Any:
    """Tuples, ranges and NumPy's values, as the lists and numbers that YAML would give."""
    return map_leaves(
        tree, lambda leaf: leaf.tolist() if hasattr(leaf, "tolist") else leaf, rename=unchanged
    )
