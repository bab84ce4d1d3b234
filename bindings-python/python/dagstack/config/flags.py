"""Feature flags, which `Config.flags` gives, and the check that a flag can be turned off again."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from types import CoroutineType
from typing import TypedDict, TypeVar

from ._native import Evaluation, Flags, FlagSnapshot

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


class FlagReason(StrEnum):
    """The rule that decided, in the order that they are tried. The values are the same in every language."""

    KILL_SWITCH = "kill_switch"
    """The flag is killed."""
    DENY_LIST = "deny_list"
    """The customer is in `deny`."""
    ALLOW_LIST = "allow_list"
    """The customer is in `allow`."""
    DEFAULT_ANONYMOUS = "default_anonymous"
    """There is no customer id."""
    DEFAULT = "default"
    """The percentage is 0."""
    PERCENTAGE = "percentage"
    """The customer's bucket, against the percentage."""


class FlagDefinition(TypedDict, total=False):
    """What a flag says: the keyword arguments of `Flags.set`. `Flags.list` gives all of them."""

    default: bool
    """The value with no customer id, or at a percentage of 0."""
    percentage: float
    """From 0 to 100, with two decimals at most."""
    allow: Collection[str]
    """Customers for whom it is on."""
    deny: Collection[str]
    """Customers for whom it is off, even if they are allowed."""
    killed: bool
    """Off for everyone."""
    description: str
    """For people."""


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
