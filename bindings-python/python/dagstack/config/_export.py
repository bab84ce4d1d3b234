"""Has pydantic's exporter say what it would leave out, such as a duration's limits and a field's other names."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from ._model_facts import keys_of, variables_of
from ._nested_settings import reads_itself

_LIMITS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def pydantic_schema(model: Any) -> JsonSchemaValue:
    """Return the schema, before the core has respelt it."""
    exporter = type("Exporter", (_Exporter,), {"root": model})
    return TypeAdapter(model).json_schema(schema_generator=exporter)


class _Exporter(GenerateJsonSchema):
    root: Any

    def timedelta_schema(self, schema: Any) -> JsonSchemaValue:
        limits = {name: schema[key] / timedelta(milliseconds=1) for key, name in _LIMITS.items() if key in schema}
        return {"type": "string", "format": "duration", **limits}

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        factory = schema.get("default_factory")
        if reads_itself(factory):
            schema = {**schema, "default": {}}
        elif factory is not None and not schema.get("default_factory_takes_data"):
            # A factory may need what only a deployment has.
            with suppress(Exception):
                schema = {**schema, "default": made} if (made := factory()) == factory() else schema
        # Such an object holds this process's variables.
        if reads_itself(schema.get("default")):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def encode_default(self, dft: Any) -> Any:
        # A model may be set to write a duration as seconds, which the core would take for milliseconds.
        return dft / timedelta(milliseconds=1) if isinstance(dft, timedelta) else super().encode_default(dft)

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        exported = super().model_schema(schema)
        model, properties = schema["cls"], exported.get("properties", {})
        for name in model.model_fields:
            key, *aliases = keys_of(model, name)
            variables = variables_of(model, name) if model is self.root or reads_itself(model) else []
            if model is not self.root and reads_itself(model):
                variables = variables or [f"{model.model_config['env_prefix']}{name}".upper()]
            names = {"x-aliases": aliases, "x-variables": variables}
            properties.get(key, {}).update({keyword: each for keyword, each in names.items() if each})
        return exported

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        exported = super().dataclass_schema(schema)
        for name, declared in schema["cls"].__dataclass_fields__.items():
            if declared.metadata.get("secret") and name in exported.get("properties", ()):
                exported["properties"][name]["writeOnly"] = True
        return exported
