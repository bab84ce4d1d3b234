"""The pydantic side of `get_section`. The native module imports this on the first such call."""

import json
import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from ._native import SectionPlan
from ._nested_settings import reads_itself
from ._shapes import Shape, ShapeBuilder, overrides_validation

Steps = tuple[str | int, ...]

# A plan refers to its schema, so weak keys would never be freed: the caches are bounded instead.
_PLANS_KEPT = 1024


@lru_cache(maxsize=_PLANS_KEPT)
def plan_for_class(schema: type) -> SectionPlan:
    """Return the plan of a model, a dataclass or any other class."""
    return _build_plan(schema)


def plan_for_annotation(schema: object) -> SectionPlan:
    """Return the plan of an annotation such as `list[Server]`."""
    if isinstance(schema, str | dict | os.PathLike):
        raise TypeError(f"schema must be a type or a JsonSchema, not {type(schema).__name__}")
    try:
        hash(schema)
    except TypeError:
        return _build_plan(schema)
    return _plan_for_spelling(schema, repr(schema))


@lru_cache(maxsize=_PLANS_KEPT)
def _plan_for_spelling(schema: object, spelling: str) -> SectionPlan:
    # `A | B` equals `B | A` but may validate differently, so the spelling is part of the key.
    return _build_plan(schema)


def plan_for_settings(schema: type) -> tuple[SectionPlan, list[Shape]]:
    """Return the plan of a load's schema, and the shape that it was made from."""
    return _plan_and_shapes(schema, is_settings=True)


def _build_plan(schema: Any) -> SectionPlan:
    return _plan_and_shapes(schema, is_settings=False)[0]


def _plan_and_shapes(schema: Any, *, is_settings: bool) -> tuple[SectionPlan, list[Shape]]:
    adapter = TypeAdapter(schema)
    adapter.rebuild()
    builder = ShapeBuilder(adapter.core_schema, schema if is_settings else None)

    def issues(error: BaseException, data: object) -> list[tuple[Steps, str]] | None:
        if not isinstance(error, ValidationError):
            return None
        return [
            (_path_of(failure, data, builder.alias_paths), failure["msg"])
            for failure in error.errors(include_url=False, include_context=False)
        ]

    def without_init(data: object) -> object:
        return adapter.validator.validate_python(data, self_instance=schema.__new__(schema))

    # The load has read the variables already, in its own order of layers.
    validate = without_init if is_settings and reads_itself(schema) else _validator(schema, adapter)
    return SectionPlan(json.dumps(builder.shapes), validate, issues), builder.shapes


def _validator(schema: Any, adapter: TypeAdapter[Any]) -> Callable[[Any], Any]:
    return schema.model_validate if overrides_validation(schema) else adapter.validator.validate_python


def _path_of(failure: ErrorDetails, data: object, alias_paths: set[Steps]) -> Steps:
    """Return where in `data` a failure is.

    Pydantic's location also names the union members it tried, and a name may equal a key. So this
    takes the steps that lead to the value that failed, or else as many as lead anywhere.
    """
    steps = failure["loc"]
    absent: Steps = ()
    if failure["type"].startswith("missing"):
        aliases = (path for path in alias_paths if steps[-len(path) :] == path)
        absent = max(aliases, key=len, default=steps[-1:])
        steps = steps[: len(steps) - len(absent)]

    reached: dict[Steps, object] = {(): data}
    for step in steps:
        reached.update(list(_step_into(reached, step)))
    exact = [path for path, node in reached.items() if node is failure["input"]]
    path = max(exact or reached, key=len)
    for step in absent:
        found = dict(_step_into({path: reached[path]}, step))
        if not found:
            return (*path, step)
        reached, path = found, next(iter(found))
    return path


def _step_into(reached: dict[Steps, object], step: str | int) -> Iterator[tuple[Steps, object]]:
    for path, node in reached.items():
        if isinstance(node, dict) and step in node:
            yield (*path, step), node[step]
        elif isinstance(node, list) and isinstance(step, int) and -len(node) <= step < len(node):
            yield (*path, step % len(node)), node[step]
