"""The public names of the Python package: what its public modules have in `__all__`."""

import dataclasses
import importlib
import inspect
import pkgutil
import typing
from collections.abc import Iterator
from typing import Any

import dagstack.config


def names() -> set[str]:
    modules = [dagstack.config]
    for found in pkgutil.iter_modules(dagstack.config.__path__):
        if not found.name.startswith("_"):
            modules.append(importlib.import_module(f"dagstack.config.{found.name}"))
    exported = {name: getattr(module, name) for module in modules for name in module.__all__}
    classes = {item for item in exported.values() if inspect.isclass(item)}
    return {line for name, item in exported.items() for line in _describe(name, item, classes)}


def _describe(name: str, item: Any, public: set[type]) -> Iterator[str]:
    yield name
    if typing.get_origin(item) is typing.Literal:
        yield from (f"{name}.{word}" for word in typing.get_args(item))
    elif inspect.isclass(item) and not typing.get_origin(item):
        for member in _members(item, public):
            yield f"{name}.{member}"
            yield from _options(f"{name}.{member}", getattr(item, member, None))
        if _has_constructor(item):
            yield f"{name}.new"
            yield from _options(f"{name}.new", item.__init__)
    else:
        yield from _options(name, item)


def _members(cls: type, public: set[type]) -> set[str]:
    """Its own, and those of a base that is not exported."""

    def declared(*classes: type) -> set[str]:
        ours = [each for each in classes if each.__module__.startswith("dagstack")]
        return {name for each in ours for name in (*vars(each), *inspect.get_annotations(each))}

    inherited = [ancestor for base in cls.__mro__[1:] if base in public for ancestor in base.__mro__]
    return {name for name in declared(*cls.__mro__) - declared(*inherited) if not name.startswith("_")}


def _has_constructor(cls: Any) -> bool:
    """A record is made from its fields, which are listed already."""
    is_ours = getattr(cls.__init__, "__module__", "").startswith("dagstack")
    return is_ours and not dataclasses.is_dataclass(cls)


def _options(call: str, function: Any) -> Iterator[str]:
    if not inspect.isroutine(function):
        return
    for parameter in inspect.signature(function).parameters.values():
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            yield from (f"{call}({name})" for name in typing.get_args(parameter.annotation)[0].__annotations__)
        elif parameter.kind is parameter.KEYWORD_ONLY or parameter.default is not parameter.empty:
            yield f"{call}({parameter.name})"
