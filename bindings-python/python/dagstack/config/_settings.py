"""The schema of a load, as the core is told of it."""

from __future__ import annotations

from functools import lru_cache

from ._facts import factories
from ._native import SectionPlan, SettingsMaker, canonical_json_dumps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._facts import Facts

# A plan refers to its schema, so weak keys would never be freed: the cache is bounded instead.
_PLANS_KEPT = 256


def maker_for(schema: Any, options: dict[str, object], *, is_copy: bool = False) -> SettingsMaker:
    """Return what makes a load's settings, and add what the schema itself says to that load's `options`."""
    if not isinstance(schema, type):
        if hasattr(schema, "_section_plan"):
            return SettingsMaker(schema._section_plan, schema)
        raise TypeError(f"schema must be a class, such as a dataclass, or a JsonSchema, not {type(schema).__name__}")
    plan, with_factories = _plan(schema)
    options["validator"] = "reader"
    # A copy's values have what the original's variables and factories gave.
    if is_copy:
        return SettingsMaker(plan, schema)
    has_own_files = "env_file" in options
    if "env_prefix" in (declared := getattr(schema, "model_config", {})):
        _adopt_base_settings(declared, options)
    if with_factories:
        reads_variables = options.get("env_prefix") is not None
        options["defaults"] = _run_factories(with_factories, reads_variables=reads_variables)
        if reads_variables and not has_own_files:
            _add_files_of_sections(with_factories, options)
    return SettingsMaker(plan, schema)


@lru_cache(maxsize=_PLANS_KEPT)
def _plan(schema: Any) -> tuple[SectionPlan, list[tuple[tuple[str, ...], Facts]]]:
    plan, shapes = _plain_plan(schema) or _pydantic_plan(schema)
    return plan, list(factories(shapes, {"ref": 0}))


def _plain_plan(schema: type) -> tuple[SectionPlan, list[Any]] | None:
    if not hasattr(schema, "__dataclass_fields__"):
        return None
    from ._dataclass import DataclassReader, NeedsPydanticError, issues

    try:
        reader = DataclassReader(schema)
    except NeedsPydanticError:
        return None
    return SectionPlan(canonical_json_dumps(reader.shapes), reader.build, issues, checks_types=False), reader.shapes


def _pydantic_plan(schema: type) -> tuple[SectionPlan, list[Any]]:
    from ._sections import plan_for_settings

    return plan_for_settings(schema)


def _run_factories(fields: list[tuple[tuple[str, ...], Facts]], *, reads_variables: bool) -> dict[str, Any]:
    """Run each default factory once, so that getters see its value and a reload keeps it."""
    defaults: dict[str, Any] = {}
    for (*parents, name), facts in fields:
        # What such a section read now would outlast a change of its variables.
        if facts.make_default is None or (reads_variables and facts.env_files is not None):
            continue
        try:
            value = facts.make_default()
        except Exception:
            # The schema runs it again if the field is not set, and then its failure is reported.
            continue
        section = defaults
        for parent in parents:
            section = section.setdefault(parent, {})
        section.setdefault(name, value)
    return defaults


def _add_files_of_sections(fields: list[tuple[tuple[str, ...], Facts]], options: dict[str, Any]) -> None:
    """Read the `.env` files of nested pydantic-settings classes too, below those of the outer class."""
    outer = options.get("env_file", [])
    inner = dict.fromkeys(path for _, facts in fields for path in facts.env_files or () if path not in outer)
    if inner:
        options["env_file"] = [*inner, *outer]


def _adopt_base_settings(declared: Any, options: dict[str, object]) -> None:
    """Take the options of a pydantic-settings class, where the load does not give its own."""
    from .config import _add_env_files

    if options.get("env_prefix") is None:
        prefix = declared["env_prefix"]
        options["env_prefix"] = prefix if declared.get("case_sensitive") else prefix.upper()
    if "env_file" not in options:
        _add_env_files(options, declared.get("env_file"))
