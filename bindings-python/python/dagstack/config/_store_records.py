"""What a store's calls give and raise. No printed form shows a value."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

StoreErrorCode = Literal[
    "NOT_REGISTERED",
    "NOT_FOUND",
    "INVALID_ID",
    "SCHEMA_INVALID",
    "SCHEMA_UNAVAILABLE",
    "EXPAND_FAILED",
    "CONFLICT",
    "ADAPTER_ERROR",
]
StoreEventKind = Literal["registered", "updated", "deleted"]


@dataclass(frozen=True)
class FieldError:
    """One field at fault. Its path is from the entry's value."""

    path: str
    message: str


class StoreError(Exception):
    """A failure of a store. Branch on `code`."""

    code: StoreErrorCode
    """The kind of failure."""
    message: str
    """For a person, with the fields."""
    fields: tuple[FieldError, ...]
    """Each field at fault."""

    def __init__(self, code: StoreErrorCode, message: str, fields: Iterable[FieldError] = ()) -> None:
        self.code, self.message, self.fields = code, message, tuple(fields)
        super().__init__(code, message, self.fields)

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


@dataclass(frozen=True)
class StoreSummary:
    """An entry without its value."""

    id: str
    name: str
    description: str
    metadata: Any
    schema: Any = field(repr=False)
    """`None` for a file that was added by hand and has not been registered."""
    revision: int
    updated_at: datetime
    updated_by: str


@dataclass(frozen=True)
class StoreEntry(StoreSummary):
    """An entry as it is stored, with its templates."""

    value: Any = field(repr=False)


@dataclass(frozen=True)
class StoreRevision:
    """One change in an entry's history."""

    revision: int
    at: datetime
    by: str
    action: Literal["register", "set", "edit", "rollback", "delete", "expire"]
    value: Any = field(repr=False)
    """With its templates; `None` after a removal."""


@dataclass(frozen=True)
class StoreEvent:
    """One change, with its values expanded."""

    kind: StoreEventKind
    id: str
    revision: int
    at: datetime
    by: str
    old_value: Any = field(repr=False)
    new_value: Any = field(repr=False)

