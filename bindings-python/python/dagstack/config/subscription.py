"""What `on_change` and `on_section_change` return."""

from collections.abc import Callable, Iterable
from typing import Self

from ._host import logger

__all__ = ["Subscription", "emit_subscription_without_watch_warning"]


class Subscription:
    """A registered callback. It stays registered when this is dropped, and ends with a `with` block."""

    path: str
    """The path that it follows."""
    active: bool
    """Whether any source is watched. If none is, it still hears of reloads and of changes to the overlay."""
    inactive_reason: str | None
    """Why it is not active."""

    def __init__(
        self,
        *,
        path: str,
        active: bool,
        inactive_reason: str | None = None,
        unsubscribe: Callable[[], object] | None = None,
    ) -> None:
        self.path = path
        self.active = active
        self.inactive_reason = inactive_reason
        self._unsubscribe = unsubscribe

    def unsubscribe(self) -> None:
        """End it, though a call already handed over may still run. It may be called again, and from the callback."""
        if (unsubscribe := self._unsubscribe) is not None:
            unsubscribe()
            self._unsubscribe = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unsubscribe()

    def __repr__(self) -> str:
        return f"Subscription(path={self.path!r}, active={self.active!r}, inactive_reason={self.inactive_reason!r})"


def emit_subscription_without_watch_warning(*, path: str, source_ids: Iterable[str]) -> None:
    """Log that none of these sources is watched, for code that makes inactive subscriptions of its own."""
    logger().warning("subscription_without_watch: path='%s': none of %s is watched", path, list(source_ids))
