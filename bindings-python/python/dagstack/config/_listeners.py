"""Subscribing, and calling back. Each subscription drains its own events, so a slow one delays no other."""

import inspect
import itertools
import os
import traceback
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from . import _background
from ._host import Host, logger, subscribed
from .subscription import Subscription

_keys = itertools.count()


class Listener:
    """Calls a plain function, on a thread that lasts while there are events."""

    survives_fork = True

    def __init__(self, path: str, schema: object, callback: Callable[..., Any]) -> None:
        """`schema` is `None` for `on_change`."""
        self.key = next(_keys)
        self.path = path
        self.schema = schema
        self._callback = callback

    def wake(self, host: Host) -> None:
        """Start delivering. The engine asks again only after `next_event` has given nothing."""
        try:
            _background.spawn("dagstack-notify", self._drain, host)
        except RuntimeError as error:
            logger().error("the callback for '%s' misses a change: %s", self.path, error)
            while host.engine.next_event(self.key):
                pass

    def _drain(self, host: Host) -> None:
        process = os.getpid()
        # If a callback forks, its child is given a drainer of its own.
        while os.getpid() == process and (event := host.engine.next_event(self.key)):
            try:
                arguments = self._arguments(event)
                # Python can switch threads after any call, but not between the look in `listeners` and the callback.
                if not host.engine.begin_call(self.key) or self.key not in host.listeners:
                    continue
                if inspect.iscoroutine(result := self._callback(*arguments)):
                    result.close()
                    raise TypeError("it returned a coroutine, which nothing awaits: subscribe an `async def` function")
            except BaseException as error:
                if isinstance(error, Exception) or not host.engine.is_closed():
                    self._log_failure(error, event, host)

    def _arguments(self, event: Sequence[Any]) -> Sequence[Any]:
        return event if self.schema is None else [view.get_section(self.path, self.schema) for view in event]

    def _log_failure(self, error: BaseException, event: Sequence[Any], host: Host) -> None:
        """Log the traceback as text, since the exception's messages may quote secrets."""
        # The callback may have read more than its event holds.
        scrubbers, report = (*event, host.engine.view()), ""
        for piece in traceback.format_exception(error):
            for part in () if piece.startswith('  File "') else scrubbers:
                piece = part._scrub(piece)
            report += piece
        logger().error("the callback for '%s' failed:\n%s", self.path, report.rstrip())


class BatchListener(Listener):
    """Calls a plain function with the leaves of every change that is waiting."""

    def _drain(self, host: Host) -> None:
        events = [leaf for (leaf, *_) in iter(lambda: host.engine.next_event(self.key), None)]
        try:
            self._callback(events)
        except Exception as error:
            self._log_failure(error, (), host)


def subscribe(host: Host, path: str, schema: object, callback: Callable[..., Any]) -> Subscription:
    """Register `callback` with the engine."""
    return register(host, _listener_class(callback)(path, schema, callback))


def register(host: Host, listener: Listener) -> Subscription:
    """Register `listener` with the engine."""
    key, path, find_host = listener.key, listener.path, weakref.ref(host)
    host.listeners[key], subscribed[key] = listener, host
    try:
        inactive_reason = host.engine.subscribe(host, key, path, listener.schema is not None)
    except BaseException:
        host.unsubscribe(key)
        raise
    if inactive_reason is not None:
        subscribed.pop(key, None)

    def unsubscribe() -> None:
        if host := find_host():
            host.unsubscribe(key)

    return Subscription(
        path=path, active=inactive_reason is None, inactive_reason=inactive_reason, unsubscribe=unsubscribe
    )


def _listener_class(callback: Callable[..., Any]) -> type[Listener]:
    if not callable(callback):
        raise TypeError(f"a callback must be callable; got {type(callback)}")
    if inspect.iscoroutinefunction(callback) or inspect.iscoroutinefunction(type(callback).__call__):
        from ._async_listener import AsyncListener

        return AsyncListener
    return Listener
