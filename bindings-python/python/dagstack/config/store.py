"""A registry of named entries that operators change at run time."""

import builtins
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, Self, TypeVar

from . import _background, _native
from ._host import logger
from ._options import described
from ._store_records import (
    FieldError,
    StoreEntry,
    StoreError,
    StoreErrorCode,
    StoreEvent,
    StoreEventKind,
    StoreRevision,
    StoreSummary,
    record,
)
from ._store_subscription import StoreSubscription
from .remote import Tls
from .secrets import BuiltInSecretSource
from .sources import _BuiltInSource

__all__ = [
    "FieldError",
    "Store",
    "StoreEntry",
    "StoreError",
    "StoreErrorCode",
    "StoreEvent",
    "StoreEventKind",
    "StoreRevision",
    "StoreSource",
    "StoreSubscription",
    "StoreSummary",
]

_Result = TypeVar("_Result")


class Store:
    """An open store, from `Store.open`. Every call may block, without the GIL, and fails with `StoreError`."""

    location: str
    """Where it is, without any credential."""

    def __init__(self, native: _native.Store, env: Mapping[str, str]) -> None:
        self.location = native.location
        self._native, self._env = native, env
        self._subscriptions: set[StoreSubscription] = set()
        self._threads = _Threads(native, self._subscriptions)
        _log(native.warnings())

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str] | None = None,
        *,
        bootstrap: str | os.PathLike[str] | None = None,
        variables: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
        secrets: bool = False,
        secret_sources: Iterable[BuiltInSecretSource] = (),
        ttl_seconds: float | None = None,
        token: str | None = None,
        username: str | None = None,
        password: str | None = None,
        tls: Tls | None = None,
        timeout: float | timedelta | None = None,
        author: str | None = None,
        masked_keys: Iterable[str] = (),
    ) -> Self:
        """Open a directory (by default the bootstrap file's, or `./config`), `etcd://...`, or a server's URL.

        Templates may read the `variables` (`APP_*` allows a prefix) and those of this reader's own seeds. They may
        hold secret references if `secrets` is true or there are `secret_sources`. `env` stands in for `os.environ`.
        """
        sources = list(secret_sources)
        if any(not isinstance(source, BuiltInSecretSource) or source._is_customized() for source in sources):
            raise TypeError("a store takes only the file, Vault and Kubernetes secret sources")
        reading = described(
            bootstrap=bootstrap, variables=_strings(variables), secrets=secrets, ttl_seconds=ttl_seconds
        )
        access = described(token=token, username=username, password=password, tls=tls, timeout=timeout, author=author)
        logs = described(queue_warnings=True, masked_keys=_strings(masked_keys))
        options = described(location=location) | reading | access | logs
        env = os.environ if env is None else env
        store = cls(_native.Store(options, [source._backend for source in sources], dict(env)), env)
        if ttl_seconds or bootstrap:
            store._threads.start()
        return store

    def register(
        self,
        id: str,
        schema: Any,
        name: str,
        description: str = "",
        initial_value: Any = None,
        seed: Any = None,
        metadata: Any = None,
    ) -> int:
        """Create the entry, or replace all of it but the value, and return its revision.

        `initial_value` replaces the value too, and `seed` is used only if there is none.
        """
        return self._call(self._native.register, id, name, description, (schema, metadata, seed, initial_value))

    def get(self, id: str, raw: bool = False) -> Any:
        """Return the value, expanded and validated; with `raw`, its templates as stored."""
        return self.entry(id).value if raw else self._call(self._native.get, id, dict(self._env))

    def entry(self, id: str) -> StoreEntry:
        """Return the entry as it is stored, with its templates and its revision."""
        return record(StoreEntry, self._call(self._native.entry, id))

    def set(self, id: str, value: Any, if_revision: int | None = None) -> int:
        """Validate the value and store it, and return the revision. A stale `if_revision` is a `CONFLICT`."""
        return self._call(self._native.set, id, value, if_revision)

    def list(self) -> builtins.list[StoreSummary]:
        """Return every entry without its value, sorted by id."""
        return [record(StoreSummary, fields) for fields in self._call(self._native.summaries)]

    def schema(self, id: str) -> StoreSummary:
        """Return one entry without its value."""
        return record(StoreSummary, self._call(self._native.schema, id))

    def delete(self, id: str) -> int:
        """Delete the entry, and return the revision of that. Its history stays."""
        return self._call(self._native.delete, id)

    def history(self, id: str, reveal: bool = False) -> builtins.list[StoreRevision]:
        """Return the entry's last 1,000 changes, oldest first. Their values are masked unless `reveal` is true."""
        return [record(StoreRevision, fields) for fields in self._call(self._native.history, id, reveal)]

    def rollback(self, id: str, revision: int, if_revision: int | None = None) -> int:
        """Set the value that the entry had at `revision`, as a new change, and return the revision of that.

        A stale `if_revision` is a `CONFLICT`.
        """
        return self._call(self._native.rollback, id, revision, if_revision)

    def subscribe(
        self,
        callback: Callable[[StoreEvent], Any],
        id: str | None = None,
        events: Iterable[StoreEventKind] | None = None,
    ) -> StoreSubscription:
        """Call `callback` with each later change: on a thread, or on this event loop if it is `async def`.

        Only a subscription that names an entry counts for its time to live.
        """
        kinds = _strings(events or ())
        self._threads.start()
        return StoreSubscription(
            lambda: self._call(self._native.listen, id, kinds), callback, self._env, self._subscriptions
        )

    def source(self, ids: Iterable[str]) -> "StoreSource":
        """Return a watched layer that holds `{id: value}` for these entries."""
        return StoreSource(self, _strings(ids))

    def close(self) -> None:
        """End every subscription and thread. Later calls fail."""
        self._threads.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store(location={self.location!r})"

    def _call(self, call: Callable[..., _Result], *arguments: object) -> _Result:
        try:
            return call(*arguments)
        finally:
            _log(self._native.warnings())


class StoreSource(_BuiltInSource):
    """Entries as a layer, from `Store.source`. It reads the variables as they are at the load."""

    _is_foreign = True

    def __init__(self, store: Store, ids: list[str]) -> None:
        self._store, self._ids = store, ids
        self.id = store._native.layer_id(ids)
        self.interpolate = False

    def _add_to(self, loader: _native.Loader) -> None:
        loader.add_store_layer(self._store, self._store._native, self._ids, dict(self._store._env))
        self._store._threads.start()


class _Threads:
    """What becomes of a store's threads at a fork and at exit."""

    def __init__(self, native: _native.Store, subscriptions: set[StoreSubscription]) -> None:
        self._native, self._subscriptions = native, subscriptions
        self._is_started = False

    def start(self) -> None:
        """Log the warnings that come between calls."""
        if not self._is_started:
            self._is_started = True
            _background.track(self)
            _background.spawn("dagstack-store", _keep_logging, self._native.warnings())

    def needs_threads(self) -> bool:
        return self._is_started

    def after_fork(self) -> None:
        if self._is_started:
            self._is_started = False
            self.start()
        for subscription in tuple(self._subscriptions):
            subscription._after_fork()

    def stop(self) -> None:
        self._is_started = False
        for subscription in tuple(self._subscriptions):
            subscription._end()
        _log(self._native.warnings())
        self._native.close()


def _strings(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _log(warnings: _native.StoreWarnings) -> None:
    while warning := warnings.take():
        logger().warning("%s", warning)


def _keep_logging(warnings: _native.StoreWarnings) -> None:
    while warnings.wait():
        _log(warnings)
