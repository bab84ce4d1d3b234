"""A registry of named entries that operators change at run time."""

import builtins
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, Self, cast

from ._callback import subscribe
from ._host import Host, call
from ._native import Handle
from ._options import described, one_or_many
from ._records import (
    FieldError,
    InstanceState,
    Rollout,
    StoreEntry,
    StoreErrorCode,
    StoreEvent,
    StoreEventKind,
    StoreInstance,
    StoreRevision,
    StoreSummary,
)
from .remote import Tls
from .secrets import BuiltInSecretSource
from .sources import _BuiltInSource

__all__ = [
    "FieldError",
    "InstanceState",
    "Rollout",
    "Store",
    "StoreEntry",
    "StoreError",
    "StoreErrorCode",
    "StoreEvent",
    "StoreEventKind",
    "StoreInstance",
    "StoreRevision",
    "StoreSource",
    "StoreSubscription",
    "StoreSummary",
]


class _StoreHost(Host):
    prefix = "store_"

    def report_exit(self, error: BaseException | None, otherwise: int | None = 0) -> None:
        if isinstance(error, SystemExit):
            status: int | None = error.code % 256 if isinstance(error.code, int) else int(error.code is not None)
        else:
            # An interrupt or a cancellation is no failure.
            status = otherwise if error is None else int(isinstance(error, Exception))
        self.ask("store_report_exit", status)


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
        instance_name: str | None = None,
        labels: Mapping[str, str] | None = None,
        report: bool = True,
    ) -> Self:
        """Open a directory (by default the bootstrap file's, or `./config`), `etcd://...`, or a server's URL.

        Templates may read the `variables` (`APP_*` allows a prefix) and those of this reader's own seeds. They may
        hold secret references if `secrets` is true or there are `secret_sources`. `env` stands in for `os.environ`.
        This process is among the `instances` of what it follows, with its name and labels, unless `report` is false.
        """
        sources = list(secret_sources)
        if any(not isinstance(source, BuiltInSecretSource) or source._is_customized() for source in sources):
            raise TypeError("a store takes only the file, Vault and Kubernetes secret sources")
        reading = described(variables=one_or_many(variables), secrets=secrets, masked_keys=one_or_many(masked_keys))
        access = described(token=token, username=username, password=password, tls=tls, timeout=timeout, author=author)
        options = described(location=location, bootstrap=bootstrap, ttl_seconds=ttl_seconds) | reading | access
        options |= described(instance_name=instance_name, labels=labels, report=report)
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

    def start_rollout(
        self,
        id: str,
        value: Any,
        percents: Iterable[int] = (),
        *,
        first_to: str | None = None,
        bake: float | timedelta | None = None,
        if_revision: int | None = None,
    ) -> int:
        """Validate the value, start to give it to these shares of the instances in turn, and return the revision.

        The instances with the label `first_to`, written as `key=value`, come first. Each stage runs for `bake`, which
        is 60 seconds by default.
        """
        plan = described(percents=list(percents), first_to=first_to, bake_seconds=bake)
        return int(self._host.ask("store_start_rollout", id, value, plan, if_revision))

    def rollout(self, id: str) -> Rollout | None:
        """Return the rollout that is under way, or the one that has ended if nothing was written since."""
        return cast(Rollout | None, self._host.ask("store_rollout", id))

    def pause_rollout(self, id: str) -> int:
        """Hold the rollout at its stage, and return the revision. A fault still rolls it back."""
        return int(self._host.ask("store_pause_rollout", id))

    def resume_rollout(self, id: str) -> int:
        """Let a paused rollout go on, and return the revision. Its stage bakes anew."""
        return int(self._host.ask("store_resume_rollout", id))

    def promote_rollout(self, id: str) -> int:
        """Give the staged value to every reader now, and return the revision."""
        return int(self._host.ask("store_promote_rollout", id))

    def abort_rollout(self, id: str) -> int:
        """Give the old value back to every reader, and return the revision."""
        return int(self._host.ask("store_abort_rollout", id))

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

    def instances(self, id: str) -> builtins.list[StoreInstance]:
        """Return the running processes that follow the entry, sorted by name, each with the revision that it runs."""
        return list(self._host.ask("store_instances", id))

    def report_unhealthy(self, reason: str) -> None:
        """Say that this process does not work well with the values that it runs now, until they change."""
        self._host.ask("store_report_unhealthy", reason)

    def report_healthy(self) -> None:
        """Take back `report_unhealthy`."""
        self._host.ask("store_report_healthy")

    def close(self) -> None:
        """End every subscription and thread. Later calls fail. During an exception, it reports a crash."""
        if (error := sys.exc_info()[1]) is not None:
            self._host.report_exit(error)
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
