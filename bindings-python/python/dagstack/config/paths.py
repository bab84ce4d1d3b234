"""Paths such as `servers[0].port`, for trees of your own."""

from typing import Any

from ._host import call
from ._native import parse_path

__all__ = ["navigate", "parse_path"]


def navigate(tree: Any, path: str) -> Any:
    """Return a copy of the value at `path` in `tree`, or raise `ConfigError` as `get` does."""
    return call("navigate", *_narrowed(tree, path))


def _narrowed(tree: Any, path: str) -> tuple[Any, str]:
    """The core copies what it is given, so it gets only the value if plain steps lead there. It words any error."""
    if "[*]" in path:
        return tree, path
    part = tree
    for step in parse_path(path):
        is_key = isinstance(step, str) and type(part) is dict and step in part
        is_index = isinstance(step, int) and type(part) is list and step < len(part)
        if not (is_key or is_index):
            return tree, path
        part = part[step]
    return part, ""
