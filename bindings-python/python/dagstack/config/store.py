"""A registry of named entries that operators change at run time."""

import builtins
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, Self, cast

from ._callback import subscribe
from ._host import Host, call
from ._native import Handle
from ._options import described, one_or_many
from ._records import FieldError, StoreEntry, StoreErrorCode, StoreEvent, StoreEventKind, StoreRevision, StoreSummary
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


class _StoreHost(Host):
    prefix = "store_"


class StoreError(Exception):
    """A failure of a store. Branch on `code`."""

    code: StoreErrorCode
    """The kind of failure."""
    message: str
    """For a person, with the fields."""
    fields: tuple[FieldError, ...]
    """Each field at fault."""

    def __init__(self, code: StoreErrorCode, message: str, fields: Iterable[FieldError] = ()) -> None:
        self.code, self.message, self.fields = code, message, tuple(fields)
        super().__init__(code, message, self.fields)

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class StoreSubscription:
    """A registered callback. It stays registered when this is dropped."""

    def __init__(self, unsubscribe: Callable[[], None]) -> None:
        self._unsubscribe = unsubscribe

    def unsubscribe(self) -> None:
        """End it, though a call already handed over may still run. It may be called again, and from the callback."""
        self._unsubscribe()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unsubscribe()


class Store:
    """An open store, from `Store.open`. Every call may block, without the GIL, and fails with `StoreError`."""

    location: str
    """Where it is, without any credential."""

    def __init__(self, host: Host, location: str) -> None:
        self._host, self.location = host, location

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
        reading = described(variables=one_or_many(variables), secrets=secrets, masked_keys=one_or_many(masked_keys))
        access = described(token=token, username=username, password=password, tls=tls, timeout=timeout, author=author)
        options = described(location=location, bootstrap=bootstrap, ttl_seconds=ttl_seconds) | reading | access
        host = _StoreHost(os.environ if env is None else env)
        backends = [source._backend for source in sources]
        store, location = host.call("store_open", options, Handle.of_variables(dict(host.env)), *backends)
        host.set_subject(store)
        return cls(host, str(location))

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
        return int(self._host.ask("store_register", id, schema, name, description, initial_value, seed, metadata))

    def get(self, id: str, raw: bool = False) -> Any:
        """Return the value, expanded and validated; with `raw`, its templates as stored."""
        return self.entry(id).value if raw else self._host.ask("store_get", id)

    def entry(self, id: str) -> StoreEntry:
        """Return the entry as it is stored, with its templates and its revision."""
        return cast(StoreEntry, self._host.ask("store_entry", id))

    def set(self, id: str, value: Any, if_revision: int | None = None) -> int:
        """Validate the value and store it, and return the revision. A stale `if_revision` is a `CONFLICT`."""
        return int(self._host.ask("store_set", id, value, if_revision))

    def list(self) -> builtins.list[StoreSummary]:
        """Return every entry without its value, sorted by id."""
        return list(self._host.ask("store_list"))

    def schema(self, id: str) -> StoreSummary:
        """Return one entry without its value."""
        return cast(StoreSummary, self._host.ask("store_schema", id))

    def delete(self, id: str) -> int:
        """Delete the entry, and return the revision of that. Its history stays."""
        return int(self._host.ask("store_delete", id))

    def history(self, id: str, reveal: bool = False) -> builtins.list[StoreRevision]:
        """Return the entry's last 1,000 changes, oldest first. Their values are masked unless `reveal` is true."""
        return list(self._host.ask("store_history", id, reveal))

    def rollback(self, id: str, revision: int, if_revision: int | None = None) -> int:
        """Set the value that the entry had at `revision`, as a new change, and return the revision of that.

        A stale `if_revision` is a `CONFLICT`.
        """
        return int(self._host.ask("store_rollback", id, revision, if_revision))

    def subscribe(
        self,
        callback: Callable[[StoreEvent], Any],
        id: str | None = None,
        events: Iterable[StoreEventKind] | None = None,
    ) -> StoreSubscription:
        """Call `callback` with each later change: on a thread, or on this event loop if it is `async def`.

        Only a subscription that names an entry counts for its time to live.
        """
        unsubscribe, _ = subscribe(self._host, callback, "a store", "store_subscribe", id, one_or_many(events or ()))
        return StoreSubscription(unsubscribe)

    def source(self, ids: Iterable[str]) -> "StoreSource":
        """Return a watched layer that holds `{id: value}` for these entries."""
        return StoreSource(self, one_or_many(ids))

    def close(self) -> None:
        """End every subscription and thread. Later calls fail."""
        self._host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store(location={self.location!r})"


class StoreSource(_BuiltInSource):
    """Entries as a layer, from `Store.source`. It reads the variables as they are at the load."""

    _is_foreign = True

    def __init__(self, store: Store, ids: list[str]) -> None:
        self._store, self._ids = store, ids
        self.id = call("source_id", store._host.ask("store_source", ids))
        self.interpolate = False

    def _item(self) -> object:
        host = self._store._host
        return host.ask("store_source", self._ids, Handle.of_variables(dict(host.env)))
