"""Loading a configuration, and changing it."""

from __future__ import annotations

import os

from ._host import Host, call
from ._native import FileName, Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any, Self, TypeAlias

    from typing_extensions import TypeVar

    from ._arguments import Arguments
    from ._native import ChangeEvent, Flags, SourceStatus
    from ._override import Override
    from ._protocols import ConfigSource
    from .json_schema import JsonSchema
    from .secrets import AnySecretSource
    from .subscription import Subscription

    _T = TypeVar("_T")
    _S = TypeVar("_S", default=Any)
    _ConfigT = TypeVar("_ConfigT", bound="Config")
    _Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
    _SecretSources: TypeAlias = Iterable[AnySecretSource] | Mapping[str, AnySecretSource]

__all__ = ["Config"]


class Config(Reader["_S"]):
    """Layers of configuration merged into one tree, which any number of threads may read and change.

    Make one with `load`, `load_paths` or `load_from`, and read it with the calls of `Reader`.
    Each read sees the current version; take a `view()` for several reads that must agree.
    A pickled `Config` holds its schema, its values, unmasked, and its secret references, unresolved.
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
            masked_keys = call("masked_keys", tree, False) if isinstance(tree, Reader) else []
            schema = tree._schema if isinstance(tree, Reader) else None
            tree = _copy(tree, secret_sources, masked_keys, None if schema is None else call("notes", tree), schema)
        elif self._source_ids is None and isinstance(tree, Config):
            self._source_ids = tree._source_ids
        self._bind(tree)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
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
        schema: type[_S] | JsonSchema[_S] | None = None,
        env_prefix: str | None = None,
        env_file: _Paths = None,
        strict_keys: bool = False,
        interpolate: bool = True,
        args: Arguments | None = None,
    ) -> Self:
        """Load a file, then `<name>.local.<ext>` and `<name>.<DAGSTACK_ENV>.<ext>` over it.

        Args:
            path: The base file, which must exist if it is given. A list of files is loaded as by `load_paths`.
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
            schema: A dataclass, a pydantic model or a `JsonSchema` of the whole configuration, for `settings`.
            env_file: One `.env` file or several, for the variables that the process lacks. Any may be missing.
            env_prefix: Reads the variables with this prefix, above the files and below `sources`.
            strict_keys: Makes a key that the schema does not have an error, and not a warning.
            interpolate: With False, `${NAME}` in a file is plain text.
            args: A command line such as `sys.argv[1:]`, or what `parse_args` gave, as a layer above `sources`.

        Raises:
            ConfigError: A layer cannot be read or parsed, a variable is not set, or the schema is not met.
            SystemExit: `args` has `--help`, and the help has been printed.
        """
        if isinstance(path, (str, bytes, os.PathLike)):
            files = [call("layered_source", FileName(path), dagstack_env)]
        elif dagstack_env is None:
            files = _files(path)
        else:
            raise TypeError("dagstack_env applies to one base file, not to a list of paths")
        options = _options(eager_secrets, watch, loose_keys, exact_keys, frozen, masked_keys)
        _add_settings_options(options, env_prefix, strict_keys, interpolate)
        _add_env_files(options, env_file)
        return cls._load(files, sources, env, secret_sources, options, schema, args)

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
        schema: type[_S] | JsonSchema[_S] | None = None,
        env_prefix: str | None = None,
        env_file: _Paths = None,
        strict_keys: bool = False,
        interpolate: bool = True,
        args: Arguments | None = None,
    ) -> Self:
        """Load exactly these files, lowest priority first. All of them must exist.

        The options are those of `load`.
        """
        if isinstance(paths, (str, bytes, os.PathLike)):
            raise TypeError("load_paths takes a list of paths; use load for one path")
        options = _options(eager_secrets, watch, loose_keys, exact_keys, frozen, masked_keys)
        _add_settings_options(options, env_prefix, strict_keys, interpolate)
        _add_env_files(options, env_file)
        return cls._load(_files(paths), sources, env, secret_sources, options, schema, args)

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
        schema: type[_S] | JsonSchema[_S] | None = None,
        env_prefix: str | None = None,
        env_file: _Paths = None,
        strict_keys: bool = False,
        interpolate: bool = True,
        args: Arguments | None = None,
    ) -> Self:
        """Load exactly these sources, lowest priority first. The other options are those of `load`.

        Args:
            sources: Built-in sources, or your own `ConfigSource` objects. Secret sources may be among them.
            env: The variables to use in place of `os.environ`, for sources with no `env`.
        """
        options = _options(eager_secrets, watch, loose_keys, exact_keys, frozen, masked_keys)
        _add_settings_options(options, env_prefix, strict_keys, interpolate)
        _add_env_files(options, env_file)
        return cls._load([], sources, env, secret_sources, options, schema, args)

    @classmethod
    def _load(
        cls,
        items: list[object],
        sources: Iterable[Any],
        env: Mapping[str, str] | None,
        secret_sources: _SecretSources | None,
        options: dict[str, object],
        schema: object,
        args: Arguments | None,
    ) -> Self:
        host, secrets = Host(os.environ if env is None else env), _with_schemes(secret_sources)
        host.sources.update(enumerate(items))
        if items and sources != ():
            options["files"] = len(items)
        if schema is not None and "env_prefix" in getattr(schema, "model_config", ()):
            from ._base_settings import command_line, with_own_sources

            sources, args = with_own_sources(schema, sources, len(items), options), command_line(schema, args)
        envs: list[tuple[int, Mapping[str, str]]] = []
        for source in sources:
            if hasattr(source, "scheme") and (hasattr(source, "resolve") or hasattr(source, "resolve_async")):
                secrets.append((None, source))
            else:
                from .sources import add_source

                items.append(add_source(host, source, envs))
        host.set_source_envs(envs)
        if schema is not None:
            from ._settings import maker_for

            host.set_settings(maker := maker_for(schema, options))
            items.append(maker.shape)
        if args is not None:
            from ._arguments import answer_help, core_options

            options.update(core_options(args))
        try:
            config = cls(_finish_load(host, options, items, secrets))
        except Exception as error:
            if args is not None:
                answer_help(error)
            raise
        host.ask("start")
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
        _host_of(self).ask("reload")

    def refresh_secrets(self) -> None:
        """Fetch again every secret that has been fetched, and apply what changed. It blocks.

        Raises:
            ConfigError: `reload_rejected`, if a secret cannot be fetched or a subscribed section would be
                invalid. The old values stay, and `__cause__` says why.
        """
        _host_of(self).ask("refresh_secrets")

    def flags(self, path: str = "flags") -> Flags:
        """Return the feature flags at `path`. From now on, a change that would make one invalid is rejected whole.

        Raises:
            ConfigError: A flag is invalid now.
        """
        return _host_of(self).flags(path)

    def set(self, path: str, value: object) -> None:
        """Override a key, above every source, until `reset`. The value may have a field's type, such as `timedelta`.

        Raises:
            ConfigError: `reload_rejected`, if the key is frozen or a subscribed section would be invalid.
        """
        _host_of(self).ask("set", path, _typed(value))

    def unset(self, path: str) -> None:
        """Hide a key, whatever the sources say, until `reset`."""
        _host_of(self).ask("unset", path)

    def reset(self, path: str) -> None:
        """Withdraw each `set` and `unset` at or under `path`."""
        _host_of(self).ask("reset", path)

    def override(self, values: Mapping[str, object]) -> Override:
        """Set several paths in one change, now and for every thread, until the result's `with` block ends."""
        from ._override import Override

        if not hasattr(values, "items"):
            raise TypeError("override takes a mapping of paths to values")
        host = _host_of(self)
        return Override(
            host, host.ask("override", *(part for path, value in values.items() for part in (path, _typed(value))))
        )

    def on_change(self, path: str, callback: Callable[[ChangeEvent], object]) -> Subscription:
        """Call `callback` for each changed leaf at or under `path`, in order and one call at a time.

        A plain function runs on a thread of the library's, an `async def` on the loop that is running now.
        """
        from ._callback import follow

        return follow(_host_of(self), path, None, callback)

    def on_section_change(
        self, path: str, schema: type[_T] | JsonSchema[_T], callback: Callable[[_T, _T], object]
    ) -> Subscription:
        """Call `callback(old, new)`, as `on_change` would, when the section at `path` changes.

        From now on, a change that would make the section invalid is rejected whole.

        Raises:
            ConfigError: The section is invalid now.
        """
        from contextlib import suppress

        from ._callback import follow
        from .errors import ConfigError

        # A fault of the schema itself is the caller's to see, as it is from `get_section`. One of the section is
        # left for the core to find, since it must tell the store that gave the value.
        with suppress(ConfigError):
            self.get_section(path, schema)
        return follow(_host_of(self), path, (path, schema), callback)

    def status(self) -> list[SourceStatus]:
        """Return the health and the revision of each source, lowest priority first."""
        return _host_of(self).status()

    @property
    def fingerprint(self) -> str:
        """A short text that is equal in every process that runs the same configuration. It fetches no secret."""
        return str(_host_of(self).ask("fingerprint"))

    def metrics(self) -> str:
        """Return each source's health, age, revision and changes, and the fingerprint, in Prometheus's text format."""
        return str(_host_of(self).ask("metrics"))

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
        tree, schemes, holds_secrets = call("unresolved", self)
        if holds_secrets:
            raise TypeError("a config with secrets from SOPS, a .env file or a layer such as Vault cannot be pickled")
        host = _host_of(self)
        sources = {} if host.secret_sources is None else host.secret_sources.of(schemes)
        if "env" in schemes and "env" not in sources and host.env is not os.environ:
            raise TypeError("the variables given for the env scheme cannot be pickled, as they hold secrets")
        arguments = type(self), tree, sources, call("masked_keys", self, True), call("notes", self), self._schema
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


