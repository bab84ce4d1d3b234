"""Describes a pydantic core schema to the core, which converts a section's strings to fit it."""

import math
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, TypeAlias

Schema: TypeAlias = Mapping[str, Any]
Shape: TypeAlias = str | dict[str, Any]

_SCALARS: dict[str, Shape] = {
    "str": "string",
    "int": "int",
    "float": "number",
    "decimal": "decimal",
    "bool": "bool",
    "timedelta": "duration",
    "none": {"literal": [None]},
}

# Schemas that accept whatever the schema under this key accepts.
_WRAPPERS = {
    "custom-error": "schema",
    "default": "schema",
    "function-after": "schema",
    "json-or-python": "json_schema",
    "lax-or-strict": "lax_schema",
}


class ShapeBuilder:
    """Walks one core schema. What it does not know is `any`, and left to pydantic alone."""

    def __init__(self, schema: Schema) -> None:
        self.shapes: list[Shape] = ["any"]
        """The root, then the definitions that `{"ref": n}` names."""
        self.alias_paths: set[tuple[str | int, ...]] = set()
        """Each `AliasPath` of more than one step."""
        self._definitions: dict[str, Schema] = {}
        self._positions: dict[str, int] = {}
        self.shapes[0] = self._shape(schema, {})

    def _shape(self, schema: Schema | None, config: Schema) -> Shape:
        if schema is None:
            return "any"
        config = schema.get("config", config)
        if "ref" in schema:
            self._definitions.setdefault(schema["ref"], schema)

        def part(key: str) -> Shape:
            return self._shape(schema.get(key), config)

        match kind := schema["type"]:
            case "str" if _option("coerce_numbers_to_str", schema, config):
                return "as_written"
            case "int" if "dagstack_byte_size" in schema.get("metadata", ()):
                return "byte_size"
            # This is how pydantic's own `ByteSize` shows.
            case "union" if schema.get("custom_error_type") == "byte_size":
                return "byte_size"
            case "function-before" | "function-wrap":
                # A scalar's validator may parse the text its own way, so it gets it as written.
                inner = part("schema")
                return {"lenient": inner} if self._has_parts(inner) or inner == "decimal" else "any"
            case "default" if schema.get("on_error", "raise") != "raise":
                return {"lenient": part("schema")}
            case "model" | "dataclass":
                # A model's own `__init__` may rewrite its input, as a before-validator may.
                return {"lenient": part("schema")} if schema.get("custom_init") else part("schema")
            case "model-fields" | "typed-dict":
                return self._record(schema["fields"].items(), schema.get("extras_schema"), config)
            case "dataclass-args":
                return self._record(_named(schema["fields"]), None, config)
            case "named-tuple":
                return self._named_tuple(schema["fields"], config)
            case "call":
                return self._named_tuple(schema["arguments_schema"]["arguments_schema"], config)
            case "nullable":
                return {"nullable": part("schema")}
            case "list" | "set" | "frozenset" | "deque" | "generator":
                return {"list": part("items_schema")}
            case "dict" | "ordered-dict" | "frozendict" | "counter":
                return {"map": part("values_schema")}
            case "tuple":
                return self._tuple(schema, config)
            case "union" | "tagged-union":
                return self._union(schema["choices"], config)
            case "literal":
                return _literal(schema["expected"])
            case "enum":
                return _enum(schema["cls"])
            case "chain":
                return self._shape(schema["steps"][0], config)
            case "definitions":
                self._definitions.update((each["ref"], each) for each in schema["definitions"])
                return part("schema")
            case "definition-ref":
                return self._reference(schema["schema_ref"], config)
            case _:
                return part(_WRAPPERS[kind]) if kind in _WRAPPERS else _SCALARS.get(kind, "any")

    def _reference(self, name: str, config: Schema) -> Shape:
        if name not in self._positions:
            self._positions[name] = position = len(self.shapes)
            # Met again before it is finished, it is recursive, and so has parts.
            self.shapes.append({"list": "any"})
            self.shapes[position] = self._shape(self._definitions.get(name), config)
        return {"ref": self._positions[name]}

    def _has_parts(self, shape: Shape, followed: frozenset[int] = frozenset()) -> bool:
        match shape:
            case {"nullable": inner} | {"lenient": inner}:
                return self._has_parts(inner, followed)
            case {"union": members}:
                return any(self._has_parts(member, followed) for member in members)
            case {"ref": int(position)}:
                target = self.shapes[position]
                return position not in followed and self._has_parts(target, followed | {position})
            case _:
                return isinstance(shape, dict) and "literal" not in shape

    def _record(self, fields: Iterable[tuple[str, Schema]], extras: Schema | None, config: Schema) -> Shape:
        entries = []
        for name, field in fields:
            shape = self._shape(field["schema"], config)
            paths = _input_paths(name, field, config)
            self.alias_paths.update(tuple(path) for path in paths if len(path) > 1)
            entries += [(path, shape) for path in paths]
        record: dict[str, Any] = {"fields": _fields(entries)}
        if extras is not None:
            record["rest"] = self._shape(extras, config)
        return {"record": record}

    def _named_tuple(self, fields: list[Schema], config: Schema) -> Shape:
        items = [self._shape(field["schema"], config) for field in fields]
        return {"union": [{"tuple": items}, self._record(_named(fields), None, config)]}

    def _tuple(self, schema: Schema, config: Schema) -> Shape:
        items = [self._shape(item, config) for item in schema["items_schema"]]
        repeated = schema.get("variadic_item_index")
        if repeated is None:
            return {"tuple": items}
        rest = items[repeated] if repeated == len(items) - 1 else "any"
        return {"tuple_rest": [items[:repeated], rest]}

    def _union(self, choices: Any, config: Schema) -> Shape:
        members: list[Shape] = []
        for choice in choices.values() if isinstance(choices, dict) else choices:
            shape = self._shape(choice[0] if isinstance(choice, tuple) else choice, config)
            if shape not in members:
                members.append(shape)
        return members[0] if len(members) == 1 else {"union": members}


