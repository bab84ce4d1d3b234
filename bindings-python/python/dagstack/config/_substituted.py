"""Keeps substituted text from being substituted again.

A user's source may return values taken from a built-in source's `load()`, and also ask for
substitution. The mark is on each string, so it survives caching, copying and rearranging the tree.
"""

from collections.abc import Callable, Iterator, Mapping


class Substituted(str):
    """A string whose dollar signs are plain text."""

    __slots__ = ()


def mark_all(tree: object) -> None:
    """Mark, in place, each string in `tree` that a second substitution could change."""
    _mark(tree, lambda text: "$" in text)


def carry_marks(original: object, result: object) -> None:
    """Mark in place the strings of `result` that were marked in `original`, its input."""
    if marked := set(_marked_in(original)):
        _mark(result, marked.__contains__)


def _mark(node: object, wanted: Callable[[str], bool]) -> None:
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(child, str) and wanted(child):
                node[key] = Substituted(child)
            else:
                _mark(child, wanted)


def _marked_in(node: object) -> Iterator[str]:
    if isinstance(node, Substituted):
        yield node
    elif isinstance(node, Mapping | list | tuple):
        for child in node.values() if isinstance(node, Mapping) else node:
            yield from _marked_in(child)
