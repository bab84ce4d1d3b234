"""Has pydantic's exporter say what it would leave out, such as a duration's limits and a field's other names."""

from datetime import timedelta
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from ._model_facts import other_keys, variables_of

_LIMITS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def pydantic_schema(model: Any) -> JsonSchemaValue:
    """Return the schema, before the core has respelt it."""
    exported = TypeAdapter(model).json_schema(schema_generator=_Exporter)
    properties = exported.get("properties", {})
    for variables in (variables_of(model, name) for name in getattr(model, "model_fields", ())):
        if variables and variables[0] in properties:
            properties[variables[0]]["x-variables"] = variables
    return exported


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

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        exported = super().model_schema(schema)
        for key, aliases in other_keys(schema["cls"]).items():
            if aliases and key in exported.get("properties", ()):
                exported["properties"][key]["x-aliases"] = aliases
        return exported

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        exported = super().dataclass_schema(schema)
        for name, declared in schema["cls"].__dataclass_fields__.items():
            if declared.metadata.get("secret") and name in exported.get("properties", ()):
                exported["properties"][name]["writeOnly"] = True
        return exported