def _typed(value: object) -> object:
    if type(value) in (str, int, float, bool):
        return value
    from ._marks import Typed

    return Typed(value)


def _files(paths: Iterable[str | os.PathLike[str]]) -> list[object]:
    return [call("file_source", FileName(path), None, True) for path in paths]


def _options(
    eager_secrets: bool,
    watch: bool | None,
    loose_keys: bool,
    exact_keys: Iterable[str],
    frozen: Iterable[str],
    masked_keys: Iterable[str],
) -> dict[str, object]:
    options: dict[str, object] = {"lazy_secrets": not eager_secrets, "refresh_on_read": True}
    # Converting the defaults would take a noticeable part of a small load.
    if watch is not None or loose_keys or exact_keys != () or frozen != () or masked_keys != ():
        lists = {"exact_keys": exact_keys, "frozen": frozen, "masked_keys": masked_keys}
        options.update({name: listed(name, paths) for name, paths in lists.items()}, watch=watch, loose_keys=loose_keys)
    return options


def _add_settings_options(
    options: dict[str, object], env_prefix: str | None, strict_keys: bool, interpolate: bool
) -> None:
    if env_prefix is not None or strict_keys or interpolate is not True:
        options.update(env_prefix=env_prefix, strict_keys=strict_keys, interpolate=interpolate)


