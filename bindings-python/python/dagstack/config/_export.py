"""Has pydantic's exporter say what it would leave out: a duration's limits, a factory's default, a field's secrecy."""

from datetime import timedelta
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

_LIMITS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def pydantic_schema(model: Any) -> JsonSchemaValue:
    """Return the schema, before the core has respelt it."""
    return TypeAdapter(model).json_schema(schema_generator=_Exporter)


class _Exporter(GenerateJsonSchema):
    def timedelta_schema(self, schema: Any) -> JsonSchemaValue:
        limits = {name: schema[key] / timedelta(milliseconds=1) for key, name in _LIMITS.items() if key in schema}
        return {"type": "string", "format": "duration", **limits}

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        factory = schema.get("default_factory")
        if factory is not None and not schema.get("default_factory_takes_data") and (made := factory()) == factory():
            schema = {**schema, "default": made}
        return super().default_schema(schema)

    def encode_default(self, dft: Any) -> Any:
        # A model may be set to write a duration as seconds, which the core would take for milliseconds.
        return dft / timedelta(milliseconds=1) if isinstance(dft, timedelta) else super().encode_default(dft)

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        exported = super().dataclass_schema(schema)
        for name, declared in schema["cls"].__dataclass_fields__.items():
            if declared.metadata.get("secret") and name in exported.get("properties", ()):
                exported["properties"][name]["writeOnly"] = True
        return exported
