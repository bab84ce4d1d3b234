"""Loading a configuration, and changing it."""

from __future__ import annotations

import os

from ._host import Host
from ._native import Loader, Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any, Self, TypeAlias, TypeVar

    from ._native import ChangeEvent, Flags, SourceStatus
    from ._override import Override
    from ._own_source import OwnSource
    from ._protocols import ConfigSource
    from .secrets import AnySecretSource
    from .subscription import Subscription

    _T = TypeVar("_T")
    _ConfigT = TypeVar("_ConfigT", bound="Config")
    _SecretSources: TypeAlias = Iterable[AnySecretSource] | Mapping[str, AnySecretSource]

__all__ = ["Config"]


class Config(Reader):
    """Layers of configuration merged into one tree, which any number of threads may read and change.

    Make one with `load`, `load_paths` or `load_from`, and read it with the calls of `Reader`.
    Each read sees the current version; take a `view()` for several reads that must agree.
    A pickled `Config` holds its values, unmasked, and its secret references, unresolved.
    """

    _source_ids: tuple[str, ...] | None

    def __init__(
        self,
        tree: Mapping[str, Any] | Reader,
        *,
        source_ids: Iterable[str] | None = None,
        secret_sources: _SecretSources | None = None,
    ) -> None:
        """Hold a copy of `tree`, with nothing substituted, or of a view or scope. Another config is shared.

        `secret_sources` answer the `SecretRef`s in `tree`. A view or scope lends its own by default.
        """
        self._source_ids = None if source_ids is None else tuple(source_ids)
        if not isinstance(tree, Reader) or not tree._is_whole_and_live or secret_sources is not None:
            if self._source_ids is None:
                self._source_ids = tuple(tree.source_ids()) if isinstance(tree, Reader) else ()
            tree = _copy(tree, secret_sources, tree._masked_keys(False) if isinstance(tree, Reader) else [])
        elif self._source_ids is None and isinstance(tree, Config):
            self._source_ids = tree._source_ids
        self._bind(tree)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        *,
        sources: Iterable[ConfigSource | AnySecretSource] = (),
        env: Mapping[str, str] | None = None,
        dagstack_env: str | None = None,
        secret_sources: _SecretSources | None = None,
        eager_secrets: bool = False,
        watch: bool | None = None,
        loose_keys: bool = False,
        exact_keys: Iterable[str] = (),
        frozen: Iterable[str] = (),
        masked_keys: Iterable[str] = (),
    ) -> Self:
        """Load a file, then `<name>.local.<ext>` and `<name>.<DAGSTACK_ENV>.<ext>` over it.

        Args:
            path: The base file, which must exist. A list of files is loaded as by `load_paths`.
            sources: Further layers above the files, as `load_from` takes them.
            env: The variables to use in place of `os.environ`.
            dagstack_env: Used in place of the variable `DAGSTACK_ENV`; `""` for no such layer.
            secret_sources: What answers secret references, besides `env`. A mapping gives each its scheme.
            eager_secrets: Fetches every secret now, and not when it is first read.
            watch: True watches from now on, False never. By default, the first subscription starts it.
            loose_keys: Lets a missing path match a key by its loose name: lower case, without `_ . / -`.
            exact_keys: Subtrees that are exempt from all loose matching.
            frozen: Paths that keep their start-up values.
            masked_keys: Further keys to mask. Each is a name or a dotted path, and `*` is any one key.

        Raises:
            ConfigError: A layer cannot be read or parsed, or uses a variable that is not set.
        """
        if not isinstance(path, (str, bytes, os.PathLike)):
            if dagstack_env is not None:
                raise TypeError("dagstack_env applies to one base file, not to a list of paths")
            return cls.load_paths(
                path,
                sources=sources,
                env=env,
                secret_sources=secret_sources,
                eager_secrets=eager_secrets,
                watch=watch,
                loose_keys=loose_keys,
                exact_keys=exact_keys,
                frozen=frozen,
                masked_keys=masked_keys,
            )
        loader = _new_loader(env, eager_secrets, watch, loose_keys, exact_keys, frozen, masked_keys)
        loader.add_layers(path, dagstack_env)
        return cls._finish(loader, sources, secret_sources)

    @classmethod
    def load_paths(
        cls,
        paths: Iterable[str | os.PathLike[str]],
        *,
        sources: Iterable[ConfigSource | AnySecretSource] = (),
        env: Mapping[str, str] | None = None,
        secret_sources: _SecretSources | None = None,
        eager_secrets: bool = False,
        watch: bool | None = None,
        loose_keys: bool = False,
        exact_keys: Iterable[str] = (),
        frozen: Iterable[str] = (),
        masked_keys: Iterable[str] = (),
    ) -> Self:
        """Load exactly these files, lowest priority first. All of them must exist.

        The options are those of `load`.
        """
        if isinstance(paths, (str, bytes, os.PathLike)):
            raise TypeError("load_paths takes a list of paths; use load for one path")
        loader = _new_loader(env, eager_secrets, watch, loose_keys, exact_keys, frozen, masked_keys)
        for path in paths:
            loader.add_file(path)
        return cls._finish(loader, sources, secret_sources)

    @classmethod
    def load_from(
        cls,
        sources: Iterable[ConfigSource | AnySecretSource],
        *,
        env: Mapping[str, str] | None = None,
        secret_sources: _SecretSources | None = None,
        eager_secrets: bool = False,
        watch: bool | None = None,
        loose_keys: bool = False,
        exact_keys: Iterable[str] = (),
        frozen: Iterable[str] = (),
        masked_keys: Iterable[str] = (),
    ) -> Self:
        """Load exactly these sources, lowest priority first. The other options are those of `load`.

        Args:
            sources: Built-in sources, or your own `ConfigSource` objects. Secret sources may be among them.
            env: The variables to use in place of `os.environ`, for sources with no `env`.
        """
        loader = _new_loader(env, eager_secrets, watch, loose_keys, exact_keys, frozen, masked_keys)
        return cls._finish(loader, sources, secret_sources)

    @classmethod
    def _finish(cls, loader: Loader, sources: Iterable[Any], secret_sources: _SecretSources | None) -> Self:
        secrets = _with_schemes(secret_sources)
        own_sources = []
        for source in sources:
            if hasattr(source, "scheme") and (hasattr(source, "resolve") or hasattr(source, "resolve_async")):
                secrets.append((None, source))
                continue
            from .sources import add_source

            if (own := add_source(loader, source)) is not None:
                own_sources.append(own)
        host = _finish_load(loader, secrets, own_sources)
        config = cls(host.engine.reader(host))
        host.engine.start(host)
        return config

    def source_ids(self) -> list[str]:
        """Return the ids of the sources that are loaded, lowest priority first."""
        return super().source_ids() if self._source_ids is None else list(self._source_ids)

    def reload(self) -> None:
        """Read every source again, and apply what changed.

        Raises:
            ConfigError: `reload_rejected`, if a source cannot be read or a subscribed section would be
                invalid. Nothing has changed, and `__cause__` says why.
        """
        host = _host_of(self)
        host.engine.reload(host)

    def refresh_secrets(self) -> None:
        """Fetch again every secret that has been fetched, and apply what changed. It blocks.

        Raises:
            ConfigError: `reload_rejected`, if a secret cannot be fetched or a subscribed section would be
                invalid. The old values stay, and `__cause__` says why.
        """
        host = _host_of(self)
        host.engine.refresh_secrets(host)

    def flags(self, path: str = "flags") -> Flags:
        """Return the feature flags at `path`. From now on, a change that would make one invalid is rejected whole.

        Raises:
            ConfigError: A flag is invalid now.
        """
        host = _host_of(self)
        return host.engine.flags(host, path)

    def set(self, path: str, value: object) -> None:
        """Override a key, above every source, until `reset`.

        Raises:
            ConfigError: `reload_rejected`, if the key is frozen or a subscribed section would be invalid.
        """
        host = _host_of(self)
        host.engine.set(host, [(path, value)])

    def unset(self, path: str) -> None:
        """Hide a key, whatever the sources say, until `reset`."""
        host = _host_of(self)
        host.engine.unset(host, path)

    def reset(self, path: str) -> None:
        """Withdraw each `set` and `unset` at or under `path`."""
        host = _host_of(self)
        host.engine.reset(host, path)

    def override(self, values: Mapping[str, object]) -> Override:
        """Set several paths in one change, now and for every thread, until the result's `with` block ends."""
        from ._override import Override

        if not hasattr(values, "items"):
            raise TypeError("override takes a mapping of paths to values")
        host = _host_of(self)
        return Override(host, host.engine.set(host, list(values.items())))

    def on_change(self, path: str, callback: Callable[[ChangeEvent], object]) -> Subscription:
        """Call `callback` for each changed leaf at or under `path`, in order and one call at a time.

        A plain function runs on a thread of the library's, an `async def` on the loop that is running now.
        """
        from ._listeners import subscribe

        return subscribe(_host_of(self), path, None, callback)

    def on_section_change(self, path: str, schema: type[_T], callback: Callable[[_T, _T], object]) -> Subscription:
        """Call `callback(old, new)`, as `on_change` would, when the section at `path` changes.

        From now on, a change that would make the section invalid is rejected whole.

        Raises:
            ConfigError: The section is invalid now.
        """
        from ._listeners import subscribe

        # A fault of the schema itself is the caller's to see, as it is from `get_section`.
        self.get_section(path, schema)
        return subscribe(_host_of(self), path, schema, callback)

    def status(self) -> list[SourceStatus]:
        """Return the health of each source, lowest priority first."""
        return _host_of(self).engine.status()

    def close(self) -> None:
        """Stop watching, end every subscription and close the sources. Reads go on, with the last values."""
        _host_of(self).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(source_ids={self.source_ids()!r})"

    def __reduce__(self) -> tuple[object, ...]:
        tree, schemes, holds_secrets = self._unresolved()
        if holds_secrets:
            raise TypeError("a config with a Vault layer cannot be pickled, as that would write its secrets out")
        engine = _host_of(self).engine
        sources = {} if engine.secret_sources is None else engine.secret_sources.of(schemes)
        if "env" in schemes - sources.keys() and engine.env is not os.environ:
            raise TypeError("the variables given for the env scheme cannot be pickled, as they hold secrets")
        arguments = type(self), tree, sources, self._masked_keys(True)
        return _restore, arguments, vars(self) | {"_source_ids": tuple(self.source_ids())}

    # A copy is another handle on the same live configuration, as a scope is.
    def __copy__(self) -> Self:
        clone = _restore(type(self), self)
        vars(clone).update(vars(self))
        return clone

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        from copy import deepcopy

        memo[id(self)] = clone = _restore(type(self), self)
        vars(clone).update(deepcopy(vars(self), memo))
        return clone


