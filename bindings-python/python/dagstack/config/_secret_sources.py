"""The secret sources of one configuration. The native engine asks here for what the user's own must answer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ._host import logger
from ._native import Loader, secret_source_failed
from .errors import ConfigError
from .secrets import BuiltInSecretSource, ResolveContext

if TYPE_CHECKING:
    from concurrent.futures import Future

    from ._source_loop import SourceLoop

_T = TypeVar("_T")

Answer: TypeAlias = tuple[str, str | None, float | None] | ConfigError


class SecretSources:
    """Calls and closes the sources that a load was given."""

    def __init__(self, loader: Loader, given: Iterable[tuple[str | None, Any]], *, closes: bool) -> None:
        """Register each source under the scheme given with it, or else its own. `closes` is false for borrowed ones."""
        self.by_scheme: dict[str, Any] = {}
        self._loops: dict[int, SourceLoop] = {}
        for scheme, source in given:
            self._add(loader, scheme, source)
        # Taken off with `pop`, so that each is closed once however many threads close.
        self._open = list({id(source): source for source in self.by_scheme.values()}.values()) if closes else []

    def _add(self, loader: Loader, scheme: str | None, source: Any) -> None:
        can_resolve = _has(source, "resolve") or _has(source, "resolve_async")
        if not (can_resolve and hasattr(source, "id") and (scheme is not None or hasattr(source, "scheme"))):
            raise TypeError(f"a secret source needs scheme, id, and resolve() or resolve_async(); got {type(source)}")
        scheme = source.scheme if scheme is None else scheme
        if isinstance(source, BuiltInSecretSource) and scheme == source._backend.scheme and not source._is_customized():
            loader.add_secret_source(source._backend)
        else:
            loader.add_own_secret_source(scheme, source.id)
        self.by_scheme[scheme] = source

    def of(self, schemes: Collection[str]) -> dict[str, Any]:
        """Return those that answer `schemes`."""
        return {scheme: source for scheme, source in self.by_scheme.items() if scheme in schemes}

    def resolve(self, requests: Sequence[tuple[str, str]]) -> list[Answer]:
        """Answer each scheme and path. Async sources work side by side, and the others in turn on this thread."""
        begun: list[Future[Any]] = []
        try:
            waits = [self._begin(self.by_scheme[scheme], path, begun) for scheme, path in requests]
            return [_attempt(_answer, wait) for wait in waits]
        finally:
            for future in begun:
                future.cancel()

    def _begin(self, source: Any, path: str, begun: list[Future[Any]]) -> Callable[[], Any]:
        if _has(source, "resolve"):
            return lambda: source.resolve(path, ResolveContext())
        from ._source_loop import result_of

        future = self._loop(source).submit(lambda: source.resolve_async(path, ResolveContext()))
        begun.append(future)
        return lambda: result_of(future)

    def close(self) -> None:
        """Close each source. A failure is logged, so that the others close too."""
        while True:
            try:
                source = self._open.pop()
            except IndexError:
                break
            if isinstance(error := _attempt(self._close, source), ConfigError):
                logger().error("the secret source %s could not be closed: %s", source.id, error)
        self._loops = {}

    def _close(self, source: Any) -> None:
        is_plain = _has(source, "resolve")
        if _has(source, "close_async") and not (is_plain and _has(source, "close")):
            self._loop(source).stop(source.close_async)
            return
        if not is_plain:
            self._loop(source).stop()
        if _has(source, "close"):
            source.close()

    def _loop(self, source: object) -> SourceLoop:
        from ._source_loop import loop_of

        return self._loops.setdefault(id(source), loop_of(source))


def _has(source: object, method: str) -> bool:
    return callable(getattr(source, method, None))


def _answer(wait: Callable[[], Any]) -> Answer:
    secret = wait()
    if not isinstance(getattr(secret, "value", None), str):
        raise TypeError("it must return a SecretValue whose value is a str")
    version, expires_at = secret.version, secret.expires_at
    return secret.value, None if version is None else str(version), expires_at and expires_at.timestamp()


def _attempt(call: Callable[[Any], _T], argument: object) -> _T | ConfigError:
    try:
        return call(argument)
    except ConfigError as error:
        return error
    except Exception as cause:
        # Neither the cause nor its frames are kept, as they may hold a secret.
        return secret_source_failed(str(cause) or type(cause).__name__)
