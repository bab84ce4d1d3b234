"""Reads a pydantic field's default, description and secrecy out of its core schema."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_origin

from pydantic import AliasChoices, BaseModel, RootModel
from pydantic_core import to_jsonable_python

from ._facts import Facts, NotPlainError, converter, plain

Schema = Mapping[str, Any]

_RECORDS = ("model", "dataclass", "typed-dict")
_AROUND_TEXT = ("default", "nullable", "custom-error", "function-before", "function-after", "function-wrap")


def is_required(field: Schema) -> bool:
    """Return whether validation fails without the field."""
    return bool(field["schema"]["type"] != "default" and field.get("required", True) and field.get("init", True))


def is_secret(name: str, field: Schema, owner: Any) -> bool:
    """Return whether the type or the notes of a field of the class `owner` call it a secret."""
    extra = (field.get("metadata") or {}).get("pydantic_js_extra")
    declared = getattr(getattr(owner, "__dataclass_fields__", {}).get(name), "metadata", {})
    is_marked = declared.get("secret") or (isinstance(extra, dict) and extra.get("writeOnly"))
    return bool(is_marked) or any(map(_is_secret_type, _parts(field["schema"])))


def facts_of(name: str, field: Schema, form: object, owner: Any, config: Schema) -> Facts:
    """Return what a load needs to know of one field of the class `owner`."""
    schema, notes = field["schema"], field.get("metadata") or {}
    facts = Facts(required=is_required(field), secret=is_secret(name, field, owner))
    facts["formatted"] = is_formatted = not (any(map(_is_secret_type, _parts(schema))) or _is_text(schema))
    # A URL is left to pydantic as `any`, and yet its text turns back into a URL.
    is_leaf = is_formatted and not any(part.get("type") == "any" for part in _parts(schema))
    to_plain = converter(None if is_leaf else form, _plain_object)
    if "default" in schema:
        facts.set_default(schema["default"], to_plain)
    elif "default_factory" in schema and not schema.get("default_factory_takes_data") and not config.get("strict"):
        facts.set_factory(schema["default_factory"], to_plain)

    facts["description"] = notes.get("pydantic_js_updates", {}).get("description")
    return facts


def variables_of(model: Any, name: str) -> list[str]:
    """Return the aliases that a field itself declares, which pydantic-settings reads as variables with no prefix."""
    field = getattr(model, "model_fields", {}).get(name)
    is_own = field is not None and (field.alias_priority != 1 or "env_prefix" in model.model_config)
    return _aliases(field.validation_alias) if field is not None and is_own else []


def keys_of(model: Any, name: str) -> list[str]:
    """Return the keys that fill a field, its own first."""
    aliases = _aliases(model.model_fields[name].validation_alias)
    by_name = not aliases or model.model_config.get("validate_by_name") or model.model_config.get("populate_by_name")
    return list(dict.fromkeys([*aliases, name] if by_name else aliases))


def _aliases(alias: object) -> list[str]:
    return [each for each in (alias.choices if isinstance(alias, AliasChoices) else [alias]) if isinstance(each, str)]


def _parts(schema: object) -> Iterator[Schema]:
    """Yield a schema and those inside it, but not the fields of a record, which have their own facts."""
    if isinstance(schema, list | tuple):
        for part in schema:
            yield from _parts(part)
    elif isinstance(schema, dict) and schema.get("type") not in _RECORDS:
        yield schema
        for key, part in schema.items():
            if key not in ("default", "metadata", "serialization"):
                yield from _parts(part)


def _is_secret_type(schema: Schema) -> bool:
    serializer = schema.get("serialization", {}).get("function")
    return getattr(serializer, "__module__", "") == "pydantic.types" and "secret" in serializer.__name__


def _is_text(schema: Schema) -> bool:
    kind = schema["type"]
    if kind == "union":
        return any(_is_text(choice[0] if isinstance(choice, tuple) else choice) for choice in schema["choices"])
    if kind not in _AROUND_TEXT:
        return kind in ("str", "any", "bytes", "definition-ref")
    # An address is text that one of pydantic's own functions checks.
    checker = getattr(schema.get("function", {}).get("function"), "__module__", "")
    return checker != "pydantic.networks" and _is_text(schema["schema"])


def _plain_object(value: Any) -> object:
    if isinstance(value, RootModel):
        return plain(value.root, _plain_object)
    if isinstance(value, BaseModel):
        # What is not set has its field's own default, which the core knows.
        fields = type(value).model_fields
        keys = {name: keys_of(type(value), name)[0] for name in fields}
        # A tag is needed all the same, as it says which variant of a union this is.
        kept = value.model_fields_set | {name for name in fields if get_origin(fields[name].annotation) is Literal}
        given = [name for name in fields if name in kept or "env_prefix" in value.model_config]
        return {keys[name]: plain(getattr(value, name), _plain_object) for name in given}
    if hasattr(value, "get_secret_value"):
        return plain(value.get_secret_value(), _plain_object)
    try:
        text = to_jsonable_python(value)
    except ValueError:
        raise NotPlainError from None
    if not isinstance(text, str):
        raise NotPlainError
    return text
