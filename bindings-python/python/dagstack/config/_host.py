"""Runs the core's tasks for a configuration or a store. The core decides their order; threads are in `_background`."""

from __future__ import annotations

from ._native import Runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from logging import Logger
    from typing import Any

    from ._callback import Callback
    from ._native import Handle
    from ._secret_sources import SecretSources
    from ._threads import Worker

# The longest that `close` waits for a change that is being validated.
_SECONDS_TO_STOP = 2.0

call = Runner({}).call
"""Sends a command that has no tasks and reads no variables."""

subscribed: dict[int, Host] = {}
"""By subscription id. An active subscription keeps its host open, though the program has dropped it."""


def logger() -> Logger:
    """Return the library's logger. Importing `logging` takes longer than a load, so it waits for a message."""
    import logging

    return logging.getLogger("dagstack.config.internal")


def attempt(function: Callable[..., object], *arguments: object) -> object:
    """Return a task's outcome, which is the exception if a user's code fails."""
    try:
        return function(*arguments)
    except Exception as error:
        return error


class Host(Runner):
    """Shared by a config, its copies, scopes and flags. Its idle threads hold it weakly, and end when it is dropped."""

    # The names of the commands that a store has too start with this.
    prefix = ""
    is_loaded = False
    secret_sources: SecretSources | None = None
    _waiter: Worker | None = None
    _follows_forks = False

    def __init__(self, env: Mapping[str, str]) -> None:
        self.callbacks: dict[int, Callback] = {}
        self.sources: dict[int, Any] = {}
        """By the core's index. Even a built-in one is held, as a store must last as long as its layer."""
        self.loads: dict[int, Callable[[], object]] = {}
        self._stops: dict[int, Callable[[], object]] = {}

    def __del__(self) -> None:
        if self._waiter is not None:
            self.stop()

    def close(self) -> None:
        """Stop watching, end every subscription and close the sources."""
        waiter = self._waiter
        self.stop()
        if waiter is not None:
            waiter.join(_SECONDS_TO_STOP)

    def stop(self) -> None:
        """Close, without waiting for the thread that applies changes."""
        self.ask(f"{self.prefix}close")
        self._waiter = None
        for key in list(self.callbacks):
            self.forget(key)
        if self.secret_sources is not None:
            self.secret_sources.release_loops()

    def report_exit(self, error: BaseException | None, otherwise: int | None = 0) -> None:
        """Tell a store that the program ends on `error`, or else with that status. `None` is one yet to be known."""

    def needs_threads(self) -> bool:
        """Return whether threads of the library's may run Python code for it."""
        return self._waiter is not None or bool(self.callbacks)

    def follow_forks(self) -> None:
        """Have it started again in a forked child."""
        if not self._follows_forks:
            from ._background import track

            track(self)
            self._follows_forks = True

    def after_fork(self) -> None:
        """Start again, in a forked child. The parent's watches are left to the parent."""
        left_behind = [key for key, callback in self.callbacks.items() if not callback.survives_fork]
        for key in left_behind:
            self.forget(key)
        self._stops.clear()
        self.ask(f"{self.prefix}after_fork")
        for key in left_behind:
            self.unsubscribe(key)

    def unsubscribe(self, key: int) -> None:
        """End a subscription."""
        self.forget(key)
        self.ask(f"{self.prefix}unsubscribe", key)

    def forget(self, key: int) -> None:
        """Let go of a subscription's callback."""
        if callback := self.callbacks.pop(key, None):
            callback.end()
        subscribed.pop(key, None)

    # The core calls the rest.

    def perform(self, task: str, fields: tuple[Any, ...]) -> object:
        """Run one task, and return its outcome."""
        match task, fields:
            case "Deliver", [key, arguments]:
                return callback.deliver(arguments) if (callback := self.callbacks.get(key)) else None
            case "Start", [job, thread]:
                return self._start(job, thread)
            case "LoadSource", [index]:
                return attempt(self.loads[index]) if self.is_loaded else self._load_first(index)
            case "WatchSource", [index]:
                return attempt(self._watch, index)
            case "UnwatchSource", [index] if stop := self._stops.pop(index, None):
                return _failure_of(stop)
            case "CloseSource", [index] if callable(close := getattr(self.sources[index], "close", None)):
                return _failure_of(close)
            case "CloseSecretSource", [scheme] if self.secret_sources is not None:
                return attempt(self.secret_sources.close, scheme)
            case "Log", [is_error, message]:
                (logger().error if is_error else logger().warning)("%s", message)
        return None

    def resolve_secrets(self, requests: Sequence[tuple[str, str]]) -> list[object]:
        """Return the outcome for each scheme and path."""
        return [] if self.secret_sources is None else self.secret_sources.resolve(requests)

    def section_of(self, key: int) -> tuple[str, object] | None:
        """Return the path and the schema that a subscription validates, unless it has ended."""
        callback = self.callbacks.get(key)
        return callback.section if callback is not None and callback.is_reachable() else None

    def log_interruption(self, error: BaseException) -> None:
        """Log what stopped a change that nobody waits for. A validator's `sys.exit()` must not end the watching."""
        import traceback

        if self._waiter is not None:
            # Its message is left out, as it may quote a secret that only the rejected change holds.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger().error("a change could not be applied:\n%s%s", frames, type(error).__name__)

    def _start(self, job: Handle, thread: str | None) -> object:
        if thread is None:
            return self.call("resume", job)
        from ._background import spawn

        self.follow_forks()
        try:
            worker = spawn(thread, self, job)
        except RuntimeError as error:
            return error
        if thread in ("dagstack-apply", "dagstack-store"):
            self._waiter = worker
        return None

    def _load_first(self, index: int) -> object:
        """A load has a caller, who gets the source's own `ConfigError`, or else its traceback."""
        from .errors import ConfigError

        if isinstance(outcome := attempt(self.loads[index]), ConfigError):
            raise outcome
        if isinstance(outcome, Exception):
            # The cause is not chained, as its text is not masked.
            message = (str(outcome) or type(outcome).__name__).encode(errors="replace").decode()
            raise call("source_failure", self.sources[index].id, message).with_traceback(outcome.__traceback__)
        return outcome

    def _watch(self, index: int) -> None:
        from weakref import ref

        # The source may outlive the config.
        find_host = ref(self)

        def changed(tree: Mapping[str, Any] | None = None) -> None:
            if (host := find_host()) is not None:
                host.ask("source_changed", index, tree)

        if callable(stop := self.sources[index].watch(changed)):
            self._stops[index] = stop


def _failure_of(function: Callable[[], object]) -> Exception | None:
    outcome = attempt(function)
    return outcome if isinstance(outcome, Exception) else None
