"""Python's side of a live configuration. The native engine calls back into it; threads are in `_background`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from logging import Logger

    from ._listeners import Listener
    from ._native import Engine, Stamp
    from ._own_source import OwnSource
    from ._threads import Worker

# The longest that `close` waits for a change that is being validated.
_SECONDS_TO_STOP = 2.0

subscribed: dict[int, Host] = {}
"""By subscription id. An active subscription keeps its configuration open, though the program has dropped it."""


def logger() -> Logger:
    """Return the library's logger. Importing `logging` takes longer than a load, so it waits for a message."""
    import logging

    return logging.getLogger("dagstack.config.internal")


class Host:
    """Shared by a config, its copies, scopes and flags. Its threads hold it weakly, and end when it is dropped."""

    def __init__(self, engine: Engine, own_sources: Sequence[OwnSource]) -> None:
        self.engine = engine
        self.listeners: dict[int, Listener] = {}
        self._own_sources = own_sources
        self._waiter: Worker | None = None
        self._follows_forks = False

    def __del__(self) -> None:
        if self._waiter is not None and not self.engine.is_closed():
            self.stop()

    def close(self) -> None:
        """Stop watching, end every subscription and close the sources."""
        self.stop()
        if self._waiter is not None:
            self._waiter.join(_SECONDS_TO_STOP)

    def stop(self) -> None:
        """Close, without waiting for the thread that applies changes."""
        self.engine.close()
        for key in list(self.listeners):
            self.forget(key)
        for source in self._own_sources:
            source.close()
        if self.engine.secret_sources is not None:
            self.engine.secret_sources.close()

    def needs_threads(self) -> bool:
        """Return whether threads of the library's may run Python code for it."""
        return self._waiter is not None or bool(self.listeners)

    def follow_forks(self) -> None:
        """Have the engine started again in a forked child."""
        if not self._follows_forks:
            from ._background import track

            track(self)
            self._follows_forks = True

    def unsubscribe(self, key: int) -> None:
        """End a subscription."""
        self.forget(key)
        self.engine.unsubscribe(key)

    def forget(self, key: int) -> None:
        """Let go of a subscription's callback."""
        if listener := self.listeners.pop(key, None):
            listener.callback.end()
        subscribed.pop(key, None)

    def after_fork(self) -> None:
        """Start again, in a forked child."""
        left_behind = [key for key, listener in self.listeners.items() if not listener.callback.survives_fork]
        for key in left_behind:
            self.forget(key)
        for source in self._own_sources:
            source.forget_watch()
        self.engine.after_fork(self)
        for key in left_behind:
            self.unsubscribe(key)

    # The engine calls the rest.

    def read_own_sources(self) -> list[tuple[Stamp, int, object]]:
        """Return what each source that the core cannot read holds now."""
        return [] if self.engine.is_closed() else [source.read_dated() for source in self._own_sources]

    def section_of(self, key: int) -> tuple[str, object] | None:
        """Return the path and the schema that a subscription validates, unless it has ended."""
        listener = self.listeners.get(key)
        return None if listener is None else (listener.path, listener.schema)

    def warn(self, text: str) -> None:
        """Log a warning, unless it is about a change that the close overtook."""
        if not self.engine.is_closed():
            logger().warning("%s", text)

    def deliver(self, key: int) -> None:
        """Have a subscription's waiting events delivered."""
        if listener := self.listeners.get(key):
            listener.wake(self)

    def start_waiting(self) -> None:
        """Apply what the watchers read, from now on."""
        from ._background import start_waiter

        self._waiter = start_waiter(self)

    def start_resolving(self) -> None:
        """Fetch what the engine wants from the user's secret sources, without holding up other changes."""
        from ._background import spawn

        spawn("dagstack-resolve", self.engine.resolve_wanted, self)

    def watch_own_sources(self) -> None:
        """Start the watches of the user's sources."""
        for source in self._own_sources:
            source.watch(self)
