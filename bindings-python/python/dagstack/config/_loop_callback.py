"""`async def` callbacks. Imported for the first of them, as it needs `asyncio`."""

import asyncio
import contextvars
from collections.abc import Callable, Sequence
from typing import Any

from ._callback import Callback
from ._host import logger
from ._threads import Latch

# A loop that closes does not tell those who wait for its tasks.
_SECONDS_BETWEEN_LOOKS = 0.25


class LoopCallback(Callback):
    """A coroutine function, which is awaited in a task of the loop that subscribed. It ends with that loop."""

    survives_fork = False

    def __init__(self, function: Callable[..., Any], subject: str, unsubscribe: Callable[[], None]) -> None:
        super().__init__(function, subject, unsubscribe)
        try:
            self._loop = asyncio.get_running_loop()
        except RuntimeError:
            raise RuntimeError("an `async def` callback must be subscribed from a running event loop") from None
        self._context = contextvars.copy_context()
        # A loop holds its tasks weakly.
        self._task: asyncio.Task[None] | None = None

    def is_reachable(self) -> bool:
        if self._loop.is_closed() and not self.has_ended:
            logger().warning("the subscription to %s has ended, as its event loop is closed", self.subject)
            self._unsubscribe()
        return not self.has_ended

    def call(self, arguments: Sequence[Any]) -> None:
        returned = Latch()
        failures: list[BaseException] = []

        async def call() -> None:
            try:
                if not self.has_ended:
                    await self._function(*arguments)
            except (Exception, asyncio.CancelledError) as error:
                if self._task is not None and self._task.cancelling():
                    raise
                failures.append(error)

        def finish(task: asyncio.Task[None]) -> None:
            # A loop that shuts down cancels its tasks.
            if task.cancelled():
                self._unsubscribe()
            elif (error := task.exception()) is not None:
                failures.append(error)
            returned.open()

        def start() -> None:
            self._task = self._loop.create_task(call(), name="dagstack-notify")
            self._task.add_done_callback(finish)

        try:
            self._loop.call_soon_threadsafe(start, context=self._context)
        except RuntimeError:
            if self.is_reachable():
                raise
            return
        while not returned.wait(_SECONDS_BETWEEN_LOOKS):
            if not self.is_reachable() and not self._loop.is_running():
                return
        if failures:
            raise failures.pop()
