"""The annotation for a field that holds a number of bytes. It does not import pydantic."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias


class ByteSizeMark:
    """Tells a schema's reader that an integer may be written with a unit."""

    def __get_pydantic_core_schema__(self, source: object, handler: Callable[[object], Any]) -> dict[str, Any]:
        schema = handler(source)
        return {**schema, "metadata": {**schema.get("metadata", {}), "dagstack_byte_size": True}}

    def __get_pydantic_json_schema__(self, schema: object, handler: Callable[[object], Any]) -> dict[str, Any]:
        return {**handler(schema), "format": "byte-size"}


ByteSize: TypeAlias = Annotated[int, ByteSizeMark()]
"""An `int` field that also takes `10MiB` or `1.5GB`, in a dataclass or a pydantic model."""
