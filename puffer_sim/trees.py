"""Nested mappings and lists, as a config or a part's settings hold them."""

from collections.abc import Callable, Mapping
from typing import Any


def map_leaves(
    tree: Any,
    convert: Callable[[Any], Any],
    *,
    rename: Callable[[Any], Any] = str,
    is_leaf: Callable[[Any], bool] = lambda branch: False,
) -> Any:
    """A copy in dictionaries and lists, with each leaf converted and each key renamed.

    `is_leaf` can claim a whole branch, which is then converted as one.
    """

    def copy(branch: Any) -> Any:
        if is_leaf(branch) or not isinstance(branch, Mapping | list | tuple | range):
            return convert(branch)
        if isinstance(branch, Mapping):
            return {rename(key): copy(value) for key, value in branch.items()}
        return [copy(item) for item in branch]

    return copy(tree)


def unchanged(value: Any) -> Any:
    return value
