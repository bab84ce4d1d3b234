"""The base of the remote sources, and options as the core reads them."""

from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from datetime import timedelta

from .sources import _DescribedSource


class RemoteSource(_DescribedSource):
    """A source on another machine. Not part of the public API."""

    _is_foreign = True

    def __init__(self, spec: Mapping[str, object]) -> None:
        super().__init__(None, **spec)


def described(**options: object) -> dict[str, object]:
    """Return options as the core reads them. `None` leaves one at the core's default."""
    return {name: _plain(value) for name, value in options.items() if value is not None}


def one_or_many(texts: str | Iterable[str]) -> list[str]:
    """Return a list, for an option that takes one text too."""
    return [texts] if isinstance(texts, str) else list(texts)


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return value.total_seconds()
    return described(kind=getattr(value, "_kind", None), **vars(value)) if is_dataclass(value) else value
