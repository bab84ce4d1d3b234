"""Describes a pydantic core schema to the core, which converts a section's strings to fit it."""

import math
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, TypeAlias

from pydantic import BaseModel

from ._facts import Facts
from ._model_facts import facts_of, is_required, is_secret, variables_of
from ._nested_settings import adopt_section, reads_itself

Schema: TypeAlias = Mapping[str, Any]
Shape: TypeAlias = str | dict[str, Any]
# The steps to a field's value, its shape and its facts.
_Entry: TypeAlias = tuple[list[str | int], Shape, Facts]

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

    def __init__(self, schema: Schema, settings: type | None = None) -> None:
        """For the schema of a load, `settings` is its class."""
        self._settings = settings
        self._owner: object = None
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
                outer, self._owner = self._owner, schema["cls"]
                inner, self._owner = part("schema"), outer
                # A model's own `__init__` may rewrite its input, as a before-validator may.
                is_rewritten = schema.get("custom_init") and not (
                    schema["cls"] is self._settings and reads_itself(self._settings)
                )
                return {"lenient": inner} if is_rewritten else inner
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
                return self._map(part("keys_schema"), part("values_schema"))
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
        entries: list[_Entry] = []
        for name, field in fields:
            shape = self._shape(field["schema"], config)
            paths = _input_paths(name, field, config)
            self.alias_paths.update(tuple(path) for path in paths if len(path) > 1)
            facts = self._facts(name, field, shape, paths, config)
            if self._settings is not None and all(len(path) == 1 for path in paths):
                shape = adopt_section(self._owner, name, field, shape, facts[0], self.shapes)
            entries += zip(paths, [shape] * len(paths), facts, strict=True)
        record: dict[str, Any] = {"fields": _fields(entries)}
        if extras is not None:
            record["rest"] = self._shape(extras, config)
        elif self._settings is not None and config.get("extra_fields_behavior") == "allow":
            record["rest"] = "any"
        return {"record": record}

    def _facts(
        self, name: str, field: Schema, shape: Shape, paths: list[list[str | int]], config: Schema
    ) -> list[Facts]:
        """Return the facts for each place where pydantic looks for a field."""
        if any(len(path) > 1 for path in paths):
            # The core knows only aliases that are one key, so it cannot say whether this field is there.
            secret = is_secret(name, field, self._owner)
            return [Facts(secret=secret, required=None if is_required(field) else False) for _ in paths]
        if self._settings is None:
            facts = Facts(required=is_required(field), secret=is_secret(name, field, self._owner))
        else:
            facts = facts_of(name, field, shape, self._owner, config)
            if self._owner is self._settings:
                facts["variables"] = variables_of(self._owner, name)
                facts["ignores_empty"] = bool(getattr(self._owner, "model_config", {}).get("env_ignore_empty"))
        if facts["required"] and overrides_validation(self._owner):
            del facts["required"]
        return [facts, *(Facts(alias_of=paths[0][0]) for _ in paths[1:])]

    def _map(self, key: Shape, value: Shape) -> Shape:
        """Keys that are listed are fields too, so that a variable finds their spelling."""
        match self.shapes[key["ref"]] if isinstance(key, dict) and "ref" in key else key:
            case {"literal": keys} | {"lenient": {"literal": keys}}:
                if isinstance(value, dict):
                    self.shapes.append(value)
                    value = {"ref": len(self.shapes) - 1}
                fields = [(each, value, Facts()) for each in dict.fromkeys(keys) if isinstance(each, str)]
                # As a union it is no section, which would be supplied if it were absent.
                return {"union": [{"record": {"fields": fields, "rest": value}}, {"map": value}]}
            case _:
                return {"map": value}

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


def overrides_validation(schema: object) -> bool:
    """Return whether this is a model with its own `model_validate`, which may supply a field."""
    owners = [base for base in getattr(schema, "__mro__", ()) if "model_validate" in vars(base)]
    return bool(owners) and owners[0] is not BaseModel and BaseModel in owners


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


def _fields(entries: list[_Entry]) -> list[tuple[str, Shape, Facts]]:
    """Group shapes by the first step of their paths, nesting the remaining steps as records."""
    groups: dict[str, list[_Entry]] = {}
    for (key, *rest), shape, facts in entries:
        if isinstance(key, str):
            groups.setdefault(key, []).append((rest, shape, facts))

    def combine(group: list[_Entry]) -> tuple[Shape, Facts]:
        # An alias may be the field's own name once more.
        own = [facts for _, _, facts in group if "alias_of" not in facts] or [group[0][2]]
        is_optional = all(facts.get("required") is False for facts in own)
        facts = own[0] if len(own) == 1 else Facts(required=False) if is_optional else Facts()
        if len(own) > 1 and any(each.get("secret") for each in own):
            facts["secret"] = True
        if all(rest for rest, _, _ in group):
            return {"lenient": {"record": {"fields": _fields(group), "rest": "any"}}}, Facts(
                required=facts.get("required")
            )
        # Fields of different types that read one key must each see it unconverted.
        return group[0][1] if all(entry[:2] == group[0][:2] for entry in group) else "any", facts

    return [(key, *combine(group)) for key, group in groups.items()]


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
