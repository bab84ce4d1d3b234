"""Has the load read the variables of a pydantic-settings class that is a section of another class."""

import os
from copy import copy
from typing import Any

from ._facts import Facts
from ._model_facts import Schema, variables_of


def reads_itself(schema: object) -> bool:
    """Return whether this is a class of pydantic-settings, whose `__init__` reads the variables."""
    return "env_prefix" in getattr(schema, "model_config", ())


def adopt_section(owner: Any, name: str, field: Schema, shape: Any, facts: Facts, shapes: list[Any]) -> Any:
    """Return the field's shape, with the variables of its class if pydantic makes that class with no options."""
    is_required = facts.get("required")
    declared = getattr(owner, "__pydantic_fields__", {}).get(name)
    section = field["schema"].get("default_factory", declared.annotation if declared and is_required else None)
    if not isinstance(section, type) or not reads_itself(section):
        return shape
    files = _env_files(section)
    # A name such as `HOST` in a file of its own would reach the other sections too.
    if not _option(section, "env_prefix") and not set(files) <= set(_env_files(owner)):
        return shape
    facts.env_files = files
    if not is_required:
        facts.update(default={}, filled=True)
    return _with_variables(shape, section, _option(section, "env_prefix"), shapes, ())


def _option(model: Any, name: str) -> Any:
    return getattr(model, "model_config", {}).get(name)


def _env_files(model: Any) -> list[str]:
    paths = _option(model, "env_file") or []
    return [os.fsdecode(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _with_variables(shape: Any, section: Any, prefix: str, shapes: list[Any], above: tuple[int, ...]) -> Any:
    """Return a copy of `shape`, since another field of the same class may not read variables."""
    match shape:
        case {"ref": position} if position not in above:
            return _with_variables(shapes[position], section, prefix, shapes, (*above, position))
        case {"lenient": inner} | {"nullable": inner}:
            return dict.fromkeys(shape, _with_variables(inner, section, prefix, shapes, above))
        case {"record": record}:
            is_outermost = prefix == _option(section, "env_prefix")
            aliases = [variables_of(section, name) for name in section.model_fields] if is_outermost else []
            delimiter = _option(section, "env_nested_delimiter")
            fields = []
            for key, form, facts in record["fields"]:
                named = copy(facts)
                named["variables"] = next((each for each in aliases if key in each), [f"{prefix}{key}".upper()])
                # The class would look in the process's own variables for a field that it is not given.
                if is_outermost and "default" in named and _option(section, "validate_default"):
                    named["filled"] = True
                is_divided = delimiter and facts.env_files is None
                inner = named["variables"][0] + delimiter if is_divided else None
                fields.append((key, _with_variables(form, section, inner, shapes, above) if inner else form, named))
            return {"record": {**record, "fields": fields}}
        case _:
            return shape
