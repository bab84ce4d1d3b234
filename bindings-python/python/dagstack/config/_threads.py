"""The library's threads. They are the system's own even under gevent, since they wait in native code."""

import _thread
import contextlib
import sys
import threading
from collections.abc import Callable
from typing import Any

from ._native import interrupt_thread, run_guarded

running: set["Worker"] = set()
"""The threads of this process that have not ended."""


def uses_greenlets() -> bool:
    """Return whether gevent has made `threading` start greenlets. That can happen at any time."""
    is_patched = getattr(sys.modules.get("gevent.monkey"), "is_module_patched", None)
    return is_patched is not None and is_patched("threading")


def _unpatched(name: str) -> Any:
    return sys.modules["gevent.monkey"].get_original("_thread", name) if uses_greenlets() else getattr(_thread, name)


class Latch:
    """Lets one thread wait for something that happens once. The wait blocks all of that thread's greenlets."""

    def __init__(self) -> None:
        self._lock: _thread.LockType = _unpatched("allocate_lock")()
        self._lock.acquire()

    def open(self) -> None:
        """End the wait, from any thread."""
        self._lock.release()

    def wait(self, seconds: float = -1) -> bool:
        """Return whether it was opened in time."""
        if is_open := self._lock.acquire(timeout=seconds):
            self._lock.release()
        return is_open


class _Thread(threading.Thread):
    def _delete(self) -> None:
        # If gevent patches `threading` while this runs, the thread is looked up under a greenlet's id.
        with contextlib.suppress(KeyError):
            super()._delete()  # type: ignore[misc]


class Worker:
    """A thread that starts at once, and cannot keep the process alive."""

    def __init__(self, name: str, work: Callable[..., object], *arguments: object, is_awaited: bool) -> None:
        """`is_awaited` has the interpreter's exit wait a moment for it."""
        self.is_awaited = is_awaited
        self._ident: int | None = None
        self._ended = Latch()
        self._thread: threading.Thread | None = None
        running.add(self)
        try:
            if uses_greenlets():
                _unpatched("start_new_thread")(self._run, (work, arguments))
            else:
                self._thread = _Thread(name=name, target=self._run, args=(work, arguments), daemon=True)
                self._thread.start()
        except BaseException:
            running.discard(self)
            raise

    def _run(self, work: Callable[..., object], arguments: tuple[object, ...]) -> None:
        self._ident = _unpatched("get_ident")()
        try:
            run_guarded(lambda: work(*arguments))
        finally:
            running.discard(self)
            self._ended.open()

    def is_current(self) -> bool:
        """Return whether the caller runs on this thread."""
        return self in running and self._ident == _unpatched("get_ident")()

    def join(self, seconds: float) -> None:
        """Wait until it has ended, unless it is the caller's own."""
        if self.is_current():
            return
        if self._thread is not None and not uses_greenlets():
            if self._thread is not threading.current_thread():
                self._thread.join(seconds)
        elif self in running:
            self._ended.wait(seconds)

    def interrupt(self) -> None:
        """Raise `SystemExit` in it, when it next runs Python code."""
        if self._ident is not None:
            interrupt_thread(self._ident)