def _add_env_files(options: dict[str, object], paths: _Paths) -> None:
    if paths is not None:
        several = [paths] if isinstance(paths, (str, bytes, os.PathLike)) else paths
        options["env_file"] = [os.fsdecode(path) for path in several]


def _with_schemes(sources: Any) -> list[tuple[str | None, object]]:
    """Return each secret source with the scheme that a mapping gives it."""
    if sources is None:
        return []
    return list(sources.items()) if hasattr(sources, "items") else [(None, source) for source in sources]


def _finish_load(
    host: Host,
    options: Mapping[str, object],
    items: list[object],
    secrets: list[tuple[str | None, object]],
    *,
    closes_secrets: bool = True,
) -> Reader:
    if secrets:
        from ._secret_sources import SecretSources

        host.secret_sources = SecretSources(secrets, closes=closes_secrets)
        items = items + host.secret_sources.items
        host.follow_forks()
    host.set_subject(host.call("load", options, *items))
    host.is_loaded = True
    return host.reader()


def _copy(
    tree: Mapping[str, Any] | Reader,
    secret_sources: _SecretSources | None,
    masked_keys: list[str] | None,
    notes: str | None,
    schema: object,
) -> Reader:
    lender = tree._live_host if isinstance(tree, Reader) else None
    lent = lender.secret_sources if lender is not None and secret_sources is None else None
    host = Host(os.environ if lender is None else lender.env)
    options = _options(False, None, False, (), (), masked_keys or ())
    secrets = _with_schemes(secret_sources if lent is None else lent.by_scheme)
    host.loads[0] = lambda: tree
    items: list[object] = [{"kind": "own", "id": "in-memory", "fixed": True, "notes": notes}]
    if schema is not None:
        from ._settings import maker_for

        host.set_settings(maker := maker_for(schema, options, is_copy=True))
        items.append(maker.shape)
    reader = _finish_load(host, options, items, secrets, closes_secrets=lent is None)
    host.loads.clear()
    host.ask("start")
    return reader


def _host_of(config: Config) -> Host:
    host = config._live_host
    assert host is not None, "a Config follows a whole configuration"
    return host


def _restore(
    cls: type[_ConfigT],
    tree: Mapping[str, Any] | Reader,
    secret_sources: _SecretSources | None = None,
    masked_keys: list[str] | None = None,
    notes: str | None = None,
    schema: object = None,
) -> _ConfigT:
    if masked_keys or notes:
        tree, secret_sources = _copy(tree, secret_sources, masked_keys, notes, schema), None
    config = cls.__new__(cls)
    Config.__init__(config, tree, secret_sources=secret_sources)
    return config
