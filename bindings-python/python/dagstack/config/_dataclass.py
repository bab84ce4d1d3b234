"""Describes a plain dataclass to the core, which checks it, and builds its instances. It does not import pydantic."""

from __future__ import annotations

from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from types import NoneType, UnionType

from ._facts import Facts, converter, not_plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from dataclasses import Field
    from typing import Any, TypeAlias

    Build: TypeAlias = Callable[[Any], object] | None
    """Makes a field's value of the core's data. `None` takes the data as it is."""

_SCALARS = {str: "string", int: "int", float: "number", bool: "bool", object: "any", NoneType: {"literal": [None]}}


class NeedsPydanticError(Exception):
    """The class has a type or a constraint that the core cannot check."""


class RefusalError(Exception):
    """A `__post_init__` has raised `ValueError`."""

    def __init__(self, message: str) -> None:
        self.message = message
        self.path: tuple[str | int, ...] = ()


def issues(error: BaseException, data: object) -> list[tuple[tuple[str | int, ...], str]] | None:
    """Return the path and the message of a refusal."""
    return [(error.path, error.message)] if isinstance(error, RefusalError) else None


class DataclassReader:
    """Walks one dataclass, and those in its fields."""

    def __init__(self, schema: type) -> None:
        self.shapes: list[object] = []
        """The root, then the definitions that `{"ref": n}` names."""
        self._known: dict[type, tuple[object, Callable[[Any], object]]] = {}
        self.build = self._record(schema)[1]

    def _record(self, cls: Any) -> tuple[object, Callable[[Any], object]]:
        if cls in self._known:
            return self._known[cls]
        own = fields(cls)
        if hasattr(cls, "__pydantic_config__") or hasattr(cls, "__pydantic_fields__") or _has_init_variable(cls):
            raise NeedsPydanticError
        names, builds = frozenset(field.name for field in own if field.init), dict[str, "Callable[[Any], object]"]()

        def build(data: dict[str, Any]) -> object:
            given = data if data.keys() <= names else {name: data[name] for name in data.keys() & names}
            built = {name: _inside(name, each, given[name]) for name, each in builds.items() if name in given}
            try:
                return cls(**(given | built if built else given))
            except ValueError as error:
                raise RefusalError(str(error)) from None

        position, entries = len(self.shapes), list[object]()
        self._known[cls] = {"ref": position}, build
        self.shapes.append({"record": {"fields": entries}})
        types = _resolved(cls) if any(_is_quoted(field.type) for field in own) else {}
        for field in (field for field in own if field.init):
            form, build_field = self._form(types.get(field.name, field.type))
            entries.append([field.name, form, _facts(field, form, is_built=build_field is not None)])
            if build_field is not None:
                builds[field.name] = build_field
        return self._known[cls]

    def _form(self, annotation: Any) -> tuple[object, Build]:
        if hasattr(annotation, "__metadata__"):
            marks = {type(mark).__name__ for mark in annotation.__metadata__} - {"str"}
            if marks - {"ByteSizeMark"}:
                raise NeedsPydanticError
            return ("byte_size", None) if marks else self._form(annotation.__origin__)
        origin, parts = getattr(annotation, "__origin__", annotation), getattr(annotation, "__args__", ())
        name = f"{getattr(origin, '__module__', '').partition('.')[0]}.{getattr(origin, '__name__', '')}"
        if isinstance(annotation, UnionType) or name == "typing.Union":
            return self._union(parts)
        if name == "typing.Literal":
            return _literal(parts), None
        if not isinstance(origin, type):
            raise NeedsPydanticError
        if origin in _SCALARS or name in ("typing.Any", "datetime.timedelta"):
            return _SCALARS.get(origin, "any" if name == "typing.Any" else "duration"), None
        if name in ("pathlib.Path", "pathlib.PurePath"):
            return "string", origin
        if issubclass(origin, Enum) and not any("_missing_" in vars(b) for b in origin.__mro__ if b is not Enum):
            return _literal([member.value for member in origin]), origin
        if is_dataclass(annotation) and not parts:
            return self._record(annotation)
        return self._container(origin, parts)

    def _container(self, origin: type, parts: tuple[Any, ...]) -> tuple[object, Build]:
        if origin is dict and parts[:1] in ((), (str,)):
            form, build = self._form(parts[1] if parts else object)
            if build is None:
                return {"map": form}, None
            return {"map": form}, lambda data: {key: _inside(key, build, item) for key, item in data.items()}
        if origin not in (list, set, frozenset) and not (origin is tuple and parts[1:] == (...,)):
            raise NeedsPydanticError
        form, build = self._form(parts[0] if parts else object)
        if build is None:
            return {"list": form}, None if origin is list else origin
        return {"list": form}, lambda data: origin(_inside(at, build, item) for at, item in enumerate(data))

    def _union(self, parts: tuple[Any, ...]) -> tuple[object, Build]:
        members = [self._form(part) for part in parts if part is not NoneType]
        form, build = members[0]
        if len(members) > 1:
            # The data does not say which member the core chose.
            if any(each is not None for _, each in members):
                raise NeedsPydanticError
            form = {"union": [each for each, _ in members]}
        if NoneType not in parts:
            return form, build
        return {"nullable": form}, build and (lambda data: None if data is None else build(data))


def _facts(field: Field[Any], form: object, *, is_built: bool) -> Facts:
    if type(field.default).__name__ == "FieldInfo":
        raise NeedsPydanticError
    facts = Facts(required=True)
    if field.default is not MISSING:
        facts.set_default(field.default, converter(form, not_plain))
    elif field.default_factory is not MISSING:
        facts.set_factory(field.default_factory, converter(form, not_plain))
    facts.update((name, field.metadata[name]) for name in ("description", "secret") if name in field.metadata)
    if is_built:
        facts["formatted"] = True
    return facts


def _inside(step: str | int, build: Callable[[Any], object], data: object) -> object:
    try:
        return build(data)
    except RefusalError as refusal:
        refusal.path = (step, *refusal.path)
        raise


def _literal(values: Any) -> object:
    if not all(value is None or type(value) in (str, int, bool) for value in values):
        raise NeedsPydanticError
    return {"literal": list(values)}


def _has_init_variable(cls: Any) -> bool:
    return any("InitVar" in repr(field.type) for field in cls.__dataclass_fields__.values())


def _is_quoted(annotation: object) -> bool:
    """Return whether an annotation, or a part of it, is still text. A `Literal`'s text counts too, at no harm."""
    is_text = isinstance(annotation, str) or hasattr(annotation, "__forward_arg__")
    return is_text or any(map(_is_quoted, getattr(annotation, "__args__", ())))


def _resolved(cls: type) -> dict[str, Any]:
    from typing import get_type_hints

    # A class that is defined in a function can still name itself.
    return get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
