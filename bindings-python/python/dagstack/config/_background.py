"""What the library's Python threads do, and what becomes of them at a fork and at exit. Imported with the first."""

import atexit
import logging  # noqa: F401 - its hook must renew its locks in a child before ours starts threads that log
import os
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from typing import Protocol

from ._host import Host, logger
from ._native import Engine, prepare_for_fork
from ._threads import Worker, running

# How long the exit waits for the callbacks in flight, and then for those that it has interrupted.
_SECONDS_TO_FINISH = 2.0
_SECONDS_TO_UNWIND = 0.5
_SECONDS_BETWEEN_LOOKS = 0.001


class _Tracked(Protocol):
    """A configuration's host, or a store's threads."""

    def needs_threads(self) -> bool: ...
    def after_fork(self) -> None: ...
    def stop(self) -> None: ...


_hosts: weakref.WeakValueDictionary[int, _Tracked] = weakref.WeakValueDictionary()
# By the forking thread. A host collected in the child before its turn would take locks of the parent's.
_held_over_fork: dict[int, list[_Tracked]] = {}

resets_in_child: list[Callable[[], None]] = []
"""Run in a forked child, before any thread starts there."""


def track(host: _Tracked) -> None:
    """Have `host` restarted in a forked child, and closed at exit if it has threads."""
    _hosts[id(host)] = host


def spawn(name: str, work: Callable[..., None], *arguments: object) -> Worker:
    """Start a thread, which the interpreter's exit waits a moment for."""
    return Worker(name, work, *arguments, is_awaited=True)


def start_waiter(host: Host) -> Worker:
    """Start the thread that applies what the watchers read. It ends when the engine closes."""
    track(host)
    return spawn("dagstack-apply", _wait, host.engine, weakref.ref(host))


def _wait(engine: Engine, find_host: Callable[[], Host | None]) -> None:
    while engine.wait() and (host := find_host()):
        try:
            engine.apply_watched(host)
        except BaseException as error:  # A validator's `sys.exit()` must not end the watching.
            if not engine.is_closed():
                # Its message is left out, as it may quote a secret that only the rejected change holds.
                frames = "".join(traceback.format_tb(error.__traceback__))
                logger().error("a change could not be applied:\n%s%s", frames, type(error).__name__)
        del host


def _tracked() -> list[_Tracked]:
    # Iterating the dictionary itself would fail if another thread added to it.
    return [host for find in _hosts.valuerefs() if (host := find())]


def _before_fork() -> None:
    prepare_for_fork()
    _held_over_fork[threading.get_ident()] = _tracked()


def _after_fork_in_parent() -> None:
    _held_over_fork.pop(threading.get_ident(), None)


def _after_fork_in_child() -> None:
    running.clear()
    for reset in resets_in_child:
        reset()
    for host in _tracked():
        try:
            host.after_fork()
        except Exception:
            logger().exception("watching could not be resumed after a fork")
    _held_over_fork.clear()


def _at_exit() -> None:
    """End our threads while the interpreter is whole. It would kill them where they stand, locks held."""
    for host in _tracked():
        if host.needs_threads():
            host.stop()
    for worker in _await_workers(_SECONDS_TO_FINISH):
        worker.interrupt()
    _await_workers(_SECONDS_TO_UNWIND)


def _await_workers(seconds: float) -> list[Worker]:
    """Return those that are still running after `seconds`."""
    deadline = time.monotonic() + seconds
    while workers := [worker for worker in running.copy() if worker.is_awaited and not worker.is_current()]:
        if time.monotonic() >= deadline:
            break
        # Unlike a join, this lets a callback on a greenlet go on.
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    return workers


atexit.register(_at_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
