"""Secret references, the sources that answer them, and what those sources give."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, runtime_checkable

from ._host import call
from ._lazy import lazy_attributes
from ._native import MASKED_PLACEHOLDER, Runner, mask_value
from ._options import described

if TYPE_CHECKING:
    from .remote import KubernetesSecretSource
else:
    __getattr__, __dir__ = lazy_attributes(globals(), KubernetesSecretSource="remote")

__all__ = [
    "AsyncSecretSource",
    "EnvSecretSource",
    "FileSecretSource",
    "KubernetesSecretSource",
    "ResolveContext",
    "SecretRef",
    "SecretSource",
    "SecretValue",
]


@dataclass(frozen=True, repr=False)
class SecretRef:
    """`${secret:scheme:path:-default}` as an object, in the tree that a source returns."""

    scheme: str
    """Says which secret source answers it."""
    path: str
    """`path[?query][#field]`, unescaped."""
    default: str | None = None
    """What stands in if the secret does not exist. It is never printed."""
    origin_source: str = field(default="", compare=False)
    """The id of the source in which it is written."""

    def __repr__(self) -> str:
        default = None if self.default is None else MASKED_PLACEHOLDER
        return (
            f"SecretRef(scheme={self.scheme!r}, path={mask_value('', self.path)!r}, "
            f"default={default!r}, origin_source={self.origin_source!r})"
        )


@dataclass(frozen=True, repr=False)
class SecretValue:
    """What a secret source gives for one reference."""

    value: str
    """The secret itself. It is never printed."""
    source_id: str
    """The source that gave it."""
    version: str | None = None
    """The backend's name for this version of it."""
    expires_at: datetime | None = None
    """When it is to be fetched again."""

    def __repr__(self) -> str:
        return (
            f"SecretValue(value={MASKED_PLACEHOLDER!r}, source_id={self.source_id!r}, "
            f"version={self.version!r}, expires_at={self.expires_at!r})"
        )


@dataclass
class ResolveContext:
    """The circumstances of one call of a secret source. A configuration passes the defaults."""

    attempt: int = 1
    deadline: datetime | None = None
    cancellation: Any = None


class _Named(Protocol):
    @property
    def scheme(self) -> str:
        """The scheme that it answers."""

    @property
    def id(self) -> str:
        """Its name in errors and in the status."""


class _Resolver(_Named, Protocol):
    def resolve(self, path: str, ctx: ResolveContext) -> SecretValue:
        """Return the secret at `path[?query][#field]`.

        Raise a `ConfigError` with `secret_unresolved` only if it does not exist, as that lets a default stand in.
        """


class _AsyncResolver(_Named, Protocol):
    async def resolve_async(self, path: str, ctx: ResolveContext) -> SecretValue:
        """Return the secret at `path[?query][#field]`, as `SecretSource.resolve` does."""


AnySecretSource: TypeAlias = _Resolver | _AsyncResolver
"""What a load takes as a secret source: either protocol, with or without its way to close."""


@runtime_checkable
class SecretSource(_Resolver, Protocol):
    """Answers the references of one scheme. It is called on whichever thread needs a secret."""

    def close(self) -> None:
        """Called once, when the configuration closes. A source may go without it."""


@runtime_checkable
class AsyncSecretSource(_AsyncResolver, Protocol):
    """Answers the references of one scheme. All its calls run on one event loop, on a thread of the library's."""

    async def close_async(self) -> None:
        """Called once, when the configuration closes. A source may go without it."""


class EnvSecretSource:
    """The `env` scheme, which every load has. Give one only to choose where its variables come from."""

    scheme = "env"
    id = "env:os.environ"

    def __init__(self, *, getenv: Callable[[str], str | None] | None = None) -> None:
        """Look variables up with `getenv`, in place of `os.environ`."""
        self._getenv = getenv

    def resolve(self, path: str, ctx: ResolveContext | None = None) -> SecretValue:
        """Return the variable named `path`."""
        env = os.environ if self._getenv is None else SimpleNamespace(get=self._getenv)
        value, version, expires_at = Runner(env).call("resolve_variable", self.id, path)
        return SecretValue(value, self.id, version, expires_at)

    def close(self) -> None:
        """Nothing is held open."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(id={self.id!r})"

    def __getstate__(self) -> object:
        if self._getenv is not None:
            raise TypeError("the variables given for the env scheme cannot be pickled, as they hold secrets")
        return vars(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class BuiltInSecretSource:
    """A source that the core runs. Not part of the public API."""

    scheme: str
    id: str

    def __init__(self, spec: Mapping[str, object]) -> None:
        self._scheme, self.id, self._backend = call("secret_source", spec)
        self.scheme = self._scheme

    def resolve(self, path: str, ctx: ResolveContext | None = None) -> SecretValue:
        """Return the secret at `path[?query][#field]`, outside any configuration. It blocks."""
        value, version, expires_at = call("resolve_secret", self._backend, path)
        return SecretValue(value, self.id, version, expires_at)

    def close(self) -> None:
        """Nothing is held open: connections and token renewal belong to the configurations that use the source."""

    def _is_customized(self) -> bool:
        return getattr(self.resolve, "__func__", None) is not _BUILT_IN_RESOLVE

    def __repr__(self) -> str:
        return f"{type(self).__name__}(id={self.id!r})"

    def __getstate__(self) -> object:
        raise TypeError(f"a {type(self).__name__} cannot be pickled, as it holds a login")

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


_BUILT_IN_RESOLVE = BuiltInSecretSource.resolve


class FileSecretSource(BuiltInSecretSource):
    """The `file` scheme: Docker and Kubernetes secret mounts. One trailing newline is dropped."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        """Serve the files under `root`. No reference can reach one outside it."""
        super().__init__(described(kind="file", root=root))
        self._root = os.path.abspath(root)

    def __getstate__(self) -> object:
        return {name: value for name, value in vars(self).items() if name != "_backend"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        FileSecretSource.__init__(self, state["_root"])
        vars(self).update(state)
