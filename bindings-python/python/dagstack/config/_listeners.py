"""Subscribing to a configuration. Each subscription drains its own events, so a slow one delays no other."""

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from . import _background
from ._delivery import Callback, callback_for, drain
from ._host import Host, logger, subscribed
from .subscription import Subscription

_keys = itertools.count()


class Changes:
    """What waits for one subscription: an event for each changed leaf."""

    def __init__(self, host: Host, listener: "Listener") -> None:
        self._engine, self._listener = host.engine, listener
        # The configuration stays open while its events are delivered.
        self._host = host

    def next_event(self) -> Sequence[Any] | None:
        return self._engine.next_event(self._listener.key)

    def arguments(self, event: Sequence[Any]) -> Sequence[Any]:
        return event

    def scrub(self, text: str, event: Sequence[Any]) -> str:
        # The callback may have read more than its event holds.
        for part in (*event, self._engine.view()):
            text = part._scrub(text)
        return text


class SectionChanges(Changes):
    """The section before and after each change."""

    def arguments(self, event: Sequence[Any]) -> Sequence[Any]:
        return [view.get_section(self._listener.path, self._listener.schema) for view in event]


class BatchedChanges(Changes):
    """One list of all the leaves that are waiting."""

    _is_drained = False

    def next_event(self) -> Sequence[Any] | None:
        # The engine starts another drainer for what comes after it has given nothing.
        if self._is_drained:
            return None
        self._is_drained = True
        return [leaf for (leaf, *_) in iter(super().next_event, None)]

    def arguments(self, event: Sequence[Any]) -> Sequence[Any]:
        return [event]


class Listener:
    """The host's side of a subscription."""

    def __init__(self, key: int, path: str, schema: Any, callback: Callback, feed: type[Changes]) -> None:
        self.key, self.path, self.schema, self.callback = key, path, schema, callback
        self._feed = feed

    def wake(self, host: Host) -> None:
        """Deliver, on a thread that lasts while there are events. The engine asks again only after that."""
        if not self.callback.is_reachable():
            return
        try:
            _background.spawn("dagstack-notify", drain, self._feed(host, self), self.callback)
        except RuntimeError as error:
            logger().error("the callback for '%s' misses a change: %s", self.path, error)
            while host.engine.next_event(self.key):
                pass


def subscribe(
    host: Host, path: str, schema: object, function: Callable[..., Any], *, is_batched: bool = False
) -> Subscription:
    """Register `function` with the engine. `schema` is `None` unless it follows a section."""
    key, find_host = next(_keys), weakref.ref(host)

    def unsubscribe() -> None:
        if host := find_host():
            host.unsubscribe(key)

    feed = BatchedChanges if is_batched else Changes if schema is None else SectionChanges
    host.listeners[key] = Listener(key, path, schema, callback_for(function, f"'{path}'", unsubscribe), feed)
    subscribed[key] = host
    try:
        inactive_reason = host.engine.subscribe(host, key, path, schema is not None)
    except BaseException:
        host.unsubscribe(key)
        raise
    if inactive_reason is not None:
        subscribed.pop(key, None)
    return Subscription(
        path=path, active=inactive_reason is None, inactive_reason=inactive_reason, unsubscribe=unsubscribe
    )
