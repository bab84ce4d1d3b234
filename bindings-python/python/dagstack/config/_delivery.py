"""The loop that gives a subscription's events to its callback, for a configuration and for a store."""

import inspect
import os
import traceback
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from ._host import logger
from ._threads import uses_greenlets

_Event = TypeVar("_Event")


class Feed(Protocol[_Event]):
    """The events of one subscription."""

    def next_event(self) -> _Event | None:
        """Return `None` when the drainer is to end. It may block."""

    def arguments(self, event: _Event) -> Sequence[Any]:
        """Return what the callback is called with."""

    def scrub(self, text: str, event: _Event) -> str:
        """Return `text` without the secrets that the callback may have seen."""


class Callback:
    """A plain function, which runs on the thread that drains its events."""

    survives_fork = True

    def __init__(self, function: Callable[..., Any], subject: str, unsubscribe: Callable[[], None]) -> None:
        """`subject` names the subscription in the log."""
        self.subject = subject
        self.has_ended = False
        self._function, self._unsubscribe = function, unsubscribe

    def is_reachable(self) -> bool:
        """Return whether it can still be called. If not, its subscription has been ended."""
        return True

    def call(self, arguments: Sequence[Any]) -> None:
        """Make one call, and wait until it has returned."""
        if not self.has_ended and inspect.iscoroutine(result := self._function(*arguments)):
            result.close()
            raise TypeError("it returned a coroutine, which nothing awaits: subscribe an `async def` function")

    def end(self) -> None:
        """Make no more calls. It may be called again, and from any thread."""
        self.has_ended = True


def callback_for(function: Callable[..., Any], subject: str, unsubscribe: Callable[[], None]) -> Callback:
    """Return `function`, tied to the event loop or the gevent hub that the caller runs on, if it belongs there."""
    if not callable(function):
        raise TypeError(f"a callback must be callable; got {type(function)}")
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
        from ._loop_callback import LoopCallback

        return LoopCallback(function, subject, unsubscribe)
    if uses_greenlets():
        from ._hub_callback import HubCallback, is_on_main_hub

        if is_on_main_hub():
            return HubCallback(function, subject, unsubscribe)
    return Callback(function, subject, unsubscribe)


def drain(feed: Feed[_Event], callback: Callback) -> None:
    """Deliver the events in order and one at a time. Nothing that the callback raises ends this."""
    process = os.getpid()
    # If a callback forks, its child is given a drainer of its own.
    while os.getpid() == process and (event := feed.next_event()) is not None:
        try:
            callback.call(feed.arguments(event))
        except BaseException as error:
            # At the interpreter's exit, a `SystemExit` of the library's own interrupts a call.
            if isinstance(error, Exception) or not callback.has_ended:
                # The traceback is logged as text, since the exception's messages may quote secrets.
                pieces = traceback.format_exception(error)
                report = "".join(text if text.startswith('  File "') else feed.scrub(text, event) for text in pieces)
                logger().error("the callback for %s failed:\n%s", callback.subject, report.rstrip())
