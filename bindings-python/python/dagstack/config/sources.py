"""The built-in sources, and how any source becomes a layer."""

from __future__ import annotations

import os

from ._host import Host, call
from ._native import FileName
from .config import listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any, ClassVar

    from ._protocols import ConfigSource
else:
    from ._lazy import lazy_attributes

    __getattr__, __dir__ = lazy_attributes(globals(), ConfigSource="_protocols")

__all__ = [
    "ConfigSource",
    "DirectorySource",
    "EnvSource",
    "InMemorySource",
    "JsonFileSource",
    "TomlFileSource",
    "YamlFileSource",
]


class _BuiltInSource:
    """A source that describes itself to the core, which reads and substitutes it."""

    id: str
    """The source's name in errors and explanations."""
    interpolate: bool
    """Whether `${NAME}` references in the source's strings are substituted."""
    # Its text comes from outside the program, and so is never taken for a reference unless the source itself does so.
    _is_foreign: ClassVar[bool] = False
    _env: Mapping[str, str] | None = None

    def load(self) -> dict[str, Any]:
        """Return a new copy of the source's values, substituted if `interpolate` is true, with `SecretRef`s."""
        host = Host(os.environ)
        item = _add_built_in(host, self)
        host.set_source_envs([] if self._env is None else [(0, self._env)])
        tree: dict[str, Any] = host.call("load_tree", bool(self.interpolate or self._is_foreign), item)
        return tree

    def _item(self) -> object:
        """Return the source as the core's load takes it."""
        raise NotImplementedError

    def _is_customized(self) -> bool:
        is_renamed = self.id != vars(self).get("_described_id", self.id)
        return is_renamed or getattr(self.load, "__func__", None) is not _BUILT_IN_LOAD

    def __repr__(self) -> str:
        return f"{type(self).__name__}(id={self.id!r}, interpolate={self.interpolate!r})"


_BUILT_IN_LOAD = _BuiltInSource.load


class _FileSource(_BuiltInSource):
    _format: ClassVar[str]

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        env: Mapping[str, str] | None = None,
        interpolate: bool = True,
    ) -> None:
        """Name a file, which is read at each load.

        Args:
            path: The file.
            env: The variables to use for this file, in place of those of the load.
            interpolate: False leaves `${NAME}` references as they are written.
        """
        self._path = path
        self._env = env
        self.interpolate = interpolate
        self.id = self._described_id = call("source_id", self._item())

    def _item(self) -> object:
        return call("file_source", FileName(self._path), self._format, bool(self.interpolate))


class YamlFileSource(_FileSource):
    """A YAML file, whatever its extension. Its id is `yaml:<path>`."""

    _format = "yaml"


class JsonFileSource(_FileSource):
    """A JSON file, whatever its extension. Its id is `json:<path>`."""

    _format = "json"


class TomlFileSource(_FileSource):
    """A TOML file, whatever its extension. Its id is `toml:<path>`."""

    _format = "toml"


class _DescribedSource(_BuiltInSource):
    """A source that is given to the core as data: a kind and its options."""

    def __init__(self, env: Mapping[str, str] | None, **spec: object) -> None:
        self._env = env
        self._spec = {name: value for name, value in spec.items() if value is not None}
        self.id = self._described_id = call("source_id", self._spec)
        self.interpolate = bool(spec.get("interpolate"))

    def _item(self) -> object:
        return self._spec | ({"interpolate": bool(self.interpolate)} if "interpolate" in self._spec else {})


class EnvSource(_DescribedSource):
    """Variables as a layer: with the prefix `APP_`, `APP_DB_POOLSIZE` overrides `db.pool_size`."""

    _is_foreign = True

    def __init__(self, prefix: str, *, env: Mapping[str, str] | None = None) -> None:
        """Take the variables whose names start with `prefix`, from `env` in place of those of the load."""
        super().__init__(env, kind="env", prefix=prefix)


class DirectorySource(_DescribedSource):
    """The files of one directory, which is chosen at the load."""

    def __init__(
        self,
        files: Iterable[str | os.PathLike[str]],
        dir_env: str | None = None,
        dirs: Iterable[str | os.PathLike[str]] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        interpolate: bool = True,
    ) -> None:
        """Layer those of `files` that exist, lowest priority first. At least one must.

        Args:
            files: Their names.
            dir_env: A variable that names the directory.
            dirs: If it is not set, the first of these that exists; `["configs"]` by default.
            env: The variables to use for this source, in place of those of the load.
            interpolate: False leaves `${NAME}` references as they are written.
        """
        super().__init__(
            env,
            kind="directory",
            files=listed("files", files),
            dir_env=dir_env,
            dirs=None if dirs is None else listed("dirs", dirs),
            interpolate=bool(interpolate),
        )


class InMemorySource(_BuiltInSource):
    """Values that the program already holds, such as defaults or a test's overrides."""

    def __init__(self, tree: Mapping[str, Any], *, source_id: str = "in-memory", interpolate: bool = False) -> None:
        """Name a tree, which is copied at each load and reload.

        Args:
            tree: Mappings, lists, tuples, strings, numbers, booleans and `None`.
            source_id: The source's name in errors and explanations.
            interpolate: True substitutes the `${NAME}` references in its strings. Secret references always count.
        """
        self._tree = tree
        self.id = source_id
        self.interpolate = interpolate


def add_source(host: Host, source: ConfigSource, envs: list[tuple[int, Mapping[str, str]]]) -> object:
    """Give `host` its next source, and return that as the core's load takes it. Not part of the public API."""
    if not isinstance(source, _BuiltInSource):
        if not all(hasattr(source, member) for member in ("id", "interpolate", "load")):
            raise TypeError(f"a source needs id, interpolate and load(); got {type(source)}")
        return _add_own(host, source, lambda: source.load(), interpolate=bool(source.interpolate))
    if source._is_customized():
        # The inherited `interpolate` tells what the inherited `load` has already done.
        return _add_own(host, source, lambda: source.load())
    if source._env is not None:
        envs.append((len(host.sources), source._env))
    if source._is_foreign and not isinstance(source, EnvSource):
        host.follow_forks()
    return _add_built_in(host, source)


def _add_built_in(host: Host, source: _BuiltInSource) -> object:
    if isinstance(source, InMemorySource):
        return _add_own(host, source, lambda: source._tree, interpolate=bool(source.interpolate), in_memory=True)
    host.sources[len(host.sources)] = source
    return source._item()


def _add_own(host: Host, source: ConfigSource, load: Callable[[], object], **options: bool) -> object:
    index = len(host.sources)
    host.sources[index], host.loads[index] = source, load
    return {"kind": "own", "id": source.id, "watchable": callable(getattr(source, "watch", None)), **options}
