"""JSON Schemas, which the core checks, and the export of a model as one."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from ._host import call
from ._native import FileName, SectionPlan

if TYPE_CHECKING:
    import typing_extensions

    _T = typing_extensions.TypeVar("_T", default=Any)
else:
    _T = TypeVar("_T")

__all__ = ["JsonSchema", "export_schema"]


class JsonSchema(Generic[_T]):
    """A JSON Schema of draft 4 to 2020-12, for `Config.load`, `get_section` and `on_section_change`.

    A valid value is given as plain dictionaries and lists, with its defaults, and with each duration as a
    `timedelta`. `JsonSchema[T]` tells a type checker what that value is. It needs no pydantic.
    """

    def __init__(self, schema: Mapping[str, Any]) -> None:
        """Compile a schema.

        Raises:
            ConfigError: It is not a JSON Schema, or it refers to another document.
        """
        if not isinstance(schema, Mapping):
            raise TypeError(f"schema must be a mapping, not {type(schema).__name__}; for a path, use from_file")
        self.__setstate__(json.dumps(dict(schema)))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read a schema from a JSON or YAML file."""
        schema, file = cls.__new__(cls), FileName(path)
        schema._text = call("jsonschema_read", file)
        schema._section_plan = _compile(schema._text, file)
        return schema

    def __getstate__(self) -> str:
        return self._text

    def __setstate__(self, text: str) -> None:
        self._text = text
        self._section_plan = _compile(text, None)


def _compile(text: str, file: FileName | None) -> SectionPlan:
    """Return a plan in which the core does all the checking."""
    return SectionPlan(call("jsonschema_compile", text, file), lambda data: data, lambda *_: None, checks_types=False)


def export_schema(model: object) -> dict[str, Any]:
    """Return the JSON Schema of a model, a dataclass or an annotation, as every language reads it alike.

    It needs pydantic. The defaults of secrets are left out, and so is a default that differs each time it is made.
    """
    from ._export import pydantic_schema

    exported: dict[str, Any] = json.loads(call("jsonschema_export", json.dumps(pydantic_schema(model))))
    return exported