def listed(name: str, items: Iterable[_T]) -> list[_T]:
    """Return an argument as a list, refusing one string, which would give its letters. Not part of the public API."""
    if isinstance(items, (str, bytes, os.PathLike)):
        raise TypeError(f"{name} takes a list, not one {type(items).__name__}")
    return list(items)


def _new_loader(
    env: Mapping[str, str] | None,
    eager_secrets: bool,
    watch: bool | None,
    loose_keys: bool,
    exact_keys: Iterable[str],
    frozen: Iterable[str],
    masked_keys: Iterable[str],
) -> Loader:
    options: dict[str, object] = {
        "watch": watch,
        "loose_keys": loose_keys,
        "exact_keys": listed("exact_keys", exact_keys),
        "frozen": listed("frozen", frozen),
        "masked_keys": listed("masked_keys", masked_keys),
    }
    # Converting them would take a noticeable part of a small load.
    are_defaults = watch is None and not any(options.values())
    return Loader(os.environ if env is None else env, None if are_defaults else options, bool(eager_secrets))


def _with_schemes(sources: Any) -> list[tuple[str | None, object]]:
    """Return each secret source with the scheme that a mapping gives it."""
    if sources is None:
        return []
    return list(sources.items()) if hasattr(sources, "items") else [(None, source) for source in sources]


