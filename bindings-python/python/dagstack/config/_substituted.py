"""Keeps substituted text from being substituted again, and references from turning into text.

A user's source may return values taken from a built-in source's `load()`, and also ask for
substitution. The mark is on each string, so it survives caching, copying and rearranging the tree.
"""

import sys
from collections.abc import Callable, Iterator, Mapping

from . import _native


class Substituted(str):
    """A string whose dollar signs are plain text."""

    __slots__ = ()


def mark_all(tree: object) -> None:
    """Mark, in place, each string in `tree` that a second substitution could change."""
    _replace(tree, lambda text: Substituted(text) if "$" in text else text)


def carry_marks(original: object, result: object) -> None:
    """Put the marked strings and the `SecretRef`s of `original` back into `result`, which the core made from it."""
    # No tree holds a `SecretRef` unless its module has been imported.
    secrets = sys.modules.get("dagstack.config.secrets")
    kinds = (Substituted, secrets.SecretRef) if secrets else (Substituted,)
    # Where the two have the same text, it stays text: a variable's value must not become a reference.
    leaves = sorted(_leaves(original, kinds), key=lambda leaf: isinstance(leaf, Substituted))
    if by_text := {_native.navigate(leaf, ""): leaf for leaf in leaves}:
        _replace(result, lambda text: by_text.get(text, text))


def _replace(node: object, replacement: Callable[[str], object]) -> None:
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(child, str):
                node[key] = replacement(child)
            else:
                _replace(child, replacement)


def _leaves(node: object, kinds: tuple[type, ...]) -> Iterator[object]:
    if isinstance(node, kinds):
        yield node
    elif isinstance(node, Mapping | list | tuple):
        for child in node.values() if isinstance(node, Mapping) else node:
            yield from _leaves(child, kinds)
