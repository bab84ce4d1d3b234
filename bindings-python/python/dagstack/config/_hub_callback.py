"""Callbacks under gevent, whose queues and sockets work only on the thread that made them."""

from collections.abc import Callable, Sequence
from typing import Any

import gevent  # type: ignore[import-untyped]

from ._callback import Callback
from ._threads import Latch


def is_on_main_hub() -> bool:
    """Return whether the caller runs on the main thread. Another thread's hub may never run again."""
    return bool(gevent.get_hub().main_hub)


class HubCallback(Callback):
    """A plain function, which runs on a greenlet of the main thread."""

    def __init__(self, function: Callable[..., Any], subject: str, unsubscribe: Callable[[], None]) -> None:
        super().__init__(function, subject, unsubscribe)
        self._loop = gevent.get_hub().loop
        # A hub that watches nothing raises `LoopExit` in a greenlet that waits for this callback.
        watcher = self._loop.async_()
        watcher.start(lambda: None)
        # Taken off with `pop`, so that it is closed once however many threads unsubscribe.
        self._watchers = [watcher]

    def call(self, arguments: Sequence[Any]) -> None:
        returned = Latch()
        failures: list[BaseException] = []

        def call() -> None:
            try:
                Callback.call(self, arguments)
            except KeyboardInterrupt:
                # Ctrl-C lands on whichever greenlet is running, and gevent passes it on to the main one.
                raise
            except BaseException as error:
                failures.append(error)
            finally:
                returned.open()

        self._loop.run_callback_threadsafe(gevent.spawn, call)
        returned.wait()
        if failures:
            raise failures.pop()

    def end(self) -> None:
        super().end()
        try:
            watcher = self._watchers.pop()
        except IndexError:
            return
        self._loop.run_callback_threadsafe(watcher.close)
