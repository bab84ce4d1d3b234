"""Python's side of a live configuration. The native engine calls back into it; threads are in `_background`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from logging import Logger
    from threading import Thread

    from ._listeners import Listener
    from ._native import Engine
    from ._own_source import OwnSource

# The longest that `close` waits for a change that is being validated.
_SECONDS_TO_STOP = 2.0

subscribed: dict[int, Host] = {}
"""By subscription id. An active subscription keeps its configuration open, though the program has dropped it."""


def logger() -> Logger:
    """Return the library's logger. Importing `logging` takes longer than a load, so it waits for a message."""
    import logging

    return logging.getLogger("dagstack.config.internal")


class Host:
    """Shared by a config, its copies and its scopes. Its threads hold it weakly, and end when it is dropped."""

    def __init__(self, engine: Engine, own_sources: Sequence[OwnSource]) -> None:
        self.engine = engine
        self.listeners: dict[int, Listener] = {}
        self._own_sources = own_sources
        self._waiter: Thread | None = None

    def __del__(self) -> None:
        if self._waiter is not None and not self.engine.is_closed():
            self.stop()

    def close(self) -> None:
        """Stop watching, end every subscription and close the sources."""
        self.stop()
        if self._waiter is not None:
            from threading import current_thread

            if self._waiter is not current_thread():
                self._waiter.join(_SECONDS_TO_STOP)

    def stop(self) -> None:
        """Close, without waiting for the thread that applies changes."""
        self.engine.close()
        for key in list(self.listeners):
            self.forget(key)
        for source in self._own_sources:
            source.close()

    def unsubscribe(self, key: int) -> None:
        """End a subscription."""
        self.engine.unsubscribe(key)
        self.forget(key)

    def forget(self, key: int) -> None:
        """Let go of a subscription's callback."""
        self.listeners.pop(key, None)
        subscribed.pop(key, None)

    def after_fork(self) -> None:
        """Start again, in a forked child."""
        left_behind = [key for key, listener in self.listeners.items() if not listener.survives_fork]
        for key in left_behind:
            self.forget(key)
        for source in self._own_sources:
            source.forget_watch()
        self.engine.after_fork(self)
        for key in left_behind:
            self.unsubscribe(key)

    # The engine calls the rest.

    def read_own_sources(self) -> list[tuple[int, object]]:
        """Return what each source that the core cannot read holds now."""
        return [] if self.engine.is_closed() else [(source.index, source.read()) for source in self._own_sources]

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

    def watch_own_sources(self) -> None:
        """Start the watches of the user's sources."""
        for source in self._own_sources:
            source.watch(self)
