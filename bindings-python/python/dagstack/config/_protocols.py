"""What users implement, apart from `sources` so that `typing` is imported only when needed."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class ConfigSource(Protocol):
    """One layer of configuration. Any object with these members can go to `Config.load_from`.

    If it also has `close()`, that is called once, when the configuration closes.
    """

    id: str
    """The source's name in errors and explanations."""

    interpolate: bool
    """Whether `${NAME}` references in the source's strings are substituted."""

    def load(self) -> Mapping[str, Any]:
        """Return the layer's values."""
        ...


@runtime_checkable
class WatchableSource(ConfigSource, Protocol):
    """A source that reports its own changes."""

    def watch(self, callback: Callable[..., None], /) -> Callable[[], object] | None:
        """Start watching and return at once, perhaps with a function that stops it. A forked child calls this again.

        After each change, from any thread, call `callback()`, which calls `load()`, or `callback(tree)`.
        """
        ...
