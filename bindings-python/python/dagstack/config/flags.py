"""Feature flags, which `Config.flags` gives, and the check that a flag can be turned off again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import CoroutineType
from typing import TypeVar

from ._native import Evaluation, Flags, FlagSnapshot
from ._reasons import FlagReason
from ._records import FlagDefinition

__all__ = [
    "Evaluation",
    "FlagDefinition",
    "FlagReason",
    "FlagSnapshot",
    "Flags",
    "Violation",
    "check_rollback",
]

_Record = TypeVar("_Record")


@dataclass(frozen=True)
class Violation:
    """A record that the old code cannot read."""

    index: int
    """Its place in the stream, from 0."""
    detail: str
    """The reader's error."""
    id: str | None = None
    """What the id function gave for it."""


def check_rollback(
    records: Iterable[_Record],
    old_reader: Callable[[_Record], object],
    id: Callable[[_Record], str | None] | None = None,
) -> Iterator[Violation]:
    """Pass each record to the old code's reader, as the result is iterated, and yield those on which it raises.

    `id` names a record, and is asked only for those.
    """
    for index, record in enumerate(records):
        try:
            result = old_reader(record)
        except Exception as error:
            # The text of a `KeyError` is only the key.
            detail = f"no {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        else:
            if isinstance(result, CoroutineType):
                result.close()
                raise TypeError("old_reader returned a coroutine, so it has read nothing: give a plain function")
            continue
        yield Violation(index, detail, None if id is None else id(record))
