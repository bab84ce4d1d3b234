"""Turns the types that a field may have into what a file would write. It does not import pydantic."""

from dataclasses import fields, is_dataclass
from datetime import timedelta
from enum import Enum
from re import Pattern
from typing import Any

from ._facts import duration_text

# The text of these modules' types reads back as the same value.
_TEXT_MODULES = frozenset(
    {"decimal", "fractions", "ipaddress", "uuid", "zoneinfo", "pydantic.networks", "pydantic_core._pydantic_core"}
)


def simplified(value: Any) -> tuple[object, bool] | None:
    """Return what stands for `value`, and whether that is secret. The caller goes on to the values inside it."""
    modules = {base.__module__ for base in type(value).__mro__}
    if "pydantic.types" in modules and hasattr(value, "get_secret_value"):
        return _secret(value.get_secret_value())
    if isinstance(value, Enum):
        return _unwrapped(value.value)
    if "pydantic.root_model" in modules:
        return _unwrapped(value.root)
    if "pydantic.main" in modules:
        return _entries(value, list(type(value).model_fields)) | (value.model_extra or {}), False
    if is_dataclass(value) and not isinstance(value, type):
        return _entries(value, [each.name for each in fields(value) if each.init]), False
    if isinstance(value, timedelta):
        return duration_text(value), False
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr), False
    if isinstance(value, Pattern):
        return value.pattern, False
    return (str(value), False) if modules & _TEXT_MODULES else None


def _unwrapped(inner: object) -> tuple[object, bool]:
    return simplified(inner) or (inner, False)


def _secret(inner: object) -> tuple[object, bool] | None:
    try:
        return inner.decode() if isinstance(inner, bytes) else _unwrapped(inner)[0], True
    except UnicodeDecodeError:
        return None


def _entries(record: object, names: list[str]) -> dict[str, object]:
    """Return every field, even one with its default, so that nothing of a lower layer shows through."""
    declared = getattr(type(record), "__pydantic_fields__", {})

    def key(name: str) -> str:
        alias = getattr(declared.get(name), "validation_alias", None)
        return next((each for each in getattr(alias, "choices", [alias]) if isinstance(each, str)), name)

    return {key(name): getattr(record, name) for name in names}
