"""Sources on other machines. Making one checks its options; the load makes the first request."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Literal, TypedDict, Unpack

from ._options import Tls, described
from .sources import _DescribedSource

__all__ = ["ConsulSource", "EtcdSource", "HttpSource", "KubernetesSource", "RemoteOptions", "SqlSource", "Tls"]


class RemoteOptions(TypedDict, total=False):
    """The keyword arguments that every remote source takes."""

    timeout: float | timedelta
    """How long a request may take; 5 s by default."""
    cache: str | os.PathLike[str] | None
    """A file that keeps the last accepted content, for a load that cannot reach the server."""
    interpolate: bool
    """Substitutes `${...}` in the server's text, so that whoever writes it can read variables and secrets."""
    tls: Tls | None
    """The certificates."""


class _RemoteSource(_DescribedSource):
    _is_foreign = True

    def __init__(self, kind: str, shared: RemoteOptions, **own: object) -> None:
        if unknown := shared.keys() - RemoteOptions.__optional_keys__:
            raise TypeError(f"{type(self).__name__}() got an unexpected keyword argument {min(unknown)!r}")
        super().__init__(None, **{"kind": kind, "interpolate": False} | described(**shared, **own))


class EtcdSource(_RemoteSource):
    """The keys under a prefix in etcd."""

    def __init__(
        self,
        endpoints: str | Iterable[str],
        prefix: str,
        *,
        username: str | None = None,
        password: str | None = None,
        persist_frozen: bool = False,
        **options: Unpack[RemoteOptions],
    ) -> None:
        """Name the members by their client URLs. `persist_frozen` writes each frozen key that etcd lacks."""
        members = [endpoints] if isinstance(endpoints, str) else list(endpoints)
        login = {"username": username, "password": password}
        super().__init__("etcd", options, endpoints=members, prefix=prefix, persist_frozen=persist_frozen, **login)


class ConsulSource(_RemoteSource):
    """The keys under a prefix in Consul."""

    def __init__(
        self,
        address: str,
        prefix: str,
        *,
        token: str | None = None,
        datacenter: str | None = None,
        **options: Unpack[RemoteOptions],
    ) -> None:
        """Name an agent by its URL. `token` is an ACL token that may read the whole prefix."""
        super().__init__("consul", options, address=address, prefix=prefix, token=token, datacenter=datacenter)


class SqlSource(_RemoteSource):
    """The `key` and `value` columns of a PostgreSQL or SQLite table."""

    def __init__(
        self,
        url: str,
        table: str,
        *,
        password: str | None = None,
        poll_interval: float | timedelta | None = None,
        **options: Unpack[RemoteOptions],
    ) -> None:
        """Name a database as `postgresql://user@host/name`, polled every 30 s, or `sqlite:PATH`, every second."""
        super().__init__("sql", options, url=url, table=table, password=password, poll_interval=poll_interval)


class KubernetesSource(_RemoteSource):
    """A ConfigMap, read through the API. In a pod, it uses the service account."""

    def __init__(
        self,
        namespace: str,
        name: str,
        *,
        api_server: str | None = None,
        token: str | None = None,
        token_file: str | os.PathLike[str] | None = None,
        optional: bool = False,
        **options: Unpack[RemoteOptions],
    ) -> None:
        """Name a ConfigMap; the namespace `""` is the pod's own. `optional` reads an absent one as empty."""
        access = {"api_server": api_server, "token": token, "token_file": token_file}
        super().__init__("kubernetes", options, namespace=namespace, name=name, optional=optional, **access)


class HttpSource(_RemoteSource):
    """One YAML or JSON document at a URL."""

    def __init__(
        self,
        url: str,
        *,
        format: Literal["yaml", "json"] | None = None,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        poll_interval: float | timedelta | None = None,
        **options: Unpack[RemoteOptions],
    ) -> None:
        """Name a document, which is polled every 30 s. `token` is a bearer token; `headers` count as credentials."""
        super().__init__(
            "http", options, url=url, format=format, token=token, headers=headers, poll_interval=poll_interval
        )