def _finish_load(
    loader: Loader,
    secrets: Sequence[tuple[str | None, object]],
    own_sources: Sequence[OwnSource] = (),
    *,
    closes_secrets: bool = True,
) -> Host:
    secret_sources = None
    if secrets:
        from ._secret_sources import SecretSources

        secret_sources = SecretSources(loader, secrets, closes=closes_secrets)
    engine, warnings = loader.finish(secret_sources)
    host = Host(engine, own_sources)
    if secrets or loader.has_remote_source:
        host.follow_forks()
    for warning in warnings:
        host.warn(warning)
    return host


def _copy(tree: Mapping[str, Any] | Reader, secret_sources: _SecretSources | None, masked_keys: list[str]) -> Reader:
    lender = tree._live_host.engine if isinstance(tree, Reader) and tree._live_host is not None else None
    loader = Loader(os.environ if lender is None else lender.env, {"masked_keys": masked_keys} if masked_keys else None)
    loader.add_tree("in-memory", tree, interpolate=False)
    if secret_sources is None and lender is not None and lender.secret_sources is not None:
        host = _finish_load(loader, _with_schemes(lender.secret_sources.by_scheme), closes_secrets=False)
    else:
        host = _finish_load(loader, _with_schemes(secret_sources))
    host.engine.start(host)
    return host.engine.reader(host)


def _host_of(config: Config) -> Host:
    host = config._live_host
    assert host is not None, "a Config follows a whole configuration"
    return host


def _restore(
    cls: type[_ConfigT],
    tree: Mapping[str, Any] | Reader,
    secret_sources: _SecretSources | None = None,
    masked_keys: list[str] | None = None,
) -> _ConfigT:
    if masked_keys:
        tree, secret_sources = _copy(tree, secret_sources, masked_keys), None
    config = cls.__new__(cls)
    Config.__init__(config, tree, secret_sources=secret_sources)
    return config