def _option(name: str, schema: Schema, config: Schema) -> object:
    return schema.get(name, config.get(name))


def _named(fields: list[Schema]) -> list[tuple[str, Schema]]:
    return [(field["name"], field) for field in fields]


def _input_paths(name: str, field: Schema, config: Schema) -> list[list[str | int]]:
    """Return each place where pydantic looks for a field's value."""
    alias = field.get("validation_alias")
    if alias is None or config.get("validate_by_alias") is False:
        return [[name]]
    choices: list[Any] = [[alias]] if isinstance(alias, str) else alias
    paths = list(choices) if isinstance(choices[0], list) else [choices]
    by_name = config.get("validate_by_name") or config.get("populate_by_name")
    return [*paths, [name]] if by_name else paths


def _fields(entries: list[tuple[list[str | int], Shape]]) -> list[tuple[str, Shape]]:
    """Group shapes by the first step of their paths, nesting the remaining steps as records."""
    groups: dict[str, list[tuple[list[str | int], Shape]]] = {}
    for (key, *rest), shape in entries:
        if isinstance(key, str):
            groups.setdefault(key, []).append((rest, shape))

    def combine(group: list[tuple[list[str | int], Shape]]) -> Shape:
        if all(rest for rest, _ in group):
            return {"lenient": {"record": {"fields": _fields(group)}}}
        # Fields of different types that read one key must each see it unconverted.
        return group[0][1] if all(entry == group[0] for entry in group) else "any"

    return [(key, combine(group)) for key, group in groups.items()]


def _literal(expected: Iterable[object]) -> Shape:
    values = [each.value if isinstance(each, Enum) else each for each in expected]
    return {"literal": values} if values and all(map(_is_scalar, values)) else "any"


def _enum(cls: type[Enum]) -> Shape:
    shape = _literal(cls.__members__.values())
    # `_missing_` admits values beyond the members: flag combinations, other spellings.
    is_open = any("_missing_" in vars(base) for base in cls.__mro__ if base is not Enum)
    if not is_open:
        return shape
    return {"lenient": "int" if issubclass(cls, int) else shape}


def _is_scalar(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, str | int)
