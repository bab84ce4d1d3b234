"""The merge that layers go through, for trees of your own."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from ._host import call

__all__ = ["ConfigTree", "deep_merge", "deep_merge_all"]

ConfigTree: TypeAlias = dict[str, Any]
"""A configuration as plain dictionaries, lists and scalars."""


def deep_merge(base: Mapping[str, Any], override: Mapping[str, Any]) -> ConfigTree:
    """Return a new tree in which maps merge key by key and any other override replaces."""
    return deep_merge_all([base, override])


def deep_merge_all(trees: Iterable[Mapping[str, Any]]) -> ConfigTree:
    """Merge `trees`, lowest priority first, into a new tree."""
    merged: ConfigTree = call("deep_merge", *trees)
    return merged
