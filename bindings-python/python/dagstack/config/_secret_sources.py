"""The secret sources of one configuration, and the calls of the user's own."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ._host import attempt
from .secrets import BuiltInSecretSource, ResolveContext

if TYPE_CHECKING:
    from concurrent.futures import Future

    from ._source_loop import SourceLoop


class SecretSources:
    """Calls and closes the sources that a load was given."""

    def __init__(self, given: Iterable[tuple[str | None, Any]], *, closes: bool) -> None:
        """Take each source under the scheme given with it, or else its own. `closes` is false for borrowed ones."""
        self.by_scheme: dict[str, Any] = {}
        self._loops: dict[int, SourceLoop] = {}
        self.items = [self._add(scheme, source) for scheme, source in given]
        """The sources as the core's load takes them."""
        # One source may answer several schemes, and is closed once.
        self._open = {id(source): source for source in self.by_scheme.values()} if closes else {}

    def _add(self, scheme: str | None, source: Any) -> object:
        can_resolve = _has(source, "resolve") or _has(source, "resolve_async")
        if not (can_resolve and hasattr(source, "id") and (scheme is not None or hasattr(source, "scheme"))):
            raise TypeError(f"a secret source needs scheme, id, and resolve() or resolve_async(); got {type(source)}")
        scheme = source.scheme if scheme is None else scheme
        self.by_scheme[scheme] = source
        if isinstance(source, BuiltInSecretSource) and scheme == source._scheme and not source._is_customized():
            return source._backend
        return {"kind": "own_secrets", "scheme": scheme, "id": source.id}

    def of(self, schemes: Collection[str]) -> dict[str, Any]:
        """Return those that answer `schemes`."""
        return {scheme: source for scheme, source in self.by_scheme.items() if scheme in schemes}

    def resolve(self, requests: Sequence[tuple[str, str]]) -> list[object]:
        """Answer each scheme and path. Async sources work side by side, and the others in turn on this thread."""
        begun: list[Future[Any]] = []
        try:
            waits = [self._begin(self.by_scheme[scheme], path, begun) for scheme, path in requests]
            return [attempt(_answer, wait) for wait in waits]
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

    def release_loops(self) -> None:
        """Let go of the event loops, which a borrowed source shares with its owner."""
        self._loops = {}

    def close(self, scheme: str) -> None:
        """Close the source of `scheme`, unless that has been done."""
        if (source := self._open.pop(id(self.by_scheme[scheme]), None)) is None:
            return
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


def _answer(wait: Callable[[], Any]) -> tuple[str, str | None, float | None]:
    secret = wait()
    if not isinstance(getattr(secret, "value", None), str):
        raise TypeError("it must return a SecretValue whose value is a str")
    version, expires_at = secret.version, secret.expires_at
    return secret.value, None if version is None else str(version), expires_at and expires_at.timestamp() * 1000
