"""A source that Python reads and the core does not: a user's own, or a tree in memory."""

from __future__ import annotations

from ._host import logger
from ._native import Loader, Stamp, source_failed
from .errors import ConfigError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, TypeVar

    from ._host import Host
    from ._protocols import ConfigSource

    _T = TypeVar("_T")


class OwnSource:
    """One source in one configuration."""

    def __init__(self, index: int, source: ConfigSource, load: Callable[[], Mapping[str, Any]]) -> None:
        self.index = index
        self._id = source.id
        self._load = load
        self._watch: Callable[[Callable[..., None]], object] | None = _method(source, "watch")
        # Taken off with `pop`, so that each is called once however many threads close.
        self._stops: list[Callable[[], object]] = []
        self._closes = [close] if (close := _method(source, "close")) else []

    def add_to(self, loader: Loader, interpolate: bool, is_memory: bool) -> None:
        """Read the source for the first time."""
        if isinstance(tree := self.read(), ConfigError):
            raise tree
        loader.add_tree(self._id, tree, interpolate, is_watchable=self._watch is not None, is_memory=is_memory)

    def read(self) -> Mapping[str, Any] | ConfigError:
        """Return the source's tree, or why there is none."""
        return self._attempt(self._load)

    def read_dated(self) -> tuple[Stamp, int, Mapping[str, Any] | ConfigError]:
        """Return what the engine takes of a load. It is dated from its start, so it cannot undo a later one."""
        return Stamp(), self.index, self.read()

    def watch(self, host: Host) -> None:
        """Start the source's watch, if it has one."""
        if (watch := self._watch) is None:
            return
        changed = self._reporter(host)
        outcome = self._attempt(lambda: watch(changed))
        if isinstance(outcome, ConfigError):
            host.engine.offer(Stamp(), self.index, outcome)
            return
        if callable(outcome):
            self._stops.append(outcome)
            if host.engine.is_closed():
                self.close()
        # It may have changed between the load and now.
        changed()

    def forget_watch(self) -> None:
        """In a forked child, leave the parent's watch to the parent."""
        self._stops.clear()

    def close(self) -> None:
        """Stop the watch and close the source. A failure is logged, so that the other sources close too."""
        for calls in (self._stops, self._closes):
            try:
                call = calls.pop()
            except IndexError:
                continue
            if isinstance(error := self._attempt(call), ConfigError):
                logger().error("a source could not be closed: %s", error)

    def _reporter(self, host: Host) -> Callable[..., None]:
        """Return the callback for `watch`. It holds the host weakly, as the source may outlive the config."""
        from weakref import ref

        find_host = ref(host)

        def changed(tree: Mapping[str, Any] | None = None) -> None:
            if (host := find_host()) is not None and not host.engine.is_closed():
                host.engine.offer(*(self.read_dated() if tree is None else (Stamp(), self.index, tree)))

        return changed

    def _attempt(self, call: Callable[[], _T]) -> _T | ConfigError:
        try:
            return call()
        except ConfigError as error:
            return error
        except Exception as cause:
            # The cause is not chained, as its text is not masked.
            return source_failed(self._id, str(cause) or type(cause).__name__).with_traceback(cause.__traceback__)


def _method(source: object, name: str) -> Callable[..., object] | None:
    member = getattr(source, name, None)
    return member if callable(member) else None
