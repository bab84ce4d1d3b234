"""Checks that every library read the same values."""

from collections.abc import Iterator
from typing import Any

from entrant import BenchmarkError, Entrant


class Agreement:
    """For one row. Where the input has no answer of its own, the first one given stands for it."""

    def __init__(self) -> None:
        self.first: dict[tuple[int, str], Any] = {}

    def check(self, entrant: Entrant, answer: Any) -> None:
        first = self.first.setdefault((id(entrant.input), entrant.work), answer)
        expected, found = (dict(leaves(value)) for value in (entrant.input.answers.get(entrant.work, first), answer))
        if not found:
            raise BenchmarkError(f"{entrant.name} read nothing")
        for path in expected | found:
            wanted, given = expected.get(path), found.get(path)
            if isinstance(wanted, range) and given in wanted:
                continue
            if wanted != given or isinstance(wanted, bool) != isinstance(given, bool):
                raise BenchmarkError(f"{entrant.name} read {given!r} at '{path[1:]}', not {wanted!r}")


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Without case, nulls or empty containers, which some libraries do not keep."""
    if isinstance(value, dict | list | tuple):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, f"{path}.{str(key).lower()}")
    elif value is not None:
        yield path, value
