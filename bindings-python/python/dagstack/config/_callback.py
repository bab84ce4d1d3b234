"""Subscribing a callback to a configuration or a store, and calling it."""

import inspect
import itertools
import os
import traceback
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ._host import Host, subscribed
from ._threads import uses_greenlets
from .subscription import Subscription

_keys = itertools.count()


class Callback:
    """A plain function, which runs on the thread that drains its events."""

    survives_fork = True
    section: tuple[str, object] | None = None
    """The path and the schema of the section that it follows, if it does."""

    def __init__(self, function: Callable[..., Any], subject: str, unsubscribe: Callable[[], None]) -> None:
        """`subject` names the subscription in the log."""
        self.subject = subject
        self.has_ended = False
        self._function, self._unsubscribe = function, unsubscribe

    def is_reachable(self) -> bool:
        """Return whether it can still be called. If not, its subscription has been ended."""
        return True

    def deliver(self, arguments: Sequence[Any]) -> list[str] | None:
        """Make one call. Nothing that it raises gets out: its traceback is returned, for the core to log."""
        process, report = os.getpid(), None
        try:
            if self.is_reachable():
                self.call([view.get_section(*self.section) for view in arguments] if self.section else arguments)
        except BaseException as error:
            # At the interpreter's exit, a `SystemExit` of the library's own interrupts a call.
            if isinstance(error, Exception) or not self.has_ended:
                report = _report(error)
        if os.getpid() != process:
            # The callback forked, and the child has been given a thread of its own for this.
            raise SystemExit
        return report

    def call(self, arguments: Sequence[Any]) -> None:
        """Make one call, and wait until it has returned."""
        if not self.has_ended and inspect.iscoroutine(result := self._function(*arguments)):
            result.close()
            raise TypeError("it returned a coroutine, which nothing awaits: subscribe an `async def` function")

    def end(self) -> None:
        """Make no more calls. It may be called again, and from any thread."""
        self.has_ended = True


def _callback_for(function: Callable[..., Any], subject: str, unsubscribe: Callable[[], None]) -> Callback:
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


def subscribe(
    host: Host, function: Callable[..., Any], subject: str, command: str, *arguments: object, section: Any = None
) -> tuple[Callable[[], None], str | None]:
    """Register `function` by `command`. Return what ends the subscription, and why it is inactive, if it is."""
    key, find_host = next(_keys), weakref.ref(host)

    def unsubscribe() -> None:
        if (host := find_host()) is not None:
            host.unsubscribe(key)

    host.callbacks[key] = callback = _callback_for(function, subject, unsubscribe)
    callback.section, subscribed[key] = section, host
    host.follow_forks()
    try:
        inactive_reason = host.ask(command, key, *arguments)
    except BaseException:
        host.unsubscribe(key)
        raise
    if inactive_reason is not None:
        subscribed.pop(key, None)
    return unsubscribe, inactive_reason


def follow(host: Host, path: str, section: tuple[str, object] | None, function: Callable[..., Any]) -> Subscription:
    """Subscribe to the leaves under `path`, or else to a section."""
    command = "on_change" if section is None else "on_section_change"
    unsubscribe, reason = subscribe(host, function, f"'{path}'", command, path, section=section)
    return Subscription(path=path, active=reason is None, inactive_reason=reason, unsubscribe=unsubscribe)


def _report(error: BaseException) -> list[str]:
    """Return messages and frames in turn. The core takes the secrets out of the messages."""
    pieces = (text.encode(errors="replace").decode() for text in traceback.format_exception(error))
    return [part for text in pieces for part in (("", text) if text.startswith('  File "') else (text, ""))]
