"""`async def` callbacks. Imported for the first of them, as it needs `asyncio`."""

import asyncio
import contextvars
from collections.abc import Callable
from typing import Any

from ._host import Host, logger
from ._listeners import Listener


class AsyncListener(Listener):
    """Awaits a coroutine function, in a task of the loop that subscribed. It ends with that loop."""

    survives_fork = False

    def __init__(self, path: str, schema: object, callback: Callable[..., Any]) -> None:
        super().__init__(path, schema, callback)
        try:
            self._loop = asyncio.get_running_loop()
        except RuntimeError:
            raise RuntimeError("an `async def` callback must be subscribed from a running event loop") from None
        self._context = contextvars.copy_context()
        # A loop holds its tasks weakly.
        self._task: asyncio.Task[None] | None = None

    def wake(self, host: Host) -> None:
        """Start delivering, from any thread."""
        try:
            self._loop.call_soon_threadsafe(self._start, host, context=self._context)
        except RuntimeError:
            logger().warning("the subscription to '%s' has ended, as its event loop is closed", self.path)
            host.unsubscribe(self.key)

    def _start(self, host: Host) -> None:
        self._task = self._loop.create_task(self._drain_on_loop(host), name="dagstack-notify")
        self._task.add_done_callback(lambda task: self._end(task, host))

    def _end(self, task: asyncio.Task[None], host: Host) -> None:
        # Nothing drains the events of a task that was cut short, as tasks are when their loop shuts down.
        if task.cancelled() or task.exception():
            host.unsubscribe(self.key)

    async def _drain_on_loop(self, host: Host) -> None:
        while event := host.engine.next_event(self.key):
            # A backlog must not starve the loop, even if the callback never suspends.
            await asyncio.sleep(0)
            try:
                arguments = self._arguments(event)
                if host.engine.begin_call(self.key):
                    call = self._callback(*arguments)
                    # As in `Listener`: no other thread can run between this look and the callback's body.
                    if self.key in host.listeners:
                        await call
                    else:
                        call.close()
            except (Exception, asyncio.CancelledError) as error:
                if self._task is not None and self._task.cancelling():
                    raise
                self._log_failure(error, event, host)
