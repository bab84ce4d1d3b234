"""Module attributes that are imported on first use."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def lazy_attributes(namespace: dict[str, Any], **homes: str) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return a module's `__getattr__` and `__dir__`, given the submodule that defines each name."""

    def get_attribute(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        # `importlib` is not loaded at start-up.
        namespace[name] = getattr(__import__(f"dagstack.config.{homes[name]}", fromlist=[name]), name)
        return namespace[name]

    return get_attribute, lambda: sorted({*namespace, *homes})
