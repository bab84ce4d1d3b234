"""The event loop of an async secret source.

A getter cannot await, and may be called on a running loop, which it then blocks. So each source has a loop on
a thread of its own: always the same one, because what the source keeps open belongs to the loop that opened it.
"""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from ._background import resets_in_child
from ._threads import Latch, Worker

_SECONDS_TO_CLOSE = 5.0

_lock = threading.RLock()
_by_source: weakref.WeakValueDictionary[int, "SourceLoop"] = weakref.WeakValueDictionary()
_running: dict[asyncio.AbstractEventLoop, Worker] = {}
# A forked child must not close its parent's loops: they share their selectors.
_inherited: list[object] = []


class SourceLoop:
    """Starts with the first call, and runs until it is stopped or no configuration holds it."""

    def __init__(self, source: object) -> None:
        # Keeps the source's `id()` from being used again.
        self._source = source
        self._loop: asyncio.AbstractEventLoop | None = None

    def submit(self, call: Callable[[], Awaitable[Any]]) -> Future[Any]:
        """Start `call` on the loop. A failure to do so is in the result."""
        try:
            with _lock:
                if self._loop is None or self._loop not in _running:
                    self._loop = _start()
                if _running[self._loop].is_current():
                    raise RuntimeError("it reads a secret of its own scheme, and would wait for itself")
                return asyncio.run_coroutine_threadsafe(_awaited(call), self._loop)
        except (OSError, RuntimeError) as error:
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def stop(self, last_call: Callable[[], Awaitable[Any]] | None = None) -> None:
        """Await `last_call`, cancel what is still under way, and end the thread."""
        try:
            if last_call is not None:
                result_of(self.submit(last_call), _SECONDS_TO_CLOSE)
        finally:
            if thread := self._signal_stop():
                thread.join(_SECONDS_TO_CLOSE)

    def _signal_stop(self) -> Worker | None:
        with _lock:
            loop, self._loop = self._loop, None
            if loop is None or (thread := _running.pop(loop, None)) is None:
                return None
            loop.call_soon_threadsafe(loop.stop)
            return thread

    def __del__(self) -> None:
        self._signal_stop()


def loop_of(source: object) -> SourceLoop:
    """Return the loop of `source`, which all its configurations share."""
    with _lock:
        if (loop := _by_source.get(id(source))) is None:
            loop = _by_source[id(source)] = SourceLoop(source)
        return loop


def result_of(future: Future[Any], seconds: float = -1) -> Any:
    """As `future.result`, which under gevent fails if no other greenlet has anything to wait for."""
    done = Latch()
    future.add_done_callback(lambda _: done.open())
    done.wait(seconds)
    return future.result(0)


async def _awaited(call: Callable[[], Awaitable[Any]]) -> Any:
    try:
        return await call()
    except (SystemExit, KeyboardInterrupt) as error:
        # A task would pass these on to the loop, and end it.
        raise RuntimeError(type(error).__name__) from None


def _start() -> asyncio.AbstractEventLoop:
    made: Future[asyncio.AbstractEventLoop] = Future()
    thread = Worker("dagstack-source-loop", _serve, made, is_awaited=False)
    loop: asyncio.AbstractEventLoop = result_of(made)
    _running[loop] = thread
    return loop


def _serve(made: Future[asyncio.AbstractEventLoop]) -> None:
    # Under gevent, a loop's selector works only on the thread that made it.
    try:
        loop = asyncio.new_event_loop()
    except Exception as error:
        made.set_exception(error)
        return
    made.set_result(loop)
    with asyncio.Runner(loop_factory=lambda: loop):
        loop.run_forever()


def _after_fork_in_child() -> None:
    global _lock
    _lock = threading.RLock()
    _inherited.extend(_running)
    _running.clear()


resets_in_child.append(_after_fork_in_child)
