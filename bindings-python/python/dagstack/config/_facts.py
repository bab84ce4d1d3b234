"""What the core is told of a field besides its type. It imports neither pydantic nor `typing`, which take time."""

from __future__ import annotations

import os
from dataclasses import fields, is_dataclass
from enum import Enum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_LARGEST_SAFE_INTEGER = 2**53 - 1


class NotPlainError(Exception):
    """A default has no form that a file could hold, so only the schema knows it."""


class Facts(dict[str, object]):
    """The third element of a field in a shape."""

    make_default: Callable[[], object] | None = None
    """Runs a default factory, for one load."""

    env_files: list[str] | None = None
    """For a section of pydantic-settings whose variables the load reads, the `.env` files that it names."""

    def set_default(self, default: object, to_plain: Callable[[object], object]) -> None:
        """Note a fixed default."""
        self["required"] = False
        try:
            self["default"] = to_plain(default)
        except NotPlainError:
            return

    def set_factory(self, factory: Any, to_plain: Callable[[object], object]) -> None:
        """Note a default factory."""
        if factory in (list, dict, set, frozenset, tuple):
            self.set_default(factory(), to_plain)
        elif _is_record(factory):
            self.set_default({}, to_plain)
        else:
            self["required"] = False
            self.make_default = lambda: to_plain(factory())


def _is_record(factory: object) -> bool:
    """Return whether this is a class whose instance has only its fields' own defaults."""
    config = getattr(factory, "model_config", None)
    return isinstance(factory, type) and (is_dataclass(factory) or (config is not None and "env_prefix" not in config))


def factories(shapes: list[Any], form: Any, above: tuple[int, ...] = ()) -> Iterator[tuple[tuple[str, ...], Facts]]:
    """Yield the path of each field that has a default factory or `.env` files, in the sections that always exist."""
    match form:
        case {"ref": position} if position not in above:
            yield from factories(shapes, shapes[position], (*above, position))
        case {"lenient": inner}:
            yield from factories(shapes, inner, above)
        case {"record": {"fields": entries}}:
            for name, inner, facts in (entry for entry in entries if len(entry) > 2):
                if facts.make_default is not None or facts.env_files is not None:
                    yield (name,), facts
                if facts.get("required") or facts.get("default") == {}:
                    yield from (((name, *path), found) for path, found in factories(shapes, inner, above))


def plain(value: Any, other: Callable[[Any], object] | None = None) -> object:
    """Return a value as a file would write it. `other` converts the types that only pydantic knows."""
    if isinstance(value, Enum):
        return plain(value.value, other)
    if value is None or type(value) in (str, bool):
        return value
    if isinstance(value, int | float) and abs(value) <= _LARGEST_SAFE_INTEGER:
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, other) for item in value]
    if isinstance(value, dict):
        entries = {key.value if isinstance(key, Enum) else key: item for key, item in value.items()}
        if all(isinstance(key, str) for key in entries):
            return {key: plain(item, other) for key, item in entries.items()}
    if other is None:
        raise NotPlainError
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: plain(getattr(value, each.name), other) for each in fields(value) if each.init}
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return duration_text(value) if type(value).__name__ == "timedelta" else other(value)


def not_plain(value: object) -> object:
    """Refuse every type that `plain` does not know itself."""
    raise NotPlainError


def converter(form: object, other: Callable[[Any], object]) -> Callable[[object], object]:
    """Return how a field's default is made plain. Where the type is open, text would not turn back into an object."""
    is_open = "'any'" in repr(form)
    return lambda value: plain(value, None if is_open else other)


def duration_text(span: Any) -> str:
    """Return a `timedelta` with units."""
    microseconds = (span.days * 86_400 + span.seconds) * 10**6 + span.microseconds
    if microseconds % 10**6 == 0:
        return f"{microseconds // 10**6}s"
    return f"{microseconds // 1000}ms" if microseconds % 1000 == 0 else f"{microseconds}us"
