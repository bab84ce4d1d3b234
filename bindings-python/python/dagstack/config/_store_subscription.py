"""Gives a store's events to one callback, in order and one at a time."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

from . import _background, _native
from ._host import logger
from ._store_records import StoreEvent, record

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

# A loop that closes does not tell those who wait for its tasks.
_SECONDS_BETWEEN_LOOKS = 0.25


class StoreSubscription:
    """A registered callback. It stays registered when this is dropped."""

    def __init__(
        self,
        listen: Callable[[], _native.StoreEvents],
        callback: Callable[[StoreEvent], Any],
        env: Mapping[str, str],
        registry: set["StoreSubscription"],
    ) -> None:
        self._listen, self._callback, self._env, self._registry = listen, callback, env, registry
        self._loop = _loop_for(callback)
        self._start()

    def unsubscribe(self) -> None:
        """End it. No call of the callback starts after this, which may be called again, and from the callback."""
        self._registry.discard(self)
        self._events.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unsubscribe()

    def _start(self) -> None:
        self._events = self._listen()
        self._registry.add(self)
        _background.spawn("dagstack-notify", self._drain, self._events)

    def _after_fork(self) -> None:
        self._registry.discard(self)
        # The loop of an `async def` callback is the parent's.
        if self._loop is None:
            self._start()

    def _drain(self, events: _native.StoreEvents) -> None:
        while events.wait():
            if fields := events.take(dict(self._env)):
                event = record(StoreEvent, fields)
                try:
                    self._call(event)
                except Exception:
                    failure = _native.scrub_values(traceback.format_exc(), [event.old_value, event.new_value])
                    logger().error("a store subscription's callback failed:\n%s", failure)

    def _call(self, event: StoreEvent) -> None:
        if self._loop is not None:
            self._await(self._loop, event)
            return
        try:
            if self._events.begin_call() and self in self._registry:
                self._callback(event)
        finally:
            self._events.end_call()

    def _await(self, loop: "AbstractEventLoop", event: StoreEvent) -> None:
        import asyncio
        from concurrent.futures import wait

        async def call() -> None:
            body = self._callback(event)
            if self in self._registry:
                await body
            else:
                body.close()

        if not loop.is_closed():
            outcome = asyncio.run_coroutine_threadsafe(call(), loop)
            while not outcome.done() and not loop.is_closed() and self in self._registry:
                wait([outcome], timeout=_SECONDS_BETWEEN_LOOKS)
            if outcome.done() and not outcome.cancelled():
                return outcome.result()
        if loop.is_closed() and self in self._registry:
            logger().warning("a store subscription has ended, as its event loop is closed")
            self.unsubscribe()


def _loop_for(callback: object) -> "AbstractEventLoop | None":
    if not inspect.iscoroutinefunction(callback):
        return None
    import asyncio

    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        raise RuntimeError("an `async def` callback must be subscribed from a running event loop") from None
