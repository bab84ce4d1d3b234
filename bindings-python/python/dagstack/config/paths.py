"""Paths such as `servers[0].port`, for trees of your own."""

from typing import Any

from . import _native
from ._native import parse_path
from ._substituted import carry_marks

__all__ = ["navigate", "parse_path"]


def navigate(tree: Any, path: str) -> Any:
    """Return a copy of the value at `path` in `tree`, or raise `ConfigError` as `get` does."""
    found = [_native.navigate(tree, path)]
    carry_marks(tree, found)
    return found[0]
