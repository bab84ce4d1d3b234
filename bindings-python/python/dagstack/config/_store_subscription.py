"""Subscribing to a store."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from . import _background, _native
from ._delivery import callback_for, drain
from ._store_records import StoreEvent, record


class _StoreChanges:
    """The events of one subscription, in one process."""

    def __init__(self, events: _native.StoreEvents, env: Mapping[str, str]) -> None:
        self._events, self._env = events, env

    def next_event(self) -> StoreEvent | None:
        while self._events.wait():
            if fields := self._events.take(dict(self._env)):
                return record(StoreEvent, fields)
        return None

    def arguments(self, event: StoreEvent) -> Sequence[Any]:
        return [event]

    def scrub(self, text: str, event: StoreEvent) -> str:
        return _native.scrub_values(text, [event.old_value, event.new_value])


class StoreSubscription:
    """A registered callback. It stays registered when this is dropped."""

    def __init__(
        self,
        listen: Callable[[], _native.StoreEvents],
        callback: Callable[[StoreEvent], Any],
        env: Mapping[str, str],
        registry: set["StoreSubscription"],
    ) -> None:
        self._listen, self._env, self._registry = listen, env, registry
        self._callback = callback_for(callback, "a store", self.unsubscribe)
        try:
            self._start()
        except BaseException:
            self._end()
            raise

    def unsubscribe(self) -> None:
        """End it, though a call already handed over may still run. It may be called again, and from the callback."""
        self._end()
        self._events.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unsubscribe()

    def _start(self) -> None:
        self._events = self._listen()
        self._registry.add(self)
        _background.spawn("dagstack-notify", drain, _StoreChanges(self._events, self._env), self._callback)

    def _end(self) -> None:
        self._registry.discard(self)
        self._callback.end()

    def _after_fork(self) -> None:
        if self._callback.survives_fork:
            self._start()
        else:
            self._end()
